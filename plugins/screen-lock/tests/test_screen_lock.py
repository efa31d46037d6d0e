import math
import subprocess
import sys
import tempfile
import time

import msgpack
import pytest
import zmq
from streamd_screen_lock.guard import Guard


def event(state, user="p1", origin="live", stream="desk"):
    return {
        "schema": 1,
        "type": "identity",
        "stream": stream,
        "state": state,
        "user": user,
        "origin": origin,
        "valid_for_s": 1,
    }


STORIES = {
    "no daemon": ([], 10),
    "the owner": ([event("accepted")], math.inf),
    "the owner looks away": ([event("accepted"), event("unknown")], 12),
    "more unknowns buy no time": ([event("accepted"), event("unknown"), event("unknown", None)], 12),
    "the owner comes back": ([event("accepted"), event("unknown"), event("accepted")], math.inf),
    "a stranger": ([event("accepted"), event("rejected")], 2),
    "a colleague": ([event("accepted"), event("accepted", "p2")], 2),
    "a replay holds nothing open": ([event("accepted", origin="replay")], 10),
    "a replay locks nothing": ([event("rejected", origin="simulated")], 10),
    "a replay replaces the daemon": ([event("accepted"), event("accepted", origin="replay")], 12),
    "another desk": ([event("accepted", stream="other"), event("rejected", stream="other")], 10),
}


@pytest.mark.parametrize("story", STORIES)
def test_when_it_locks(story):
    events, lock_at = STORIES[story]
    guard = Guard("p1", "desk", 10, 0)
    for now, each in enumerate(events, 1):
        guard.hear(each, now)
    assert guard.lock_at == lock_at


def test_it_runs_the_command_with_no_shell_on_a_rejection_and_on_a_dead_daemon():
    lock = [sys.executable, "-c", "import sys; print(sys.argv[1], flush=True)", "$HOME; locked"]
    program = [
        sys.executable,
        "-c",
        "from streamd_screen_lock.command import main; main()",
        "--user",
        "p1",
        "--grace",
        "2",
    ]
    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context, context.socket(zmq.XPUB) as daemon:
        daemon.bind(f"ipc://{folder}/events")
        with subprocess.Popen(
            [*program, "--connect", f"ipc://{folder}/events", "--", *lock], stdout=subprocess.PIPE
        ) as locker:
            try:
                assert {daemon.recv(), daemon.recv()} == {b"\1identity", b"\1heartbeat"}
                for state, least_s in (("rejected", 0), ("accepted", 3)):
                    sent_at = time.time()
                    daemon.send_multipart([b"identity", msgpack.packb(event(state) | {"sent_unix_s": sent_at})])
                    assert locker.stdout.readline() == b"$HOME; locked\n"
                    assert time.time() - sent_at >= least_s
            finally:
                locker.kill()
