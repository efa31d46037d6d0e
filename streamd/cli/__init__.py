"""The `streamd` command: one file for each subcommand. They import the stages only when they run."""

import io
import os
import sys
from importlib import import_module

import click

from streamd.cli.config import everywhere
from streamd.cli.logs import start_log
from streamd.errors import StreamdError

_COMMANDS = (
    "audit challenge claim demo enroll evaluate export forget identify import_ inspect keys play record replay run "
    "saccades sources status subscribe train users"
)


@click.group(
    commands=[everywhere(import_module(f"streamd.cli.{name}").command) for name in _COMMANDS.split()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="gaze-streamd", prog_name="streamd")
def streamd() -> None:
    """Knows who is looking from how their eyes move. Start with: streamd demo"""


def main() -> None:
    # Our matrices are small: a pool of BLAS threads only spins, and takes cores from the tracker's software.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool keeps tens of megabytes
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = start_log()
    try:
        streamd(prog_name="streamd")
    except StreamdError as error:
        log.error("Error: %s", error)
        sys.exit(1)
