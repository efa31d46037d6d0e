"""Starts the console in a process of its own, so that nothing a page does can take time from a decision."""

import json
import os
import subprocess
import sys
from typing import Self

from streamd.bus.endpoint import default_endpoint, socket_path
from streamd.bus.keys import LOCAL, Keys, PathLike
from streamd.console.settings import Settings
from streamd.errors import StreamdError


class Console:
    """Serves the page at `address`, on loopback, for this user's daemon at `endpoint`, until it is closed.

    Give it the daemon's `store`, `model` and `keys`. The address holds a secret, which is new each time.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        port: int = 0,
        store: PathLike = None,
        model: PathLike = None,
        keys: PathLike = None,
    ) -> None:
        endpoint = (endpoint or default_endpoint()).replace("tcp://*:", "tcp://127.0.0.1:")
        key = None if socket_path(endpoint) else Keys(keys).folder / f"{LOCAL}.json"
        settings = Settings(
            endpoint, port, *(None if path is None else os.fspath(path) for path in (key, store, model))
        )
        # Pipes, since any user can read a command line. It ends when they close, however this process ends.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "streamd.console"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(settings), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or "{}")
        if "address" not in reply:
            self.close()
            raise StreamdError(reply.get("error", "The console did not start; its error is above."))
        self.address: str = reply["address"]

    def close(self) -> None:
        with self._process:
            self._process.kill()  # an enrolment is one transaction, so none is left half stored

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
