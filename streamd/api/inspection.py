"""What a source holds, and whether it is good enough."""

import os
from pathlib import Path
from typing import TypedDict

import numpy as np

from streamd.api.live import for_a_while, no_data
from streamd.arrays import Floats
from streamd.decision.rules import SMALLEST_COHORT
from streamd.matcher.cohort import ALIKE_WITHIN, unfamiliarity
from streamd.matcher.evidence import NOISE
from streamd.matcher.model import ModelLike, load_model
from streamd.pipeline.core import Pipeline
from streamd.pipeline.tally import Tally
from streamd.pipeline.warmup import warm_up
from streamd.sources.base import PAUSE, Interruption
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.registry import SourceLike, is_live, open_any

_KEPT = 120_000  # samples from the start, for the rate, the precision and the plot
_FEWEST_FIXATIONS = 10


class Inspection(TypedDict):
    """docs/sources.md describes the fields."""

    stream: str
    format: str
    eyes: list[str]
    unit: str
    samples: int
    blocks: int
    duration_s: float
    rate_hz: float | None
    missing_fraction: float
    precision_deg: float | None
    saccades: int
    strangeness: float | None
    familiar: bool | None
    expect: str


def inspect(
    source: SourceLike,
    *,
    seconds: float = 10.0,
    plot: str | os.PathLike[str] | None = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
) -> Inspection:
    """Read all of a recording, or `seconds` of a live source. `plot` is an image file for its first seconds."""
    loaded, tally = load_model(model), Tally()
    if is_live(source):
        warm_up(loaded)
    pipeline, kept, count, missing, blocks = Pipeline(loaded), list[Floats](), 0, 0, 1
    stream = pipeline.open(tally)
    with open_any(source, options) as opened:
        for chunk in for_a_while(opened, seconds):
            pipeline.feed(stream, chunk)
            if isinstance(chunk, Interruption):
                blocks += chunk == PAUSE
            else:
                if count < _KEPT:
                    kept.append(chunk[: _KEPT - count])
                count, missing = count + len(chunk), missing + int(np.isnan(chunk[:, 1]).sum())
    if not count:
        raise no_data(opened)
    pipeline.interrupt(stream, "stream_ended")
    pipeline.flush()
    samples, evidence = np.concatenate(kept), tally.evidence()
    if plot:
        from streamd.api.trace_plot import plot_trace

        plot_trace(samples, Path(plot))
    steps = np.diff(samples, axis=0)
    distances_deg = np.hypot(*steps[np.isfinite(steps).all(axis=1), 1:].T)
    steps_s = steps[np.abs(steps[:, 0]) < max(0.25, 2 * np.nanmedian(np.r_[steps[:, 0], 0])), 0]
    judged = evidence[NOISE.weight] >= _FEWEST_FIXATIONS
    strangeness = float(unfamiliarity(loaded, evidence[None])[0]) if judged else None
    inspection: Inspection = {
        "stream": opened.name,
        "format": opened.description.format,
        "eyes": list(opened.description.eyes),
        "unit": opened.description.unit,
        "samples": count,
        "blocks": blocks,
        "duration_s": stream.clock.t,
        "rate_hz": opened.description.rate_hz or _rate(steps_s),
        "missing_fraction": missing / count,
        "precision_deg": float(np.median(distances_deg)) if len(distances_deg) else None,
        "saccades": tally.saccades,
        "strangeness": strangeness,
        "familiar": None if strangeness is None else strangeness <= ALIKE_WITHIN,
        "expect": opened.unusable,
    }
    return inspection | {"expect": opened.unusable or _expectation(inspection)}


def _rate(steps_s: Floats) -> float | None:
    """The usual step if the clock ticks evenly, whatever it drops; otherwise the mean."""
    if not steps_s.sum() > 0:
        return None
    usual_s = np.median(steps_s)
    if np.mean(np.abs(steps_s - usual_s) < 0.02 * usual_s) > 0.8:
        steps_s = steps_s[np.abs(steps_s - usual_s) < 0.6 * usual_s]
    return round(float(1 / steps_s.mean()), 3)


def _expectation(seen: Inspection) -> str:
    """The nearest condition that docs/accuracy.md measures."""
    if seen["familiar"] is None or not seen["saccades"]:
        return "Too little gaze to judge. Inspect ten seconds or more of someone reading."
    by_rate = next(
        eer for least_hz, eer in ((180, 3), (100, 4), (55, 8), (0, 19)) if (seen["rate_hz"] or 0) >= least_hz
    )
    by_noise = next(
        eer for most_deg, eer in ((0.06, 3), (0.13, 6), (np.inf, 10)) if (seen["precision_deg"] or 0) <= most_deg
    )
    eer = f"{max(by_rate, by_noise, 3 if seen['familiar'] else 9)}% or more"
    cohort = (
        "One person alone can be accepted." if seen["familiar"] else f"Enrol {SMALLEST_COHORT} or more people on it."
    )
    known = "knows" if seen["familiar"] else "does not know"
    loss = " Much of it is lost, which slows acceptance." if seen["missing_fraction"] > 0.2 else ""
    return f"The model {known} this kind of signal. {cohort} Expect an equal error rate of {eer} from 5 s.{loss}"
