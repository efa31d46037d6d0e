"""The sequential test and the change detector, one movement at a time.

Evidence is summed into two fading memories. The sitting's decides whether to accept or reject; the recent
one notices that the person has changed, and so starts the test again. Every start is a try, and each try
must clear a higher level than the last, so that their false accepts sum to about the rate asked for.
"""

import math
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.decision.rules import LEASE_S, REASONS, SHORT_PAUSE_S, Rules
from streamd.matcher.cohort import ALIKE_WITHIN, Signals, strangeness
from streamd.matcher.evidence import NOISE, PARETO, PLANT, SACCADES, SCORED, WIDTH
from streamd.matcher.likelihood import Templates, compare
from streamd.matcher.shortlist import shortlist

UNKNOWN, ACCEPTED, REJECTED = range(3)
NOBODY = -1
# The kernel's own reasons lead the table.
_GATHERING, _MATCH, _MISMATCH, _CHANGED, _AMBIGUOUS, _SIGNAL_DIFFERS, _COHORT_TOO_SMALL = range(7)
REASON_NAMES = tuple(REASONS)

_PARTS = len(SCORED)
_SACCADES, _FIXATIONS, _NOISE = SACCADES.weight, NOISE.weight, NOISE.first
_PARETO, _PARETO_WEIGHT, _PLANT_WEIGHT = PARETO.first, PARETO.weight, PLANT.weight
_LONGEST_FADE_S = 0.5  # memories fade with gaze seen: a blink costs nothing
_NOISY_FIXATIONS = 10  # with this few, chance doubles the strangeness that a familiar signal may show
_FEWEST_SACCADES = 2.5  # memories fade, so this means three in quick succession

TEST = np.dtype(
    [
        ("sitting", "f4", WIDTH),
        ("recent", "f4", WIDTH),
        ("parts", "f4", _PARTS),  # what each gave to the score
        ("score", "f8"),
        ("level", "f8"),  # that the score has to reach, or did
        ("saccades", "f8"),  # behind the score
        ("state", "i8"),
        ("reason", "i8"),
        ("owner", "i8"),  # of the best template, or whoever is accepted
        ("cohort", "i8"),
        ("returning", "i8"),  # who was accepted just before a short pause
        ("tries", "f8"),  # beyond the first
        ("last_t", "f8"),
        ("saccade_t", "f8"),
        ("break_t", "f8"),
        ("lease_end_t", "f8"),
    ],
    align=True,
)


class Candidates(NamedTuple):
    """Those whom a stream's gaze may be accepted as."""

    templates: Templates
    sketches: Rows
    signals: Signals
    margins: Floats  # by cohort, added to the level; infinite where the cohort cannot support the rate


@kernel
def restart(test: Row, keep_recent: bool) -> None:
    """Forget the sitting. Unless it ended in acceptance, that uses up a try."""
    if test.state != ACCEPTED and test.sitting[_SACCADES] > 0:
        test.tries += 1
    for column in range(WIDTH):
        test.sitting[column] = test.recent[column] = test.recent[column] if keep_recent else 0
    test.returning = NOBODY


@inlined
def _remember(test: Row, rules: Rules, t: float, evidence: Floats) -> None:
    elapsed_s, test.last_t = t - test.last_t, t
    if elapsed_s > SHORT_PAUSE_S:
        restart(test, False)
    test.tries = max(test.tries - elapsed_s / rules.refill_s, 0.0)
    if evidence[_SACCADES]:
        test.saccade_t = t
    sitting_keeps = np.float32(math.exp(-min(elapsed_s, _LONGEST_FADE_S) / rules.sitting_memory_s))
    recent_keeps = np.float32(math.exp(-min(elapsed_s, _LONGEST_FADE_S) / rules.recent_memory_s))
    for column in range(WIDTH):
        test.sitting[column] = sitting_keeps * test.sitting[column] + evidence[column]
        test.recent[column] = recent_keeps * test.recent[column] + evidence[column]
    # The Pareto fit rolls by itself. It counts for no more gaze than the sitting holds, and is never recent.
    share = min(test.sitting[_PLANT_WEIGHT] / max(evidence[_PARETO_WEIGHT], 1e-6), 1.0)
    for column in range(_PARETO, _PARETO_WEIGHT + 1):
        test.sitting[column], test.recent[column] = share * evidence[column], 0


@inlined
def _obstacles(test: Row, candidates: Candidates, obstacles: Rows) -> None:
    """For each cohort, the reason why its templates cannot decide, or `_GATHERING` if they can."""
    fixations = max(test.sitting[_FIXATIONS], 1e-6)
    noise = (test.sitting[_NOISE:_FIXATIONS] / fixations).astype(np.float32)
    limit = ALIKE_WITHIN * (1 + _NOISY_FIXATIONS / fixations) * (2 if test.state == ACCEPTED else 1)
    for cohort in range(len(obstacles)):
        if strangeness(candidates.signals, cohort, noise) > limit:
            obstacles[cohort] = _SIGNAL_DIFFERS
        else:
            obstacles[cohort] = _COHORT_TOO_SMALL if math.isinf(candidates.margins[cohort]) else _GATHERING


