"""Error rates, and their intervals over people."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows

RESAMPLES = 300


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Curve:
    """Scores sorted once, so that any weighting of them is cheap. A score of minus infinity never passes."""

    def __init__(self, scores: Floats, genuine: Rows) -> None:
        self._order = np.argsort(-scores)
        ordered, self._genuine = scores[self._order], genuine[self._order]
        # Between one genuine score and the next only false accepts change, in a straight line.
        ends = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True])
        holds_genuine = np.diff(np.cumsum(self._genuine)[ends], prepend=0) > 0
        finite = np.isfinite(ordered[ends])
        self._ends = ends[finite & (holds_genuine | np.r_[holds_genuine[1:] | ~finite[1:], True])]
        ratios = np.where(np.isfinite(ordered), ordered, 0)
        self._cost = np.logaddexp(0, np.where(self._genuine, -ratios, ratios)) / np.log(2)

    def rates(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """False accepts, rising, and false rejections, falling, as the threshold comes down."""
        weights = np.ones(len(self._order)) if weights is None else weights[self._order]
        owners, others = np.cumsum(weights * self._genuine), np.cumsum(weights * ~self._genuine)
        with np.errstate(invalid="ignore"):
            far, frr = (
                np.r_[0, others[self._ends] / others[-1]],
                np.r_[1, 1 - owners[self._ends] / owners[-1]],
            )
        return np.r_[far, 1], np.r_[frr, frr[-1]]

    def figures(self, weights: Floats | None = None) -> dict[str, float]:
        far, frr = self.rates(weights)
        weights = np.ones(len(self._order)) if weights is None else weights[self._order]
        with np.errstate(invalid="ignore"):
            costs = [
                (weights * self._cost)[side].sum() / weights[side].sum() for side in (self._genuine, ~self._genuine)
            ]
        return {
            "eer": float(np.interp(0, far - frr, frr)),
            "frr_at_far_1pct": float(frr[far <= 0.01].min()),
            "frr_at_far_0.1pct": float(frr[far <= 0.001].min()),
            "auc": float(np.trapezoid(1 - frr, far)),
            "cllr": float(np.mean(costs)),
        }


def ranks_of(scores: Floats, own: Rows) -> Floats:
    """Each probe's own template's rank, from 1. Ties count against it; without a score it is infinite."""
    own_scores = scores[np.arange(len(scores)), own]
    return np.where(np.isfinite(own_scores), (scores >= own_scores[:, None]).sum(axis=1), np.inf)


def over_people(figures: Callable[[Floats], Mapping[str, float]], *people: Rows) -> dict[str, Estimate]:
    """Bootstrap `figures`, a function of row weights. `people` are the columns that name each row's people.

    People are drawn with replacement. A row between two of them counts once for each pair of their copies.
    """
    names, numbers = np.unique(np.concatenate(people), return_inverse=True)
    first, last = numbers[: len(people[0])], numbers[-len(people[0]) :]
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    resampled = [figures(copies[first] * np.where(first == last, 1.0, copies[last])) for copies in draws]
    return {
        name: spread([each[name] for each in resampled], value) for name, value in figures(np.ones(len(first))).items()
    }


def spread(values: list[float], value: float) -> Estimate:
    known = [each for each in values if not np.isnan(each)] or [np.nan]
    low, high = np.quantile(known, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(value), float(low), float(high))


def weighted_mean(values: Rows, weights: Floats) -> float:
    return float(values @ weights / weights.sum()) if weights.any() else np.nan


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, method="inverted_cdf", weights=weights)) if weights.any() else np.nan
