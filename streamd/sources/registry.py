"""Opens a source by what the user typed: a scheme such as `lsl:NAME`, or a file."""

import os
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed
from streamd.sources.base import Interruption, Source
from streamd.sources.options import NO_OPTIONS, SourceOptions

SourceLike = Source | str | os.PathLike[str]


@cache
def _plugins(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=group)}


def open_source(source: SourceLike, options: SourceOptions = NO_OPTIONS) -> Source:
    """Open a file, or a scheme with an optional address. A source that is already open passes through."""
    opened = open_any(source, options)
    if opened.unusable:
        opened.close()
        raise StreamdError(opened.unusable)
    return opened


def open_any(source: SourceLike, options: SourceOptions) -> Source:
    """As `open_source`, even if it is `unusable`."""
    if isinstance(source, Source):
        return source
    plugin = _plugins("streamd.sources").get(source.partition(":")[0]) if isinstance(source, str) else None
    opened: Source = (plugin or _reader(os.fspath(source))).load()(os.fspath(source), options)
    return opened


def is_live(source: SourceLike) -> bool:
    if isinstance(source, Source):
        return source.live
    return isinstance(source, str) and source.partition(":")[0] in _plugins("streamd.sources")


def is_wildcard(source: SourceLike) -> bool:
    """As `lsl:*` is: every gaze stream that appears."""
    return isinstance(source, str) and is_live(source) and source.partition(":")[2] == "*"


def discover(scheme: str) -> list[str]:
    """The gaze sources of a scheme that are in sight now, as a user would type them."""
    names: list[str] = _plugins("streamd.sources")[scheme.partition(":")[0]].load().discover()
    return names


def refuse_live(source: SourceLike) -> None:
    if is_live(source):
        name = source.name if isinstance(source, Source) else source
        raise StreamdError(f"{name} is a live source, and this needs a recording. Give a file, or use streamd run.")


def open_recording(source: SourceLike, options: SourceOptions = NO_OPTIONS) -> Source:
    """As `open_source`, for work that needs the stream to end."""
    refuse_live(source)
    return open_source(source, options)


def samples_of(source: Source) -> Iterator[Floats]:
    """A source's samples. Its interruptions still show, as gaps in time."""
    return (chunk for chunk in source.chunks() if not isinstance(chunk, Interruption))


def read_recording(source: SourceLike, options: SourceOptions = NO_OPTIONS) -> Floats:
    """All of a recording, (n, 3): seconds, then x and y in degrees."""
    with open_recording(source, options) as opened:
        return np.concatenate([np.empty((0, 3)), *samples_of(opened)])


def _reader(name: str) -> EntryPoint:
    path, readers = Path(name), _plugins("streamd.readers")
    if "edf" not in readers and (name.lower().endswith(".edf") or name.partition(":")[0] == "eyelink"):
        raise StreamdError(f"{name} needs the EyeLink plugin. In streamd's folder, run: pip install ./plugins/eyelink")
    if not os.path.isfile(name):  # noqa: PTH113  (Path.is_file raises on some names)
        schemes = listed(sorted(_plugins("streamd.sources")))
        cause = "is a folder" if os.path.isdir(name) else "does not exist"  # noqa: PTH112
        raise StreamdError(f"{name} {cause}. Give the path of a recording, or a live source ({schemes}).")
    suffixes = [suffix for suffix in readers if path.name.lower().endswith(f".{suffix}")]
    if not suffixes:
        raise StreamdError(
            f"{name} is not a kind of file that streamd reads. Export it as {listed(sorted(readers), 20)}."
        )
    return readers[max(suffixes, key=len)]
