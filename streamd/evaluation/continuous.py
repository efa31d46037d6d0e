"""The error rates of continuous decisions, by sitting."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats
from streamd.decision.rules import Rules
from streamd.evaluation.findings import Findings, slices
from streamd.evaluation.metrics import over_people, weighted_mean, weighted_quantile
from streamd.evaluation.plots import delay_plot
from streamd.evaluation.protocol import Group, Protocol
from streamd.evaluation.sittings import Outcome, sit
from streamd.parallel import on_every_core


class _Measure(NamedTuple):
    name: str
    kind: str
    column: str  # outcomes where it is NaN do not count
    summary: Callable[[Floats, Floats], float] = weighted_mean


_median, _worst = partial(weighted_quantile, share=0.5), partial(weighted_quantile, share=1.0)
_MEASURES = (
    _Measure("impostors accepted", "impostor", "accepted"),
    _Measure("impostors accepted, one person enrolled", "impostor_alone", "accepted"),
    _Measure("impostors accepted, all their recordings joined", "impostor_joined", "accepted"),
    _Measure("unenrolled people accepted as anyone", "stranger", "accepted"),
    _Measure("enrolled people accepted as someone else", "misidentified", "accepted"),
    _Measure("owners accepted", "owner", "accepted"),
    _Measure("owners accepted, one person enrolled", "owner_alone", "accepted"),
    _Measure("owners accepted, when identifying", "identified", "accepted"),
    _Measure("seconds to accept an owner, median", "owner", "accepted_s", _median),
    _Measure("owners ever rejected", "owner", "rejected"),
    _Measure("tracked time that owners stay accepted", "owner", "held"),
    _Measure("seconds to notice a takeover, median", "takeover", "lapse_s", _median),
    _Measure("seconds to notice a takeover, 95%", "takeover", "lapse_s", partial(weighted_quantile, share=0.95)),
    _Measure("takeovers accepted again", "takeover", "accepted"),
    _Measure("seconds to notice a lost signal, worst", "signal_lost", "lapse_s", _worst),
    _Measure("seconds to notice a frozen signal, worst", "signal_frozen", "lapse_s", _worst),
)


def evaluate_sittings(groups: list[Group], protocol: Protocol, rules: Rules) -> Findings:
    jobs = [(group, subject, protocol, rules) for group in groups for subject in group.subjects if subject.probes]
    outcomes = [outcome for some in on_every_core(sit, jobs, "sittings") for outcome in some]
    raw = {name: np.array([outcome[name] for outcome in outcomes]) for name in Outcome._fields}
    raw["accepted"] = np.isfinite(raw["accepted_s"])
    table = []
    for labels, chosen in slices(raw):
        for measure in _MEASURES:
            values = raw[measure.column].astype(float)
            if (rows := chosen & (raw["kind"] == measure.kind) & ~np.isnan(values)).any():
                figure = partial(_figure, measure, values[rows])
                estimate = over_people(figure, raw["person"][rows], raw["claim"][rows])
                table.append({**labels, "measure": measure.name, "sittings": int(rows.sum()), **estimate})
    delays = {
        "Owner accepted": raw["accepted_s"][raw["kind"] == "owner"],
        "Takeover noticed": raw["lapse_s"][raw["kind"] == "takeover"],
    }
    return Findings({"sittings": table}, raw, [delay_plot(delays)])


def _figure(measure: _Measure, values: Floats, weights: Floats) -> dict[str, float]:
    return {"result": measure.summary(values, weights)}
