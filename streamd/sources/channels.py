"""Finds time and gaze among a table's columns or a stream's channels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from streamd.errors import StreamdError, listed
from streamd.sources.options import SECONDS_PER, SourceOptions

_GAZE_UNITS = {
    **dict.fromkeys(("deg", "degree", "degrees", "dva", "°"), "deg"),
    **dict.fromkeys(("px", "pix", "pixel", "pixels"), "px"),
    **dict.fromkeys(("fraction", "norm", "normalized", "normalised", "screencoords"), "fraction"),
}
_TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "μs", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nanoseconds"), "ns"),
}
_EYES = {"left": "left", "l": "left", "right": "right", "r": "right"}
# Any other word, such as "target" or "pupil", means that a channel is not gaze.
_GAZE_WORDS = {"gaze", "eye", "screen", "point", "both", *_EYES, *_GAZE_UNITS}
_TIME_WORDS = {"t", "time", "timestamp"}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|°", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


@dataclass(frozen=True)
class Channel:
    """A column or channel. All but the label follow the XDF convention for gaze, and may be empty."""

    label: str
    type: str = ""
    eye: str = ""
    unit: str = ""

    @cached_property
    def _words(self) -> list[str]:
        return _words(self.label)

    def says(self, vocabulary: dict[str, str]) -> str | None:
        words = (*_words(self.eye), *_words(self.unit), *self._words)
        return next((vocabulary[word] for word in words if word in vocabulary), None)

    def is_gaze(self, axis: str) -> bool:
        return self.type.casefold() == f"screen{axis}" or set(self._words) - _GAZE_WORDS == {axis}

    def is_time(self) -> bool:
        rest = set(self._words) - _TIME_UNITS.keys()
        return bool(rest) and rest <= _TIME_WORDS


@dataclass(frozen=True)
class Selection:
    """Positions among the channels, and their units."""

    x: int
    y: int
    gaze_unit: str
    time: int | None
    seconds_per_tick: float


def is_header(channels: Sequence[Channel], options: SourceOptions) -> bool:
    """Whether a table's row looks like the one that names its columns."""
    if not options.columns:
        return all(any(channel.is_gaze(axis) for channel in channels) for axis in "xy")
    return len(channels) > 2 and all(_named(channels, column) for column in options.columns)


def select(source: str, channels: Sequence[Channel], options: SourceOptions, *, needs_time: bool) -> Selection:
    """Choose by option, and otherwise by description. Anything ambiguous is refused."""
    hint = f"It has: {listed([channel.label or '(no label)' for channel in channels], 24)}."
    fix = f"Name the right ones with --columns {'TIME,X,Y' if needs_time else 'X,Y'}."

    def only(found: list[int], what: str) -> int:
        if len(found) != 1:
            raise StreamdError(f"{source} has {'more than one' if found else 'no'} {what}. {hint} {fix}")
        return found[0]

    chosen = [only(_named(channels, column), f"column {column!r}") for column in options.columns]
    if len(set(chosen)) < len(chosen):
        raise StreamdError(f"--columns names one column of {source} twice. {hint}")
    whose = f" of the {options.eye} eye" if options.eye else ""
    x, y = chosen[-2:] or (only(_gaze(channels, axis, options), f"column for gaze {axis}{whose}") for axis in "xy")
    gaze_unit = _unit(source, [channels[x], channels[y]], _GAZE_UNITS, options.gaze_unit)

    times = chosen[:-2] or [index for index, channel in enumerate(channels) if channel.is_time()]
    times = [index for index in times if channels[index].says(_TIME_UNITS)] or times
    time_is_clear = len(times) == 1 and channels[times[0]].says(_TIME_UNITS)
    if not (needs_time or time_is_clear or len(chosen) == 3):
        return Selection(x, y, gaze_unit, None, 1.0)
    time = only(times, "column for time")
    return Selection(
        x, y, gaze_unit, time, SECONDS_PER[_unit(source, [channels[time]], _TIME_UNITS, options.time_unit)]
    )


def _named(channels: Sequence[Channel], column: str) -> list[int]:
    found = [
        index for index, channel in enumerate(channels) if _words(channel.label.casefold()) == _words(column.casefold())
    ]
    numbered = column.isdecimal() and 1 <= int(column) <= len(channels)
    return found or ([int(column) - 1] if numbered else [])


def _gaze(channels: Sequence[Channel], axis: str, options: SourceOptions) -> list[int]:
    found = [index for index, channel in enumerate(channels) if channel.is_gaze(axis)]
    found = [index for index in found if channels[index].type.casefold() == f"screen{axis}"] or found
    # One real eye beats a blend of two, whose saccades are smeared.
    for eye in (options.eye, None) if options.eye else ("left", "right", None):
        if of_eye := [index for index in found if channels[index].says(_EYES) == eye]:
            unit = options.gaze_unit or "deg"
            return [index for index in of_eye if channels[index].says(_GAZE_UNITS) == unit] or of_eye
    return []


def _unit(source: str, channels: list[Channel], vocabulary: dict[str, str], given: str | None) -> str:
    declared = {channel.says(vocabulary) for channel in channels}
    if unit := given or (declared.pop() if len(declared) == 1 else None):
        return unit
    labels = " and ".join(repr(channel.label) for channel in channels)
    choices = ", ".join(dict.fromkeys(vocabulary.values()))
    raise StreamdError(f"{source} does not give one unit for {labels}. Add --units with one of {choices}.")
