"""Writes findings as JSON, as raw scores, and as one HTML page that needs nothing else."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import orjson
import pyarrow as pa
from matplotlib.figure import Figure
from pyarrow import parquet

from streamd.evaluation.findings import Findings
from streamd.evaluation.metrics import Estimate


def write_report(folder: Path, findings: Findings, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what results.json holds."""
    results = {"settings": settings, "notes": findings.notes, "tables": findings.tables}
    text = orjson.dumps(results, Estimate._asdict, orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)
    (folder / "results.json").write_bytes(text)
    with (folder / "scores.parquet").open("wb") as file:
        parquet.write_table(pa.table(findings.raw), file)
    plain: dict[str, Any] = orjson.loads(text)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    plots = [(figure.get_label(), _embedded(figure)) for figure in findings.plots]
    page = templates.get_template("report.html").render(plain, plots=plots, cell=cell)
    (folder / "report.html").write_text(page, "utf-8")
    return plain


def cell(value: Any) -> str:
    """A value from results.json, for people."""
    if isinstance(value, dict):
        return f"{cell(value['value'])} ({cell(value['low'])} to {cell(value['high'])})"
    if isinstance(value, float):
        return f"{value:.3g}"
    return "-" if value is None else str(value)


def _embedded(figure: Figure) -> str:
    drawing = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # the browser's fonts know every script
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
