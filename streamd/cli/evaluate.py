from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("evaluate")
@click.argument("manifest")
@click.option(
    "--output",
    metavar="DIR",
    default="evaluation",
    show_default=True,
    help="For the JSON, the scores and the report.",
)
@click.option(
    "--method",
    type=click.Choice(["matcher", "opc", "gpd"]),
    default="matcher",
    show_default=True,
    help="Ours, or one of the two papers'.",
)
@click.option("--continuous", is_flag=True, help="Judge the daemon's decisions by sitting, not scores by window.")
@click.option(
    "--model", metavar="PATH", help="A model, or a folder from train --keep-folds. [default: the one shipped]"
)
@options.false_accept_rate
@click.option(
    "--windows",
    "windows_s",
    type=options.numbers,
    default="2,5,15,inf",
    show_default=True,
    metavar="S,...",
    help="Probe lengths; inf is whole.",
)
@click.option("--enrol-sessions", default=1, show_default=True, help="How many of each person's first sessions enrol.")
@click.option("--enrol-s", default=60.0, show_default=True, help="How much of each enrolment recording.")
@click.option("--probe-sessions", type=options.names, default="", metavar="NAME,...", help="[default: all the others]")
@click.option("--task", help="[default: each by itself]")
@click.option("--enrol-task", help="[default: the probes' task]")
@click.option("--together", type=int, help="The most people in one store. [default: all]")
@click.option("--noise-deg", default=0.0, help="Add uniform noise within plus and minus this.")
@click.option("--rate-hz", type=float, help="Drop samples to reach this rate.")
@click.option("--enrol-rate-hz", type=float, help="[default: --rate-hz]")
@options.as_json
@options.sources
def command(manifest: str, output: str, as_json: bool, **settings: Any) -> None:
    """Measure error rates on labelled recordings."""
    protocol = streamd.Protocol(**{name: settings.pop(name) for name in streamd.Protocol.__dataclass_fields__})
    results = streamd.evaluate(manifest, output, protocol=protocol, **settings)
    show([results], as_json, _describe)
    for note in [*results["notes"], f"Wrote report.html, results.json and scores.parquet in {output}."]:
        click.echo(note, err=True)


def _describe(results: dict[str, Any]) -> str:
    from streamd.evaluation.report import cell

    lines = []
    for name, rows in results["tables"].items():
        # Only the first interval of a row, or it would not fit a terminal.
        lead = next((column for column, value in rows[0].items() if isinstance(value, dict)), None)
        cells = [[*rows[0]]] + [
            [
                printable(cell(value["value"] if isinstance(value, dict) and column != lead else value))
                for column, value in row.items()
            ]
            for row in rows
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["", name, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)]
    return "\n".join(lines[1:])
