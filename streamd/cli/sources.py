from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import listed, printable


@click.command("sources")
@options.as_json
def command(as_json: bool) -> None:
    """List the LSL streams in sight."""
    streams = streamd.list_sources()
    show(streams, as_json, _describe)
    advice = (
        "Measure one with streamd inspect."
        if streams
        else "No LSL stream is in sight. Across subnets, set KnownPeers in lsl_api.cfg."
    )
    click.echo(advice, err=True)


def _describe(stream: dict[str, Any]) -> str:
    rate = f"declares {stream['declared_rate_hz']:g} Hz" if stream["declared_rate_hz"] else "declares no rate"
    kind = printable(f"{stream['source']}  {stream['type']} on {stream['host']}")
    return f"{kind}, {rate}: {listed([label or '(no label)' for label in stream['channels']])}"
