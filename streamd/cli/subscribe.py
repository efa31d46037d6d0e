import sys
import threading
from collections.abc import Iterator

import click

import streamd
from streamd.cli import options
from streamd.cli.output import describe_event, show, stop_on_signals
from streamd.events import TYPES, Event


@click.command("subscribe")
@click.option(
    "--connect", metavar="ENDPOINT", multiple=True, help="Repeat it for several. [default: where run publishes]"
)
@click.option("--key", metavar="FILE", multiple=True, help="For TCP: one for all, or one for each --connect.")
@options.types("identity; all with --json")
@options.as_json
def command(connect: tuple[str, ...], key: tuple[str, ...], types: tuple[str, ...], as_json: bool) -> None:
    """Print a daemon's events. In a terminal, with no --type, keep a line up to date for each stream."""
    if len(key) > 1 and len(key) != len(connect):
        raise click.UsageError("Give one --key, or one for each --connect.")
    stop, endpoints = threading.Event(), zip(connect, key, strict=True) if len(key) > 1 else connect

    def events() -> Iterator[Event]:
        while not stop.is_set():
            if event := subscriber.receive(0.1):
                yield event

    def describe(event: Event) -> str:
        return f"{event['daemon']}  " * (len(connect) > 1) + describe_event(event)

    live_view = sys.stdout.isatty() and not (types or as_json)
    types = types or (TYPES if as_json or live_view else ("identity",))
    with streamd.Subscriber(*endpoints, key=key[0] if key else None, types=types) as subscriber:
        stop_on_signals(stop)
        click.echo(f"Listening on {', '.join(subscriber.endpoints)}.", err=True)
        if live_view:
            from streamd.cli.board import show_board

            show_board(events(), len(connect) > 1)
        else:
            show(events(), as_json, describe, live=True)
