import math
import threading
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show, stop_on_signals


@click.command("record")
@click.argument("source")
@click.argument("file")
@click.option("--seconds", default=math.inf, help="Stop after this long. [default: at Ctrl-C]")
@options.connecting
@options.as_json
@options.sources
def command(source: str, file: str, as_json: bool, **settings: Any) -> None:
    """Save a SOURCE in a new CSV FILE, for replay or enrolment."""
    stop = threading.Event()
    stop_on_signals(stop)
    count = streamd.record(source, file, stop=stop, **settings)
    show([{"output": file, "samples": count}], as_json, lambda _: f"Saved {count} samples in {file}.")
