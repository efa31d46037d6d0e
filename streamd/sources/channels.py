"""Finds time and gaze among a table's columns or a stream's channels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from streamd.errors import StreamdError, listed
from streamd.sources.layouts import EYES, Labels, Layout
from streamd.sources.options import SECONDS_PER, SourceOptions

GAZE_TYPES = ("gaze", "et")
"""The types, in lower case, by which LSL streams say that they are gaze."""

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

    FIELDS: ClassVar = ("label", "type", "eye", "unit")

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

    layout: Layout
    eyes: dict[str, list[int]]  # in order of preference: x and y, or x, y and z
    unit: str
    time: int | None
    tick_s: float


def is_header(channels: Sequence[Channel], options: SourceOptions) -> bool:
    """Whether a table's row looks like the one that names its columns."""
    if options.columns:
        return len(channels) > 2 and all(_named(channels, column) for column in options.columns)
    described = all(any(channel.is_gaze(axis) for channel in channels) for axis in "xy")
    return described or (len(channels) > 2 and Labels([channel.label for channel in channels]).layout() is not None)


def select(source: str, channels: Sequence[Channel], options: SourceOptions, *, needs_time: bool) -> Selection:
    """Choose by option, then by a known layout, then by description. Anything ambiguous is refused."""
    hint = f"It has: {listed([channel.label or '(no label)' for channel in channels], 24)}."
    fix = f"Name the right ones with --columns {'TIME,X,Y' if needs_time else 'X,Y'}."

    def only(found: list[int], what: str) -> int:
        if len(found) != 1:
            raise StreamdError(f"{source} has {'more than one' if found else 'no'} {what}. {hint} {fix}")
        return found[0]

    labels = Labels([channel.label for channel in channels])
    layout = labels.layout() or Layout()
    eyes = {eye: found for eye in EYES if (found := labels.find(*getattr(layout, eye)))}
    if chosen := [only(_named(channels, column), f"column {column!r}") for column in options.columns]:
        if len(set(chosen)) < len(chosen):
            raise StreamdError(f"--columns names one column of {source} twice. {hint}")
        known = {eye: found for eye, found in eyes.items() if found == chosen[-2:]}
        eyes, layout = (
            known or {"both": chosen[-2:]},
            layout if known else Layout(time=layout.time, tick_s=layout.tick_s),
        )
    elif not eyes:
        described = {eye: [_gaze(channels, axis, eye, options) for axis in "xy"] for eye in EYES}
        described = {eye: axes for eye, axes in described.items() if any(axes)} or {"both": [[], []]}
        eyes = {
            eye: [only(found, f"column for gaze {axis}") for found, axis in zip(axes, "xy", strict=True)]
            for eye, axes in described.items()
        }
    if layout.refusal:
        raise StreamdError(f"{source} {layout.refusal}")
    if options.eye and not chosen:
        eyes = {eye: eyes[eye] for eye in (options.eye, "both") if eye in eyes}
        if not eyes:
            raise StreamdError(f"{source} has no {options.eye} eye. Leave out --eye.")
    eyes = {eye: found for eye, found in eyes.items() if eye != "both"} or eyes
    gaze = [channels[position] for found in eyes.values() for position in found]
    unit = (
        layout.unit
        if layout.unit == "direction"
        else _unit(source, gaze, _GAZE_UNITS, options.gaze_unit or layout.unit)
    )

    own_time = labels.find(layout.time)
    times = chosen[:-2] or own_time or [index for index, channel in enumerate(channels) if channel.is_time()]
    times = [index for index in times if channels[index].says(_TIME_UNITS)] or times
    if own_time and times == own_time and not options.time_unit:
        return Selection(layout, eyes, unit, times[0], layout.tick_s)
    time_is_clear = len(times) == 1 and (channels[times[0]].says(_TIME_UNITS) or options.time_unit)
    if not (needs_time or time_is_clear or len(chosen) == 3):
        return Selection(layout, eyes, unit, None, 1.0)
    time = only(times, "column for time")
    return Selection(
        layout, eyes, unit, time, SECONDS_PER[_unit(source, [channels[time]], _TIME_UNITS, options.time_unit)]
    )


def _named(channels: Sequence[Channel], column: str) -> list[int]:
    found = [
        index for index, channel in enumerate(channels) if _words(channel.label.casefold()) == _words(column.casefold())
    ]
    numbered = column.isdecimal() and 1 <= int(column) <= len(channels)
    return found or ([int(column) - 1] if numbered else [])


def _gaze(channels: Sequence[Channel], axis: str, eye: str, options: SourceOptions) -> list[int]:
    found = [index for index, channel in enumerate(channels) if channel.is_gaze(axis)]
    found = [index for index in found if channels[index].type.casefold() == f"screen{axis}"] or found
    found = [index for index in found if (channels[index].says(_EYES) or "both") == eye]
    return [index for index in found if channels[index].says(_GAZE_UNITS) == (options.gaze_unit or "deg")] or found


def _unit(source: str, channels: list[Channel], vocabulary: dict[str, str], given: str | None) -> str:
    declared = {channel.says(vocabulary) for channel in channels}
    if unit := given or (declared.pop() if len(declared) == 1 else None):
        return unit
    labels = " and ".join(repr(channel.label) for channel in channels)
    choices = ", ".join(dict.fromkeys(vocabulary.values()))
    raise StreamdError(f"{source} does not give one unit for {labels}. Add --units with one of {choices}.")
