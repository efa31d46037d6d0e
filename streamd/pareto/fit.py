"""Maximum-likelihood GPD fits, and their Fisher information.

With theta = k / sigma, the best k for a given theta is mean(log(1 + theta x)), which leaves a search in
one dimension (Grimshaw's reduction). Newton's method does it in two or three passes from a warm start.
"""

import math

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel

MIN_STEPS = 30  # with fewer, k's standard error is as large as its range across people
OUTLIER_QUANTILE = 0.999

PARETO = np.dtype(
    [("steps", "i8")]
    + [(name, "f8") for name in ("threshold_deg", "k", "sigma_deg", "determinant", "trace", "larger", "smaller")]
)
"""A fit, and the determinant, trace and eigenvalues of its Fisher matrix.

All but `steps` is NaN with fewer than `MIN_STEPS` steps, or if they are all equal. The Fisher values are
NaN for k <= -0.5, where the matrix does not exist. k stops at -1, where the likelihood has no maximum.
"""


def fit_pareto(steps_deg: Floats) -> Row:
    """Drop the outliers of `steps_deg`, shift by the smallest, and fit. Returns a `PARETO`."""
    fits = np.zeros(1, PARETO)
    refit(fits, 0, np.array(steps_deg, np.float64), math.nan)
    return fits[0]


@inlined
def _outlier_bound(steps: Floats) -> float:
    """The largest step not above the quantile. It is among the very largest, so no sort is needed."""
    largest = np.full(len(steps) - int(OUTLIER_QUANTILE * (len(steps) - 1)), -math.inf)
    for step in steps:
        if step > largest[0]:
            place = 0
            while place + 1 < len(largest) and step > largest[place + 1]:
                largest[place] = largest[place + 1]
                place += 1
            largest[place] = step
    return float(largest[0])


@kernel
def _profile(excess: Floats, theta: float) -> tuple[float, float, float]:
    """sigma at `theta`, and the profile log-likelihood's first two derivatives, per step."""
    if abs(theta) < 1e-4:  # k near 0, the exponential distribution: the closed forms cancel, a series does not
        m1, m2, m3 = excess.mean(), (excess**2).mean(), (excess**3).mean()
        sigma = m1 - theta * m2 / 2 + theta**2 * m3 / 3
        first, second = -m2 / 2 + 2 * theta * m3 / 3, 2 * m3 / 3
    else:
        log_sum = slope = curve = 0.0
        for block in range(0, len(excess), 16):
            product = 1.0  # one logarithm serves sixteen steps
            for x in excess[block : block + 16]:
                factor = 1 + theta * x
                ratio = x / factor
                product, slope, curve = product * factor, slope + ratio, curve + ratio * ratio
            log_sum += math.log(product)
        sigma = log_sum / len(excess) / theta
        first = (slope / len(excess) - sigma) / theta
        second = (-curve / len(excess) - 2 * first) / theta
    # The log-likelihood is -log(sigma) - theta sigma - 1; `first` and `second` are sigma's derivatives.
    gradient = -first / sigma - sigma - theta * first
    return sigma, gradient, -second / sigma + (first / sigma) ** 2 - 2 * first - theta * second


@inlined
def _maximise(excess: Floats, theta: float) -> tuple[float, float]:
    """k and sigma for `excess` in [0, 1], by Newton's method inside a shrinking bracket."""
    low, high = -1 + 1e-9, 1e6
    if not low < theta < high:
        mean = excess.mean()
        moment_k = (1 - mean**2 / excess.var()) / 2
        theta = max(moment_k / (mean * (1 - moment_k)), -0.9)
    sigma = 1.0
    for _ in range(100):
        sigma, gradient, curvature = _profile(excess, theta)
        if gradient > 0 or theta * sigma <= -1:
            low = theta
        else:
            high = theta
        step = -gradient / curvature if curvature < 0 else math.inf
        if abs(step) < 1e-7 * (1 + theta) and theta * sigma > -1:
            return theta * sigma, sigma
        if 1 + high < (1 + low) * (1 + 1e-7):
            break
        theta = theta + step if low < theta + step < high else math.sqrt((1 + low) * (1 + high)) - 1
    return (-1.0, 1.0) if theta < 0 else (theta * sigma, sigma)  # at k = -1 the GPD is uniform


@inlined
def _write_fisher(fit: Row) -> None:
    k, sigma = fit.k, fit.sigma_deg
    g11, g12, g22 = (
        2 / (1 + k) / (1 + 2 * k),
        1 / (sigma * (1 + k) * (1 + 2 * k)),
        1 / (sigma**2 * (1 + 2 * k)),
    )
    fit.determinant, fit.trace = g11 * g22 - g12**2, g11 + g22
    fit.larger = fit.trace / 2 + math.hypot((g11 - g22) / 2, g12)
    fit.smaller = fit.determinant / fit.larger


@kernel
def refit(fits: Rows, index: int, steps_deg: Floats, start_theta: float) -> None:
    """Fit `steps_deg` into `fits[index]`, from `start_theta` (k / sigma), or from the moments if that is NaN."""
    fit = fits[index]
    fit.steps = len(steps_deg)
    fit.threshold_deg = fit.k = fit.sigma_deg = math.nan
    fit.determinant = fit.trace = fit.larger = fit.smaller = math.nan
    if len(steps_deg) < MIN_STEPS:
        return
    threshold, bound = steps_deg.min(), _outlier_bound(steps_deg)
    span = bound - threshold
    if not span > 1e-9:
        return
    excess, kept = np.empty(len(steps_deg)), 0
    for step in steps_deg:
        excess[kept] = (step - threshold) / span
        kept += step <= bound
    k, sigma = _maximise(excess[:kept], start_theta * span)
    fit.threshold_deg, fit.k, fit.sigma_deg = threshold, k, sigma * span
    if k > -0.5:
        _write_fisher(fit)
