"""The `streamd-screen-lock` command."""

import argparse
import math
import shutil
import subprocess
import sys
import time
import unicodedata

import streamd
from streamd_screen_lock.guard import Guard

_RETRY_S = 2.0


def main() -> None:
    parser = argparse.ArgumentParser(description="Lock the desktop when streamd no longer sees its owner.")
    parser.add_argument("--user", required=True, help="the owner, as enrolled")
    parser.add_argument("--stream", help="heed only this stream")
    parser.add_argument("--grace", type=float, default=10.0, help="seconds of unknown before locking (default: 10)")
    parser.add_argument("--connect", metavar="ENDPOINT", help="default: where streamd run publishes")
    parser.add_argument("--key", metavar="FILE", help="for a TCP endpoint")
    parser.add_argument("command", nargs="*", help="after --; run with no shell (default: loginctl lock-session)")
    arguments = parser.parse_args()
    command = arguments.command or ["loginctl", "lock-session"]
    if not 0 <= arguments.grace < math.inf:
        parser.error("--grace must be zero or more seconds")
    if not shutil.which(command[0]):
        parser.error(f"{command[0]} was not found. Give your desktop's locking command after --")
    guard = Guard(unicodedata.normalize("NFC", arguments.user), arguments.stream, arguments.grace, time.monotonic())
    try:
        with streamd.Subscriber(
            *filter(None, [arguments.connect]), types=["identity"], key=arguments.key
        ) as subscriber:
            while True:
                if event := subscriber.receive(guard.lock_at - time.monotonic()):
                    guard.hear(event, time.monotonic())
                if time.monotonic() >= guard.lock_at:
                    _lock(command, guard)
    except streamd.StreamdError as error:
        _lock(command, guard)  # it can no longer watch, so it fails closed
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        pass


def _lock(command: list[str], guard: Guard) -> None:
    if status := subprocess.run(command, check=False).returncode:
        print(f"{command[0]} failed with status {status}. Trying again.", file=sys.stderr)
        guard.lock_at = time.monotonic() + _RETRY_S
    else:
        guard.locked()
