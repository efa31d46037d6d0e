import os
import shutil
import tempfile
import uuid

import hypothesis
import pytest

import streamd
from streamd.simulation.person import Person
from streamd.sources.liblsl import loopback_settings
from tests.helpers import DATA, require

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """LSL stays on loopback, in child processes too, and no default path is the user's own."""
    home = tmp_path_factory.mktemp("home")
    (home / "lsl_api.cfg").write_text(loopback_settings(uuid.uuid4().hex))
    for name in set(os.environ) - {"STREAMD_DATA", "STREAMD_REQUIRE_ALL"}:
        if name.startswith("STREAMD_"):
            del os.environ[name]
    with tempfile.TemporaryDirectory() as runtime:  # short enough for a socket's path
        os.environ.update(
            LSLAPICFG=str(home / "lsl_api.cfg"),
            XDG_DATA_HOME=str(home),
            XDG_CONFIG_HOME=str(home),
            XDG_RUNTIME_DIR=runtime,
        )
        yield


@pytest.fixture(scope="session")
def data():
    require((DATA / "gazebase" / "manifest.csv").exists(), f"the real recordings are not in {DATA}")
    return DATA


@pytest.fixture(scope="session")
def reading(data):
    return lambda user, session="r2s2": data / "gazebase" / f"{user}_{session}_reading.parquet"


@pytest.fixture(scope="session")
def real_store(reading, tmp_path_factory):
    store = tmp_path_factory.mktemp("real")
    streamd.enroll("tx010", reading("tx010", "r2s1"), store=store)
    return store


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A store of simulated people, named p1 to p16."""
    store = tmp_path_factory.mktemp("cohort")
    for number in range(1, 17):
        streamd.enroll(f"p{number}", streamd.ArraySource(Person(number).read(60)), store=store)
    return store


@pytest.fixture(scope="session")
def dots_cohort(cohort, tmp_path_factory):
    """The same, but they have followed dots too."""
    store = shutil.copytree(cohort, tmp_path_factory.mktemp("dots"), dirs_exist_ok=True)
    for number in range(1, 17):
        streamd.enroll(f"p{number}", streamd.ArraySource(Person(number).follow_dots(40)), store=store, force=True)
    return store


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/events"
