"""Runs a daemon on 20 live streams that keep failing, and prints its memory, threads and descriptors.

Usage: soak.py [MINUTES]. The people are simulated. Every other stream is an impostor's. Linux only.
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from pathlib import Path

import numpy as np
import zmq
from common import COMMAND

import streamd
from streamd.simulation.person import Person
from streamd.sources.liblsl import load_pylsl, loopback_settings

STREAMS, CHUNK = 20, 20
FAULTS = ("restart", "stall", "burst", "frozen", np.nan, np.inf, 1e30)


def open_outlet(number):
    info = load_pylsl().StreamInfo(str(number), "Gaze", 3, 1000, "double64", uuid.uuid4().hex)
    info.set_channel_labels(["time_s", "x_deg", "y_deg"])
    return load_pylsl().StreamOutlet(info)


def send(number, stop, faults):
    chance, outlet = random.Random(number), open_outlet(number)
    gaze, started_at = Person(1 if number % 2 else 100 + number).read(60, 1)[:, 1:], time.monotonic()
    fault, fault_until_s = None, 0.0
    for first in range(0, 1 << 40, CHUNK):
        now_s = first / 1000
        if stop.wait(started_at + now_s - time.monotonic()):
            return
        if now_s > max(fault_until_s, 20) and chance.random() < CHUNK / 25_000:
            fault, fault_until_s = chance.choice(FAULTS), now_s + 4
            faults[fault] += 1
            if fault == "burst":
                stop.wait(4)
            elif fault == "restart":
                del outlet
                outlet = open_outlet(number)
        chunk = np.c_[now_s + np.arange(CHUNK) / 1000, gaze[first % len(gaze) :][:CHUNK]]
        if now_s < fault_until_s and fault not in ("restart", "burst"):
            if fault == "stall":
                continue
            chunk[:, 1:] = 1.5 if fault == "frozen" else fault
        outlet.push_chunk(chunk)


def main(minutes, folder):
    (folder / "lsl.cfg").write_text(loopback_settings(uuid.uuid4().hex).replace("[ports]", "[ports]\nPortRange = 128"))
    os.environ["LSLAPICFG"], endpoint = str(folder / "lsl.cfg"), f"ipc://{folder}/events"
    for number in range(1, 17):
        streamd.enroll(f"p{number}", streamd.ArraySource(Person(number).read(60)), store=folder)
    stop, faults, accepted = threading.Event(), Counter(), Counter()
    senders = [threading.Thread(target=send, args=[number, stop, faults]) for number in range(STREAMS)]
    arguments = ["run", "lsl:*", "--user", "p1", "--store", folder, "--publish", endpoint]
    with (
        subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as daemon,
        streamd.Subscriber(endpoint, types=["identity"]) as subscriber,
        zmq.Context() as context,
        context.socket(zmq.SUB) as stalled,
    ):
        stalled.subscribe("")
        stalled.connect(endpoint)  # and never reads
        try:
            for sender in senders:
                sender.start()
            for minute in range(1, minutes + 1):
                until, owners = time.monotonic() + 60, set()
                while event := subscriber.receive(until - time.monotonic()):
                    if event["state"] == "accepted":
                        accepted["owner" if int(event["stream"][4:]) % 2 else "IMPOSTOR"] += 1
                        owners.add(event["stream"])
                with context.socket(zmq.DEALER) as noisy:
                    noisy.linger = 200
                    noisy.connect(f"{endpoint}.ctl")
                    for size in (10, 1000, 1 << 20):
                        noisy.send(os.urandom(size))
                process = Path(f"/proc/{daemon.pid}")
                status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
                print(
                    f"{minute:3} min: {int(status['VmRSS'].split()[0]) // 1024} MB, {int(status['Threads'])} threads, "
                    f"{len(list((process / 'fd').iterdir()))} descriptors; {faults.total()} faults; "
                    f"acceptances {dict(accepted)}, this minute on {len(owners)} streams",
                    flush=True,
                )
        finally:
            stop.set()
            daemon.terminate()
    return daemon.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 20, Path(scratch)))
