"""What counts as a saccade."""

import math
from dataclasses import dataclass, fields

from streamd.errors import StreamdError


@dataclass(frozen=True)
class SegmenterRules:
    """I-VT parameters. The defaults were chosen against coder RA's labels of the Lund2013 recordings."""

    smoothing_s: float = 0.004
    """Velocity is the difference between the means of this long before and after. At least one sample."""
    peak_velocity_deg_s: float = 40.0
    """A movement must reach this speed, or `peak_noise_factor` times the median speed if that is more."""
    peak_noise_factor: float = 5.0
    edge_velocity_deg_s: float = 15.0
    """It starts and ends at this speed, or `edge_noise_factor` times the median speed."""
    edge_noise_factor: float = 2.0
    ends_on_turning: bool = True
    """Whether edges go by the speed along the movement, so that turning back ends it."""
    oscillation_s: float = 0.05
    """A movement that starts this soon after a saccade is its post-saccadic oscillation."""
    stumble_s: float = 0.008
    """Unless it starts this soon and goes the same way: then it is the same saccade."""
    blink_guard_s: float = 0.1
    """A movement that starts this soon after a blink or gap is the eyelid's."""
    bridge_s: float = 0.012
    """Samples this close together are joined, whatever is missing between them."""
    min_movement_deg: float = 0.3
    """Smaller movements are part of the fixation."""
    merge_s: float = 0.0
    """Movements closer together than this are one saccade."""
    min_amplitude_deg: float = 0.3
    min_duration_s: float = 0.01
    max_duration_s: float = 0.15
    max_velocity_deg_s: float = 1200.0
    """No eye is faster."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not value >= 0:
                raise StreamdError(f"{field.name} is {value}. Give zero or more.")
            if field.name.endswith("_s") and "velocity" not in field.name and value > 1:
                raise StreamdError(f"{field.name} is {value}. Give it in seconds, at most 1.")


DEFAULT_RULES = SegmenterRules()
PAPER_RULES = SegmenterRules(
    smoothing_s=0.0,
    peak_velocity_deg_s=20.0,
    peak_noise_factor=0.0,
    edge_velocity_deg_s=20.0,
    edge_noise_factor=0.0,
    ends_on_turning=False,
    oscillation_s=0.0,
    stumble_s=0.0,
    blink_guard_s=0.0,
    bridge_s=0.0,
    min_movement_deg=0.5,
    merge_s=0.1,
    min_amplitude_deg=4.0,
    min_duration_s=0.02,
    max_duration_s=1.0,
    max_velocity_deg_s=math.inf,
)
"""The fixed rules of Komogortsev, Karpov and Holland's study of oculomotor plant biometrics."""

PRESETS = {"adaptive": DEFAULT_RULES, "paper": PAPER_RULES}
