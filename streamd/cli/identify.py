import itertools
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("identify")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--window", "window_s", type=float, metavar="SECONDS", help="Score each whole window by itself.")
@options.store
@options.model
@options.as_json
@options.sources
def command(files: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Score recordings against everyone enrolled.

    A score is a log-likelihood ratio, not a decision: replay makes those.
    """
    results = streamd.identify(*files, **settings)
    if (first := next(results, None)) is None:
        raise streamd.StreamdError(f"No recording is {settings['window_s']:g} s long. Give a shorter --window.")
    show(itertools.chain([first], results), as_json, _describe)


def _describe(result: "streamd.Identification") -> str:
    best = (f"{printable(user)} {score:+.1f}" for user, score in itertools.islice(result["scores"].items(), 3))
    return f"{printable(result['stream'])}  {result['start_s']:7.1f} s  {'  '.join(best) or 'no evidence'}"
