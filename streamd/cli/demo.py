import threading

import click

from streamd.cli import options
from streamd.cli.output import describe_event, show, stop_on_signals


@click.command("demo")
@options.console
@options.as_json
def command(console: bool, console_port: int, as_json: bool) -> None:
    """Watch one simulated person be accepted, and another take over.

    With --console it goes on until you stop it.
    """
    from streamd.simulation.demo import demonstrate
    from streamd.simulation.showroom import exhibit

    stop = threading.Event()
    if console:
        stop_on_signals(stop)
    show(exhibit(console_port, stop) if console else demonstrate(), as_json, describe_event, live=True)
