import sqlite3
import stat
from contextlib import closing

import pytest

import streamd
from streamd import ArraySource, StreamdError
from tests.helpers import Scripted, gaze_of, nothing, spliced, write_csv


def enroll(store, name, number=1, session=0, duration_s=20, **settings):
    return streamd.enroll(name, ArraySource(gaze_of(number, duration_s, session)), store=store, **settings)


def held(store):
    return {user.user: user.recordings for user in streamd.users(store=store)}


def test_later_sessions_add_and_only_replace_discards(tmp_path):
    enroll(tmp_path, "p1")
    assert enroll(tmp_path, "p1", session=1).recordings == 2
    assert enroll(tmp_path, "p1", session=1).recordings == 2
    assert enroll(tmp_path, "p1", session=2, replace=True).recordings == 1


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (gaze_of(1, 2), "Too little gaze .* saccades in 2.0 s"),
        (nothing(30), "lost for 100%"),
        (nothing(30, 1.0), "0 saccades"),
    ],
    ids=["short", "lost", "constant"],
)
def test_poor_gaze_is_refused_and_replaces_nothing(tmp_path, samples, cause):
    enroll(tmp_path, "p1")
    before = (tmp_path / "enrolments.sqlite").read_bytes()
    with pytest.raises(StreamdError, match=cause):
        streamd.enroll("p1", ArraySource(samples), store=tmp_path, replace=True)
    assert (tmp_path / "enrolments.sqlite").read_bytes() == before


def test_a_manifest_enrols_everyone_or_nobody(tmp_path):
    for number, duration_s in ((1, 20), (2, 1)):
        write_csv(tmp_path / f"{number}.csv", gaze_of(number, duration_s))
    (tmp_path / "list.csv").write_text("user,path\np1,1.csv\np2,2.csv\n")
    with pytest.raises(StreamdError, match="enrol 'p2'"):
        streamd.enroll_manifest(tmp_path / "list.csv", store=tmp_path / "store")
    assert not (tmp_path / "store").exists()
    write_csv(tmp_path / "2.csv", gaze_of(2, 20))
    streamd.enroll_manifest(tmp_path / "list.csv", store=tmp_path / "store")
    assert held(tmp_path / "store") == {"p1": 1, "p2": 1}


def test_a_live_source_is_read_until_there_is_enough(tmp_path):
    source = Scripted(gaze_of(1, 200).reshape(-1, 500, 3))
    source.live = True
    assert 150 <= streamd.enroll("p1", source, store=tmp_path).saccades < 155


def test_live_enrolment_takes_nothing_after_a_break(tmp_path):
    source = Scripted([gaze_of(1, 15), streamd.Interruption("disconnected"), gaze_of(2, 60)])
    source.live = True
    assert streamd.enroll("p1", source, store=tmp_path).duration_s == pytest.approx(15, abs=0.01)


def test_one_recording_cannot_be_two_peoples(tmp_path):
    enroll(tmp_path, "p1")
    with pytest.raises(StreamdError, match="already enrolled as 'p1'"):
        enroll(tmp_path, "p2")
    assert held(tmp_path) == {"p1": 1}


def test_someone_elses_session_is_refused_unless_forced(tmp_path, reading):
    streamd.enroll("tx010", reading("tx010"), store=tmp_path)
    assert streamd.enroll("tx010", reading("tx010", "r2s1"), store=tmp_path).recordings == 2
    with pytest.raises(StreamdError, match="looks like someone other"):
        streamd.enroll("tx010", reading("tx008"), store=tmp_path)
    assert streamd.enroll("tx010", reading("tx008"), store=tmp_path, force=True).recordings == 3


def test_a_recording_of_two_people_is_refused(tmp_path, reading):
    both = spliced(*(streamd.read_recording(reading(user))[:30_000] for user in ("tx010", "tx008")))
    with pytest.raises(StreamdError, match="two halves"):
        streamd.enroll("tx010", ArraySource(both), store=tmp_path)


def test_a_likely_duplicate_is_flagged(tmp_path, reading):
    streamd.enroll("tx010", reading("tx010"), store=tmp_path)
    assert streamd.enroll("tx008", reading("tx008"), store=tmp_path).resembles is None
    assert streamd.enroll("again", reading("tx010", "r2s1"), store=tmp_path).resembles == "tx010"


def test_the_store_is_private_and_forgetting_leaves_no_trace(tmp_path):
    store = tmp_path / "store"
    enroll(store, "Zoe\u0308'); DROP TABLE gaze; --")
    path = store / "enrolments.sqlite"
    assert (stat.S_IMODE(store.stat().st_mode), stat.S_IMODE(path.stat().st_mode)) == (0o700, 0o600)
    traces = (b"DROP TABLE", gaze_of(1, 20, 0)[10, 1:].astype("<f4").tobytes())
    assert all(trace in path.read_bytes() for trace in traces)
    streamd.forget("Zo\u00eb'); DROP TABLE gaze; --", store=store)
    assert held(store) == {}
    assert not any(trace in path.read_bytes() for trace in traces)


def test_templates_are_rebuilt_from_the_gaze_for_another_model(tmp_path):
    enroll(tmp_path, "p1")
    before = list(streamd.identify(ArraySource(gaze_of(1, 5)), store=tmp_path))
    with closing(sqlite3.connect(tmp_path / "enrolments.sqlite")) as database, database:
        database.execute("UPDATE templates SET model = 'older', evidence = x'00'")
    assert list(streamd.identify(ArraySource(gaze_of(1, 5)), store=tmp_path)) == before


def test_a_damaged_store_is_not_overwritten(tmp_path):
    (tmp_path / "enrolments.sqlite").write_bytes(b"damaged" * 200)
    with pytest.raises(StreamdError, match="left as it was"):
        enroll(tmp_path, "p1")
    assert (tmp_path / "enrolments.sqlite").read_bytes() == b"damaged" * 200
