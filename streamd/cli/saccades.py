import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable
from streamd.segmenter.rules import PRESETS
from streamd.sources.options import SourceOptions


@click.command("saccades")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="adaptive",
    show_default=True,
    help="The segmenter's rules.",
)
@click.option("--output", metavar="FILE", help="Write a new .csv or .parquet table, or BIDS events as .tsv.")
@options.as_json
@options.sources
def command(files: tuple[str, ...], preset: str, output: str | None, as_json: bool, options: SourceOptions) -> None:
    """List saccades, with their plant fits."""
    saccades = streamd.saccades(*files, rules=PRESETS[preset], options=options)
    if output:
        count = streamd.write_saccades(saccades, output)
        show([{"output": output, "saccades": count}], as_json, lambda _: f"Wrote {count} saccades to {output}.")
    else:
        show(saccades, as_json, _describe)


def _describe(saccade: "streamd.Saccade") -> str:
    error_deg, duration_ms = saccade["fit_error_deg"], 1000 * (saccade["end_s"] - saccade["start_s"])
    return (
        f"{printable(saccade['stream'])}  {saccade['start_s']:8.3f} s  {duration_ms:3.0f} ms  "
        f"{saccade['amplitude_deg']:5.2f} deg  {saccade['peak_velocity_deg_s']:4.0f} deg/s  "
        + ("not fitted" if error_deg is None else f"fit error {error_deg:.3f} deg")
    )
