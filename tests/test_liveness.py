"""Challenges and repeats in stream time, with no sockets and no clock."""

import itertools
import math
import shutil

import numpy as np
import pytest

import streamd
from benchmarks.liveness import dots_of
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.enrolment.templates import load_gallery
from streamd.liveness import following
from streamd.liveness.challenge import Challenge
from streamd.liveness.repeats import COMPARED, REPEATED, coincidence, stored_scanpath
from streamd.matcher.model import load_model
from streamd.pipeline.core import Pipeline
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.tape import Tape
from streamd.pipeline.watcher import Watcher, WatchSettings
from streamd.simulation.person import Person, Sitting
from streamd.store.database import Store
from tests.helpers import gaze_of, nothing, spliced, states

DOTS = np.random.default_rng(0).uniform(-1, 1, (24, 2)) * following.FIELD_DEG


class Desk:
    """One stream, whose gaze the test gives piece by piece."""

    def __init__(self, store, claim="p5", required_s=None, scanpaths=None):
        with Store(store) as opened:
            gallery = load_gallery(opened, load_model())
        settings = WatchSettings(claim, rules_for(FALSE_ACCEPT_RATE), ["identity", "challenge"], scanpaths, required_s)
        self.outbox, self.pipeline, self.t = Outbox(), Pipeline(gallery.model), 0.0
        self.watcher = Watcher("desk", "simulated", gallery, settings, self.outbox)
        self.stream = self.pipeline.open(self.watcher)

    def see(self, gaze):
        gaze = np.column_stack([self.t + np.arange(len(gaze)) / 1000, gaze[:, 1:]])
        self.pipeline.push(self.stream, gaze)
        self.pipeline.flush()
        self.t += len(gaze) / 1000
        return self.outbox.drain()

    def interrupt(self, reason):
        self.pipeline.interrupt(self.stream, reason)
        self.pipeline.flush()
        return self.outbox.drain()

    def challenge(self, answer):
        """`answer(number, dot)` gives a second of gaze. Returns the result."""
        self.watcher.challenge = challenge = Challenge(self.watcher.judge.claimed)
        self.see(answer(-1, (0, 0)))
        for number, dot in enumerate(DOTS):
            challenge.show(self.t, tuple(dot))
            self.see(answer(number, tuple(dot)))
            if not challenge.over:
                challenge.review(self.t, self.watcher.judge)
            if challenge.over:
                self.watcher.tell_challenge()
                return challenge.fields()


def eyes(number, sees=lambda number, dot: dot, lag_ms=0):
    sitting = Sitting(Person(number), 1)

    def answer(index, dot):
        before = [sitting.advance(lag_ms)] if lag_ms else []
        sitting.look_at(sees(index, dot))
        return np.concatenate([*before, sitting.advance(1000 - lag_ms)])

    return answer


def instant(number):
    """Her own saccades, each started as its dot appears."""
    sitting = Sitting(Person(number), 1)
    return lambda _, dot: (sitting.look_at(dot), sitting.advance(1155))[1][155:]


@pytest.mark.parametrize(
    ("answer", "phase", "reason"),
    [
        pytest.param(lambda: eyes(5), "passed", "match", id="the owner passes"),
        pytest.param(lambda: eyes(5, lag_ms=250), "passed", "match", id="through a slow display"),
        pytest.param(lambda: eyes(5, lambda _, dot: np.multiply(dot, 0.7) + 4), "passed", "match", id="miscalibrated"),
        pytest.param(lambda: eyes(2), "failed", "mismatch", id="someone else follows"),
        pytest.param(lambda: eyes(5, lambda *_: None), "failed", "not_followed", id="the owner goes on reading"),
        pytest.param(lambda: eyes(5, lambda n, _: DOTS[n + 9]), "failed", "not_followed", id="an earlier answer"),
        pytest.param(lambda: instant(5), "failed", "not_followed", id="faster than a human"),
        pytest.param(lambda: eyes(5, lag_ms=650), "failed", "not_followed", id="slower than a human"),
        pytest.param(lambda: lambda *_: nothing(1), "failed", "signal_lost", id="nobody is there"),
    ],
)
def test_a_challenge_needs_the_owners_eyes_on_these_dots(dots_cohort, answer, phase, reason):
    desk = Desk(dots_cohort)
    desk.see(gaze_of(5, 5))
    result = desk.challenge(answer())
    assert (result["phase"], result["reason"]) == (phase, reason)
    assert (desk.watcher.verdict().liveness_t is not None) == (phase == "passed")


def test_dots_that_only_the_owner_has_enrolled_on_do_not_let_others_pass(cohort, tmp_path):
    shutil.copytree(cohort, tmp_path, dirs_exist_ok=True)
    streamd.enroll("p5", streamd.ArraySource(Person(5).follow_dots(20)), store=tmp_path, force=True)
    result = Desk(tmp_path).challenge(eyes(2))
    assert (result["phase"], result["reason"], "dots too" in result["detail"]) == ("failed", "enrol_more_people", True)


def test_only_gaze_that_followed_says_who_it_was(dots_cohort):
    scores = []
    for spare in (lambda: gaze_of(5, 1, 3), lambda: gaze_of(7, 1, 3)):
        stranger = eyes(2)
        result = Desk(dots_cohort).challenge(lambda n, dot, s=stranger, f=spare: s(n, dot) if n < 6 else f())
        assert (result["phase"], result["followed"]) == ("failed", 6)
        scores.append(result["score"])
    assert scores[0] == pytest.approx(scores[1], abs=0.2)


