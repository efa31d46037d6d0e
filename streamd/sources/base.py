"""What every source provides, plugins included."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from streamd.arrays import Floats
from streamd.events import Origin


@dataclass(frozen=True)
class Interruption:
    """A break in a stream, after which someone else may be looking."""

    reason: str


PAUSE = Interruption("paused")
"""Between an experiment's blocks. It ends a lease, but evidence survives it if it is short."""


class Description(NamedTuple):
    """What a source says of itself."""

    format: str = ""
    eyes: tuple[str, ...] = ()  # the first is used, and the second while the first is absent
    unit: str = "deg"
    rate_hz: float | None = None  # only from a tracker that is known to state it truly


class Source(ABC):
    """One stream of gaze. Constructing it opens it, and raises `StreamdError` if it cannot be read."""

    name: str
    origin: Origin = "replay"
    live = False
    """Whether samples arrive by themselves, rather than when asked for."""
    description = Description()
    unusable = ""
    """If it can be inspected but not used, why."""

    @abstractmethod
    def chunks(self) -> Iterator[Floats | Interruption]:
        """Arrays (n, 3): source time in seconds, then x and y in degrees, y up, NaN where the eye was lost.

        A live source yields several times a second, an empty array if need be, and reconnects by itself.
        """

    def poll(self) -> Floats | None:
        """Optional, for live sources: the samples that are waiting, at once, while `chunks` is not being read.

        None hands back to `chunks`, as for a reconnection. A daemon with many streams prefers this to threads.
        """
        return None

    @classmethod
    def discover(cls) -> list[str]:
        """For a live scheme: the gaze sources in sight, as a user would type them."""
        return []

    def close(self) -> None:  # noqa: B027  (most sources hold nothing between reads)
        """Release the device or connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
