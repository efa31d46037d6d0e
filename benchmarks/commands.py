"""Whole commands, as users run them."""

import subprocess
import time

import numpy as np
import pyarrow as pa
from common import COMMAND, CORES, command, fastest, on_cores
from pyarrow import csv, parquet

import streamd


def _claim(recordings, folder):
    streamd.enroll("owner", recordings[0].path, store=folder)
    return "--user", "owner", "--store", folder


def _write_joined(recordings, minutes, path):
    gaze = np.concatenate([streamd.read_recording(each.path)[:60_000, 1:] for each in recordings[:60]])
    gaze = np.resize(gaze, (60_000 * minutes, 2))
    table = pa.table({"time_ms": np.arange(len(gaze)), "x_deg": gaze[:, 0], "y_deg": gaze[:, 1]})
    (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)
    return path


def pipeline(recordings, folder):
    claim, paths = _claim(recordings, folder), [each.path for each in recordings]
    gaze_s = sum(np.ptp(streamd.read_recording(path)[:, 0]) for path in paths)
    jobs = {
        "Python, decisions": lambda: list(streamd.replay(*paths, user="owner", store=folder)),
        "command, decisions": lambda: command("replay", *paths, *claim, "--json"),
        "command, every event as JSON": lambda: command("replay", *paths, *claim, "--json", "--type", "all"),
    }
    for name, job in jobs.items():
        speeds = []
        for cores in (CORES[:1], CORES[:2]):
            with on_cores(cores):
                speeds.append(gaze_s / fastest(job, 2)[0])
        yield f"{name}: {speeds[0]:.0f}x real time on one core, {speeds[1]:.0f}x on two ({speeds[1] / speeds[0]:.2f})"


def start_up(recordings, folder):
    replay = ["replay", recordings[1].path, *_claim(recordings, folder)]

    def first_event_s():
        started_at = time.perf_counter()
        with subprocess.Popen([*COMMAND, *map(str, replay)], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            elapsed_s = time.perf_counter() - started_at
            process.communicate()
        return elapsed_s

    yield f"--help {min(command('--help')[0] for _ in range(3)):.2f} s"
    yield f"first event of a warm replay {min(first_event_s() for _ in range(3)):.2f} s"
    yield f"first ever replay {command(*replay, NUMBA_CACHE_DIR=str(folder / 'one'))[0]:.0f} s"
    yield f"first ever demo {command('demo', NUMBA_CACHE_DIR=str(folder / 'two'))[0]:.0f} s"


def memory(recordings, folder):
    claim = _claim(recordings, folder)
    for suffix, minutes in (("parquet", 1), ("parquet", 60), ("parquet", 24 * 60), ("csv", 60), ("csv", 600)):
        path = _write_joined(recordings, minutes, folder / f"long.{suffix}")
        elapsed_s, peak_mb = command("replay", path, *claim, "--json")
        yield f"replay --json of {minutes} min of {suffix}: {peak_mb:.0f} MB, {elapsed_s:.1f} s"


def tenfold(recordings, folder):
    for count in (30, 300):
        some, store = recordings[:count], ("--store", folder / str(count))
        manifest, paths = folder / "manifest.csv", [each.path.resolve() for each in some]
        manifest.write_text("user,path\n" + "".join(f"p{number},{path}\n" for number, path in enumerate(paths)))
        for arguments in (
            ("enroll", "--force", "--manifest", manifest, *store),
            ("identify", *paths, *store),
            ("identify", "--window", 5, *paths, *store),
            ("replay", *paths, *store),
            ("saccades", *paths),
            ("users", *store),
            ("forget", "p0", *store),
        ):
            elapsed_s, peak_mb = command(*arguments, "--json")
            name = " ".join(map(str, arguments[: 3 if "--window" in arguments else 1]))
            yield f"{name}, {len(some)} people of a minute each: {elapsed_s:.1f} s, {peak_mb:.0f} MB"
