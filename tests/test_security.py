import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

import streamd
from streamd import StreamdError, Subscriber
from streamd.bus import endpoint as endpoints
from streamd.bus.keys import Keys
from streamd.bus.publisher import Publisher
from tests.helpers import ROOT, Tracker, cli, cli_json, free_port, gaze_of, require, started, states


@contextmanager
def daemon(store, endpoint, number=1, speed=5, **settings):
    """A daemon in a thread, on two minutes of one simulated person."""
    tracker, stop = Tracker(), threading.Event()
    for chunk in np.split(gaze_of(number, 120), 1200):
        tracker.sent.put(chunk)
        tracker.sent.put(0.1 / speed)
    with ThreadPoolExecutor(1) as threads:
        events = streamd.run(tracker, store=store, publish=endpoint, stop=stop, **settings)
        running = threads.submit(list, events)
        try:
            yield running
        finally:
            stop.set()
        running.result()


def until_accepted(subscriber):
    while (event := subscriber.receive(10))["state"] != "accepted":
        pass
    return event


@pytest.fixture
def tcp():
    return f"tcp://127.0.0.1:{free_port()}"


def test_over_tcp_only_an_allowed_key_hears_or_asks(cohort, tcp, tmp_path):
    keys, strangers = tmp_path / "keys", tmp_path / "strangers"
    for name in ("door", "lost"):
        assert name in [each["client"] for each in cli_json("keys", name, "--keys", keys, "--output", tmp_path / name)]
    streamd.revoke_client("lost", keys=keys)
    streamd.allow_client("other", tmp_path / "other", keys=strangers)
    with daemon(cohort, tcp, user="p1", keys=keys), zmq.Context() as context, context.socket(zmq.SUB) as keyless:
        keyless.subscribe("")
        keyless.connect(tcp)
        with Subscriber(tcp, types=["identity"], key=tmp_path / "door") as subscriber:
            assert until_accepted(subscriber)["user"] == "p1"
        for name, cause in (("lost", "refused this key"), ("other", "not the daemon that this key is for")):
            with Subscriber(tcp, key=tmp_path / name) as subscriber, pytest.raises(StreamdError, match=cause):
                subscriber.receive(10)
            with pytest.raises(StreamdError, match=cause):
                streamd.claim("p2", endpoint=tcp, key=tmp_path / name)
        with context.socket(zmq.REQ) as request:
            request.linger = 0
            request.connect(endpoints.control_endpoint(tcp))
            request.send(msgpack.packb({"command": "claim", "user": "p2"}))
            assert not request.poll(300)
        assert not keyless.poll(0)
        assert streamd.status(tcp, key=keys / "local.json")["streams"][0]["claim"] == "p1"
        with pytest.raises(StreamdError, match="in use"):
            Publisher(tcp, keys)


def test_a_key_that_others_can_read_is_refused(tcp, tmp_path):
    Keys(tmp_path).server()
    (tmp_path / "local.json").chmod(0o644)
    with pytest.raises(StreamdError, match="chmod 600"):
        Subscriber(tcp, key=tmp_path / "local.json")
    with pytest.raises(StreamdError, match="streamd keys NAME"):
        Subscriber(tcp, key=tmp_path / "absent.json")


def test_without_ipc_the_default_is_loopback_with_keys_of_its_own(cohort, tcp, monkeypatch):
    monkeypatch.setattr(zmq, "has", lambda feature: False)
    monkeypatch.setattr(endpoints, "_LOOPBACK", tcp)
    with daemon(cohort, None), Subscriber(types=["identity"]) as subscriber:
        assert until_accepted(subscriber)["daemon"] == tcp


@pytest.mark.skipif(os.getuid() != 0, reason="becoming another user needs root")
def test_another_unix_user_can_neither_connect_nor_pose_as_the_daemon(cohort, endpoint):
    path = Path(endpoint.removeprefix("ipc://"))
    path.parent.chmod(0o1777)  # as if it were /tmp
    program = f"""
import os, socket
os.setuid(65534)
for path in ({str(path)!r}, {str(path)!r} + ".ctl"):
    print(socket.socket(socket.AF_UNIX).connect_ex(path))
socket.socket(socket.AF_UNIX).bind({str(path)!r} + "2")
"""
    with daemon(cohort, endpoint):
        assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["13", "13"]
    with pytest.raises(StreamdError, match="another user"):
        Subscriber(endpoint + "2")


def test_a_subscriber_at_the_wrong_place_is_told(cohort, endpoint, caplog):
    with Subscriber(endpoint) as subscriber:
        assert subscriber.receive(2.7) is None
    assert "No daemon answers" in caplog.text
    with (
        daemon(cohort, endpoint),
        Subscriber(f"{endpoint}.ctl") as subscriber,
        pytest.raises(StreamdError, match="no streamd's events"),
    ):
        subscriber.receive(10)


