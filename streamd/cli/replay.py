import math
import threading
from contextlib import closing
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import describe_event, show, stop_on_signals


@click.command("replay")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--speed", type=options.speed, metavar="N|max", help="Times real time. [default: max; 1 with --publish]")
@click.option("--publish", metavar="ENDPOINT", help="Also publish on ipc://PATH or tcp://HOST:PORT.")
@options.deciding
@options.types("identity")
@options.as_json
@options.sources
def command(
    files: tuple[str, ...], speed: float | None, types: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Run the daemon's pipeline on recordings, and print its events."""
    stop, speed = threading.Event(), speed or (1.0 if settings["publish"] else math.inf)
    events = streamd.replay(*files, speed=speed, types=types or ["identity"], stop=stop, **settings)
    with closing(events):
        if settings["publish"]:
            stop_on_signals(stop)
        show(events, as_json, describe_event, live=speed < math.inf)
