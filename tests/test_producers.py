"""Each known LSL producer, through a real outlet."""

import json
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import streamd
from streamd import ArraySource, SourceOptions, StreamdError
from streamd.sources.liblsl import load_pylsl
from streamd.sources.registry import open_source
from tests.helpers import Tracker, cli, cli_json, gaze_of, started, states

SCREEN = SourceOptions(screen_mm=(400, 300), screen_px=(800, 600), distance_mm=200)
PIXELS_ONLY = SourceOptions(screen_px=(800, 600))
NAN, STAMP = np.nan, 50.0
TITTA = "position_on_display_area.gaze_point"

# Channels with a sample that looks 45 degrees to the right, then one that sees nothing; their unit and format;
# the options needed; and the time that should come out.
PRODUCERS = {
    "App-EyeLink, right eye only": (
        {
            "leftEyeX": (0, 0),
            "leftEyeY": (0, 0),
            "rightEyeX": (850, -32768),
            "rightEyeY": (300, -32768),
            "leftPupilArea": (0, 0),
        }
        | {
            "pixelsPerDegreeX": (10, 10),
            "pixelsPerDegreeY": (10, 10),
            "eyelink_timestamp": (7000, 7002),
            "LSL_timestamp": (1, 1),
        },
        *("", "double64", PIXELS_ONLY, 7),
    ),
    "Neurobooth": (
        {
            "R_GazeX": (5, 5),
            "R_GazeY": (5, 5),
            "L_GazeX": (850, -32768),
            "L_GazeY": (300, -32768),
            "Target_PositionX": (1, 1),
        }
        | {
            "Target_PositionY": (1, 1),
            "ResolutionX": (10, 10),
            "ResolutionY": (10, 10),
            "Time_EDF": (7000, 7001),
            "Time_NUC": (1, 1),
        },
        *("", "double64", PIXELS_ONLY, 7),
    ),
    "App-TobiiPro": (
        {"left_x": (1, NAN), "left_y": (0.5, NAN), "left_pupil": (3, 3), "right_x": (0.2, 0.2), "right_y": (0.2, 0.2)},
        *("screencoords", "float32", SCREEN, STAMP),
    ),
    "the Tobii Python script": (
        {"device_time_stamp": (7e6, 7e6), "left_gaze_point_validity": (1, 0)}
        | {"left_gaze_point_on_display_area_0": (1, 0.3), "left_gaze_point_on_display_area_1": (0.5, 0.3)},
        *("device", "float32", SCREEN, STAMP),
    ),
    "TittaLSL": (
        {f"x.{TITTA}.left_eye": (1, 0.3), f"y.{TITTA}.left_eye": (0.5, 0.3), "valid.gaze_point.left_eye": (1, 0)}
        | {"device_time_stamp": (7e6, 7.001e6), "system_time_stamp": (1, 1)},
        *("normalized", "double64", SCREEN, 7),
    ),
    "Brain Products' Tobii example": (
        {"": (800, 0), " ": (300, 0)},
        *("", "float32", SCREEN.overridden_by(SourceOptions(columns=("1", "2"), units=("px",))), STAMP),
    ),
    "App-TobiiStreamEngine": ({"x": (1, NAN), "y": (0.5, NAN)}, "normalized", "float32", SCREEN, STAMP),
    "Pupil Core": (
        {"confidence": (0.9, 0.2), "norm_pos_x": (0.1, 0.1), "norm_pos_y": (0.1, 0.1)}
        | {
            "gaze_point_3d_x": (90, 1),
            "gaze_point_3d_y": (0, 1),
            "gaze_point_3d_z": (90, 90),
            "gaze_normal0_x": (0, 0),
        },
        *("", "double64", SourceOptions(), STAMP),
    ),
    "Pupil Invisible and Neon": (
        {
            "x": (800, NAN),
            "y": (300, NAN),
            "EyeballCenterX": (1, 1),
            "EyeballCenterX ": (1, 1),
            "PupilDiameter": (3, 3),
        },
        *("pixels", "float32", SCREEN, STAMP),
    ),
    "Gazepoint, with its best gaze": (
        {"FPOGX": (0.3, 0.3), "FPOGY": (0.3, 0.3), "BPOGX": (1, 1), "BPOGY": (0.5, 0.5), "BPOGV": (1, 0)},
        *("percent", "float32", SCREEN, STAMP),
    ),
    "SMI iViewX and iViewNG": (
        {"Screen_X_both": (9, 9), "Screen_Y_both": (9, 9), "Screen_X_left": (800, 0), "Screen_Y_left": (300, 0)}
        | {
            "Screen_X_right": (5, 5),
            "Screen_Y_right": (5, 5),
            "EyePosition_X_left": (1, 1),
            "EyePosition_Y_left": (1, 1),
        },
        *("pixels", "float32", SCREEN, STAMP),
    ),
}


