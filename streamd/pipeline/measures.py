"""One stream's running measurements, and the events and pictures that describe them. Nothing here decides."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamd.arrays import Floats
from streamd.decision.judge import PAUSES, Verdict
from streamd.events import finite
from streamd.matcher.evidence import set_pareto
from streamd.pareto.fit import PARETO
from streamd.pareto.rolling import RollingPareto, saccade_steps
from streamd.pipeline.core import Batch
from streamd.pipeline.outbox import Sender
from streamd.pipeline.saccades import NEW_BLOCK, saccade_records
from streamd.plant.estimate import RunningPlant
from streamd.plant.fit import FIT
from streamd.plant.simulate import beside_its_fit
from streamd.segmenter.clock import Mark
from streamd.segmenter.movement import MOVEMENT, SACCADE

_QUANTILES = (np.arange(50) + 0.5) / 50


class Measures:
    def __init__(self, sender: Sender) -> None:
        self._sender, self._plant, self._pareto = sender, RunningPlant(), RollingPareto()
        self._last_fitted: tuple[bytes, bytes] | None = None  # NumPy would copy records field by field
        self._block, self.overrun_samples = 1, 0

    def take(self, batch: Batch) -> None:
        """It completes the batch's evidence, with the Pareto fit as it stood at each movement."""
        if "estimate" in self._sender.types:
            self._plant.update(batch.fits)
        set_pareto(batch.evidence, self._pareto.update(*saccade_steps(batch.movements)))

    def note(self, mark: Mark) -> None:
        """Of a break."""
        self._block += mark.kind in NEW_BLOCK
        if mark.kind not in PAUSES:
            self._plant.reset()
            self._pareto.reset()

    def saccades(self, batch: Batch, scores: Floats) -> list[Mapping[str, Any]]:
        """The fields of their events."""
        if not len(rows := np.flatnonzero(batch.movements["kind"] == SACCADE)):
            return []
        records = saccade_records(self._sender.stream, batch, self._block, self._sender.origin_s)
        if fitted := [row for row, record in zip(rows.tolist(), records, strict=True) if record["opc"]]:
            self._last_fitted = batch.movements[fitted[-1] :][:1].tobytes(), batch.fits[fitted[-1] :][:1].tobytes()
        described = zip(records, batch.movements["t"][rows].tolist(), scores[rows].tolist(), strict=True)
        return [{**record, "t": t, "score": finite(score)} for record, t, score in described]

    def report(self, mark: Mark, verdict: Verdict) -> None:
        """Once a second."""
        quality = {
            "t": mark.t,
            "rate_hz": mark.rate_hz,
            "missing_fraction": mark.missing_fraction,
            "noise_deg": finite(mark.noise_deg),
            "dropped_samples": mark.dropped_samples,
            "overrun_samples": self.overrun_samples,
        }
        self._sender.send("quality", quality)
        if "estimate" in self._sender.types:
            fits = {"plant": self._plant.describe(), "pareto": self._pareto_fit()}
            self._sender.send("estimate", {"t": mark.t, **fits, "score": verdict.score, "reason": verdict.reason})

    def closeup(self) -> dict[str, Any]:
        """For drawing: the last saccade beside its fit, and the steps beside theirs."""
        steps_deg = np.sort(self._pareto.steps_deg)
        quantiles_deg = steps_deg[(_QUANTILES * len(steps_deg)).astype(int)].tolist() if len(steps_deg) else []
        return {
            "saccade": self._last_fitted and _drawn(*self._last_fitted),
            "pareto": {**self._pareto_fit(), "quantiles_deg": quantiles_deg},
        }

    def _pareto_fit(self) -> dict[str, float | None]:
        return dict(zip(PARETO.names or (), map(finite, self._pareto.latest.item()), strict=True))


def _drawn(saccade: bytes, fitted: bytes) -> dict[str, Any]:
    fit = np.frombuffer(fitted, FIT)[0]
    axis, seen_deg, fit_deg = beside_its_fit(np.frombuffer(saccade, MOVEMENT)[0], fit)
    return {
        "axis": "vertical" if axis else "horizontal",
        "seen_deg": list(map(finite, seen_deg.tolist())),
        "fit_deg": fit_deg.tolist(),
        "fit_error_deg": float(fit["error_deg"][axis]),
    }
