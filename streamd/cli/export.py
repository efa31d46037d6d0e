import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("export")
@click.argument("file")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options.store
@options.as_json
def command(file: str, names: tuple[str, ...], store: str | None, as_json: bool) -> None:
    """Copy enrolments, by default all, to a new FILE. It holds their gaze."""
    people = streamd.export_enrolments(file, *names, store=store)
    show([{"user": name} for name in people], as_json, lambda each: f"Exported {printable(each['user'])}.")
