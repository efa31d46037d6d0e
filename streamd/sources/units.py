"""Turns a source's numbers into seconds and degrees, and notices when they cannot be what they claim."""

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.channels import Selection
from streamd.sources.options import SourceOptions

MIN_RATE_HZ, MAX_RATE_HZ = 30, 2000

_MISSING_ABOVE = 30_000  # trackers write -32768 or 1e8 for a lost eye
_ENOUGH_TO_JUDGE = 20


class Converter:
    """For one source. Pixels and fractions count from the top left; degrees from the centre, y up."""

    def __init__(self, source: str, selection: Selection, options: SourceOptions) -> None:
        self._unit, self._seconds_per_tick = selection.gaze_unit, selection.seconds_per_tick
        if self._unit == "deg":
            return
        size = options.screen_px if self._unit == "px" else (1.0, 1.0)
        if not (size and options.screen_mm and options.distance_mm):
            flags = {
                "--screen-px 1680x1050": size,
                "--screen-mm 474x297": options.screen_mm,
                "--distance-mm 550": options.distance_mm,
            }
            raise StreamdError(
                f"{source} gives gaze in {'pixels' if self._unit == 'px' else 'screen fractions'} but not "
                f"the screen's geometry. Add your own {' '.join(flag for flag in flags if not flags[flag])}."
            )
        self._centre = np.array(size) / 2
        self._tangent_per_unit = np.array(options.screen_mm) / size / options.distance_mm * (1, -1)

    def __call__(self, time: Floats, x: Floats, y: Floats) -> Floats:
        samples = np.empty((len(time), 3))
        samples[:, 0], samples[:, 1], samples[:, 2] = time, x, y
        samples[:, 0] *= self._seconds_per_tick
        if self._unit != "deg":
            gaze = samples[:, 1:]
            gaze[(np.abs(x) > _MISSING_ABOVE) | (np.abs(y) > _MISSING_ABOVE) | ((x == 0) & (y == 0))] = np.nan
            gaze[:] = np.degrees(np.arctan((gaze - self._centre) * self._tangent_per_unit))
        return samples


def rate_of(samples: Floats) -> float:
    """The sampling rate near the start of `samples`, whatever gaps, repeats and bursts their stamps have."""
    time_s = samples[:4000, 0]
    time_s = time_s[np.isfinite(time_s)]
    span = min(max(len(time_s) // 8, 2), 50)
    if len(time_s) <= span:
        return float("nan")
    interval_s = float(np.median(time_s[span:] - time_s[:-span])) / span
    return 1 / interval_s if interval_s else float("inf")


def check_plausible(source: str, samples: Floats) -> bool:
    """Refuse `samples` if their units must be wrong. Returns whether there were enough to tell."""
    if len(samples) < _ENOUGH_TO_JUDGE:
        return False
    rate_hz = rate_of(samples)
    if np.isnan(rate_hz):
        raise StreamdError(f"{source} has no times beside its gaze. Name the time column with --columns TIME,X,Y.")
    if rate_hz < 0 or np.isinf(rate_hz):
        raise StreamdError(f"Time does not increase in {source}. Sort its rows by time, and keep every digit.")
    if not 0.8 * MIN_RATE_HZ <= rate_hz <= 1.2 * MAX_RATE_HZ:
        raise StreamdError(
            f"The times in {source} give {rate_hz:,.7g} samples a second, but streamd takes {MIN_RATE_HZ} to "
            f"{MAX_RATE_HZ}. If their unit is wrong, add --units with one of s, ms, us, ns."
        )
    farthest = np.abs(samples[:4000, 1:]).max(axis=1)
    seen = farthest[(farthest > 0) & (farthest < _MISSING_ABOVE)]
    if len(seen) < _ENOUGH_TO_JUDGE:
        return False
    if np.mean(seen > 90) > 0.9:
        raise StreamdError(
            f"Gaze in {source} is typically {np.median(seen):.0f}, too much for degrees. "
            "If it is in pixels, add --units px with --screen-px, --screen-mm and --distance-mm."
        )
    return True
