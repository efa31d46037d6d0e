"""Re-records gaze as other trackers would have, so that the networks learn eyes and not one tracker."""

import numpy as np
from scipy import ndimage

from streamd.arrays import Floats
from streamd.sources.plausibility import rate_of

DISGUISES = np.array([(1, 1, 1), (1, 1, -1), (0.87, 1, 1), (1.15, 1, 1), (1, -1, 1), (0.93, -1, -1)])
"""Factors for time, x and y. The first is the real person; the others make more people to tell apart."""

_RATES_HZ = {
    2000: 0.5,
    500: 0.15,
    250: 0.2,
    300: 0.03,
    200: 0.03,
    120: 0.04,
    60: 0.03,
    30: 0.02,
}  # and their odds


def resample(samples: Floats, rate_hz: float) -> Floats:
    """What a camera at `rate_hz` would have seen of `samples` (n, 3: time, x, y)."""
    time_s = np.arange(samples[0, 0], samples[-1, 0], 1 / rate_hz)
    return np.column_stack([time_s, *(np.interp(time_s, samples[:, 0], samples[:, axis]) for axis in (1, 2))])


def augment(samples: Floats, random: np.random.Generator) -> Floats:
    """`samples` with another calibration, rate, noise and filter."""
    native_hz = rate_of(samples)
    samples = samples[random.integers(8) :].copy()
    calibration = np.diag(np.exp(random.normal(0, 0.04) + random.normal(0, 0.03, 2))) + random.normal(0, 0.012, (2, 2))
    samples[:, 1:] = samples[:, 1:] @ calibration + random.normal(0, 3, 2)

    rate_hz = min(native_hz, random.choice(list(_RATES_HZ), p=list(_RATES_HZ.values())))
    if rate_hz < 0.99 * native_hz:
        exposure = random.choice([0.0, 0.3, 0.5]) * native_hz / rate_hz
        if exposure:
            samples[:, 1:] = ndimage.gaussian_filter1d(samples[:, 1:], exposure, axis=0, truncate=2.5)
        samples = resample(samples, rate_hz)

    gaze = samples[:, 1:]
    if random.random() < 0.45:
        noise = random.normal(size=gaze.shape)
        if random.random() < 0.3:
            noise = ndimage.gaussian_filter1d(noise, random.uniform(0.5, 2), axis=0)
        gaze += noise * np.exp(random.uniform(np.log(0.004), np.log(0.14)) + random.normal(0, 0.15, 2))
    if rate_hz > 190 and random.random() < 0.2:
        if random.random() < 0.5:
            gaze[:] = ndimage.gaussian_filter1d(gaze, random.uniform(0.4, 1.0), axis=0)
        else:  # the spike filter of many trackers
            gaze[1:-1] = np.clip(gaze[1:-1], np.minimum(gaze[:-2], gaze[2:]), np.maximum(gaze[:-2], gaze[2:]))
    return samples
