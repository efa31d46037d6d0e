"""What a user may need to say about a source."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from streamd.errors import StreamdError

_WAIT_S = 20.0
GAZE_UNITS = ("deg", "px", "fraction")
SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class SourceOptions:
    """Each is needed only where the source does not say it itself."""

    columns: tuple[str, ...] = ()
    """Time, x and y, by name or by number from 1. An LSL stream needs only x and y."""
    units: tuple[str, ...] = ()
    """One of `GAZE_UNITS`, one of `SECONDS_PER`, or one of each."""
    eye: Literal["left", "right"] | None = None
    screen_mm: tuple[float, float] | None = None
    screen_px: tuple[float, float] | None = None
    distance_mm: float | None = None
    stream: str | None = None
    """The name of the gaze stream, in an XDF file."""
    connect: str | None = None
    key: str | None = None
    """These two are for the source `daemon`: its endpoint, and for TCP the key file."""
    wait_s: float | None = None
    """How long to wait for a live source to appear. By default 20 s."""

    def __post_init__(self) -> None:
        if len(self.columns) not in (0, 2, 3):
            raise StreamdError(f"--columns has {len(self.columns)} names. Give TIME,X,Y, or just X,Y.")
        if len(self.units) != (self.gaze_unit is not None) + (self.time_unit is not None):
            raise StreamdError(
                f"--units {','.join(self.units)} is not understood. Give one of {', '.join(GAZE_UNITS)} for "
                f"gaze, one of {', '.join(SECONDS_PER)} for time, or both, as in px,ms."
            )
        if self.eye not in (None, "left", "right"):
            raise StreamdError(f"--eye {self.eye} is not understood. Give left or right.")
        if self.wait_s is not None and not self.wait_s > 0:
            raise StreamdError(f"--wait is {self.wait_s:g}. Give seconds above zero, or inf.")
        distance = None if self.distance_mm is None else (self.distance_mm,)
        for flag, sizes in (
            ("screen-mm", self.screen_mm),
            ("screen-px", self.screen_px),
            ("distance-mm", distance),
        ):
            # The floor catches metres given as millimetres.
            if sizes and not all(10 <= size < math.inf for size in sizes):
                given = "x".join(f"{size:g}" for size in sizes)
                raise StreamdError(f"--{flag} {given} is not a possible size. Give 10 {flag[-2:]} or more.")

    def overridden_by(self, other: "SourceOptions") -> "SourceOptions":
        return replace(self, **{name: value for name, value in vars(other).items() if value})

    @property
    def patience_s(self) -> float:
        return self.wait_s or _WAIT_S

    @property
    def gaze_unit(self) -> str | None:
        return next((unit for unit in self.units if unit in GAZE_UNITS), None)

    @property
    def time_unit(self) -> str | None:
        return next((unit for unit in self.units if unit in SECONDS_PER), None)


NO_OPTIONS = SourceOptions()
