import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest

import streamd
from streamd.daemon import feeds
from tests.helpers import ROOT, Scripted, Tracker, cli_json, gaze_of, started, states

DECISION = ("t", "source_time_s", "state", "user", "score")


def test_three_processes_accept_her_and_never_the_other(real_store, reading):
    with (
        started("play", reading("tx010"), "--name", "her", "--speed", 15) as her,
        started("play", reading("tx008"), "--name", "other", "--speed", 15) as other,
        started("subscribe", "--json") as subscriber,
    ):
        assert "Listening" in subscriber.stderr.readline()
        with started("run", "lsl:her", "lsl:other", "--user", "tx010", "--store", real_store) as daemon:
            events = []
            while sum(event.get("reason") == "disconnected" and event["type"] == "identity" for event in events) < 2:
                events.append(json.loads(subscriber.stdout.readline()))
            daemon.send_signal(signal.SIGTERM)
            assert [process.wait(30) for process in (daemon, her, other)] == [0, 0, 0]

    assert {event["type"] for event in events} == {"identity", "heartbeat", "saccade", "quality", "estimate"}
    assert {event["stream"] for event in events if event.get("state") == "accepted"} == {"lsl:her"}
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert {event["origin"] for event in events} == {"live"}
    for stream, user in (("lsl:her", "tx010"), ("lsl:other", "tx008")):
        live = [event for event in events if (event["stream"], event["type"]) == (stream, "identity")]
        replayed = cli_json("replay", reading(user), "--user", "tx010", "--store", real_store, "--type", "identity")
        for one, another in zip(live, replayed, strict=True):
            assert [one[name] for name in DECISION] == pytest.approx([another[name] for name in DECISION], abs=1e-3)


@pytest.fixture
def accepted(cohort, endpoint, tmp_path):
    """A running daemon's tracker, events and stop flag, just after it has accepted p1."""
    tracker, stop = Tracker(), threading.Event()
    shutil.copytree(cohort, tmp_path, dirs_exist_ok=True)
    with closing(streamd.run(tracker, user="p1", publish=endpoint, store=tmp_path, stop=stop)) as events:
        tracker.sent.put(gaze_of(1, 10))
        assert [next(events)["state"] for _ in range(2)] == ["unknown", "accepted"]
        yield tracker, events, stop


def test_silence_ends_the_lease(accepted):
    assert next(accepted[1])["reason"] == "signal_lost"


def test_a_crawling_clock_cannot_stretch_the_lease(accepted):
    tracker, events, _ = accepted
    for sample in gaze_of(1, 10.1)[10_000:10_040]:
        tracker.sent.put(sample[None])
        tracker.sent.put(0.1)
    assert next(events)["reason"] == "no_evidence"


def test_gaze_that_waited_too_long_is_no_evidence(accepted):
    tracker, events, stop = accepted
    tracker.sent.put(gaze_of(1, 20)[10_000:])
    time.sleep(feeds.MAX_BACKLOG_S + 0.2)
    assert next(events)["reason"] == "backlog"
    threading.Timer(0.3, stop.set).start()
    assert list(events) == []


def test_an_overrun_ends_the_lease(accepted):
    tracker, events, _ = accepted
    tracker.sent.put(gaze_of(1, 20 + feeds.RING_SAMPLES / 1000)[10_000:])
    assert next(events)["reason"] == "overrun"


def test_forgetting_someone_ends_their_acceptance(accepted, tmp_path):
    tracker, events, _ = accepted
    for chunk in np.split(gaze_of(1, 20)[10_000:], 100):
        tracker.sent.put(chunk)
        tracker.sent.put(0.02)
    streamd.forget("p1", store=tmp_path)
    assert next(events)["reason"] == "not_enrolled"


def test_the_last_word_is_unknown(accepted):
    _, events, stop = accepted
    stop.set()
    assert states(events) == [("unknown", "stopped")]


def test_a_failing_source_stops_the_daemon(accepted):
    tracker, events, _ = accepted
    tracker.sent.put(OSError("unplugged"))
    with pytest.raises(OSError, match="unplugged"):
        list(events)


def test_heartbeats_keep_a_subscriber_accepting(cohort, endpoint):
    with streamd.Subscriber(endpoint, types=["identity"]) as subscriber:
        events = streamd.replay(Scripted([gaze_of(1, 10)]), speed=1.5, user="p1", store=cohort, publish=endpoint)
        daemon = threading.Thread(target=list, args=[events])
        daemon.start()
        heard = [subscriber.receive(20) for _ in range(3)]
        daemon.join()
    assert states(heard) == [("unknown", "gathering_evidence"), ("accepted", "match"), ("unknown", "stream_ended")]


def test_no_kernel_is_loaded_after_a_stream_opens(cohort, endpoint):
    program = f"""
import numba.core.event, streamd
from tests.helpers import *
source = Scripted([spliced(gaze_of(1, 8), nothing(2), gaze_of(2, 8)), nothing(1), streamd.Interruption("overrun")])
source.live = True
events = streamd.run(source, store={str(cohort)!r}, publish={endpoint!r})
with numba.core.event.install_recorder("numba:compiler_lock") as loads:
    print(len(list(events)) > 3, len(loads.buffer))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "True 0\n"
