import time
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("audit")
@click.option("--last", type=click.IntRange(1, 1 << 30), default=50, show_default=True, help="How many entries.")
@options.store
@options.as_json
def command(last: int, store: str | None, as_json: bool) -> None:
    """List the daemon's latest decisions, and changes to enrolments."""
    show(streamd.audit(last, store=store), as_json, _describe)


def _describe(entry: dict[str, Any]) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry["unix_s"]))
    return printable(
        f"{when}  {entry['action']:9}  {entry['user'] or '-'}  {entry['stream'] or ''}  {entry['detail']}".rstrip()
    )
