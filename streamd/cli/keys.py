import click

import streamd
from streamd.cli import options
from streamd.cli.output import show


@click.command("keys")
@click.argument("name", required=False)
@click.option("--output", metavar="FILE", help="Where to write NAME's key. [default: NAME.json]")
@click.option("--revoke", is_flag=True, help="Refuse NAME's key from now on.")
@options.keys
@options.as_json
def command(name: str | None, output: str | None, revoke: bool, keys: str | None, as_json: bool) -> None:
    """Make a key for the client NAME, to connect over TCP. Lists the clients allowed."""
    from streamd.bus.keys import Keys

    if name is None and (revoke or output):
        raise click.UsageError("Give the client's NAME.")
    if name is not None and revoke:
        streamd.revoke_client(name, keys=keys)
        click.echo("Revoked. To end a connection that is open, restart the daemon.", err=True)
    elif name is not None:
        streamd.allow_client(name, output := output or f"{name}.json", keys=keys)
        click.echo(f"Wrote {output}. It is a secret: move it to the client, and give it there with --key.", err=True)
    (folder := Keys(keys)).server()
    clients = [{"client": client, "public": public} for client, public in folder.clients().items()]
    show(clients, as_json, lambda each: f"{each['client']:20}  {each['public']}")
