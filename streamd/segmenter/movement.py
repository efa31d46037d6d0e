"""The record that the segmenter hands on: one saccade, or one stretch of fixation."""

import numpy as np

from streamd.arrays import Rows

SACCADE, FIXATION = 1, 2

BEFORE_MS = 24
LONGEST_MS = 184
AFTER_MS = 48  # holds the post-saccadic oscillation, and shows whether a blink was starting
TRACE_MS = BEFORE_MS + LONGEST_MS + AFTER_MS + 1

SHORTEST_FIXATION_MS = 64
LONGEST_FIXATION_MS = TRACE_MS - 1  # a longer fixation comes in several pieces

MOVEMENT = np.dtype(
    [
        ("kind", "i8"),
        ("t", "f8"),  # when the segmenter released it
        ("start_s", "f8"),
        ("end_s", "f8"),
        ("interval_s", "f8"),  # between samples
        ("position_deg", "f8", 2),  # where it started
        ("displacement_deg", "f8", 2),
        ("previous_deg", "f8", 2),  # the displacement of the saccade before; zeros after a gap
        ("amplitude_deg", "f8"),
        ("peak_velocity_deg_s", "f8"),
        ("still_s", "f8"),  # since the last saccade or gap
        ("duration_ms", "i8"),  # 0 if too long for the trace, which is then empty
        # x and y from the starting point, each millisecond, and zeros beyond. A saccade's trace has
        # BEFORE_MS before its start and AFTER_MS after its end; a fixation's has no margins.
        ("trace_deg", "f4", (2, TRACE_MS)),
        ("sampled", "u1", TRACE_MS),  # where a real sample fell; elsewhere the trace is interpolated
    ],
    align=True,
)


def traced_saccades(movements: Rows) -> Rows:
    """Which of `movements` are saccades short enough to have a trace."""
    return np.asarray((movements["kind"] == SACCADE) & (movements["duration_ms"] > 0))
