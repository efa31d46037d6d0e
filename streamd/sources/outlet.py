"""Serves a recording as an LSL stream."""

import logging
import threading
import uuid
from typing import Any

from streamd.errors import StreamdError
from streamd.sources.base import Interruption, Source
from streamd.sources.liblsl import load_pylsl
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.pacing import Paced
from streamd.sources.registry import SourceLike, open_recording

_CHANNELS = (("x_deg", "ScreenX", "degrees"), ("y_deg", "ScreenY", "degrees"), ("time_s", "Time", "seconds"))
_DRAIN_S = 0.5  # liblsl drops what a reader has not yet been sent when the outlet closes

_log = logging.getLogger(__name__)


def play(
    recording: SourceLike,
    name: str,
    *,
    speed: float = 1.0,
    wait: bool = True,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> None:
    """Serve a recording until it ends or `stop` is set. With `wait`, it starts when a reader connects.

    Its own times go in a channel, so a reader sees true velocities at any speed.
    """
    source, stop = open_recording(recording, options), stop or threading.Event()
    if not name:
        raise StreamdError("The stream's name is empty. Give one with --name.")
    lsl, paced = load_pylsl(), Paced(source, speed)
    outlet = lsl.StreamOutlet(_describe(lsl, name, source))
    if wait:
        _log.info("Serving %s as lsl:%s. It starts when a reader connects.", source.name, name)
    while wait and not (stop.is_set() or outlet.wait_for_consumers(0.1)):
        pass
    while not (paced.ended or stop.wait(paced.wait_s)):
        samples = paced.take()
        if not isinstance(samples, Interruption) and len(samples):
            outlet.push_chunk(samples[:, [1, 2, 0]].copy(order="C"))
    stop.wait(_DRAIN_S)


def _describe(lsl: Any, name: str, source: Source) -> Any:
    info = lsl.StreamInfo(name, "Gaze", len(_CHANNELS), lsl.IRREGULAR_RATE, lsl.cf_double64, uuid.uuid4().hex)
    channels = info.desc().append_child("channels")
    for label, kind, unit in _CHANNELS:
        channel = channels.append_child("channel")
        channel.append_child_value("label", label).append_child_value("type", kind).append_child_value("unit", unit)
    if source.origin == "simulated":
        info.desc().append_child_value("simulated", "true")
    return info
