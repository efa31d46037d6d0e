from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show


@click.command("train")
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True)
@click.option("--output", metavar="FILE", default="model.npz", show_default=True)
@click.option("--seed", type=click.IntRange(0, 1 << 30), default=0, show_default=True)
@click.option(
    "--folds",
    type=int,
    default=5,
    show_default=True,
    help="Models that each leave some people out, for calibration.",
)
@click.option("--keep-folds", metavar="DIR", help="Keep those here, so that evaluate --model DIR can cross-validate.")
@options.as_json
@options.sources
def command(manifests: tuple[str, ...], output: str, as_json: bool, **settings: Any) -> None:
    """Train a model on labelled recordings. Use it with --model."""
    people = len(streamd.train(manifests, output, **settings).card["people"])
    show(
        [{"model": output, "people": people}],
        as_json,
        lambda _: f"Wrote {output}, trained on {people} people.",
    )
