"""No test here lets pylink near a network: every tracker is the fake below."""

import inspect
import json
import os
import subprocess
import sys
import types
from collections import deque
from pathlib import Path

import numpy as np
import pylink
import pytest
from streamd_eyelink.link import Listening, Owning

import streamd
from streamd import Interruption, SourceOptions, StreamdError

FORMATS = Path(os.environ.get("STREAMD_DATA", Path(__file__).parents[4] / "shared" / "data")) / "formats"
ADDRESS = "192.0.2.1"  # reserved for documentation


@pytest.fixture
def formats():
    if not FORMATS.exists():
        (pytest.fail if os.environ.get("STREAMD_REQUIRE_ALL") else pytest.skip)(f"no real files in {FORMATS}")
    return FORMATS


class FakeEye:
    def __init__(self, gaze):
        self._gaze = gaze

    def getGaze(self):
        return self._gaze


class FakeSample:
    def __init__(self, time_ms, repeated, eyes, resolution):
        self._time_ms, self._repeated, self._eyes, self._resolution = time_ms, repeated, eyes, resolution

    def getTime(self):
        return self._time_ms

    def getFlags(self):
        return 2 * self._repeated

    def getLeftEye(self):
        return self._eyes.get("LEFT")

    def getRightEye(self):
        return self._eyes.get("RIGHT")

    def getPPD(self):
        return self._resolution


class FakeListener:
    """Plays `script`: lists of queue items, each a block, and "drop" for a lost link. `calls` is what changed it."""

    def __init__(self):
        self.script, self.calls, self.refusals = deque(), [], 0
        self._connection, self._queue, self._recording, self._receiving = 0, deque(), False, False

    def setAddress(self, address):
        assert address == ADDRESS

    def broadcastOpen(self):
        if self.refusals:
            self.refusals -= 1
            raise RuntimeError("Could not connect to tracker")
        self._connection = 2
        return 0

    def open(self, address, busytest):
        self.calls.append(("open", address, busytest))
        self._connection = 1

    def sendCommand(self, text):
        self.calls.append("sendCommand")

    def startRecording(self, file_samples, file_events, link_samples, link_events):
        self.calls.append(("startRecording", file_samples, link_samples))
        self._receiving = True
        return 0

    def stopRecording(self):
        self.calls.append("stopRecording")

    def readRequest(self, text):
        assert text == "screen_pixel_coords"

    def readReply(self):
        return "0.0,0.0,1023.0,767.0"

    def isConnected(self):
        if not self._recording and self.script and self.script[0] == "drop":
            self._connection = 0
            self.script.popleft()
        return self._connection

    def getTrackerMode(self):
        """A block ends with samples still in the queue."""
        self._recording = not self._recording and bool(self.script)
        if not self._recording and self.script:
            self._queue.extend(self.script.popleft() if self._receiving else ())
        return pylink.EL_RECORD_MODE if self._recording else 1

    def resetData(self):
        self._queue.clear()

    def dataSwitch(self, flags):
        self._receiving = bool(flags & pylink.RECORD_LINK_SAMPLES)

    def getNextData(self):
        self._item = self._queue.popleft() if self._queue else 0
        return pylink.SAMPLE_TYPE if isinstance(self._item, FakeSample) else self._item

    def getFloatData(self):
        return self._item

    def close(self):
        self._connection = 0


@pytest.fixture(autouse=True)
def tracker(monkeypatch):
    fake = FakeListener()
    constants = {name: getattr(pylink, name) for name in dir(pylink) if name.isupper()}
    monkeypatch.setitem(sys.modules, "pylink", types.SimpleNamespace(EyeLinkListener=lambda: fake, **constants))
    return fake


def blocks_of(path):
    blocks, last_ms = [], None
    for line in path.read_text("latin-1").splitlines():
        words = line.split()
        if line.startswith("SAMPLES"):
            eyes, items, resolution = [eye for eye in ("LEFT", "RIGHT") if eye in words], [], []
        elif line[:1].isdigit():
            numbers = [pylink.MISSING_DATA if word == "." else float(word) for word in words[: 1 + 3 * len(eyes)]]
            gaze = {eye: FakeEye(tuple(numbers[1 + 3 * at :][:2])) for at, eye in enumerate(eyes)}
            items.append(FakeSample(numbers[0], numbers[0] == last_ms, gaze, resolution))
            last_ms = numbers[0]
        elif line.startswith("ESACC"):
            items.append(pylink.ENDSACC)
        elif line.startswith("END"):
            resolution += map(float, words[-2:])
            blocks.append(items)
    return blocks