@inlined
def _best(templates: Templates, ratios: Floats, obstacles: Rows, only: int, never: int) -> tuple[int, float]:
    """The template that scores highest, preferring those that can decide; -1 if there is none."""
    best, best_rank = -1, (False, -math.inf)
    for index in range(len(ratios)):
        owner = templates.owners[index]
        if owner != never and only in (NOBODY, owner):
            rank = (obstacles[templates.cohorts[index]] == _GATHERING, np.float64(ratios[index].sum()))
            if rank > best_rank:
                best, best_rank = index, rank
    return best, best_rank[1]


@inlined
def _log_mean(ratios: Floats) -> float:
    """The log-likelihood ratio that it is any one of these."""
    total = 0.0
    for index in range(len(ratios)):
        total += math.exp(ratios[index].sum())
    return math.log(total / len(ratios))


@inlined
def _explain(test: Row, ratios: Floats, memory: Floats) -> None:
    test.score, test.saccades = 0.0, memory[_SACCADES]
    for part in range(_PARTS):
        test.parts[part] = ratios[part]
        test.score += ratios[part]


@inlined
def _decide(test: Row, rules: Rules, candidates: Candidates, obstacles: Rows) -> tuple[int, int]:
    templates, accepted = candidates.templates, test.state == ACCEPTED
    crowd = math.log(len(templates.owners))
    if len(candidates.sketches):
        templates = shortlist(templates, candidates.sketches, test.sitting[:], test.recent[:], test.owner)
    ratios = np.empty((len(templates.owners), _PARTS), np.float32)
    compare(templates, test.sitting, 0, len(ratios), ratios)
    _obstacles(test, candidates, obstacles)
    best, score = _best(templates, ratios, obstacles, test.owner if accepted else NOBODY, NOBODY)
    test.owner, test.cohort = templates.owners[best], templates.cohorts[best]
    lead = score - _best(templates, ratios, obstacles, NOBODY, test.owner)[1]
    _explain(test, ratios[best], test.sitting)
    anyone = _log_mean(ratios)
    if obstacles[test.cohort] != _GATHERING:
        return UNKNOWN, obstacles[test.cohort]

    first, last = (best, best + 1) if accepted else (0, len(ratios))
    compare(templates, test.recent, first, last, ratios)
    recent = ratios[best].sum()
    if accepted:
        if recent > rules.change_level and lead > 0:
            return ACCEPTED, _MATCH
        _explain(test, ratios[best], test.recent)
        restart(test, False)
        test.returning = test.owner  # the alarm may be false
        return UNKNOWN, _CHANGED

    level = rules.accept_level + crowd + candidates.margins[test.cohort] + 2 * math.log(1 + test.tries)
    test.level = level = level - (rules.return_credit if test.owner == test.returning else 0.0)
    seen = test.sitting[_SACCADES] >= _FEWEST_SACCADES and test.saccade_t == test.last_t
    if score >= level and recent >= rules.support_level and seen:
        return (ACCEPTED, _MATCH) if lead >= rules.lead else (UNKNOWN, _AMBIGUOUS)
    newcomer, recent = _best(templates, ratios, obstacles, NOBODY, NOBODY)
    if recent - crowd > rules.arrival_level:
        compare(templates, test.sitting, newcomer, newcomer + 1, ratios)
        if ratios[newcomer].sum() < 0:
            restart(test, True)
            return UNKNOWN, _GATHERING
    if anyone <= rules.reject_level * (0.5 if test.state == REJECTED else 1.0):
        test.returning = NOBODY
        return REJECTED, _MISMATCH
    return UNKNOWN, _GATHERING


@kernel
def weigh(
    tests: Rows,
    rules: Rules,
    candidates: Candidates,
    times_s: Floats,
    evidence: Floats,
    first: int,
    scores: Floats,
) -> int:
    """Take movements from `first`, until the state changes or the lease runs out. Returns the next to take.

    `times_s` is (n, 2): when each movement ended, and when it was released.
    """
    test = tests[0]
    obstacles = np.empty(len(candidates.margins), np.int64)
    for index in range(first, len(evidence)):
        end_s, t, before = times_s[index, 0], times_s[index, 1], test.state
        if before == ACCEPTED and t > test.lease_end_t:
            return index
        if end_s > test.break_t and evidence[index, _SACCADES] + evidence[index, _FIXATIONS] > 0:
            _remember(test, rules, t, evidence[index])
            test.state, test.reason = _decide(test, rules, candidates, obstacles)
            if test.state == ACCEPTED and t - test.saccade_t <= rules.longest_stare_s:
                test.lease_end_t, test.tries, test.returning = end_s + LEASE_S, 0.0, NOBODY
        scores[index] = test.score
        if test.state != before:
            return index + 1
    return len(evidence)
