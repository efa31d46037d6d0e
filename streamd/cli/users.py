import time

import click

import streamd
from streamd.cli import options
from streamd.cli.output import show
from streamd.errors import printable


@click.command("users")
@options.store
@options.as_json
def command(store: str | None, as_json: bool) -> None:
    """List who is enrolled."""
    users = streamd.users(store=store)
    show(users, as_json, _describe)
    if not users:
        click.echo("Nobody is enrolled. Run streamd enroll.", err=True)


def _describe(user: "streamd.User") -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(user.enrolled_unix_s))
    held = f"recordings {user.recordings}  saccades {user.saccades}  {user.duration_s:.0f} s"
    return f"{printable(user.user):20}  {held}  {day}"
