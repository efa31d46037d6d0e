import json
import threading
from contextlib import closing

import numpy as np
import pytest

import streamd
from streamd import ArraySource, StreamSettings
from streamd.decision.judge import Judge
from streamd.decision.rules import rules_for
from streamd.enrolment.templates import load_evidence
from streamd.matcher import shortlist
from streamd.matcher.evidence import LEARNED, means
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import load_model
from streamd.pipeline import core
from streamd.pipeline.tape import Tape
from streamd.store.database import Store
from tests.helpers import Tracker, cli, cli_json, gaze_of, spliced, started, states, write_csv


def test_a_silent_or_broken_stream_delays_no_other(cohort, endpoint, caplog):
    silent, broken, sound = Tracker("silent"), Tracker("broken"), Tracker("sound")
    broken.sent.put(gaze_of(2, 10))
    silent.sent.put(2.0)
    sources = [silent, StreamSettings(broken, user="p2"), sound]
    with closing(streamd.run(*sources, user="p1", store=cohort, publish=endpoint)) as events:
        assert [(each["stream"], each["user"], each["state"]) for each in (next(events), next(events))][1] == (
            "broken",
            "p2",
            "accepted",
        )
        broken.sent.put(OSError("unplugged"))
        assert next(events)["reason"] == "source_failed"
        sound.sent.put(gaze_of(1, 10))
        assert [(each["stream"], each["state"]) for each in (next(events), next(events))][1] == ("sound", "accepted")
    assert "broken failed: unplugged" in caplog.text


def test_every_stream_that_appears_is_watched_with_its_configured_user(cohort, endpoint, tmp_path):
    (tmp_path / "streamd.toml").write_text(
        f'store = "{cohort}"\npublish = "{endpoint}"\n'
        '[[streams]]\nsource = "lsl:*"\n[[streams]]\nsource = "lsl:claimed"\nuser = "p3"\n'
    )
    stop, outcomes = threading.Event(), {}
    players = [
        threading.Thread(
            target=streamd.play, args=[ArraySource(gaze_of(2, 40)), name], kwargs={"speed": 10, "stop": stop}
        )
        for name in ("claimed", "found")
    ]
    with started("run", "--config", tmp_path / "streamd.toml", "--json") as daemon:
        try:
            assert "Watching" in daemon.stderr.readline()
            for player in players:
                player.start()
            while len(outcomes) < 2:
                if (event := json.loads(daemon.stdout.readline()))["state"] != "unknown":
                    outcomes[event["stream"]] = (event["state"], event["user"])
        finally:
            stop.set()
    for player in players:
        player.join()
    assert outcomes == {"lsl:claimed": ("rejected", "p3"), "lsl:found": ("accepted", "p2")}


def test_flags_override_the_file(cohort, tmp_path):
    (tmp_path / "c.toml").write_text(
        f'store = "{cohort}"\nuser = "p2"\nscreen_mm = [474, 297]\npublish = "ipc:///absent/x"'
    )
    replay = ("replay", write_csv(tmp_path / "a.csv", gaze_of(1, 20)), "--config", tmp_path / "c.toml")
    assert states(cli_json(*replay))[1][0] == "rejected"
    assert states(cli_json(*replay, "--user", "p1"))[1][0] == "accepted"


@pytest.mark.parametrize(
    ("text", "cause"),
    [('stroe = "x"', "Did you mean store"), ("store = ", "cannot be read"), ('[[streams]]\nuser = "p1"', "source =")],
)
def test_a_bad_configuration_names_its_fault(tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(text)
    done = cli("users", "--config", tmp_path / "c.toml")
    assert done.returncode == 1
    assert cause in done.stderr


def test_other_cores_change_no_event(cohort, monkeypatch):
    def events(threads):
        monkeypatch.setattr(core, "useful_threads", lambda: threads)
        sources = [ArraySource(spliced(*[gaze_of(number, 60)] * 3), f"s{number}") for number in (1, 2, 3)]
        return list(streamd.replay(*sources, store=cohort, types=["identity", "saccade"]))

    assert events(3) == events(1)


def test_a_shortlist_decides_as_the_whole_gallery_would(cohort, monkeypatch):
    model, random = load_model(), np.random.default_rng(0)
    with Store(cohort) as store:
        enrolled = load_evidence(store, model)
    centre = means(np.array([evidence for _, evidence in enrolled])).mean(axis=0)
    for number in range(2000):
        evidence = enrolled[number % 16][1].copy()
        for part in LEARNED:
            common = evidence[part.weight] * centre[part.coordinates]
            evidence[part.coordinates] = common + (evidence[part.coordinates] - common) * random.choice(
                [-1, 1], part.size
            )
        enrolled.append((f"synthetic {number}", evidence))
    movements, _, evidence = Tape(model, spliced(gaze_of(5, 20), gaze_of(6, 20))).batch

    def verdicts():
        judge, times_s = (
            Judge(Gallery(model, enrolled), None, rules_for(0.1)),
            np.c_[movements["end_s"], movements["t"]],
        )
        return [verdict[:4] for verdict in judge.weigh(times_s, evidence, np.empty(len(evidence))) if verdict.user]

    shortlisted = verdicts()
    monkeypatch.setattr(shortlist, "SEARCHED_ABOVE", 10_000)
    assert shortlisted == verdicts()
    assert [user for _, state, user, _ in shortlisted if state == "accepted"] == ["p5", "p6"]
