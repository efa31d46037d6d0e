"""A picture of a recording's first seconds, with its saccades and their plant fits."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.pipeline.tape import Tape
from streamd.plant.simulate import beside_its_fit
from streamd.segmenter.clock import Clock
from streamd.segmenter.movement import SACCADE

_SHOWN_S, _FITS = 10.0, 4


def plot_trace(samples: Floats, path: Path) -> None:
    samples = Clock().steady(samples)[0][:, :3]
    samples = samples[samples[:, 0] <= _SHOWN_S]
    movements, fits, _ = Tape(None, samples).batch
    figure = Figure((11, 6), layout="constrained")
    grid = figure.add_gridspec(2, _FITS)
    trace = figure.add_subplot(grid[0, :], xlabel="Time (s)", ylabel="Gaze (deg)", title="Gaze, with saccades shaded")
    broken = np.insert(samples, np.flatnonzero(np.diff(samples[:, 0]) > 0.1) + 1, np.nan, axis=0)
    trace.plot(broken[:, 0], broken[:, 1:], linewidth=0.9, label=["x", "y"])
    trace.legend(loc="upper right")
    for saccade in movements[movements["kind"] == SACCADE]:
        trace.axvspan(saccade["start_s"], saccade["end_s"], color="0.8", linewidth=0)
    sizes_deg = np.where(np.isfinite(fits["error_deg"]), np.abs(movements["displacement_deg"]), 0)
    largest = [row for row in np.argsort(-sizes_deg.max(axis=1))[:_FITS] if sizes_deg[row].any()]
    for column, row in enumerate(largest):
        axis, seen_deg, fit_deg = beside_its_fit(movements[row], fits[row])
        title = f"At {movements['start_s'][row]:.2f} s: error {fits['error_deg'][row, axis]:.3f} deg"
        axes = figure.add_subplot(grid[1, column], xlabel="ms", ylabel="deg" * (not column))
        axes.set_title(title, fontsize="medium")
        axes.plot(seen_deg, ".", color="0.4", label="samples")
        axes.plot(fit_deg, "C3", label="plant fit")
        axes.legend(loc="lower right")
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise StreamdError(f"Cannot write the plot to {path} ({error}). Give a .png, .svg or .pdf file.") from error
