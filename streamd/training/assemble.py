"""Joins trained networks into a model: one whitened space for each part, and the statistics round them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from streamd.arrays import Floats
from streamd.matcher.evidence import FIXATION_SHAPE, LEARNED, NOISE, PARETO, SCORED, WIDTH, Part, means
from streamd.matcher.likelihood import TERMS
from streamd.matcher.model import Model
from streamd.matcher.network import Network
from streamd.training.takes import Corpus, Take, summed

_WINDOW_S = 5.0
_RIDGE = 0.1  # of the mean variance within people
_CROWDED = 4.0  # directions in which the training people differ by more than this say less about new people
_NOISE_FLOOR = 1e-3
_FEWEST_OF_A_KIND = 20  # recordings; fewer cannot show how a kind of signal varies


def assemble(corpus: Corpus, takes: list[Take], networks: dict[str, list[Network]]) -> Model:
    """A model that lacks only its calibration."""
    real = [take for take in takes if not take.disguise]
    untreated = [take for take in real if take.treatment == "none"]
    one_augmented_each = {take.recording: take for take in real if take.treatment == "augmented"}
    whitened = {
        part.name: _whiten(corpus, [*untreated, *one_augmented_each.values()], part, networks[part.name])
        for part in LEARNED
    }
    model = Model(
        {name: members for name, (members, _) in whitened.items()},
        np.array([unit for _, unit in whitened.values()], np.float32),
        _pareto_whitening(untreated),
        np.zeros((len(SCORED), TERMS), np.float32),
        centres=np.empty(0),
        noise_whitening=np.empty(0),
        card={},
    )
    return _with_kinds(model, corpus, [take for take in real if take.treatment != "augmented"])


def _whitening(covariance: Floats, ridge: float) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances + ridge))


def _within(groups: list[Floats]) -> Floats:
    return np.cov(np.concatenate([group - group.mean(axis=0) for group in groups]).T)


def _whiten(corpus: Corpus, takes: list[Take], part: Part, members: list[Network]) -> tuple[list[Network], float]:
    """Fold into the members' last layers the map under which one person's windows vary equally every way."""
    windows: dict[str, list[Floats]] = defaultdict(list)
    for take in takes:
        inputs = corpus.inputs(take)
        table, rows = inputs[2:] if part is FIXATION_SHAPE else inputs[:2]
        starts = np.unique(take.released_s[rows] // _WINDOW_S, return_index=True)[1]
        if len(starts) > 1:  # the last window is cut short
            outputs = np.stack([member(table) for member in members], axis=1)
            windows[take.recording.user].append(np.add.reduceat(outputs, starts)[:-1])
    sums = [np.concatenate(pieces).astype(np.float64) for pieces in windows.values()]  # (windows, members, outputs)
    unit = float(np.median(np.concatenate(sums)[..., -1].sum(axis=1)))
    sums = [person[person[..., -1].sum(axis=1) > 0.3 * unit] for person in sums]
    sums = [person for person in sums if len(person)]
    centres = np.mean([person[..., :-1].sum(axis=0) / person[..., -1:].sum(axis=0) for person in sums], axis=0)
    people = [
        (person[..., :-1] - person[..., -1:] * centres).reshape(len(person), -1) / person[..., -1].sum(axis=1)[:, None]
        for person in sums
    ]
    within = _within(people)
    whitening = _whitening(within, _RIDGE * np.trace(within) / len(within))
    # Keep the directions in which windows vary most once whitened: those that people differ in.
    _, axes = np.linalg.eigh(np.cov((np.concatenate(people) @ whitening).T))
    whitening = whitening @ axes[:, ::-1][:, : part.size]
    between = np.var([person.mean(axis=0) @ whitening for person in people], axis=0)
    whitening /= np.sqrt(1 + between / _CROWDED)

    folded = []
    for member, centre, block in zip(members, centres, np.split(whitening, len(members)), strict=True):
        matrix, bias = member.layers[-1]
        last = (
            np.column_stack([matrix[:, :-1] @ block, matrix[:, -1]]),
            np.append((bias[:-1] - centre) @ block, bias[-1]),
        )
        # Rounded as in the file, so that the calibration is for the very model that is saved.
        layers = [
            (m.astype(np.float16).astype(np.float32), b.astype(np.float32)) for m, b in [*member.layers[:-1], last]
        ]
        folded.append(replace(member, layers=layers))
    return folded, unit


def _pareto_whitening(takes: list[Take]) -> Floats:
    fits: dict[str, list[Floats]] = defaultdict(list)
    for take in takes:
        spans_s = [
            (start, start + 2 * _WINDOW_S) for start in np.arange(0, take.released_s.max(initial=0) + 1, 2 * _WINDOW_S)
        ]
        sums = summed(take, np.zeros((len(take.released_s), WIDTH), np.float32), spans_s)
        fits[take.recording.user].append(PARETO.mean(sums[sums[:, PARETO.weight] > 0]))
    people = [person for person in map(np.concatenate, fits.values()) if len(person)]
    return np.ascontiguousarray(_whitening(_within(people), 1e-4) / 2, np.float32)


def _with_kinds(model: Model, corpus: Corpus, takes: list[Take]) -> Model:
    """Add each rate in the corpus as a kind of signal: its average person, and how its noise spectra vary."""
    rates: dict[int, list[Floats]] = defaultdict(list)
    for take in takes:
        if all(take.counts):
            rates[round(2 * np.log2(take.rate_hz))].append(means(corpus.evidence(model, take).sum(axis=0)))
    fewest = min(_FEWEST_OF_A_KIND, max(map(len, rates.values())))
    kinds = [np.array(kind) for kind in rates.values() if len(kind) >= fewest]
    whitening = [_whitening(np.cov(kind[:, NOISE.coordinates].T), _NOISE_FLOOR) for kind in kinds]
    centres = np.array([kind.mean(axis=0) for kind in kinds])
    return replace(model, centres=centres, noise_whitening=np.array(whitening, np.float32))
