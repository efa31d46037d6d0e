import re
import subprocess
import sys

import pytest

import streamd
from tests.helpers import ROOT, cli, cli_json, gaze_of, nothing, spliced, write_csv


@pytest.fixture
def sitting(tmp_path):
    return write_csv(tmp_path / "sitting.csv", spliced(gaze_of(2, 10), nothing(5), gaze_of(3, 7)))


def test_the_demo_tells_the_whole_story():
    events = cli_json("demo")
    assert [event["state"] for event in events][:3] == ["unknown", "accepted", "unknown"]
    assert events[2]["reason"] == "person_changed"
    assert {event["origin"] for event in events} == {"simulated"}
    assert streamd.users() == []


def test_enroll_users_forget(tmp_path):
    store, path = ("--store", tmp_path / "store"), write_csv(tmp_path / "a.csv", gaze_of(1, 30))
    assert cli("enroll", "p1", path, *store).stdout.startswith("Enrolled p1: ")
    assert [user["user"] for user in cli_json("users", *store)] == ["p1"]
    assert cli("forget", "p1", *store).stdout == "Forgot p1.\n"
    assert cli_json("users", *store) == []


def test_identify_scores_each_whole_window_by_itself(cohort, sitting):
    windows = cli_json("identify", sitting, "--window", 5, "--store", cohort)
    best = [(each["start_s"], max(each["scores"], key=each["scores"].get, default=None)) for each in windows]
    assert best == [(0, "p2"), (5, "p2"), (10, None), (15, "p3")]
    assert (windows[0]["stream"], len(windows[0]["scores"])) == (str(sitting), 16)
    alone = next(streamd.identify(streamd.ArraySource(streamd.read_recording(sitting)[5000:10_000]), store=cohort))
    assert alone["scores"] == pytest.approx(windows[1]["scores"], abs=1e-3)


def test_saccades_lists_fits(sitting):
    saccades, large = cli_json("saccades", sitting), cli_json("saccades", sitting, "--preset", "paper")
    assert {"stream", "start_s", "end_s", "amplitude_deg", "peak_velocity_deg_s", "opc", "fit_error_deg"} < set(
        saccades[0]
    )
    assert len(saccades) > len(large) > 0
    assert len(cli("saccades", sitting).stdout.splitlines()) == len(saccades)


def test_replay_prints_decisions_for_people(cohort, sitting):
    assert re.findall(r"accepted +(\w+)", cli("replay", sitting, "--store", cohort).stdout) == ["p2", "p3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("enroll p1 absent.csv", "absent.csv does not exist"),
        ("enroll p1 short.csv", "Too little gaze"),
        ("replay sitting.csv --user p99", "'p99' is not enrolled"),
        ("run lsl --user p99", "'p99' is not enrolled"),
        ("forget p99", "'p99' is not enrolled"),
        ("replay lsl", "is a live source"),
        ("identify sitting.csv --window 0", "The window is 0 s"),
        ("identify sitting.csv --window 500", "shorter --window"),
        ("replay sitting.csv --false-accept-rate 5", "false-accept rate is 5"),
        ("replay sitting.csv --model short.csv", "not a streamd model"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cohort, sitting, arguments, cause):
    write_csv(sitting.with_name("short.csv"), gaze_of(1, 1))
    before = (cohort / "enrolments.sqlite").read_bytes()
    done = cli(*arguments.split(), "--store", cohort, "--json", cwd=sitting.parent)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(f"Error: .*{cause}.*\n", done.stderr)
    assert (cohort / "enrolments.sqlite").read_bytes() == before


def test_help_and_the_subscriber_load_no_numerics():
    program = "import sys, streamd.cli; streamd.Subscriber; print({'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_exported_name_is_typed_and_importable():
    typed = re.findall(r" as (\w+)\n", (ROOT / "streamd" / "__init__.py").read_text())
    assert sorted(typed) == [getattr(streamd, name).__name__ for name in streamd.__all__]
