"""The constants of a decision, and the reasons given for one. docs/decisions.md has how they were chosen."""

import math
from typing import NamedTuple

from streamd.errors import StreamdError

FALSE_ACCEPT_RATE = 0.001
LEASE_S = 2.0  # outlasts a blink
SHORT_PAUSE_S = 10.0  # evidence survives a pause this long
SMALLEST_COHORT = 6

_OVERSHOOT = 0.4  # a score passes a level in a jump, which makes Wald's bound loose by at least this


class Rules(NamedTuple):
    """Levels are log-likelihood ratios."""

    accept_level: float
    sitting_memory_s: float = 30.0
    recent_memory_s: float = 1.5
    support_level: float = 1.0  # the recent evidence must agree this much, to accept
    change_level: float = -0.9  # recent evidence under this means that someone else has sat down
    arrival_level: float = 3.0  # recent evidence over this, against a sitting under zero, starts a new test
    reject_level: float = -5.0
    lead: float = 3.0  # over the runner-up, when identifying
    return_credit: float = 2.0  # for the person who was accepted just before a short pause or an alarm
    foreign_margin: float = 2.3  # on a signal that the model does not know
    cohort_margin: float = 18.0  # and this too, divided by the cohort's size
    refill_s: float = 60.0  # gives back one try
    longest_stare_s: float = 15.0  # fixations alone renew a lease for this long


def rules_for(false_accept_rate: float) -> Rules:
    """Wald's bound: an impostor's likelihood ratio ever reaches 1 / rate with at most that probability."""
    if not 1e-6 <= false_accept_rate <= 0.1:
        raise StreamdError(f"The false-accept rate is {false_accept_rate:g}. Give one from 0.000001 to 0.1.")
    return Rules(accept_level=-math.log(false_accept_rate) - _OVERSHOOT)


REASONS = {
    "gathering_evidence": "Not enough movements have been seen yet.",
    "match": "The movements match the enrolment.",
    "mismatch": "The movements are someone else's.",
    "person_changed": "The latest movements no longer match.",
    "ambiguous": "Two enrolments match about equally. If they are one person, forget one.",
    "signal_differs": "The signal is unlike the enrolment's. Enrol on this tracker, at these settings.",
    "enrol_more_people": "The model does not know this kind of signal. Enrol {missing} more people from this tracker.",
    "not_enrolled": "There is no enrolment to compare with. Run streamd enroll.",
    "no_evidence": "No usable movement came in time to renew the lease.",
    "signal_lost": "The tracker has lost the eye, or sends nothing.",
    "no_data": "Connected, but no data has come. Check that the tracker is calibrated and recording.",
    "paused": "The tracker stopped recording, as it does between trials.",
    "signal_frozen": "The gaze position has stopped changing.",
    "clock_jump": "The stream's clock jumped back, or far ahead.",
    "disconnected": "The connection to the source was lost.",
    "overrun": "Samples were lost because the buffer was full.",
    "backlog": "The daemon fell behind the stream.",
    "replayed_enrolment": "The gaze repeats a stored enrolment, so it is a recording.",
    "liveness_required": "The movements match, but a recent challenge is required. Run streamd challenge.",
    "claim_changed": "The stream is now verified as someone else.",
    "source_failed": "The source gave an error. The daemon's log has it.",
    "stream_ended": "The stream has ended.",
    "stopped": "The daemon has stopped.",
}
UNNAMED_BREAK = "The source reported a break."  # a plugin may give a reason of its own
