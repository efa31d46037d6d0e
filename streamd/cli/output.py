"""Prints results for people or for programs, and stops cleanly on a signal."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

import click
import orjson

import streamd
from streamd.errors import printable
from streamd.events import Event, outcome

Result = TypeVar("Result")

_ENVELOPE = ("schema", "seq", "type", "stream", "t", "source_time_s", "origin", "sent_unix_s")


def show(results: Iterable[Result], as_json: bool, describe: Callable[[Result], str], live: bool = False) -> None:
    """A line for each result. `live` ones are flushed as they come."""
    for result in results:
        if as_json:
            sys.stdout.buffer.write(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
        else:
            print(describe(result))
        if live:
            sys.stdout.flush()
    sys.stdout.flush()


def describe_event(event: Event) -> str:
    start = f"{event['t']:8.2f} s  {printable(event['stream'])}  "
    if "detail" in event:
        score = "" if event["score"] is None else f"  score {event['score']:+.1f}"
        return f"{start}{outcome(event):8}  {printable(event['user'] or '-')}{score}  {event['detail']}"
    numbers = (
        f"{name} {value:.4g}"
        for name, value in event.items()
        if name not in _ENVELOPE and isinstance(value, int | float)
    )
    return f"{start}{event['type']:8}  {'  '.join(numbers)}"


def stop_on_signals(stop: threading.Event) -> None:
    """From now on, Ctrl-C and SIGTERM ask for a clean stop."""
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, since the handler may have interrupted the very holder of the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())


def show_enrolments(enrolments: "list[streamd.Enrolment]", as_json: bool) -> None:
    show(enrolments, as_json, _describe_enrolment)
    for enrolment in enrolments:
        for warning in enrolment.warnings:
            click.echo(f"Warning: {printable(enrolment.user)}: {warning}", err=True)


def _describe_enrolment(held: "streamd.Enrolment") -> str:
    recordings = f"{held.recordings} recording{'s' * (held.recordings != 1)}"
    return f"Enrolled {printable(held.user)}: {held.saccades} saccades in {held.duration_s:.0f} s, from {recordings}."
