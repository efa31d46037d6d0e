import logging
import threading
from contextlib import closing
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
@options.deciding
@options.as_json
@options.sources
def command(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Run the daemon: watch sources, and publish who is looking.

    A SOURCE is lsl (the one gaze stream in sight), lsl:NAME, 'lsl:*' (every gaze stream that appears), or a
    file. With none, it watches the [[streams]] of the --config file.
    """
    stop = threading.Event()
    with closing(streamd.run(*configured_streams(sources), stop=stop, **settings)) as events:
        stop_on_signals(stop)
        logging.getLogger(__name__).info("Watching. Follow it with streamd subscribe; stop it with Ctrl-C.")
        show(events, as_json, describe_event, live=True)
