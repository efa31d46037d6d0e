"""Runs a corpus through the pipeline, as recorded and as augmented, and keeps the networks' inputs on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.matcher.evidence import WIDTH, set_pareto
from streamd.matcher.inputs import Inputs, describe
from streamd.matcher.model import Model
from streamd.pareto.fit import fit_pareto
from streamd.pareto.rolling import saccade_steps
from streamd.pipeline.tape import Tape
from streamd.sources.manifest import Recording
from streamd.sources.options import SourceOptions
from streamd.sources.plausibility import rate_of
from streamd.sources.registry import read_recording
from streamd.training.augment import DISGUISES, augment

_HIGH_RATE_HZ = 400  # such a recording can stand in for more trackers, so it is augmented more often


@dataclass
class Take:
    """One pass over one recording. Its rows of the saccade and fixation tables start at `first`."""

    recording: Recording
    disguise: int
    treatment: str  # "none", "halved" (every other sample) or "augmented"
    rate_hz: float
    saccade_rows: Rows
    fixation_rows: Rows
    released_s: Floats  # by movement
    steps_deg: Floats
    step_ends: Rows
    first: tuple[int, int] = (0, 0)

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.saccade_rows), len(self.fixation_rows)


@dataclass
class Corpus:
    takes: list[Take]
    folder: Path
    widths: tuple[int, int] = (0, 0)

    def table(self, which: int) -> Floats:
        """Saccades for 0, fixations for 1. Mapped, so that workers share one copy."""
        return np.memmap(self.folder / str(which), np.float16, "c").reshape(-1, self.widths[which])

    def append(self, take: Take, tables: tuple[Floats, Floats]) -> None:
        if self.takes:
            first, counts = self.takes[-1].first, self.takes[-1].counts
            take.first = (first[0] + counts[0], first[1] + counts[1])
        self.takes.append(take)
        self.widths = (tables[0].shape[1], tables[1].shape[1])
        for which, table in enumerate(tables):
            with (self.folder / str(which)).open("ab") as file:
                file.write(table.tobytes())

    def inputs(self, take: Take) -> Inputs:
        saccades, fixations = (
            np.asarray(self.table(which)[first : first + count], np.float32)
            for which, (first, count) in enumerate(zip(take.first, take.counts, strict=True))
        )
        return Inputs(saccades, take.saccade_rows, fixations, take.fixation_rows)

    def evidence(self, model: Model, take: Take) -> Floats:
        return model.embed(self.inputs(take), len(take.released_s))


def summed(take: Take, evidence: Floats, spans_s: list[tuple[float, float]]) -> Floats:
    """The evidence of the movements that a take released in each span."""
    sums, step_starts = np.zeros((len(spans_s), WIDTH), np.float32), np.r_[0, take.step_ends]
    for total, (first, last) in zip(sums, np.searchsorted(take.released_s, spans_s), strict=True):
        total[:] = evidence[first:last].sum(axis=0)
        set_pareto(total[None], np.array([fit_pareto(take.steps_deg[step_starts[first] : step_starts[last]])]))
    return sums


def shoot(recording: Recording, options: SourceOptions, seed: list[int]) -> list[tuple[Take, tuple[Floats, Floats]]]:
    """Every take of one recording, with its two tables."""
    samples, random = read_recording(recording.path, options), np.random.default_rng(seed)
    samples = samples[np.isfinite(samples[:, 0])]
    rate_hz = rate_of(samples)
    if not len(samples) > rate_hz:
        return []
    plan = [(0, "none")] + [(0, "halved")] * (rate_hz > _HIGH_RATE_HZ)
    plan += [(0, "augmented")] * (6 if rate_hz > _HIGH_RATE_HZ else 3)
    for disguise in range(1, len(DISGUISES)):
        plan += [(disguise, "none")] + [(disguise, "augmented")] * (2 if rate_hz > _HIGH_RATE_HZ else 1)

    takes = []
    for disguise, treatment in plan:
        treated = augment(samples, random) if treatment == "augmented" else samples[:: 1 + (treatment == "halved")]
        movements, fits, _ = Tape(None, treated * DISGUISES[disguise]).batch
        movements["interval_s"] /= DISGUISES[disguise, 0]  # or the interval would give the disguise away
        inputs = describe(movements, fits)
        steps_deg, step_ends = saccade_steps(movements[: 0 if disguise else None])
        rows = (inputs.saccade_rows.astype(np.int32), inputs.fixation_rows.astype(np.int32))
        take = Take(
            recording,
            disguise,
            treatment,
            rate_of(treated),
            *rows,
            movements["t"].astype(np.float32),
            steps_deg.astype(np.float32),
            step_ends,
        )
        takes.append((take, (inputs.saccades.astype(np.float16), inputs.fixations.astype(np.float16))))
    return takes
