from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("enroll")
@click.argument("name", required=False)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--manifest", metavar="FILE", help="Enrol everyone in this CSV of user and path.")
@click.option("--replace", is_flag=True, help="Discard their earlier recordings. [default: add to them]")
@click.option("--force", is_flag=True, help="Enrol even gaze that looks like two people's.")
@options.store
@options.model
@options.as_json
@options.sources
def command(name: str | None, sources: tuple[str, ...], manifest: str | None, as_json: bool, **settings: Any) -> None:
    """Enrol NAME from recordings or a live source."""
    if manifest and name is None:
        enrolments = streamd.enroll_manifest(manifest, **settings)
    elif name is not None and sources and not manifest:
        enrolments = [streamd.enroll(name, *sources, **settings)]
    else:
        raise click.UsageError("Give a NAME and at least one SOURCE, or else --manifest FILE.")
    show(enrolments, as_json, _describe)
    for enrolment in enrolments:
        for warning in enrolment.warnings:
            click.echo(f"Warning: {printable(enrolment.user)}: {warning}", err=True)


def _describe(held: "streamd.Enrolment") -> str:
    recordings = f"{held.recordings} recording{'s' * (held.recordings != 1)}"
    return f"Enrolled {printable(held.user)}: {held.saccades} saccades in {held.duration_s:.0f} s, from {recordings}."
