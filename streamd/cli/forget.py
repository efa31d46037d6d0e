import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("forget")
@click.argument("name")
@options.store
@options.as_json
def command(name: str, store: str | None, as_json: bool) -> None:
    """Erase someone's enrolment, gaze and all."""
    streamd.forget(name, store=store)
    show([{"user": name}], as_json, lambda _: f"Forgot {printable(name)}.")
