import logging
import threading
from contextlib import ExitStack, closing
from typing import Any

import click

import streamd
from streamd.cli import options
from streamd.cli.config import configured_streams
from streamd.cli.output import describe_event, show, stop_on_signals


@click.command("run")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--publish", metavar="ENDPOINT", help="ipc://PATH or tcp://HOST:PORT. [default: a socket of yours alone]")
@click.option("--record", metavar="PATH", help="Save the stream in a new CSV file, or each stream in a folder.")
@click.option("--metrics", type=int, metavar="PORT", help="Serve Prometheus metrics on this loopback port.")
@click.option("--require-liveness", type=float, metavar="SECONDS", help="Accept only so long after a passed challenge.")
@click.option("--allow-repeats", is_flag=True, help="Do not refuse live gaze that repeats an enrolment.")
@options.console
@options.deciding
@options.as_json
@options.sources
def command(sources: tuple[str, ...], as_json: bool, console: bool, console_port: int, **settings: Any) -> None:
    """Run the daemon: watch sources, and publish who is looking.

    A SOURCE is lsl (the one gaze stream in sight), lsl:NAME, 'lsl:*' (every gaze stream that appears), or a
    file. With none, it watches the [[streams]] of the --config file.
    """
    stop = threading.Event()
    with ExitStack() as stack:
        shared = {name: settings[name] for name in ("store", "model", "keys")}
        # First, since a stream that is open must not wait for it.
        page = console and stack.enter_context(streamd.Console(settings["publish"], port=console_port, **shared))
        events = stack.enter_context(closing(streamd.run(*configured_streams(sources), stop=stop, **settings)))
        stop_on_signals(stop)
        log = logging.getLogger(__name__)
        log.info("Watching. Follow it with streamd subscribe; stop it with Ctrl-C.")
        if page:
            log.info("The console is at %s", page.address)
        show(events, as_json, describe_event, live=True)
