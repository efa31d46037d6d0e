from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show_enrolments


@click.command("import")
@click.argument("file")
@options.enrolling
@options.as_json
def command(file: str, as_json: bool, **settings: Any) -> None:
    """Enrol everyone in a FILE from streamd export."""
    show_enrolments(streamd.import_enrolments(file, **settings), as_json)
