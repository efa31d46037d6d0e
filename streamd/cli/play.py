import threading
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import stop_on_signals


@click.command("play")
@click.argument("file")
@click.option("--name", required=True, help="The LSL stream's name.")
@click.option("--speed", type=click.FloatRange(0, 100, min_open=True), default=1.0, help="Times real time.")
@click.option(
    "--at-once", "wait", is_flag=True, flag_value=False, default=True, help="Start without waiting for a reader."
)
@options.sources
def command(file: str, **settings: Any) -> None:
    """Serve a recording as an LSL stream, to try run without a tracker."""
    stop = threading.Event()
    stop_on_signals(stop)
    streamd.play(file, stop=stop, **settings)
