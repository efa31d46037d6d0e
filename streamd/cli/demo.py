import click

from streamd.cli import options
from streamd.cli.output import describe_event, show


@click.command("demo")
@options.as_json
def command(as_json: bool) -> None:
    """Watch one simulated person be accepted, and another take over."""
    from streamd.simulation.demo import demonstrate

    show(demonstrate(), as_json, describe_event, live=True)
