import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

import streamd
from streamd import ArraySource, StreamdError
from streamd.daemon.roster import Roster
from streamd.matcher.model import load_model
from streamd.store import audit, database
from streamd.store.database import Store
from tests.helpers import ROOT, cli, cli_json, gaze_of

WRITER = """
import itertools, os, resource, signal, sys
import numpy as np
from streamd.store.database import NewRecording, Store

def enrol(prefix, count):
    with Store(sys.argv[1]) as store:
        for number in range(count):
            name = f"{prefix}-{number}"
            parts = (f"{name} {part}".encode().ljust(40_000) for part in range(3))
            store.add(NewRecording(name, "", part, 1, 1, "m", np.zeros(9)) for part in parts)
            os.write(1, f"{name}\\n".encode())
"""


def assert_whole(folder, finished):
    with Store(folder) as store:
        held = {user.user: user.recordings for user in store.users()}
        assert set(finished) <= set(held)
        assert set(held.values()) == {3}
        assert all(evidence is not None for _, _, evidence in store.templates("m"))
    with closing(sqlite3.connect(folder / "enrolments.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("SELECT count(*) FROM gaze WHERE length(samples) = 40000").fetchone()[0] == 3 * len(
            held
        )


def write(folder, program):
    return subprocess.run([sys.executable, "-c", WRITER + program, folder], capture_output=True, text=True, check=False)


def test_200_kills_lose_no_finished_enrolment_and_leave_no_half_of_one(tmp_path):
    done = write(
        tmp_path,
        """
import random, time
random.seed(0)
for turn in range(200):
    if not (child := os.fork()):
        enrol(turn, 1000)
    time.sleep(random.uniform(0.002, 0.02))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    print("journal" * os.path.exists(sys.argv[1] + "/enrolments.sqlite-journal"), file=sys.stderr)
""",
    )
    assert "Error" not in done.stderr
    assert done.stderr.count("journal") > 10  # kills that fell inside a transaction
    assert_whole(tmp_path, done.stdout.split())


def test_a_full_disk_gets_a_clear_error_and_loses_nothing(tmp_path):
    done = write(tmp_path, "resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)); enrol('a', 99)")
    assert "the free space" in done.stderr
    assert len(done.stdout.split()) == 4
    assert_whole(tmp_path, done.stdout.split())


def test_concurrent_writers_all_succeed(tmp_path):
    done = write(tmp_path, "os.fork(); os.fork(); enrol(os.getpid(), 20)")
    assert (done.stderr, len(done.stdout.split())) == ("", 80)
    assert_whole(tmp_path, done.stdout.split())


@pytest.fixture
def format_1(tmp_path):
    """A store as the first release wrote it, built without the product's help."""
    gaze = gaze_of(1, 20)
    packed = np.rec.fromarrays(gaze.T, dtype="<f8,<f4,<f4").tobytes()
    with closing(sqlite3.connect(tmp_path / "enrolments.sqlite")) as connection, connection:
        connection.executescript((ROOT / "tests" / "store_format_1.sql").read_text())
        connection.execute("INSERT INTO gaze VALUES (1, ?)", [packed])
    return tmp_path


def test_format_1_opens_whole(format_1):
    assert streamd.users(store=format_1) == [streamd.User("p1", 1, 20.0, 70, 1.0)]
    assert next(streamd.identify(ArraySource(gaze_of(1, 9, 2)), store=format_1))["scores"]["p1"] > 5
    assert (format_1 / "enrolments.sqlite").stat().st_mode & 0o777 == 0o600


def test_a_migration_runs_whole_or_not_at_all(format_1, monkeypatch):
    step, released = "UPDATE recordings SET saccades = saccades + 1", database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", [*released, [step, "not SQL"]])
    with pytest.raises(StreamdError, match="left as it was"):
        streamd.users(store=format_1)
    monkeypatch.setattr(database, "MIGRATIONS", [*released, [step]])
    assert [streamd.users(store=format_1)[0].saccades for _ in range(2)] == [71, 71]
    monkeypatch.undo()
    with pytest.raises(StreamdError, match="from a newer streamd"):
        streamd.users(store=format_1)


def test_a_store_that_anyone_can_write_is_refused(format_1):
    (format_1 / "enrolments.sqlite").chmod(0o666)
    with pytest.raises(StreamdError, match="Another user could have changed"):
        streamd.users(store=format_1)


def test_forgetting_overwrites_the_journal_too(tmp_path):
    streamd.enroll("p1", ArraySource(gaze_of(1, 20)), store=tmp_path)
    journal = tmp_path / "enrolments.sqlite-journal"
    journal.touch()
    os.link(journal, tmp_path / "blocks")  # what the disk still holds once the journal is deleted
    streamd.forget("p1", store=tmp_path)
    assert set((tmp_path / "blocks").read_bytes()) == {0}


def test_export_and_import_move_people_whole(cohort, tmp_path):
    assert cli_json("export", tmp_path / "two", "p1", "p2", "--store", cohort) == [{"user": "p1"}, {"user": "p2"}]
    assert (tmp_path / "two").stat().st_mode & 0o777 == 0o600
    for _ in range(2):
        assert [each["recordings"] for each in cli_json("import", tmp_path / "two", "--store", tmp_path / "new")] == [
            1,
            1,
        ]
    with Store(cohort) as old, Store(tmp_path / "new") as new:
        np.testing.assert_array_equal(new.gaze(2), old.gaze(2))
    assert "exists already" in cli("export", tmp_path / "two", "--store", cohort).stderr
    assert "cannot be used" in cli("import", ROOT / "LICENSE", "--store", tmp_path / "new").stderr
    assert (ROOT / "LICENSE").stat().st_mode & 0o044


def test_claimed_users_are_rebuilt_first_and_the_rest_in_the_background(cohort, tmp_path):
    streamd.export_enrolments(tmp_path / "enrolments.sqlite", store=cohort)  # it has no templates
    with Store(tmp_path) as store:
        roster = Roster(store, load_model(), ["p9"], guarded=False)
        assert roster.gallery.users == ["p9"]
        with roster:
            while len(roster.gallery.users) < 16:
                time.sleep(0.05)


def test_the_audit_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "MOST_ENTRIES", 5)
    audit.append(tmp_path, [audit.Entry(number, "accepted", "p1") for number in range(9)])
    assert [entry["unix_s"] for entry in streamd.audit(store=tmp_path)] == [4, 5, 6, 7, 8]
