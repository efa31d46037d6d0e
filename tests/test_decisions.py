import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamd
from streamd import ArraySource, Interruption
from streamd.decision.rules import SMALLEST_COHORT
from streamd.events import TYPES
from tests.helpers import Scripted, gaze_of, nothing, spliced, states

WAITING, MATCH, ENDED = ("unknown", "gathering_evidence"), ("accepted", "match"), ("unknown", "stream_ended")
OWNER = gaze_of(1, 15)
EVENTFUL = spliced(gaze_of(1, 6), nothing(2), gaze_of(1, 5, 2), gaze_of(0, 7))


def replay(store, *chunks, user="p1", **settings):
    return list(streamd.replay(Scripted(chunks), user=user, store=store, **settings))


def test_the_owner_is_accepted_with_evidence_that_adds_up(cohort):
    _, accepted, _ = events = replay(cohort, OWNER)
    assert states(events) == [WAITING, MATCH, ENDED]
    parts = accepted["evidence"]
    assert parts["plant"] + parts["pareto"] + parts["shape"] == pytest.approx(accepted["score"], abs=1e-4)
    assert parts["saccades"] >= 3
    assert 0 < accepted["valid_for_s"] <= 2


def test_an_impostor_is_rejected(cohort):
    assert states(replay(cohort, gaze_of(0, 30))) == [WAITING, ("rejected", "mismatch"), ENDED]


