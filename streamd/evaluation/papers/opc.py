"""Komogortsev, Karpov and Holland's oculomotor plant biometrics, and their four experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from streamd.arrays import Floats, Rows
from streamd.errors import StreamdError
from streamd.evaluation.findings import Findings, joined
from streamd.evaluation.metrics import Curve, ranks_of, spread
from streamd.evaluation.papers.simplex import fit_by_simplex
from streamd.evaluation.plots import error_plots
from streamd.evaluation.protocol import Protocol, subjects_of
from streamd.parallel import on_every_core
from streamd.pipeline.tape import Tape
from streamd.plant.fit import PAPER_DEFAULTS
from streamd.plant.kernel import PARAMETERS
from streamd.segmenter.movement import traced_saccades
from streamd.segmenter.rules import DEFAULT_RULES, PAPER_RULES
from streamd.sources.manifest import Recording
from streamd.sources.plausibility import rate_of

PARTITIONS = 20
_NOISES_DEG = (0.1, 0.2, 0.3, 0.4, 0.5)  # the sixth tier is the recording itself
_RATES_HZ = (500, 250, 120, 75, 30)
_POOLS = (25, 50, 100, 150, 200, 250, 300)
_NOISE_FOLLOWING = replace(
    DEFAULT_RULES, min_amplitude_deg=PAPER_RULES.min_amplitude_deg, min_duration_s=PAPER_RULES.min_duration_s
)
_NOTES = [
    "The paper's best stimulus was a dot jumping 30 degrees horizontally. Only the manifest's tasks are run here.",
    "The paper's fixed velocity threshold sees one endless saccade in added noise, and it names no filter. "
    "So each tier of noise is also run with a threshold that follows the noise.",
    "Values are means over 20 random halves of the people, and brackets hold the range of 95% of the halves.",
]


class _Condition(NamedTuple):
    experiment: str
    task: str
    component: str = "horizontal"
    noise_deg: float = 0.0
    rate_hz: float | None = None
    segmenter: str = "paper"


def reproduce_opc(recordings: Sequence[Recording], protocol: Protocol) -> Findings:
    pairs: dict[str, list[Recording]] = {}
    for subject in subjects_of(recordings, protocol):
        if subject.probes:
            pairs.setdefault(subject.task, []).extend([subject.enrolment[0], subject.probes[0]])
    if not (pairs := {task: each for task, each in pairs.items() if len(each) >= 8}):
        raise StreamdError("The opc method needs four people with two sessions of one task. Add recordings.")
    main = "reading" if "reading" in pairs else next(iter(pairs))
    table, raw, curves = [], [], {}
    for condition in _conditions(list(pairs), main, rate_of(protocol.read(pairs[main][0]))):
        jobs = [(recording, protocol, condition) for recording in pairs[condition.task]]
        fits = list(on_every_core(_fit, jobs, " ".join(str(each) for each in condition if each)))
        scores, people = hotelling_scores(fits), np.array([each.user for each in pairs[condition.task]])
        row = {**condition._asdict(), "saccades": float(np.median([len(each) for each in fits]))}
        table.append(row | _partitions(scores, people, len(people) // 2))
        files = np.array([each.path.name for each in pairs[condition.task]])
        labels = {**condition._asdict(), "rate_hz": float(condition.rate_hz or np.nan)}
        raw.append(
            {
                **labels,
                "file": files[:, None],
                "other": files,
                "person": people[:, None],
                "claim": people,
                "score": scores,
            }
        )
        if condition.experiment == "stimulus":
            curves[f"{condition.task} {condition.component}"] = _trials(scores, people)
        if condition == _Condition("stimulus", main):
            for pool in (pool for pool in _POOLS if pool < len(people) // 2):
                table.append(row | {"experiment": "pool"} | _partitions(scores, people, pool))
    return Findings(
        {"experiments": sorted(table, key=lambda row: row["experiment"])},
        joined(raw),
        error_plots(curves),
        [*_NOTES],
    )


def _conditions(tasks: list[str], main: str, native_hz: float) -> Iterator[_Condition]:
    for task in tasks:
        yield _Condition("stimulus", task)
        if task != "reading":
            yield _Condition("stimulus", task, "vertical")
    yield from (_Condition("noise", main, noise_deg=noise_deg) for noise_deg in _NOISES_DEG)
    yield from (
        _Condition("noise", main, noise_deg=noise_deg, segmenter="adaptive") for noise_deg in (0.0, *_NOISES_DEG)
    )
    yield from (_Condition("rate", main, rate_hz=rate_hz) for rate_hz in _RATES_HZ if rate_hz < 0.9 * native_hz)


def _fit(recording: Recording, protocol: Protocol, condition: _Condition) -> Floats:
    samples = replace(protocol, noise_deg=condition.noise_deg, rate_hz=condition.rate_hz).read(recording)
    movements = Tape(None, samples, PAPER_RULES if condition.segmenter == "paper" else _NOISE_FOLLOWING).batch.movements
    opc, errors_deg = fit_by_simplex(movements[traced_saccades(movements)], int(condition.component == "vertical"))
    return np.asarray(opc[np.isfinite(errors_deg)] / PAPER_DEFAULTS)


def hotelling_scores(samples: list[Floats]) -> Floats:
    """The log p-value of Hotelling's two-sample T² for every pair; minus infinity with too few saccades."""
    counts = np.array([len(each) for each in samples])
    means = np.array([each.sum(axis=0) / max(len(each), 1) for each in samples])
    scatters = np.array([(each - mean).T @ (each - mean) for each, mean in zip(samples, means, strict=True)])
    scores = np.full((len(samples), len(samples)), -np.inf)
    for index, count in enumerate(counts):
        others = np.flatnonzero((counts + count > PARAMETERS + 1) & (np.minimum(counts, count) > 0))
        totals, gaps = counts[others] + count, means[others] - means[index]
        pooled = (scatters[others] + scatters[index]) / (totals - 2)[:, None, None] + 1e-12 * np.eye(PARAMETERS)
        t_squared = (
            counts[others] * count / totals * (gaps * np.linalg.solve(pooled, gaps[..., None])[..., 0]).sum(axis=1)
        )
        freedom = totals - PARAMETERS - 1
        log_p = stats.f.logsf(t_squared * freedom / (PARAMETERS * (totals - 2)), PARAMETERS, freedom)
        scores[index, others] = np.maximum(log_p, -745)  # where the p-value underflows
    np.fill_diagonal(scores, -np.inf)
    return scores


def _trials(scores: Floats, people: Rows) -> tuple[Floats, Rows, Floats]:
    """Every recording against every other once. A person's two recordings are neighbours."""
    above = np.triu_indices(len(people), 1)
    return scores[above], (people[:, None] == people)[above], ranks_of(scores, np.arange(len(people)) ^ 1)


def _partitions(scores: Floats, people: Rows, pool: int) -> dict[str, Any]:
    """The method has nothing to train, so the training half of each partition goes unused."""
    random, halves = np.random.default_rng(0), []
    for _ in range(PARTITIONS):
        rows: Rows = (2 * random.permutation(len(people) // 2)[: pool // 2, None] + [0, 1]).ravel()
        pair_scores, genuine, ranks = _trials(scores[np.ix_(rows, rows)], people[rows])
        halves.append(Curve(pair_scores, genuine).figures() | {"rank_1": float(np.mean(ranks == 1))})
    by_name = {name: [half[name] for half in halves] for name in ("eer", "auc", "rank_1")}
    return {
        "people": pool,
        **{name: spread(values, float(np.mean(values))) for name, values in by_name.items()},
    }
