"""What a stream's latest measurements look like, for drawing."""

from typing import Any

import numpy as np

from streamd.events import finite
from streamd.pareto.fit import PARETO
from streamd.pareto.rolling import RollingPareto
from streamd.pipeline.core import Batch
from streamd.plant.simulate import beside_its_fit

_QUANTILES = (np.arange(50) + 0.5) / 50


def last_fitted(batch: Batch) -> Batch | None:
    """A copy of the last saccade that has a plant fit."""
    rows = np.flatnonzero(np.isfinite(batch.fits["error_deg"]).any(axis=1))[-1:]
    return Batch(*(column[rows] for column in batch)) if len(rows) else None


def describe_saccade(fitted: Batch) -> dict[str, Any]:
    saccade, fit = fitted.movements[0], fitted.fits[0]
    axis, seen_deg, fit_deg = beside_its_fit(saccade, fit)
    return {
        "axis": "vertical" if axis else "horizontal",
        "seen_deg": list(map(finite, seen_deg.tolist())),
        "fit_deg": fit_deg.tolist(),
        "fit_error_deg": float(fit["error_deg"][axis]),
    }


def describe_pareto(rolling: RollingPareto) -> dict[str, float | None]:
    return dict(zip(PARETO.names or (), map(finite, rolling.latest.item()), strict=True))


def step_quantiles(rolling: RollingPareto) -> list[float]:
    """At the middles of equal shares of the steps."""
    steps_deg = np.sort(rolling.steps_deg)
    return list(steps_deg[(_QUANTILES * len(steps_deg)).astype(int)].tolist()) if len(steps_deg) else []
