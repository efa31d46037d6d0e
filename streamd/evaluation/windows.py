"""Scores every window of every probe against everyone enrolled with its owner, as `identify` does."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.errors import StreamdError
from streamd.evaluation.findings import Columns, Findings, joined, slices
from streamd.evaluation.metrics import Curve, over_people, ranks_of, weighted_mean
from streamd.evaluation.plots import error_plots
from streamd.evaluation.protocol import Group, Protocol, Subject
from streamd.matcher.evidence import PARETO, PLANT, SCORED, holds_evidence
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.parallel import on_every_core
from streamd.pipeline.tally import whole_evidence, window_evidence

_PARTS = {"plant": [SCORED.index(PLANT)], "pareto": [SCORED.index(PARETO)], "shape": [0, 1]}
_ABLATIONS = [f"{how}_{name}" for how in ("only", "without") for name in _PARTS]


def evaluate_windows(groups: list[Group], protocol: Protocol) -> Findings:
    jobs = [(group.model, group.enrolled, each, protocol) for group in groups for each in group.subjects if each.probes]
    pieces = [piece for pieces in on_every_core(_score, jobs, "probes") for piece in pieces]
    if not pieces:
        raise StreamdError("Every probe is shorter than every window. Give shorter --windows.")
    raw, errors, ablation, curves = joined(pieces), [], [], {}
    genuine = raw["person"] == raw["claim"]
    for labels, chosen in slices(raw):
        for window_s in np.unique(raw["window_s"][chosen]):
            rows = chosen & (raw["window_s"] == window_s)
            row = {**labels, "window_s": float(window_s) if window_s < math.inf else "whole"}
            curve, ranks = Curve(raw["score"][rows], genuine[rows]), raw["rank"][rows & genuine]
            errors.append(row | _errors(curve, ranks, raw["person"][rows], raw["claim"][rows]))
            ablation.append(
                row | {name: Curve(raw[name][rows], genuine[rows]).figures()["eer"] for name in ["score", *_ABLATIONS]}
            )
            if labels["session"] == "all":
                name = f"{labels['task']} {window_s:g} s" if window_s < math.inf else f"{labels['task']} whole"
                curves[name] = (raw["score"][rows], genuine[rows], ranks)
    for row in ablation:
        row["everything"] = row.pop("score")
    return Findings({"errors": errors, "ablation_eer": ablation}, raw, error_plots(curves))


def _errors(curve: Curve, ranks: Floats, person: Rows, claim: Rows) -> dict[str, Any]:
    genuine = person == claim

    def figures(weights: Floats) -> dict[str, float]:
        return curve.figures(weights) | {f"rank_{k}": weighted_mean(ranks <= k, weights[genuine]) for k in (1, 5)}

    counts = {"people": len(set(person)), "probes": len(ranks), "empty": int(np.isinf(ranks).sum())}
    return {**counts, "enrolled": round(len(person) / len(ranks)), **over_people(figures, person, claim)}


def _score(model: Model, enrolled: list[tuple[str, Floats]], subject: Subject, protocol: Protocol) -> list[Columns]:
    gallery, pieces = Gallery(model, enrolled), []
    # A part that the calibration gives no weight may still know something by itself.
    unweighted = Gallery(replace(model, calibration=np.array([[1, 0, 0, 0]] * len(SCORED), "f4")), enrolled)
    for recording in subject.probes:
        for window_s, starts_s, probes in _windows(model, protocol.read(recording), protocol):
            scores = {"score": gallery.scores(probes)}
            for name, parts in _PARTS.items():
                scores[f"only_{name}"] = (unweighted if len(parts) == 1 else gallery).scores(probes, parts)
                scores[f"without_{name}"] = gallery.scores(probes, [at for at in range(len(SCORED)) if at not in parts])
            for table in scores.values():
                table[~holds_evidence(probes)] = -np.inf
            ranks = ranks_of(scores["score"], np.full(len(probes), gallery.positions[subject.user]))
            labels = {"task": subject.task, "session": recording.session, "file": recording.path.name}
            by_window = {"window_s": window_s, "start_s": starts_s[:, None], "rank": ranks[:, None]}
            pieces.append({**labels, "person": subject.user, "claim": np.array(gallery.users), **by_window, **scores})
    return pieces


def _windows(model: Model, samples: Floats, protocol: Protocol) -> Iterator[tuple[float, Floats, Floats]]:
    for window_s in dict.fromkeys(protocol.windows_s):
        whole = window_s == math.inf
        if (
            found := [(0.0, whole_evidence(model, [samples]))]
            if whole
            else [*window_evidence(model, [samples], window_s)]
        ):
            yield (
                window_s,
                np.array([start_s for start_s, _ in found]),
                np.array([evidence for _, evidence in found]),
            )
