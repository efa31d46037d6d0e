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
from streamd.matcher.gallery import Gallery, against_everyone
from streamd.matcher.model import Model
from streamd.parallel import on_every_core
from streamd.pipeline.tally import whole_evidence, window_evidence

_PARTS = {"plant": [SCORED.index(PLANT)], "pareto": [SCORED.index(PARETO)], "shape": [0, 1]}
_ABLATIONS = [f"{how}_{name}" for how in ("only", "without") for name in _PARTS]
_TWO_SCORES = (
    "The errors and the plots are of identify's scores, which weigh each user against the others enrolled, and "
    "every impostor here is enrolled. For impostors who are not, or to compare with other systems, see errors_pairwise."
)


def evaluate_windows(groups: list[Group], protocol: Protocol) -> Findings:
    jobs = [(group.model, group.enrolled, each, protocol) for group in groups for each in group.subjects if each.probes]
    pieces = [piece for pieces in on_every_core(_score, jobs, "probes") for piece in pieces]
    if not pieces:
        raise StreamdError("Every probe is shorter than every window. Give shorter --windows.")
    raw, curves = joined(pieces), {}
    tables: dict[str, list[dict[str, Any]]] = {"errors": [], "errors_pairwise": [], "ablation_pairwise_eer": []}
    for labels, chosen in slices(raw):
        for window_s in np.unique(raw["window_s"][chosen]).tolist():
            rows = np.flatnonzero(chosen & (raw["window_s"] == window_s))
            row = {**labels, "window_s": window_s if window_s < math.inf else "whole"}
            person, claim = raw["person"][rows], raw["claim"][rows]
            genuine = person == claim
            ranks = raw["rank"][rows[genuine]]
            for table, column in (("errors", "score"), ("errors_pairwise", "pairwise")):
                tables[table].append(row | _errors(Curve(raw[column][rows], genuine), ranks, person, claim))
            eers = {name: Curve(raw[name][rows], genuine).figures()["eer"] for name in _ABLATIONS}
            tables["ablation_pairwise_eer"].append(row | eers)
            if labels["session"] == "all":
                length = f"{window_s:g} s" if window_s < math.inf else "whole"
                curves[f"{labels['task']} {length}"] = (raw["score"][rows], genuine, ranks)
    return Findings(tables, raw, error_plots(curves), [_TWO_SCORES])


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
            pairwise = gallery.scores(probes)
            scores = {"score": against_everyone(pairwise), "pairwise": pairwise}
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
