"""The one path from a source's channels to seconds and degrees: eyes, validity, geometry and time."""

import math
from collections.abc import Sequence

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.errors import StreamdError
from streamd.sources.base import Description
from streamd.sources.channels import Channel, select
from streamd.sources.layouts import Labels
from streamd.sources.options import SourceOptions
from streamd.sources.plausibility import MIN_RATE_HZ, MISSING_ABOVE, check_plausible

_DEGREES, _SCREEN, _RESOLUTION, _DIRECTION = range(4)
_NONE = -1
_OTHER_EYE_AFTER_S = 1.0  # eyes differ, so a blink or a short loss does not switch
_CHECKED_LIVE = 400  # samples; the first few stamps of a live stream come in bursts

_STATE = np.dtype(
    [
        ("kind", "i8"),
        ("eyes", "i8", (2, 4)),  # the preferred and the other: the columns of x, y, z and validity
        ("time", "i8"),
        ("resolution", "i8", 2),  # the columns of pixels per degree
        ("tick_s", "f8"),
        ("valid_from", "f8"),
        ("centre", "f8", 2),
        ("scale", "f8", 2),  # tangent, or degrees, per unit
        ("preferred_t", "f8"),  # when the preferred eye was last seen
    ]
)


class Converter:
    """For one source. Call it with rows that hold the source's `columns`, in that order.

    Without `stamped`, time must be among the channels. With it, `precise` says whether they are doubles:
    single precision loses milliseconds within hours, so such a clock is passed over for the stamps.
    """

    EYELINK_LABELS = (
        "eyelink_timestamp",
        "leftEyeX",
        "leftEyeY",
        "rightEyeX",
        "rightEyeY",
        "pixelsPerDegreeX",
        "pixelsPerDegreeY",
    )
    """The channels of an EyeLink's sample, for any source of them. Time is in ms, and gaze in pixels."""

    def __init__(
        self,
        source: str,
        channels: Sequence[Channel | str],
        options: SourceOptions,
        *,
        stamped: bool = False,
        precise: bool = True,
        live: bool = False,
        origin: str = "",
    ) -> None:
        described = [Channel(each) if isinstance(each, str) else each for each in channels]
        selection, labels = (
            select(source, described, options, needs_time=not stamped),
            Labels([each.label for each in described]),
        )
        layout, self._source, self._options, self._unit = selection.layout, source, options, selection.unit
        self.description = Description(layout.name, tuple(selection.eyes), selection.unit)
        self.columns: list[int] = []
        self.slowest_hz: float = MIN_RATE_HZ
        self._origin, self._least_checked = (origin or layout.origin).split(), _CHECKED_LIVE if live else 0
        self._unchecked: Floats | None = np.empty((0, 3))
        self._states = np.zeros(1, _STATE)
        self._state = state = self._states[0]
        state["eyes"], state["valid_from"], state["preferred_t"] = _NONE, layout.valid_from, -math.inf
        own_time = selection.time is not None and precise
        state["time"] = self._use([selection.time])[0] if selection.time is not None and own_time else _NONE
        state["tick_s"] = selection.tick_s if own_time else 1.0
        for row, (eye, positions) in zip(state["eyes"], selection.eyes.items(), strict=False):
            row[: len(positions)] = self._use(positions)
            row[3] = (self._use(labels.find(layout.valid.get(eye, ""))) or [_NONE])[0]

        self._geometry: list[int] = []
        resolution, geometry = labels.find(*layout.pixels_per_degree), labels.find(*layout.geometry)
        if self._unit in ("deg", "direction"):
            state["kind"] = _DEGREES if self._unit == "deg" else _DIRECTION
        elif self._unit == "px" and resolution and not (options.screen_mm or options.distance_mm):
            state["kind"], state["resolution"] = _RESOLUTION, self._use(resolution)
            state["centre"] = np.divide(options.screen_px or math.nan, 2)
        elif geometry and self._missing_geometry():
            self._geometry = self._use(geometry)
        else:
            self._set_geometry()

    def __call__(self, rows: Floats, stamps_s: Floats | None = None) -> Floats:
        """(n, 3): seconds, then x and y in degrees from the screen's centre, y up, NaN where the eye was lost."""
        rows, samples = np.ascontiguousarray(rows, np.float64), np.empty((len(rows), 3))
        if self._geometry:
            self._learn_geometry(rows)
        if stamps_s is not None:
            samples[:, 0] = stamps_s
        _convert(self._states, rows, samples)
        # Only at the start: a fault later on is for the daemon to ride out.
        if self._unchecked is not None:
            self._unchecked = np.concatenate([self._unchecked, samples[~np.isnan(samples).all(axis=1)][:8000]])
            if len(self._unchecked) >= self._least_checked:
                judged = check_plausible(self._source, self._unchecked, self.slowest_hz)
                self._unchecked = None if judged else self._unchecked[-_CHECKED_LIVE // 2 :]
        return samples

    def trust_as(self, earlier: "Converter") -> None:
        """After a reconnection. If the units were right before, whatever is wrong now is a passing fault."""
        if earlier._unchecked is None:
            self._unchecked = None

    def restart(self) -> None:
        """At a new block, which may have other eyes and another resolution."""
        self._state["preferred_t"] = -math.inf
        if self._state["kind"] == _RESOLUTION:
            self._state["scale"] = 0

    def _use(self, positions: Sequence[int]) -> list[int]:
        self.columns += [position for position in positions if position not in self.columns]
        return [self.columns.index(position) for position in positions]

    def _missing_geometry(self) -> list[str]:
        flags = {
            "--screen-px 1680x1050": self._unit != "px" or self._options.screen_px,
            "--screen-mm 474x297": self._options.screen_mm,
            "--distance-mm 550": self._options.distance_mm,
        }
        return [flag for flag, given in flags.items() if not given]

    def _set_geometry(self) -> None:
        options = self._options
        if missing := self._missing_geometry():
            raise StreamdError(
                f"{self._source} gives gaze in {'pixels' if self._unit == 'px' else 'screen fractions'} but not "
                f"the screen's geometry. Add your own {' '.join(missing)}."
            )
        size = np.array(options.screen_px if self._unit == "px" else (1.0, 1.0))
        across = 1 if "left" in self._origin else -1 if "right" in self._origin else 0
        upward = 1 if "bottom" in self._origin else -1 if "top" in self._origin else 0
        self._state["kind"], self._state["centre"] = _SCREEN, np.abs([across, upward]) * size / 2
        self._state["scale"] = np.array(options.screen_mm) / size / options.distance_mm * (across or 1, upward or 1)

    def _learn_geometry(self, rows: Floats) -> None:
        table = rows[:, [*self._geometry, *self._state["eyes"][0, :2]]]
        if len(table := table[(table > 1).all(axis=1)]):
            width, height, distance_mm = np.median(table[:, [0, 1, 4]], axis=0).tolist()
            across, down = np.median(table[:, 2:4] / table[:, 5:], axis=0).tolist()
            own = SourceOptions(
                screen_px=(width, height), screen_mm=(width * across, height * down), distance_mm=distance_mm
            )
            self._options = own.overridden_by(self._options)
        self._geometry = []
        self._set_geometry()


@inlined
def _sees(state: Row, row: Floats, eye: int) -> bool:
    x_at, y_at, _, valid_at = state.eyes[eye]
    if x_at == _NONE or not (valid_at == _NONE or row[valid_at] >= state.valid_from):
        return False
    x, y = row[x_at], row[y_at]
    # On a screen, 0, 0 is how several trackers say that they see nothing.
    return bool(abs(x) < MISSING_ABOVE and abs(y) < MISSING_ABOVE and (state.kind == _DEGREES or x != 0 or y != 0))


@kernel
def _convert(states: Rows, rows: Floats, samples: Floats) -> None:
    state = states[0]
    for index in range(len(rows)):
        row, eye = rows[index], 0
        if state.time != _NONE:
            samples[index, 0] = row[state.time] * state.tick_s
        if _sees(state, row, 0):
            state.preferred_t = samples[index, 0]
        elif abs(samples[index, 0] - state.preferred_t) > _OTHER_EYE_AFTER_S and _sees(state, row, 1):
            eye = 1
        else:
            samples[index, 1] = samples[index, 2] = math.nan
            continue
        for axis in range(2):
            value, sign = row[state.eyes[eye, axis]], -1.0 if axis else 1.0
            if state.kind == _SCREEN:
                value = math.degrees(math.atan((value - state.centre[axis]) * state.scale[axis]))
            elif state.kind == _DIRECTION:
                value = math.degrees(math.atan(sign * value / row[state.eyes[eye, 2]]))
            elif state.kind == _RESOLUTION:
                # Held for the block: a scale that changed from sample to sample would add motion of its own.
                if state.scale[axis] == 0 and 0 < row[state.resolution[axis]] < MISSING_ABOVE:
                    state.scale[axis] = sign / row[state.resolution[axis]]
                if math.isnan(state.centre[axis]):
                    state.centre[axis] = value
                value = (value - state.centre[axis]) * (state.scale[axis] or math.nan)
            samples[index, 1 + axis] = value
