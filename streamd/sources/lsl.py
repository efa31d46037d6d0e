"""Live gaze from the Lab Streaming Layer."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed
from streamd.sources.base import Interruption, Source
from streamd.sources.channels import Channel, select
from streamd.sources.liblsl import load_pylsl, streams_in_sight
from streamd.sources.options import SourceOptions
from streamd.sources.units import Converter, check_plausible

WAIT_S = 10.0  # for a stream that is started at the same time as we are

_CONNECT_S = 3.0
_PULL_S = 0.1
_SILENT_S = 5.0  # a sender that hangs, or a pulled cable, raises nothing
_CHECKED_SAMPLES = 400
_GAZE_TYPES = ("gaze", "et")

_log = logging.getLogger(__name__)


class LslSource(Source):
    """`lsl` is the one gaze stream in sight, and `lsl:NAME` the stream of that name."""

    live = True

    def __init__(self, typed: str, options: SourceOptions) -> None:
        self.name, self._options, self._lsl = typed, options, load_pylsl()
        self._stream_name = typed.partition(":")[2]
        self._inlet: Any = None
        self._unchecked: Floats | None = np.empty((0, 3))
        deadline = time.monotonic() + WAIT_S
        while not self._connect():
            if time.monotonic() > deadline:
                wanted = f"stream named {self._stream_name!r}" if self._stream_name else "gaze stream"
                raise StreamdError(
                    f"No LSL {wanted} appeared in {WAIT_S:g} s. In sight: {_described(self._in_sight) or 'nothing'}. "
                    "Start the tracker's LSL app or streamd play; across subnets, set KnownPeers in lsl_api.cfg."
                )

    def chunks(self) -> Iterator[Floats | Interruption]:
        while True:
            yield from self._pull_until_lost()
            yield Interruption("disconnected")
            self._inlet, complaint = None, ""
            while self._inlet is None:
                yield np.empty((0, 3))
                try:
                    self._connect()
                except StreamdError as error:
                    if complaint != str(error):
                        _log.warning("%s", complaint := str(error))

    @classmethod
    def discover(cls) -> list[str]:
        return [f"lsl:{info.name()}" for info in streams_in_sight() if info.type().casefold() in _GAZE_TYPES]

    def close(self) -> None:
        self._inlet = None

    def _matches(self) -> list[Any]:
        self._in_sight = streams_in_sight()
        if self._stream_name:
            return [info for info in self._in_sight if info.name() == self._stream_name]
        return [info for info in self._in_sight if info.type().casefold() in _GAZE_TYPES]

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
            self._selection = select(self.name, _channels(info), self._options, needs_time=False)
            self._convert = Converter(self.name, self._selection, self._options)
            inlet.open_stream(_CONNECT_S)
        except (self._lsl.util.LostError, self._lsl.util.TimeoutError):
            return False
        self.origin = "simulated" if info.desc().child_value("simulated") == "true" else "live"
        self._inlet, self._uid, self._channel_count = inlet, info.uid(), info.channel_count()
        self._stream_name = info.name()  # after a loss, never drift to some other tracker
        return True

    def _pull_until_lost(self) -> Iterator[Floats]:
        values, selection = np.empty((4096, self._channel_count), self._inlet.np_dtype), self._selection
        # Single precision loses milliseconds within hours.
        time_channel = selection.time if values.dtype.itemsize == 8 else None
        heard_at = time.monotonic()
        while True:
            try:
                _, stamps = self._inlet.pull_chunk(_PULL_S, len(values), values, min_samples=1)
            except self._lsl.util.LostError:
                return
            rows = values[: len(stamps)]
            if len(rows):
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > _SILENT_S:
                if self._uid not in [info.uid() for info in self._matches()]:
                    return
                heard_at = time.monotonic()
            ticks = np.divide(stamps, selection.seconds_per_tick) if time_channel is None else rows[:, time_channel]
            samples = self._convert(ticks, rows[:, selection.x], rows[:, selection.y])
            self._check_units(samples)
            yield samples

    def _check_units(self, samples: Floats) -> None:
        """Once, at the start: a fault later on is for the daemon to ride out."""
        if self._unchecked is not None:
            self._unchecked = np.concatenate([self._unchecked, samples])
            if len(self._unchecked) >= _CHECKED_SAMPLES:
                self._unchecked = None if check_plausible(self.name, self._unchecked) else np.empty((0, 3))


def _channels(info: Any) -> list[Channel]:
    channels, node = [], info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        channels.append(Channel(*(node.child_value(field) for field in ("label", "type", "eye", "unit"))))
        node = node.next_sibling("channel")
    return channels


def _described(streams: list[Any]) -> str:
    return listed(sorted(f"{info.name()} ({info.type()}, on {info.hostname()})" for info in streams))