def test_a_challenge_names_whom_it_found_when_identifying(dots_cohort):
    desk = Desk(dots_cohort, claim=None)
    desk.see(gaze_of(5, 10))
    result = desk.challenge(eyes(5))
    assert (result["phase"], result["user"]) == ("passed", "p5")


def test_required_liveness_opens_acceptance_for_that_long(dots_cohort):
    stored = [stored_scanpath(gaze_of(5, 60, session=0))]
    desk = Desk(dots_cohort, required_s=5, scanpaths=lambda _: stored)
    assert states(desk.see(gaze_of(5, 15)))[1:] == [("unknown", "liveness_required")]
    assert desk.challenge(eyes(5))["phase"] == "passed"
    shown_t, accepted = desk.t, desk.outbox.drain()[-1]
    assert (accepted["state"], accepted["liveness_t"]) == ("accepted", pytest.approx(shown_t, abs=0.01))
    assert not desk.see(gaze_of(5, 4.5, 2))
    assert desk.watcher.verdict().valid_for_s == pytest.approx(0.5, abs=0.01)
    assert states(desk.see(gaze_of(5, 3, 3))) == [("unknown", "liveness_required")]


@pytest.mark.parametrize(
    ("between", "kept"),
    [
        (lambda desk: desk.interrupt("paused"), True),
        (lambda desk: desk.interrupt("disconnected"), False),
        (lambda desk: desk.watcher.claim("p5"), False),
        (lambda desk: desk.see(gaze_of(2, 15)), False),
    ],
    ids=["a pause", "a reconnection", "a new claim", "someone else"],
)
def test_liveness_outlasts_only_a_pause(dots_cohort, between, kept):
    desk = Desk(dots_cohort, required_s=600)
    assert desk.challenge(eyes(5))["phase"] == "passed"
    between(desk)
    assert states(desk.see(gaze_of(5, 30)))[-1] == (("accepted", "match") if kept else ("unknown", "liveness_required"))


def test_dots_fill_the_field_and_jump_far():
    dots, shown_s = zip(*(following.next_dot((3, 3)) for _ in range(500)), strict=True)
    assert min(math.dist(dot, (3, 3)) for dot in dots) >= 5
    assert np.abs(dots).max(axis=0) == pytest.approx(following.FIELD_DEG, abs=1)
    assert len(set(shown_s)) == 500


def test_real_gaze_follows_its_own_dots_and_no_others(data):
    rounds = []
    for path in sorted((data / "bioeye").glob("*_s1_dots.parquet"))[::8]:
        (onsets_s, dots), tape = dots_of(path), Tape(None, streamd.read_recording(path))
        answers = following.responses(following.track_of(tape.batch.movements), onsets_s)
        rounds += [[column[first : first + 8] for column in (*answers, dots)] for first in range(0, 96, 8)]
    assert np.mean([following.following(*each).sum() >= 6 for each in rounds]) >= 0.95
    wrong = [(*one[:2], other[2]) for one, other in itertools.permutations(rounds[::5], 2)]
    assert np.mean([following.following(*each).sum() >= 6 for each in wrong]) <= 0.001


@pytest.mark.parametrize("change", [[0, 0, 0], [500, 3, -2]], ids=["as it is", "moved"])
@pytest.mark.parametrize("start", [0, 21_345])
def test_a_replayed_enrolment_is_never_accepted_and_the_owner_still_is(real_store, reading, start, change):
    enrolled = streamd.read_recording(reading("tx010", "r2s1"))
    desk = Desk(real_store, "tx010", scanpaths=lambda _: [stored_scanpath(enrolled)])
    assert states(desk.see(enrolled[start:] + change))[1:] == [("rejected", "replayed_enrolment")]
    assert states(desk.see(streamd.read_recording(reading("tx010"))[:20_000]))[-1] == ("accepted", "match")


def test_a_replay_ends_an_acceptance_and_a_challenge(dots_cohort):
    enrolled = gaze_of(5, 60, session=0)
    desk = Desk(dots_cohort, scanpaths=lambda _: [stored_scanpath(enrolled)])
    assert states(desk.see(spliced(gaze_of(5, 15), enrolled[:3000])))[1:] == [
        ("accepted", "match"),
        ("rejected", "replayed_enrolment"),
    ]
    assert desk.challenge(eyes(5))["reason"] == "replayed_enrolment"


def test_nobody_is_accepted_before_their_enrolment_can_be_compared(dots_cohort):
    at_hand = []
    desk = Desk(dots_cohort, scanpaths=lambda _: at_hand or None)
    assert {state for state, _ in states(desk.see(gaze_of(5, 15)))} == {"unknown"}
    at_hand.append(stored_scanpath(gaze_of(5, 60, session=0)))
    assert states(desk.see(gaze_of(5, 2, 2))) == [("accepted", "match")]


def test_reading_the_same_kind_of_page_again_is_no_repeat(data):
    for user in sorted({path.name[:5] for path in (data / "gazebase").glob("tx*")})[::10]:
        first, second = (
            stored_scanpath(streamd.read_recording(data / "gazebase" / f"{user}_{session}_reading.parquet"))
            for session in ("r2s1", "r2s2")
        )
        assert max(coincidence(second[:last][-COMPARED:], first) for last in range(1, len(second))) < REPEATED
        assert coincidence(first[20:25], first) > REPEATED
