import sys

import click

import streamd
from streamd.cli import options
from streamd.cli.output import describe_event, show


@click.command("challenge")
@options.on
@options.connecting
@options.as_json
def command(on: str | None, connect: str | None, key: str | None, as_json: bool) -> None:
    """Check that the user is really there. The daemon's console shows them dots to follow.

    It exits with 0 only if their gaze followed, and matched.
    """
    result = streamd.challenge(on, endpoint=connect, key=key)
    show([result], as_json, describe_event)
    sys.exit(0 if result["phase"] == "passed" else 1)
