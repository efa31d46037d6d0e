"""The report's plots."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from streamd.arrays import Floats, Rows
from streamd.evaluation.metrics import Curve

_DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50])


def new_plot(title: str, x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 4), layout="constrained")
    figure.set_label(title)
    axes = figure.add_subplot(title=title, xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    return figure, axes


def error_plots(curves: Mapping[str, tuple[Floats, Rows, Floats]]) -> list[Figure]:
    """DET, ROC, CMC and score plots, from the scores, which of them are genuine, and the ranks of each curve."""
    plots = det, roc, cmc, spread = [
        new_plot("DET", "False accepts (%)", "False rejections (%)"),
        new_plot("ROC", "False accepts", "True accepts"),
        new_plot("CMC", "Rank", "Identified"),
        new_plot("Scores: owners solid, impostors dashed", "Score", "Density"),
    ]
    for number, (name, (scores, genuine, ranks)) in enumerate(curves.items()):
        far, frr = Curve(scores, genuine).rates()
        colour, label = f"C{number}", name.strip("_ ")  # a legend skips labels that start with an underscore
        det[1].plot(*special.ndtri(np.clip([far, frr], 1e-6, 1 - 1e-6)), color=colour, label=label)
        roc[1].plot(np.maximum(far, 1e-6), 1 - frr, color=colour, label=label)
        cmc[1].plot(range(1, 21), [np.mean(ranks <= rank) for rank in range(1, 21)], color=colour, label=label)
        for side, style in ((genuine, "-"), (~genuine, "--")):
            if len(known := scores[side & np.isfinite(scores)]):
                density, edges = np.histogram(known, 40, density=True)
                spread[1].plot((edges[1:] + edges[:-1]) / 2, density, style, color=colour, label=label * (style == "-"))
    ticks = special.ndtri(_DET_TICKS / 100)
    for axis in (det[1].xaxis, det[1].yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in _DET_TICKS])
    det[1].set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    roc[1].set(xscale="log", xlim=(1e-4, 1))
    cmc[1].set_xticks([1, 5, 10, 15, 20])
    return [with_legend(*plot) for plot in plots]


def delay_plot(delays_s: Mapping[str, Floats]) -> Figure:
    figure, axes = new_plot("How soon", "Seconds", "Share of sittings")
    times_s = np.linspace(0, 20, 201)
    for name, values in delays_s.items():
        axes.plot(times_s, np.searchsorted(np.sort(values), times_s) / max(len(values), 1), label=name)
    return with_legend(figure, axes)


def with_legend(figure: Figure, axes: Axes) -> Figure:
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(fontsize="small").get_texts():
            text.set_parse_math(False)  # a task's name is not a formula
    return figure
