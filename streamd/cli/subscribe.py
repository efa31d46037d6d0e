import threading
from collections.abc import Iterator

import click

import streamd
from streamd.cli import options
from streamd.cli.output import describe_event, show, stop_on_signals
from streamd.events import TYPES, Event


@click.command("subscribe")
@click.option("--connect", metavar="ENDPOINT", help="ipc://PATH. [default: where run publishes]")
@options.types("identity; all with --json")
@options.as_json
def command(connect: str | None, types: tuple[str, ...], as_json: bool) -> None:
    """Print a daemon's events."""
    stop = threading.Event()

    def events() -> Iterator[Event]:
        while not stop.is_set():
            if event := subscriber.receive(0.1):
                yield event

    with streamd.Subscriber(connect, types or (TYPES if as_json else ["identity"])) as subscriber:
        stop_on_signals(stop)
        click.echo(f"Listening on {subscriber.endpoint}. Events come once streamd run publishes there.", err=True)
        show(events(), as_json, describe_event, live=True)
