import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("claim")
@click.argument("name", required=False)
@click.option("--anyone", is_flag=True, help="Identify among everyone instead.")
@options.on
@options.connecting
@options.as_json
def command(
    name: str | None, anyone: bool, on: str | None, connect: str | None, key: str | None, as_json: bool
) -> None:
    """Have a running daemon verify NAME from now on."""
    if anyone == (name is not None):
        raise click.UsageError("Give a NAME, or else --anyone.")
    whom = "anyone enrolled" if name is None else printable(name)
    stream = streamd.claim(name, on, endpoint=connect, key=key)
    show([stream], as_json, lambda _: f"{printable(stream['stream'])} now looks for {whom}.")
