"""A stream that a running daemon is reading, through its control socket."""

import secrets
import time
from collections.abc import Iterator

import numpy as np

from streamd.arrays import Floats
from streamd.bus.control import ControlClient
from streamd.errors import StreamdError
from streamd.sources.base import Interruption, Source
from streamd.sources.options import SourceOptions


class TappedSource(Source):
    """`daemon` is the daemon's one stream, and `daemon:NAME` the one of that name."""

    live = True

    def __init__(self, typed: str, options: SourceOptions) -> None:
        self.name, self._client = typed, ControlClient(options.connect, options.key)
        self._request = {"stream": typed.partition(":")[2] or None, "tap": secrets.token_hex(8)}
        try:
            self.origin = self._client.ask("gaze", begin=True, **self._request)["origin"]
        except StreamdError:
            self.close()
            raise

    def chunks(self) -> Iterator[Floats | Interruption]:
        while True:
            time.sleep(0.05)
            yield from self.waiting() or [np.empty((0, 3))]

    def waiting(self) -> list[Floats | Interruption]:
        """What the daemon has taken since the last call. Its answer takes up to a tick."""
        chunks = self._client.ask("gaze", **self._request)["chunks"]
        return [
            Interruption(each) if isinstance(each, str) else np.frombuffer(each, "<f8").reshape(-1, 3)
            for each in chunks
        ]

    def close(self) -> None:
        self._client.close()
