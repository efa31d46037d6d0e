"""Looking for live sources, and saving one."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.base import Interruption, Source
from streamd.sources.lsl import describe_streams
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.recorder import Recorder
from streamd.sources.registry import SourceLike, open_source


def list_sources() -> list[dict[str, Any]]:
    """The LSL streams in sight: `source`, `gaze`, `type`, `host`, `declared_rate_hz` and `channels`."""
    return describe_streams()


def record(
    source: SourceLike,
    path: str | os.PathLike[str],
    *,
    seconds: float = math.inf,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> int:
    """Save a source in a new CSV file until it ends, `seconds` pass or `stop` is set. Returns the samples saved."""
    recorder = Recorder(Path(path))
    try:
        with closing(recorder), open_source(source, options) as opened:
            for chunk in for_a_while(opened, seconds):
                recorder.add(chunk)
                if stop and stop.is_set():
                    break
    finally:
        if not recorder.samples:
            recorder.path.unlink()
    if not recorder.samples:
        raise no_data(opened)
    return recorder.samples


def no_data(source: Source) -> StreamdError:
    return StreamdError(f"{source.name} is connected, but no data came. Check that the tracker is recording.")


def for_a_while(source: Source, seconds: float) -> Iterator[Floats | Interruption]:
    """All of a recording, or `seconds` of a live source."""
    if not seconds > 0:
        raise StreamdError(f"--seconds is {seconds:g}. Give a number above zero.")
    deadline = time.monotonic() + (seconds if source.live else math.inf)
    for chunk in source.chunks():
        yield chunk
        if time.monotonic() > deadline:
            return
