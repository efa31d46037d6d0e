"""Live gaze from the Lab Streaming Layer."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed
from streamd.sources.base import Interruption, Source
from streamd.sources.channels import GAZE_TYPES, Channel
from streamd.sources.converter import Converter
from streamd.sources.liblsl import load_pylsl, streams_in_sight
from streamd.sources.options import SourceOptions

_CONNECT_S = 3.0
_PULL_S, _MOST_PULLED = 0.1, 4096
_NOTHING = np.empty((0, 3))
_SILENT_S = 5.0  # a sender that hangs, or a pulled cable, raises nothing

_log = logging.getLogger(__name__)


class LslSource(Source):
    """`lsl` is the one gaze stream in sight, and `lsl:NAME` the stream of that name."""

    live = True

    def __init__(self, typed: str, options: SourceOptions) -> None:
        self.name, self._options, self._lsl = typed, options, load_pylsl()
        self._stream_name = typed.partition(":")[2]
        self._inlet: Any = None
        self._convert: Converter
        self._uid = ""
        wait_s = options.patience_s
        deadline = time.monotonic() + wait_s
        while not self._connect():
            if time.monotonic() > deadline:
                wanted = f"stream named {self._stream_name!r}" if self._stream_name else "gaze stream"
                raise StreamdError(
                    f"No LSL {wanted} appeared in {wait_s:g} s. In sight: {_described(self._in_sight) or 'nothing'}. "
                    "Start the tracker's LSL app or streamd play; across subnets, set KnownPeers in lsl_api.cfg."
                )

    def chunks(self) -> Iterator[Floats | Interruption]:
        while True:
            yield from self._pull_until_lost()
            yield Interruption("disconnected")
            self._inlet, complaint = None, ""
            while self._inlet is None:
                yield _NOTHING
                try:
                    self._connect()
                except StreamdError as error:
                    if complaint != str(error):
                        _log.warning("%s", complaint := str(error))

    def poll(self) -> Floats | None:
        silent_s = time.monotonic() - self._heard_at
        if silent_s < _PULL_S and not self._inlet.samples_available():  # cheaper than a pull, but blind to a loss
            return _NOTHING
        return None if silent_s > _SILENT_S else self._pull(0.0)

    @classmethod
    def discover(cls) -> list[str]:
        return [f"lsl:{info.name()}" for info in streams_in_sight() if info.type().casefold() in GAZE_TYPES]

    def close(self) -> None:
        self._inlet = None

    def _matches(self) -> list[Any]:
        self._in_sight = streams_in_sight()
        if self._stream_name:
            return [info for info in self._in_sight if info.name() == self._stream_name]
        return [info for info in self._in_sight if info.type().casefold() in GAZE_TYPES]

    def _connect(self) -> bool:
        matches = self._matches()
        if len(matches) > 1:
            fix = "Stop or rename all but one." if self._stream_name else "Choose one with lsl:NAME."
            raise StreamdError(f"{len(matches)} LSL streams match {self.name}: {_described(matches)}. {fix}")
        if not matches:
            return False
        if matches[0].channel_format() == self._lsl.cf_string:
            raise StreamdError(f"{self.name} carries text, not gaze. Choose another stream with lsl:NAME.")
        # liblsl's own recovery would hide the reconnection, during which anyone may have sat down.
        inlet = self._lsl.StreamInlet(matches[0], recover=False)
        try:
            info = inlet.info(_CONNECT_S)
            precise = np.dtype(inlet.np_dtype).itemsize == 8
            earlier = self._convert if self._uid else None
            self._convert = Converter(
                self.name, channels_of(info), self._options, stamped=True, precise=precise, live=True
            )
            if earlier:
                self._convert.trust_as(earlier)
            self.description = self._convert.description
            inlet.open_stream(_CONNECT_S)
        except (self._lsl.util.LostError, self._lsl.util.TimeoutError):
            return False
        self.origin = "simulated" if info.desc().child_value("simulated") == "true" else "live"
        self._inlet, self._uid, self._heard_at = inlet, info.uid(), time.monotonic()
        self._values = np.empty((_MOST_PULLED, info.channel_count()), inlet.np_dtype)
        self._columns = np.array(self._convert.columns)
        self._stream_name = info.name()  # after a loss, never drift to some other tracker
        return True

    def _pull_until_lost(self) -> Iterator[Floats]:
        while (samples := self._pull(_PULL_S)) is not None:
            if time.monotonic() - self._heard_at > _SILENT_S:
                if self._uid not in [info.uid() for info in self._matches()]:
                    return
                self._heard_at = time.monotonic()
            yield samples

    def _pull(self, timeout_s: float) -> Floats | None:
        """None if the stream is lost."""
        try:
            values, stamps = self._inlet.pull_chunk(
                timeout_s, _MOST_PULLED, self._values, 1 if timeout_s else None, as_numpy=True
            )
        except self._lsl.util.LostError:
            return None
        if not len(stamps):
            return _NOTHING
        self._heard_at = time.monotonic()
        return self._convert(values.take(self._columns, axis=1), stamps)


def channels_of(info: Any) -> list[Channel]:
    channels, node = [], info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        channels.append(Channel(*(node.child_value(field) for field in Channel.FIELDS)))
        node = node.next_sibling("channel")
    return channels


def describe_streams() -> list[dict[str, Any]]:
    """Every stream in sight. Gaze is not read."""

    def describe(found: Any) -> dict[str, Any]:
        lsl, gaze = load_pylsl(), found.type().casefold() in GAZE_TYPES
        try:
            labels = [channel.label for channel in channels_of(lsl.StreamInlet(found, recover=False).info(_CONNECT_S))]
        except (lsl.util.LostError, lsl.util.TimeoutError):
            labels = []
        described = {"type": found.type(), "host": found.hostname(), "declared_rate_hz": found.nominal_srate()}
        return {"source": f"lsl:{found.name()}", "gaze": gaze, **described, "channels": labels}

    return sorted(map(describe, streams_in_sight()), key=lambda each: each["source"])


def _described(streams: list[Any]) -> str:
    return listed(sorted(f"{info.name()} ({info.type()}, on {info.hostname()})" for info in streams))
