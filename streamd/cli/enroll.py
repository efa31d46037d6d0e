from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show_enrolments


@click.command("enroll")
@click.argument("name", required=False)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--manifest", metavar="FILE", help="Enrol everyone in this CSV of user and path.")
@options.enrolling
@options.connecting
@options.as_json
@options.sources
def command(name: str | None, sources: tuple[str, ...], manifest: str | None, as_json: bool, **settings: Any) -> None:
    """Enrol NAME from recordings or a live source.

    The source daemon, or daemon:STREAM, is a stream that a running daemon is reading.
    """
    if manifest and name is None:
        enrolments = streamd.enroll_manifest(manifest, **settings)
    elif name is not None and sources and not manifest:
        enrolments = [streamd.enroll(name, *sources, **settings)]
    else:
        raise click.UsageError("Give a NAME and at least one SOURCE, or else --manifest FILE.")
    show_enrolments(enrolments, as_json)
