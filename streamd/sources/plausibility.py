"""Notices when a source's numbers cannot be what they claim."""

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError

MIN_RATE_HZ, MAX_RATE_HZ = 30, 2000
MISSING_ABOVE = 30_000  # trackers write -32768 or 1e8 for a lost eye

_ENOUGH_TO_JUDGE = 20
_SHORTEST_FIXATION_S = 0.08


def rate_of(samples: Floats) -> float:
    """The sampling rate near the start of `samples`, whatever gaps, repeats and bursts their stamps have."""
    time_s = samples[:4000, 0]
    time_s = time_s[np.isfinite(time_s)]
    span = min(max(len(time_s) // 8, 2), 50)
    if len(time_s) <= span:
        return float("nan")
    interval_s = float(np.median(time_s[span:] - time_s[:-span])) / span
    return 1 / interval_s if interval_s else float("inf")


def check_plausible(source: str, samples: Floats, slowest_hz: float = MIN_RATE_HZ) -> bool:
    """Refuse `samples` if their units are wrong or they cannot carry identity. Returns whether it could tell."""
    if len(samples) < _ENOUGH_TO_JUDGE:
        return False
    rate_hz = rate_of(samples)
    if np.isnan(rate_hz):
        raise StreamdError(f"{source} has no times beside its gaze. Name the time column with --columns TIME,X,Y.")
    if rate_hz < 0 or np.isinf(rate_hz):
        raise StreamdError(f"Time does not increase in {source}. Sort its rows by time, and keep every digit.")
    if not 0.8 * slowest_hz <= rate_hz <= 1.2 * MAX_RATE_HZ:
        raise StreamdError(
            f"The times in {source} give {rate_hz:,.7g} samples a second, but streamd takes {MIN_RATE_HZ} to "
            f"{MAX_RATE_HZ}. If their unit is wrong, add --units with one of s, ms, us, ns."
        )
    farthest = np.abs(samples[:4000, 1:]).max(axis=1)
    seen = farthest[(farthest > 0) & (farthest < MISSING_ABOVE)]
    if len(seen) < _ENOUGH_TO_JUDGE:
        return False
    if np.mean(seen > 90) > 0.9:
        raise StreamdError(
            f"Gaze in {source} is typically {np.median(seen):.0f}, too much for degrees. "
            "If it is in pixels, add --units px with --screen-px, --screen-mm and --distance-mm."
        )
    gaze = samples[:4000, 1:][(farthest > 0) & (farthest < MISSING_ABOVE)]
    rests = np.diff(np.flatnonzero(np.diff(gaze, axis=0).any(axis=1))) / rate_hz  # between changes
    if (
        len(rests) >= 4
        and rests[rests >= max(_SHORTEST_FIXATION_S, 3.5 / rate_hz)].sum()
        > 0.8 * len(gaze) / rate_hz
        > rests.max() * 1.5
    ):
        raise StreamdError(
            f"Gaze in {source} stands perfectly still between jumps. It has been filtered to fixations, which "
            "removes what tells people apart. Export or stream the raw gaze."
        )
    return True
