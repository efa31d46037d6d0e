"""From a manifest to a report."""

import os
from pathlib import Path
from typing import Any, Literal

from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.errors import StreamdError, make_writable
from streamd.evaluation.continuous import evaluate_sittings
from streamd.evaluation.protocol import Protocol, enrol_groups
from streamd.evaluation.report import write_report
from streamd.evaluation.windows import evaluate_windows
from streamd.matcher.model import Model, ModelLike, load_model
from streamd.sources.manifest import read_manifest

_DEFAULT_PROTOCOL = Protocol()


def evaluate(
    manifest: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    method: Literal["matcher", "opc", "gpd"] = "matcher",
    continuous: bool = False,
    model: ModelLike = None,
    protocol: Protocol = _DEFAULT_PROTOCOL,
    false_accept_rate: float = FALSE_ACCEPT_RATE,
) -> dict[str, Any]:
    """Write results.json, scores.parquet and report.html in the folder `output`, and return the first.

    `model` may be a folder of fold models from `train`. Each person is then judged by one that never saw them.
    """
    recordings, rules = read_manifest(manifest), rules_for(false_accept_rate)
    if method not in ("matcher", "opc", "gpd"):
        raise StreamdError(f"There is no method {method!r}. Choose matcher, opc or gpd.")
    if method != "matcher" and (continuous or model):
        raise StreamdError(f"The {method} method has no model and no continuous mode. Drop that option, or --method.")
    make_writable(Path(output))
    settings: dict[str, Any] = {"manifest": os.fspath(manifest), "method": method, "protocol": protocol}
    if method == "opc":
        from streamd.evaluation.papers.opc import reproduce_opc

        findings = reproduce_opc(recordings, protocol)
    elif method == "gpd":
        from streamd.evaluation.papers.gpd import reproduce_gpd

        findings = reproduce_gpd(recordings, protocol)
    else:
        models = _models(model)
        groups, notes = enrol_groups(recordings, models, protocol)
        findings = evaluate_sittings(groups, protocol, rules) if continuous else evaluate_windows(groups, protocol)
        findings.notes += notes
        settings |= {
            "models": [each.digest for each in models],
            "false_accept_rate": false_accept_rate if continuous else None,
        }
    return write_report(Path(output), findings, settings)


def _models(model: ModelLike) -> list[Model]:
    if model is None or isinstance(model, Model) or not Path(model).is_dir():
        return [load_model(model)]
    if not (paths := sorted(Path(model).glob("fold*.npz"))):
        raise StreamdError(f"{model} holds no fold models. Make them with streamd train --keep-folds {model}.")
    return [load_model(path) for path in paths]