def outlet_of(name, labels, unit="", channel_format="float32", kind="Gaze"):
    info = load_pylsl().StreamInfo(name, kind, len(labels), 600, channel_format, uuid.uuid4().hex)
    channels = info.desc().append_child("channels")
    for label in labels:
        channels.append_child("channel").append_child_value("label", label.strip()).append_child_value("unit", unit)
    return load_pylsl().StreamOutlet(info)


@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_producer_is_recognised(producer):
    channels, unit, channel_format, options, time_s = PRODUCERS[producer]
    outlet = outlet_of("tracker", channels, unit, channel_format, "ET" if "script" in producer else "gaze")
    with open_source("lsl", options) as source:
        outlet.push_chunk(np.array([*channels.values()]).T.tolist(), [STAMP, STAMP + 0.002])
        chunks, samples = source.chunks(), np.empty((0, 3))
        while len(samples) < 2:
            samples = np.r_[samples, next(chunks)]
    np.testing.assert_allclose(samples[0], [time_s, 45, 0], atol=1e-5)
    assert np.isnan(samples[1, 1:]).all()


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["FPOGX", "FPOGY", "FPOGV"], "filtered to fixations"), (["x", "y"], "--units"), (["", ""], "--columns X,Y")],
)
def test_a_stream_that_cannot_be_used_says_why(labels, cause):
    outlet = outlet_of("tracker", labels)
    with pytest.raises(StreamdError, match=cause):
        open_source("lsl", SCREEN)
    del outlet


def test_sources_lists_what_is_in_sight():
    outlets = [outlet_of("eyes", ["x_deg", "y_deg"]), outlet_of("brain", ["Cz"], kind="EEG")]
    listed = [(each["source"], each["gaze"], each["channels"]) for each in cli_json("sources")]
    assert listed == [("lsl:brain", False, ["Cz"]), ("lsl:eyes", True, ["x_deg", "y_deg"])]
    assert "connected, but no data" in cli("inspect", "lsl", "--seconds", 0.3).stderr
    outlets.clear()


def test_a_stream_that_comes_late_is_waited_for_and_recorded_exactly(tmp_path):
    gaze = gaze_of(1, 8)
    with ThreadPoolExecutor() as threads:
        recording = threads.submit(streamd.record, "lsl", tmp_path / "a.csv", seconds=3)
        time.sleep(1.5)
        streamd.play(ArraySource(gaze), "late", speed=20)
        assert recording.result() == len(gaze)
    np.testing.assert_array_equal(streamd.read_recording(tmp_path / "a.csv"), gaze)
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600
    with pytest.raises(StreamdError, match="new file"):
        streamd.record(ArraySource(gaze), tmp_path / "a.csv")


def test_a_silent_stream_is_reported_as_connected_with_no_data(cohort, endpoint):
    stop = threading.Event()
    with streamd.Subscriber(endpoint, types=["heartbeat"]) as subscriber, ThreadPoolExecutor() as threads:
        threads.submit(list, streamd.run(Tracker(), store=cohort, publish=endpoint, stop=stop))
        reasons = [subscriber.receive(5)["reason"] for _ in range(5)]
        stop.set()
    assert reasons[-1] == "no_data"


def test_a_recorded_run_replays_to_the_same_decisions(cohort, endpoint, tmp_path):
    tracker, pieces = Tracker(), np.split(gaze_of(1, 30), 3)
    running = streamd.run(tracker, user="p1", store=cohort, publish=endpoint, record=tmp_path / "runs")
    with closing(running):
        tracker.sent.put(pieces[0])
        live = [next(running) for _ in range(3)]  # the third when the stream falls silent
        for chunk in (pieces[1], streamd.Interruption("disconnected"), pieces[2]):
            tracker.sent.put(chunk)
        live += [next(running) for _ in range(3)]
    assert [reason for _, reason in states(live)][1:] == ["match", "signal_lost", "match", "disconnected", "match"]
    replayed = list(streamd.replay(*(tmp_path / "runs").iterdir(), user="p1", store=cohort))
    for one, other in zip(live, replayed[:-1], strict=True):
        assert [one[name] for name in ("t", "reason", "score")] == pytest.approx(
            [other[name] for name in ("t", "reason", "score")], abs=1e-3
        )


def test_a_killed_daemon_loses_under_a_second_of_its_recording(cohort, endpoint, tmp_path):
    stop = threading.Event()
    arguments = ("--user", "p1", "--store", cohort, "--publish", endpoint, "--record", tmp_path / "a.csv", "--json")
    with ThreadPoolExecutor() as threads, started("run", "lsl", *arguments) as daemon:
        threads.submit(streamd.play, ArraySource(gaze_of(1, 30)), "eyes", stop=stop)
        try:
            accepted = [json.loads(daemon.stdout.readline()) for _ in range(2)][1]
            daemon.send_signal(signal.SIGKILL)
        finally:
            stop.set()
    assert streamd.read_recording(tmp_path / "a.csv")[-1, 0] > accepted["t"] - 1
