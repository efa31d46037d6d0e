"""The plant fit and the Pareto fit, each beside its baselines."""

import re

import numba
import numpy as np
from common import fastest
from scipy import optimize, stats

import streamd
from streamd.evaluation.papers.simplex import absolute_error, fit_by_simplex, problem_of
from streamd.pareto.fit import OUTLIER_QUANTILE
from streamd.pareto.rolling import WINDOW_STEPS, RollingPareto, saccade_steps
from streamd.pipeline.tape import Tape
from streamd.plant import lanes
from streamd.plant.fit import tasks_of
from streamd.plant.kernel import ITERATIONS, PARAMETERS
from streamd.segmenter.movement import MOVEMENT, traced_saccades

# Counted from the source, for one iteration: 19 plants advanced and their outer product, then the solve.
_VARIANTS = PARAMETERS + 1
_OPERATIONS_PER_STEP = _VARIANTS * (52 + 2) + _VARIANTS * (_VARIANTS + 1)
_OPERATIONS_PER_ITERATION = _VARIANTS * 50 + _VARIANTS**3 // 3 + 2 * _VARIANTS**2


def _saccades(recordings):
    tapes = (Tape(None, streamd.read_recording(each.path)) for each in recordings)
    movements = np.concatenate([tape.batch.movements for tape in tapes], dtype=MOVEMENT)
    return movements[traced_saccades(movements)]


def plant(recordings, _):
    saccades = _saccades(recordings[::4])
    saccades = saccades[np.abs(saccades["displacement_deg"][:, 0]) >= 4]
    saccades["displacement_deg"][:, 1] = 0  # the baselines fit the horizontal component
    ours_s, results = fastest(lambda: lanes.fit_on_cpu(tasks_of(saccades)))
    ours_s, some = ours_s / len(saccades), saccades[::10]
    yield f"ours: {1e6 * ours_s:.1f} us a fit, median error {np.median(results[:, -1]):.4f} deg, n = {len(saccades)}"
    simplex_s, (_, errors_deg) = fastest(lambda: fit_by_simplex(some, 0), 2)
    simplex_s /= len(some)
    baseline = f"{1e3 * simplex_s:.2f} ms, median error {np.median(errors_deg):.4f} deg"
    yield f"compiled Nelder-Mead: {baseline}; ours is {simplex_s / ours_s:.0f}x"
    problems = [problem_of(saccade, 0) for saccade in some[:20]]
    scipy_s, _ = fastest(
        lambda: [optimize.minimize(absolute_error, np.ones(18), each, "Nelder-Mead") for each in problems], 1
    )
    yield f"SciPy's Nelder-Mead: {1e3 * scipy_s / 20:.0f} ms; ours is {scipy_s / 20 / ours_s:.0f}x"

    square = np.ones((1024, 1024), np.float32)
    peak = 2 * 1024**3 / fastest(lambda: square @ square, 5)[0]
    operations = ITERATIONS * (_OPERATIONS_PER_STEP * (saccades["duration_ms"].mean() + 1) + _OPERATIONS_PER_ITERATION)
    yield (
        f"floor: {operations / 1e3:.0f} k operations at this core's {peak / 1e9:.0f} GFLOP/s is "
        f"{1e6 * operations / peak:.1f} us; ours takes {ours_s * peak / operations:.1f}x that"
    )
    cached = lanes._fit_blocks  # cached code cannot be inspected
    fresh = numba.njit(error_model="numpy", fastmath=cached.targetoptions["fastmath"])(cached.py_func)
    fresh.compile(cached.signatures[0])
    assembly = fresh.inspect_asm(fresh.signatures[0])
    counts = {bits: len(re.findall(rf"vfn?m\w+ps\s.*%{name}", assembly)) for bits, name in ((256, "ymm"), (512, "zmm"))}
    yield f"vector multiply-adds in the compiled kernel, by width in bits: {counts}"


def pareto(recordings, _):
    steps, ends = saccade_steps(_saccades(recordings[:20]))
    ours_s, fits = fastest(lambda: RollingPareto().update(steps, ends))
    chosen = np.flatnonzero(ends >= WINDOW_STEPS)[::50]
    windows = [steps[end - WINDOW_STEPS : end] for end in ends[chosen]]
    windows = [each[each <= np.quantile(each, OUTLIER_QUANTILE)] - each.min() for each in windows]
    scipy_s, theirs = fastest(lambda: [stats.genpareto.fit(each, floc=0)[0] for each in windows], 1)
    ours_s, scipy_s = ours_s / len(ends), scipy_s / len(windows)
    yield (
        f"ours {1e6 * ours_s:.1f} us an update, genpareto.fit {1e3 * scipy_s:.1f} ms: {scipy_s / ours_s:.0f}x; "
        f"k differs by at most {np.abs(fits['k'][chosen] - theirs).max():.1g}"
    )