def test_a_late_subscriber_is_told_the_state_and_can_follow_several_daemons(cohort, endpoint, monkeypatch):
    monkeypatch.setattr("streamd.daemon.attachment.HEARTBEAT_S", 100)
    with daemon(cohort, endpoint, 1), daemon(cohort, endpoint + "2", 0, user="p1"):
        while streamd.status(endpoint + "2")["streams"][0]["state"] != "rejected":
            time.sleep(0.1)
        with Subscriber(endpoint, endpoint + "2", types=["identity"]) as subscriber:
            heard = {event["daemon"]: event for event in (subscriber.receive(5), subscriber.receive(5))}
    assert [heard[each]["state"] for each in (endpoint, endpoint + "2")] == ["accepted", "rejected"]
    assert len({event["run_id"] for event in heard.values()}) == 2


def test_a_claim_changes_in_a_running_daemon(cohort, endpoint):
    with daemon(cohort, endpoint, user="p1"), Subscriber(endpoint, types=["identity"]) as subscriber:
        until_accepted(subscriber)
        assert "not enrolled" in cli("claim", "p99", "--connect", endpoint).stderr
        assert cli_json("claim", "p2", "--connect", endpoint)[0]["claim"] == "p2"
        assert states([subscriber.receive(5), subscriber.receive(10)]) == [
            ("unknown", "claim_changed"),
            ("rejected", "mismatch"),
        ]
        streamd.claim(None, "desk", endpoint=endpoint)
        assert until_accepted(subscriber)["user"] == "p1"
        assert "desk  accepted  p1" in cli("status", "--connect", endpoint).stdout


def test_someone_enrols_from_the_daemons_stream_and_is_accepted(cohort, endpoint, tmp_path):
    shutil.copytree(cohort, tmp_path, dirs_exist_ok=True)
    with daemon(tmp_path, endpoint, 0, speed=12), Subscriber(endpoint, types=["identity"]) as subscriber:
        options = streamd.SourceOptions(connect=endpoint)
        assert streamd.enroll("p0", "daemon", store=tmp_path, options=options).saccades >= 150
        assert until_accepted(subscriber)["user"] == "p0"
    logged = [(entry["action"], entry["user"]) for entry in cli_json("audit", "--store", tmp_path)]
    assert [entry for entry in logged if entry[1] == "p0"][:2] == [("enrolled", "p0"), ("accepted", "p0")]
    assert logged[-1] == ("unknown", None)


def test_garbage_on_the_control_socket_changes_nothing(cohort, endpoint):
    random = np.random.default_rng(0)
    maps = [
        {},
        {"command": 1},
        {"command": "x"},
        {"command": "claim"},
        {"command": "claim", "user": "\0"},
        {"command": "gaze", "stream": []},
    ]
    garbage = [b"", b"\xdd\xff\xff\xff\xff", b"\x91" * 5000, b"\x81\x91\x01\x01", *map(msgpack.packb, maps)]
    with daemon(cohort, endpoint, user="p1") as running, zmq.Context() as context, context.socket(zmq.DEALER) as client:
        client.linger = 0
        client.connect(endpoints.control_endpoint(endpoint))
        for body in (bodies := [*garbage, *(random.bytes(size) for size in range(1, 9))]):
            client.send_multipart([b"", body])
            assert client.poll(5000), bodies.index(body)
            assert "error" in msgpack.unpackb(client.recv_multipart()[-1])
        client.send(bytes(1 << 24))
        with closing(socket.socket(socket.AF_UNIX)) as raw:
            raw.connect(endpoints.control_endpoint(endpoint).removeprefix("ipc://"))
            raw.sendall(random.bytes(4000))
        assert streamd.status(endpoint)["streams"][0]["claim"] == "p1"
        assert not running.done()


@pytest.mark.parametrize("language", ["py", "cjs"])
def test_the_ten_line_subscribers(cohort, endpoint, language):
    examples = ROOT / "docs" / "examples"
    require(language == "py" or (examples / "node_modules").exists(), "the Node example's packages are not installed")
    program = [sys.executable if language == "py" else "node", examples / f"subscriber.{language}", endpoint]
    with daemon(cohort, endpoint), subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            assert "accepted p1\n" in (subscriber.stdout.readline() for _ in range(30))
        finally:
            subscriber.kill()


def test_subscribers_turn_unknown_when_the_daemon_is_killed(cohort, endpoint, tmp_path):
    np.savetxt(tmp_path / "a.csv", gaze_of(1, 30), delimiter=",", header="time_s,x_deg,y_deg", comments="")
    with (
        started("run", tmp_path / "a.csv", "--store", cohort, "--publish", endpoint) as process,
        started("subscribe", "--connect", endpoint, "--json") as subscriber,
    ):
        events = (json.loads(line) for line in subscriber.stdout)
        next(event for event in events if event.get("state") == "accepted")
        process.kill()
        assert next(event for event in events if event.get("state") == "unknown")["reason"] == "daemon_silent"
