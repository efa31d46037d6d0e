"""Challenges and repeats in a running daemon."""

import shutil
import time
from contextlib import closing

import pytest

import streamd
from streamd.bus.control import ControlClient
from streamd.daemon import challenges, scanpaths
from streamd.simulation.observer import Observer
from streamd.simulation.person import Person
from streamd.store.database import Store
from tests.helpers import Tracker, cli, daemon_in_thread, gaze_of, states, wait_for


@pytest.fixture
def ask(dots_cohort, endpoint, tmp_path):
    shutil.copytree(dots_cohort, tmp_path, dirs_exist_ok=True)
    with (
        daemon_in_thread(Observer("desk", Person(2)), user="p2", publish=endpoint, store=tmp_path),
        closing(ControlClient(endpoint, None)) as client,
    ):
        yield client.ask


def test_a_challenge_is_single_use_and_failures_are_slowed(ask, endpoint, monkeypatch, tmp_path):
    monkeypatch.setattr(challenges, "READY_S", 0)
    monkeypatch.setattr(challenges, "next_dot", lambda _: ((5, 5), 0.01))
    asked = ask("challenge")
    assert (asked["phase"], asked["dot_deg"], asked["dots"]) == ("waiting", None, 0)
    with pytest.raises(streamd.StreamdError, match="under way"):
        ask("challenge")
    with pytest.raises(streamd.StreamdError, match="used, or has expired"):
        ask("begin", challenge="a guess")
    assert ask("begin", challenge=asked["challenge"])["phase"] == "ready"
    with pytest.raises(streamd.StreamdError, match="used, or has expired"):
        ask("begin", challenge=asked["challenge"])
    wait_for(lambda: ask("view")["challenge"] is None)
    with pytest.raises(streamd.StreamdError, match=r"too soon.* (9|10) s"):
        ask("challenge")
    wait_for(lambda: "challenge failed" in [entry["action"] for entry in streamd.audit(store=tmp_path)])


def test_a_challenge_that_no_page_shows_expires(ask, endpoint, monkeypatch):
    monkeypatch.setattr(challenges, "EXPIRES_S", 0.2)
    done = cli("challenge", "--connect", endpoint)
    assert done.returncode == 1
    assert "challenge failed" in done.stdout
    assert "--console" in done.stdout


def test_a_stalled_stream_cannot_stretch_its_liveness():
    class Desk:
        name, challenge, expired = "desk", None, False
        watcher = guard = property(lambda self: self)

        def expire_liveness(self):
            self.expired = True

    service, desk = challenges.Challenges(required_s=0.2), Desk()
    service._histories["desk"] = challenges._History(passed_at=time.monotonic())
    service.tick([desk], [])
    assert not desk.expired
    time.sleep(0.25)
    service.tick([desk], [])
    assert desk.expired


def test_a_challenge_is_refused_where_nobody_could_pass(endpoint, tmp_path):
    with daemon_in_thread(Observer("desk", Person(2)), publish=endpoint, store=tmp_path):
        with pytest.raises(streamd.StreamdError, match=r"Nobody could pass.*streamd enroll"):
            streamd.challenge(endpoint=endpoint)
        with pytest.raises(streamd.StreamdError, match="It has: desk"):
            streamd.challenge("another", endpoint=endpoint)


@pytest.mark.parametrize("seconds", ["0", "-1", "nan"])
def test_required_liveness_needs_a_time(seconds):
    done = cli("run", "lsl", "--require-liveness", seconds)
    assert (done.returncode, "seconds above zero" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"user": "p1"}, ("rejected", "replayed_enrolment")),
        ({}, ("rejected", "replayed_enrolment")),
        ({"user": "p1", "allow_repeats": True}, ("accepted", "match")),
    ],
)
def test_live_gaze_that_repeats_an_enrolment_is_refused_by_default(cohort, endpoint, settings, expected):
    tracker = Tracker()
    with closing(streamd.run(tracker, publish=endpoint, store=cohort, **settings)) as events:
        tracker.sent.put(gaze_of(1, 60, session=0)[7000:20_000])
        assert states([next(events), next(events)])[1] == expected


def test_a_repeat_is_noticed_among_more_people_than_are_preloaded(cohort, endpoint, monkeypatch):
    monkeypatch.setattr("streamd.daemon.roster.PRELOADED", 0)
    tracker, gaze = Tracker(), gaze_of(9, 60, session=0)
    with closing(streamd.run(tracker, publish=endpoint, store=cohort)) as events:
        for piece in (gaze[:15_000], 0.5, gaze[15_000:20_000]):
            tracker.sent.put(piece)
        assert next(event for event in events if event["state"] != "unknown")["reason"] == "replayed_enrolment"


def test_scanpaths_follow_the_store(tmp_path):
    kept = scanpaths.StoredScanpaths()
    with Store(tmp_path) as store:
        for count, session in enumerate((0, 1), 1):
            streamd.enroll("her", streamd.ArraySource(gaze_of(1, 20, session)), store=tmp_path)
            kept.follow(store, ["her"], replaced=False)
            assert len(kept("her")) == count
        streamd.forget("her", store=tmp_path)
        kept.follow(store, [], replaced=False)
        assert kept("her") is None
