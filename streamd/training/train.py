"""From manifests to a model file."""

import importlib.util
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamd.errors import StreamdError, make_writable
from streamd.matcher.evidence import FIXATION_SHAPE, PLANT, SACCADE_SHAPE
from streamd.matcher.inputs import PLANT_VIEW
from streamd.matcher.model import Model
from streamd.matcher.provenance import fingerprint
from streamd.parallel import on_every_core
from streamd.shape import fixation, saccade
from streamd.sources.manifest import Recording, read_manifest
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.training.assemble import assemble
from streamd.training.calibrate import Trials, calibrate, hold_trials
from streamd.training.takes import Corpus, shoot

FOLDS = 5
_STEPS_PER_RECORDING = 5
_FEWEST_STEPS, _MOST_STEPS = 300, 20_000


def train(
    manifests: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    seed: int = 0,
    folds: int = FOLDS,
    keep_folds: str | os.PathLike[str] | None = None,
    options: SourceOptions = NO_OPTIONS,
) -> Model:
    """Train on everyone, and calibrate on what `folds` models say of the people that each left out.

    `keep_folds` is a folder for those models, with which `evaluate` cross-validates.
    """
    recordings = [recording for manifest in manifests for recording in read_manifest(manifest)]
    held_out = _split(recordings, folds, seed)
    if not importlib.util.find_spec("torch"):
        raise StreamdError("Training needs PyTorch. In streamd's folder, run: pip install '.[train]'")
    output = Path(output)
    for folder in (output.parent, *([Path(keep_folds)] if keep_folds else [])):
        make_writable(folder)
    if output.is_dir():
        raise StreamdError(f"{output} is a folder. Give --output the path of a file.")
    steps = min(max(_STEPS_PER_RECORDING * len(recordings), _FEWEST_STEPS), _MOST_STEPS)

    with tempfile.TemporaryDirectory(prefix="streamd-train-") as scratch:
        corpus = Corpus([], Path(scratch))
        jobs = [(recording, options, [seed, number]) for number, recording in enumerate(recordings)]
        for takes in on_every_core(shoot, jobs, "recordings"):
            for take, tables in takes:
                corpus.append(take, tables)
        if not any(take.counts[0] >= 40 for take in corpus.takes):
            raise StreamdError("No recording holds 40 saccades. Train on recordings of 20 s or more.")
        built = list(on_every_core(_build, [(corpus, people, steps, seed) for people in [set(), *held_out]], "models"))

    trials = [fold_trials for _, fold_trials in built if fold_trials]
    for number, (model, _) in enumerate(built):
        # A fold's own people stay out of its calibration too.
        calibration = calibrate([each for fold, each in enumerate(trials, 1) if fold != number])
        unseen = held_out[number - 1] if number else set()
        card = _card([recording for recording in recordings if recording.user not in unseen], seed, steps)
        finished = replace(model, calibration=calibration, card=card)
        if not number:
            result = finished
            finished.save(output)
        elif keep_folds:
            finished.save(Path(keep_folds, f"fold{number}.npz"))
    return result


def _split(recordings: list[Recording], folds: int, seed: int) -> list[set[str]]:
    """Deal people out by the sessions that they have, so that every fold gets its share of each."""
    sessions: dict[str, set[str]] = {}
    for recording in recordings:
        sessions.setdefault(recording.user, set()).add(recording.sitting)
    returning = sum(len(each) > 1 for each in sessions.values())
    if folds < 2 or returning < 2 * folds:
        raise StreamdError(
            f"{returning} people have two sessions or more, and training needs 2 for each of at least 2 folds "
            f"(now {folds}). Add people, or change --folds."
        )
    commonness = Counter(session for each in sessions.values() for session in each)
    people = [str(user) for user in np.random.default_rng(seed).permutation(sorted(sessions))]
    people.sort(key=lambda user: (len(sessions[user]) < 2, sorted(commonness[each] for each in sessions[user])))
    return [set(people[fold::folds]) for fold in range(folds)]


def _build(corpus: Corpus, held_out: set[str], steps: int, seed: int) -> tuple[Model, Trials | None]:
    from streamd.training.learn import Design, learn

    designs = {
        SACCADE_SHAPE.name: [
            Design(0, saccade.LANDMARK_VIEW, 256, 96, 1.0),
            Design(0, saccade.SCREEN_VIEW, 256, 96, 1.0),
            Design(0, np.arange(corpus.widths[0]), 256, 96, 1.0),
        ],
        FIXATION_SHAPE.name: [Design(1, np.arange(fixation.WIDTH), 256, FIXATION_SHAPE.size, 1.0)],
        PLANT.name: [Design(0, PLANT_VIEW, 128, PLANT.size, 0.5)],
    }
    takes = [take for take in corpus.takes if take.recording.user not in held_out]
    networks = {
        name: [learn(corpus, takes, design, steps, 10 * seed + number) for number, design in enumerate(members)]
        for name, members in designs.items()
    }
    model = assemble(corpus, takes, networks)
    unseen = [take for take in corpus.takes if take.recording.user in held_out]
    return model, hold_trials(corpus, unseen, model, seed) if unseen else None


def _card(recordings: list[Recording], seed: int, steps: int) -> dict[str, object]:
    return {
        "people": sorted({fingerprint(recording.user.encode()) for recording in recordings}),
        "files": sorted({fingerprint(recording.path.read_bytes()) for recording in recordings}),
        "seed": seed,
        "steps": steps,
    }