def heard(source, interruptions):
    samples, reasons = [], []
    for chunk in source.chunks():
        (reasons.append(chunk.reason) if isinstance(chunk, Interruption) else samples.append(chunk))
        if len(reasons) == interruptions:
            return np.concatenate(samples), reasons


@pytest.mark.parametrize(
    ("name", "eye"),
    [("cili_mono2000", None), ("cili_bino1000", None), ("cili_bino1000", "right"), ("cili_monoRemote500", None)],
)
def test_listening_gives_the_files_samples_and_changes_nothing(formats, tracker, name, eye):
    path, options = formats / "asc" / f"{name}.asc", SourceOptions(eye=eye)
    tracker.script += blocks_of(path)
    with Listening(f"eyelink:{ADDRESS}", options) as source:
        samples, reasons = heard(source, 4)
    np.testing.assert_allclose(samples, streamd.read_recording(path, options), atol=1e-9)
    assert (reasons, tracker.calls) == (["paused"] * 4, [])


def test_lost_data_and_a_lost_link_are_reported_and_survived(formats, tracker):
    first, second, *_ = blocks_of(formats / "asc" / "cili_mono1000.asc")
    tracker.script += [[*first[:100], pylink.LOSTDATAEVENT, *first[100:]], "drop", second]
    tracker.refusals = 1
    with Listening(f"eyelink:{ADDRESS}", SourceOptions()) as source:
        tracker.refusals = 1
        samples, reasons = heard(source, 4)
    assert reasons == ["overrun", "paused", "disconnected", "paused"]
    assert len(samples) == sum(isinstance(item, FakeSample) for item in first + second)


def test_owning_the_link_displaces_nobody_and_writes_no_file(formats, tracker):
    tracker.script += blocks_of(formats / "asc" / "cili_mono500.asc")
    with Owning(f"eyelink-own:{ADDRESS}", SourceOptions()) as source:
        assert len(heard(source, 4)[0]) == 1834
    assert tracker.calls == [("open", ADDRESS, 1), "sendCommand", ("startRecording", 0, 1), "stopRecording"]


def test_no_address_and_no_experiment_are_clear_errors(tracker):
    with pytest.raises(StreamdError, match="no tracker address"):
        streamd.inspect("eyelink")
    tracker.refusals = 99
    with pytest.raises(StreamdError, match="Start the experiment first"):
        streamd.inspect(f"eyelink:{ADDRESS}", options=SourceOptions(wait_s=0.1))


@pytest.mark.parametrize(
    ("fake", "real"),
    [(FakeListener, pylink.EyeLinkListener), (FakeSample, pylink.Sample), (FakeEye, pylink.tracker.SampleData)],
)
def test_the_fake_has_pylinks_methods_and_signatures(fake, real):
    for name, method in inspect.getmembers(fake, inspect.isfunction):
        if not name.startswith("_"):
            theirs = getattr(real, name)
            if inspect.isfunction(theirs):
                expected = len(inspect.signature(theirs).parameters) - 1
            else:  # a C method's signature is the first line of its docstring
                expected = len(
                    [each for each in theirs.__doc__.partition(")")[0].partition("(")[2].split(",") if each.strip()]
                )
            assert len(inspect.signature(method).parameters) - 1 == expected, name


@pytest.mark.parametrize(
    ("name", "expected"),
    [("eyelinkio_test_raw", (66827, 1000, 710, ["left"])), ("eyelinkreader_example", (14353, 500, 2430, ["right"]))],
)
def test_an_edf_file_is_read_under_any_name_and_prints_only_json(formats, tmp_path, name, expected):
    (path := tmp_path / "séance.EDF").symlink_to(formats / "edf" / f"{name}.edf")
    seen = json.loads(subprocess.check_output([sys.executable, "-m", "streamd", "inspect", path, "--json"]))
    assert (
        seen["samples"],
        seen["rate_hz"],
        round(seen["missing_fraction"] * seen["samples"]),
        seen["eyes"],
    ) == expected


def test_an_edf_file_keeps_its_pauses(formats):
    path = formats / "edf" / "eyelinkreader_example.edf"
    assert (np.diff(streamd.read_recording(path)[:, 0]) > 0.01).sum() == 9
    assert {saccade["block"] for saccade in streamd.saccades(path)} == set(range(1, 11))


@pytest.mark.parametrize(
    ("kept", "cause"), [(0, "not an EyeLink file"), (300, "damaged|no samples"), (200_000, "cut short")]
)
def test_a_damaged_edf_file_is_refused(formats, tmp_path, kept, cause):
    (tmp_path / "a.edf").write_bytes((formats / "edf" / "eyelinkio_test_raw.edf").read_bytes()[:kept])
    with pytest.raises(StreamdError, match=cause):
        streamd.read_recording(tmp_path / "a.edf")
