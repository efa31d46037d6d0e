from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("status")
@options.connecting
@options.as_json
def command(connect: str | None, key: str | None, as_json: bool) -> None:
    """Ask a running daemon for its state."""
    show([streamd.status(connect, key=key)], as_json, _describe)


def _describe(status: dict[str, Any]) -> str:
    lines = ["streamd {version}, process {pid}, up {uptime_s:.0f} s, {enrolled} enrolled".format_map(status)]
    for stream in status["streams"]:
        lines.append(printable(f"{stream['stream']}  {stream['state']:8}  {stream['user'] or '-'}  {stream['detail']}"))
    return "\n".join(lines)
