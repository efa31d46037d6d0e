import json
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import streamd
from streamd.simulation.person import Person

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("STREAMD_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "streamd"]


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("STREAMD_REQUIRE_ALL") else pytest.skip)(reason)


def cli(*arguments, **settings):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **settings)


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def daemon_in_thread(*sources, **settings):
    """Gives the list that its identity events go into, once there is one."""
    stop, events = threading.Event(), []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(events.extend, streamd.run(*sources, stop=stop, **settings))
        try:
            wait_for(lambda: events)
            yield events
        finally:
            stop.set()
        running.result()


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gaze_of(number, duration_s, session=1):
    return Person(number).read(duration_s, session)


def nothing(duration_s, value=np.nan):
    """A stretch in which the eye is lost, or frozen at `value`."""
    time_s = np.arange(0, duration_s, 0.001)
    return np.column_stack([time_s, np.full((len(time_s), 2), value)])


def spliced(*pieces):
    """One 1000 Hz recording of all the pieces."""
    samples = np.concatenate(pieces)
    samples[:, 0] = np.arange(len(samples)) / 1000
    return samples


def write_csv(path, samples):
    np.savetxt(path, samples * [1000, 1, 1], "%.4f", ",", header="time_ms,x_deg,y_deg", comments="")
    return path


def states(events):
    return [(event["state"], event["reason"]) for event in events if event["type"] == "identity"]


class Scripted(streamd.Source):
    """Gives these chunks and interruptions as they are."""

    name = "scripted"

    def __init__(self, chunks):
        self._chunks = chunks

    def chunks(self):
        return iter(self._chunks)


class Tracker(streamd.Source):
    """A live source that gives what the test puts in `sent`. An exception is raised, and a number is a stall."""

    origin, live = "simulated", True

    def __init__(self, name="desk"):
        self.name, self.sent = name, queue.Queue()

    def chunks(self):
        while True:
            try:
                chunk = self.sent.get(timeout=0.02)
            except queue.Empty:
                chunk = np.empty((0, 3))
            if isinstance(chunk, Exception):
                raise chunk
            if isinstance(chunk, float):
                time.sleep(chunk)
            else:
                yield chunk


def as_asc(blocks, eyes=("LEFT",)):
    """An EyeLink ASC file of 40 pixels a degree, with the same gaze for each of `eyes`."""
    lines, named = ["MSG\t0 GAZE_COORDS 0.00 0.00 1919.00 1079.00"], "\t".join(eyes)
    for block in blocks:
        lines += [f"START\t0 \t{named}\tSAMPLES\tEVENTS", f"SAMPLES\tGAZE\t{named}\tRATE\t1000.00"]
        for t, x, y in block:
            eye = "\t.\t.\t0.0" if np.isnan(x) else f"\t{960 + 40 * x:7.1f}\t{540 - 40 * y:7.1f}\t900.0"
            lines.append(f"{1000 * t:.0f}{eye * len(eyes)}\t...")
        lines.append("END\t0 \tSAMPLES\tEVENTS\tRES\t  40.00\t  40.00")
    return "\n".join([*lines, ""]).encode()


def free_port():
    """With the next one free too, for the control socket."""
    while True:
        with socket.socket() as first, socket.socket() as second, suppress(OSError, OverflowError):
            first.bind(("127.0.0.1", 0))
            second.bind(("127.0.0.1", first.getsockname()[1] + 1))
            return first.getsockname()[1]
