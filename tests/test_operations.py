import json
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import closing

import numpy as np
import pytest

import streamd
from streamd import StreamdError
from streamd.store.database import Store
from tests.helpers import ROOT, Scripted, Tracker, cli_json, free_port, gaze_of, nothing, started, states


def test_the_example_service_starts_reports_and_stops_cleanly(cohort, endpoint, monkeypatch):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        for name, value in {
            "NOTIFY_SOCKET": f"{folder}/notify",
            "STREAMD_STORE": cohort,
            "STREAMD_PUBLISH": endpoint,
        }.items():
            monkeypatch.setenv(name, str(value))
        with (
            started("run", "--config", ROOT / "deploy" / "streamd.toml", "--metrics", port) as daemon,
            streamd.Subscriber(endpoint, types=["identity"]) as subscriber,
        ):
            assert systemd.recv(100).startswith(b"READY=1\nWATCHDOG=1")
            assert cli_json("status")[0]["streams"] == []
            stop = threading.Event()
            player = threading.Thread(
                target=streamd.play,
                args=[streamd.ArraySource(gaze_of(1, 60)), "eyes"],
                kwargs={"speed": 3, "stop": stop},
            )
            player.start()
            try:
                assert [subscriber.receive(20)["state"] for _ in range(2)] == ["unknown", "accepted"]
                time.sleep(0.3)
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://127.0.0.1:{port}/metrics"
                ) as page:
                    metrics = page.read().decode()
                daemon.send_signal(signal.SIGTERM)
                assert states([subscriber.receive(5)]) == [("unknown", "stopped")]
            finally:
                stop.set()
                player.join()
            log = daemon.communicate()[1]
    assert daemon.returncode == 0
    assert 'streamd_state{state="accepted",stream="lsl:eyes"} 1.0' in metrics
    assert "p1" not in metrics
    assert [json.loads(line)["level"] for line in log.splitlines()] == ["info"]


def test_a_flag_beats_the_environment_which_beats_the_file(cohort, tmp_path, monkeypatch):
    (tmp_path / "c.toml").write_text('store = "empty"')
    monkeypatch.setenv("STREAMD_CONFIG", str(tmp_path / "c.toml"))
    assert cli_json("users") == []
    monkeypatch.setenv("STREAMD_STORE", str(cohort))
    assert (len(cli_json("users")), cli_json("users", "--store", tmp_path)) == (16, [])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_worker_stops_the_daemon(cohort, endpoint, monkeypatch):
    with closing(streamd.run(Tracker(), store=cohort, publish=endpoint)) as events:
        monkeypatch.setattr(Store, "revision", lambda self: 1 / 0)
        with pytest.raises(StreamdError, match="has died"):
            list(events)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300, 5000.0, 0.0])
def test_nonsense_is_never_accepted_and_the_owner_is_afterwards(cohort, value):
    spoiled_time = gaze_of(0, 2) * [value, 1, 1] if not np.isinf(value) else nothing(1) + np.array([value, 0, 0])
    chunks = [
        gaze_of(1, 10),
        nothing(5, value) + np.array([10, 0, 0]),
        gaze_of(1, 30, 2) + np.array([15, 0, 0]),
        spoiled_time,
    ]
    events = list(streamd.replay(Scripted(chunks), user="p1", store=cohort))
    assert [15 < event["t"] < 45 for event in events if event["state"] == "accepted"] == [False, True]


def test_an_installed_wheel_holds_its_data_files(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    subprocess.run([sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), tmp_path / "site"], check=True)
    tracked = {path.relative_to(ROOT) for path in (ROOT / "streamd").rglob("*.*") if "__pycache__" not in path.parts}
    assert tracked <= {path.relative_to(tmp_path / "site") for path in (tmp_path / "site").rglob("*")}
    assert (tmp_path / "site" / "streamd" / "matcher" / "model.npz").stat().st_size < 10e6
