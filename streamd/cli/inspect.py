from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("inspect")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--seconds", default=10.0, show_default=True, help="How long to read a live source.")
@click.option("--plot", metavar="FILE", help="Draw the trace, its saccades and plant fits: .png, .svg or .pdf.")
@options.model
@options.connecting
@options.as_json
@options.sources
def command(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Say what a source holds, and whether it is good enough."""
    if settings["plot"] and len(sources) > 1:
        raise click.UsageError("--plot draws one SOURCE. Give only that.")
    show((streamd.inspect(source, **settings) for source in sources), as_json, _describe, live=True)


def _describe(seen: "streamd.Inspection") -> str:
    rate = "an unknown rate" if seen["rate_hz"] is None else f"{seen['rate_hz']:.0f} Hz"
    precision = "unknown" if seen["precision_deg"] is None else f"{seen['precision_deg']:.3f} deg between samples"
    lines = {
        "format": f"{seen['format']}; gaze in {seen['unit']}",
        "eyes": ", else ".join(seen["eyes"]).replace("both", "one gaze point"),
        "samples": f"{seen['samples']} at {rate}, {seen['missing_fraction']:.1%} missing",
        "length": f"{seen['duration_s']:.1f} s in {seen['blocks']} block{'s' * (seen['blocks'] > 1)}",
        "precision": precision,
        "saccades": seen["saccades"],
        "verdict": seen["expect"],
    }
    return "\n".join([printable(seen["stream"]), *(f"  {name:10} {text}" for name, text in lines.items())])
