"""From the push of the sample that completes a saccade to its event in a subscriber, through real LSL.

The daemon has one core to itself. The sender and the subscriber share another.
"""

import multiprocessing
import os
import subprocess
import time
import uuid
from pathlib import Path

import numpy as np
from common import COMMAND, CORES, on_cores
from websockets.sync.client import connect

import streamd
from streamd.sources.liblsl import load_pylsl, loopback_settings

_SECONDS = 40


def one_stream(recordings, folder):
    return _measure(recordings, folder, streams=1, chunk=1)


def hundred_streams(recordings, folder):
    return _measure(recordings, folder, streams=100, chunk=10)


def with_pages(recordings, folder):
    """The console shares the daemon's core. One page reads everything, and one has stopped reading."""
    with on_cores(CORES[:1]):
        console = streamd.Console(f"ipc://{folder}/events", store=folder)
    origin, address = console.address.rsplit("/", 2)[0], f"ws{console.address.removeprefix('http')}socket"
    with (
        console,
        connect(address, origin=origin, max_queue=None) as page,
        connect(address, origin=origin, close_timeout=0, ping_interval=None) as stuck,
    ):
        for each in (page, stuck):
            each.send('{"do": "watch", "stream": "lsl:0"}')
        yield from one_stream(recordings, folder)


def _gaze(recordings, number):
    """Never the first, which is enrolled."""
    return streamd.read_recording(recordings[1 + number % (len(recordings) - 1)].path)[: 1000 * _SECONDS]


def _send(recordings, streams, chunk, results):
    lsl, outlets = load_pylsl(), []
    for number in range(streams):
        info = lsl.StreamInfo(str(number), "Gaze", 3, 1000, "double64", uuid.uuid4().hex)
        info.set_channel_labels(["time_s", "x_deg", "y_deg"])
        outlets.append(lsl.StreamOutlet(info))
    gaze = [_gaze(recordings, number).reshape(-1, chunk, 3) for number in range(streams)]
    while not all(outlet.have_consumers() for outlet in outlets):
        time.sleep(0.1)
    time.sleep(2)
    results.put(None)
    pushed_at, started_at = np.empty((streams, len(gaze[0]))), time.monotonic()
    for turn, number in np.ndindex(len(gaze[0]), streams):  # the streams take turns, evenly spread
        if (wait_s := started_at + (turn + number / streams) * chunk / 1000 - time.monotonic()) > 0:
            time.sleep(wait_s)
        pushed_at[number, turn] = time.monotonic()
        outlets[number].push_chunk(gaze[number][turn])
    results.put(pushed_at)
    time.sleep(1)


def _busy_s(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def _measure(recordings, folder, streams, chunk):
    # Each outlet takes two ports, and on loopback only those in the range can be found.
    (folder / "lsl.cfg").write_text(loopback_settings(uuid.uuid4().hex).replace("[ports]", "[ports]\nPortRange = 256"))
    os.environ["LSLAPICFG"], endpoint = str(folder / "lsl.cfg"), f"ipc://{folder}/events"
    streamd.enroll("owner", recordings[0].path, store=folder)
    expected = len(list(streamd.saccades(*(streamd.ArraySource(_gaze(recordings, each)) for each in range(streams)))))
    spawning = multiprocessing.get_context("spawn")
    results, heard = spawning.Queue(), []
    with on_cores(CORES[:1]):
        daemon = subprocess.Popen(
            [*COMMAND, "run", "lsl:*", "--user", "owner", "--store", folder, "--publish", endpoint],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    with on_cores(CORES[-1:]), daemon, streamd.Subscriber(endpoint, types=["saccade", "quality"]) as subscriber:
        try:
            sender = spawning.Process(target=_send, args=[recordings, streams, chunk, results], daemon=True)
            sender.start()
            results.get(timeout=120)
            before_s, started_at = _busy_s(daemon), time.monotonic()
            while event := subscriber.receive(1.5):
                heard.append(
                    (time.monotonic(), event["type"], event["stream"], event["t"], event.get("overrun_samples"))
                )
                busy_until = heard[-1][0]
            busy = (_busy_s(daemon) - before_s) / (busy_until - started_at)
            pushed_at = results.get(timeout=30)
            sender.join()
        finally:
            daemon.terminate()
    delays_ms = [
        1000 * (at - pushed_at[int(stream[4:]), round(1000 * t) // chunk])
        for at, kind, stream, t, _ in heard
        if kind == "saccade"
    ]
    lost = sum({stream: count for _, kind, stream, _, count in heard if kind == "quality"}.values())
    median, p99 = np.quantile(delays_ms, [0.5, 0.99])
    yield (
        f"{streams} at 1000 Hz in {chunk} ms chunks for {np.ptp(pushed_at):.1f} s: "
        f"median {median:.1f} ms, p99 {p99:.1f} ms; "
        f"{len(delays_ms)} of {expected} saccades; {lost} samples lost; {busy:.0%} of a core"
    )
