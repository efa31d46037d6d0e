"""The events that a pipeline gives out. docs/events.md describes every field."""

import math
from collections.abc import Collection
from typing import Literal, NotRequired, TypedDict

from streamd.errors import StreamdError

SCHEMA = 1
TYPES = ("identity", "heartbeat", "saccade", "quality", "estimate", "challenge")

Origin = Literal["live", "replay", "simulated"]
State = Literal["unknown", "accepted", "rejected"]
Numbers = dict[str, float | None]


class Saccade(TypedDict):
    """One saccade, with the plant fitted to the axis along which it moved most."""

    stream: str
    block: int
    source_start_s: float
    start_s: float
    end_s: float
    amplitude_deg: float
    direction_deg: float
    peak_velocity_deg_s: float
    axis: Literal["horizontal", "vertical"]
    opc: dict[str, float] | None
    fit_error_deg: float | None
    minor_opc: dict[str, float] | None


class Event(TypedDict):
    """Any event. Which of the optional fields it has depends on its `type`."""

    schema: int
    seq: int
    type: str
    stream: str
    t: float
    source_time_s: float | None
    origin: Origin
    sent_unix_s: NotRequired[float]
    run_id: NotRequired[str]
    daemon: NotRequired[str]
    # identity and heartbeat
    state: NotRequired[State]
    user: NotRequired[str | None]
    score: NotRequired[float | None]
    reason: NotRequired[str]
    detail: NotRequired[str]
    valid_for_s: NotRequired[float]
    evidence: NotRequired[Numbers]
    levels: NotRequired[Numbers]
    liveness_t: NotRequired[float | None]
    # challenge, with user, reason, detail and score
    challenge: NotRequired[str]
    phase: NotRequired[Literal["waiting", "ready", "dot", "passed", "failed"]]
    dot_deg: NotRequired[tuple[float, float] | None]
    dots: NotRequired[int]
    followed: NotRequired[int]
    latency_s: NotRequired[float | None]
    # saccade
    block: NotRequired[int]
    source_start_s: NotRequired[float]
    start_s: NotRequired[float]
    end_s: NotRequired[float]
    amplitude_deg: NotRequired[float]
    direction_deg: NotRequired[float]
    peak_velocity_deg_s: NotRequired[float]
    axis: NotRequired[Literal["horizontal", "vertical"]]
    opc: NotRequired[dict[str, float] | None]
    fit_error_deg: NotRequired[float | None]
    minor_opc: NotRequired[dict[str, float] | None]
    # quality
    rate_hz: NotRequired[float]
    missing_fraction: NotRequired[float]
    noise_deg: NotRequired[float | None]
    dropped_samples: NotRequired[int]
    overrun_samples: NotRequired[int]
    # estimate
    plant: NotRequired[dict[str, dict[str, object] | None]]
    pareto: NotRequired[Numbers]


def finite(value: float) -> float | None:
    """Events say null, never NaN."""
    return value if math.isfinite(value) else None


def check_types(types: Collection[str]) -> None:
    if unknown := set(types) - set(TYPES):
        raise StreamdError(f"There is no event type {unknown.pop()!r}. Choose from {', '.join(TYPES)}.")


def is_result(event: Event) -> bool:
    """Whether it is a challenge's last."""
    return event.get("phase") in ("passed", "failed")


def outcome(event: Event) -> str:
    """An identity's state, or a challenge's phase, as people read it."""
    return f"challenge {event['phase']}" if "phase" in event else event["state"]