def test_identifying_follows_a_change_of_person(cohort):
    events = replay(cohort, spliced(gaze_of(3, 15), gaze_of(4, 15), gaze_of(0, 15)), user=None)
    assert [(event["user"], event["t"] // 15) for event in events if event["state"] == "accepted"] == [
        ("p3", 0),
        ("p4", 1),
    ]
    assert states(events).count(("unknown", "person_changed")) == 2


def test_the_owner_is_accepted_again_after_an_impostor(cohort):
    events = replay(cohort, spliced(OWNER, gaze_of(0, 60), gaze_of(1, 15, 2)))
    assert [event["t"] // 15 for event in events if event["state"] == "accepted"] == [0, 5]
    assert "rejected" in [event["state"] for event in events]


def test_a_stricter_rate_needs_more_evidence(cohort):
    lax, strict = (replay(cohort, OWNER, false_accept_rate=rate)[1] for rate in (0.01, 1e-5))
    assert lax["t"] < strict["t"]
    assert lax["score"] < strict["score"]


@pytest.mark.parametrize(
    ("chunks", "reason"),
    [
        ([spliced(OWNER, nothing(5))], "signal_lost"),
        ([OWNER, nothing(1) + np.array([20, 0, 0])], "signal_lost"),
        ([OWNER, nothing(1) + np.array([100, 0, 0])], "clock_jump"),
        ([spliced(OWNER, nothing(5, OWNER[-1, 1:]))], "signal_frozen"),
        ([OWNER, nothing(1)], "clock_jump"),
        ([OWNER, Interruption("disconnected")], "disconnected"),
        ([OWNER, Interruption("overrun")], "overrun"),
        ([spliced(OWNER, nothing(5, np.random.default_rng(0).normal(0, 20, (5000, 2))))], None),
    ],
    ids=["lost", "a gap", "clock ahead", "frozen", "clock jump", "reconnect", "overrun", "noise"],
)
def test_a_break_ends_the_lease_within_two_seconds(cohort, chunks, reason):
    _, accepted, ended = replay(cohort, *chunks)[:3]
    assert (accepted["state"], ended["state"], ended["valid_for_s"]) == ("accepted", "unknown", 0)
    assert 14.9 < ended["t"] <= 17
    assert ended["reason"] == reason or (reason is None and ended["reason"] != "stream_ended")


def test_a_blink_and_a_long_fixation_keep_the_lease(real_store, reading):
    samples = streamd.read_recording(reading("tx010"))
    saccades = list(streamd.saccades(ArraySource(samples[:20_000])))
    rests = [
        (round(1000 * one["end_s"]) + 60, round(1000 * other["start_s"]) - 10)
        for one, other in itertools.pairwise(saccades)
    ]
    drift = np.concatenate([np.diff(samples[first:last], axis=0) for first, last in rests])
    drift = drift[np.isfinite(drift).all(axis=1)][:5000]
    stare = samples[rests[-1][0]] + (drift - drift.mean(axis=0)).cumsum(axis=0)
    sitting = spliced(samples[: rests[-1][0]], stare, nothing(0.5), samples[25_000:35_000])
    assert states(replay(real_store, sitting, user="tx010")) == [WAITING, MATCH, ENDED]


def test_evidence_survives_short_pauses_but_the_lease_does_not(cohort):
    trials = [piece for trial in np.split(gaze_of(1, 24), 40) for piece in (trial, nothing(2))]
    events = replay(cohort, spliced(*trials))
    accepted = [index for index, event in enumerate(events) if event["state"] == "accepted"]
    assert events[accepted[0]]["t"] > 2.6  # one trial was not enough
    assert {events[index + 1]["reason"] for index in accepted} <= {"signal_lost", "no_evidence"}
    assert max(events[index + 1]["t"] - events[index]["t"] for index in accepted) < 2.6


def test_whoever_comes_after_a_pause_inherits_nothing(cohort):
    events = replay(cohort, spliced(OWNER, nothing(1.5), gaze_of(0, 10)))
    assert [event["t"] < 15 for event in events if event["state"] == "accepted"] == [True]


def test_breaks_use_up_tries_and_time_gives_them_back(cohort):
    def accepting_score(breaks, rest_s):
        tries = [
            chunk for piece in np.split(gaze_of(0, 20), 20)[:breaks] for chunk in (piece, Interruption("disconnected"))
        ]
        events = replay(cohort, *tries, OWNER + np.array([20 + rest_s, 0, 0]))
        return next(event["score"] for event in events if event["state"] == "accepted")

    assert accepting_score(20, 0) > accepting_score(0, 0) + 3
    assert accepting_score(20, 3600) == pytest.approx(accepting_score(0, 0), abs=0.1)


def test_nobody_enrolled_is_nobody_accepted(tmp_path):
    assert states(replay(tmp_path, OWNER, user=None)) == [("unknown", "not_enrolled")]


def test_a_foreign_tracker_needs_a_cohort_and_says_how_large(tmp_path, data):
    def clips(user):
        return sorted((data / "gazecom").glob(f"{user}_*.parquet"))

    assert (
        f"Enrol {SMALLEST_COHORT - 1} more" in streamd.enroll("gc00", *clips("gc00")[:3], store=tmp_path).warnings[-1]
    )
    sitting = spliced(*map(streamd.read_recording, clips("gc00")[3:6])) * [4, 1, 1]
    events = replay(tmp_path, sitting, user="gc00", types=["identity", "estimate"])
    assert states(events) == [("unknown", "enrol_more_people")]
    assert f"Enrol {SMALLEST_COHORT - 1} more" in events[0]["detail"]
    assert events[-1]["score"] > 0
    users = [f"gc{number:02}" for number in (5, 7, 9, 12, 14, 16, 18, 20, 22, 24, 32, 34, 36, 38, 40)]
    for user in users:
        streamd.enroll(user, *clips(user)[:3], store=tmp_path)
    sittings = [spliced(*map(streamd.read_recording, clips(user)[3:6])) * [4, 1, 1] for user in users]
    assert (
        sum(MATCH in states(replay(tmp_path, own, user=user)) for user, own in zip(users, sittings, strict=True)) >= 10
    )
    assert not any(MATCH in states(replay(tmp_path, sitting, user=user)) for user in users)


def test_a_signal_unlike_the_enrolments_decides_nothing(real_store, reading):
    samples = streamd.read_recording(reading("tx010"))
    samples[:, 1:] += np.random.default_rng(0).normal(0, 0.1, (len(samples), 2))
    events = replay(real_store, samples, user="tx010", types=["identity", "estimate"])
    assert MATCH not in states(events)
    assert events[-1]["reason"] == "signal_differs"


def flattened(value):
    if isinstance(value, dict | list):
        return [leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in flattened(each)]
    return [value]


@given(cuts=st.lists(st.integers(0, len(EVENTFUL)), max_size=60), run=st.integers(0, len(EVENTFUL) - 100))
def test_any_chunking_gives_the_same_events(cohort, cuts, run):
    whole = replay(cohort, EVENTFUL, types=TYPES)
    chunked = replay(cohort, *np.split(EVENTFUL, sorted([*cuts, *range(run, run + 100)])), types=TYPES)
    assert [state for state, _ in states(whole)].count("accepted") == 2
    assert flattened(chunked) == pytest.approx(flattened(whole), abs=1e-3)
