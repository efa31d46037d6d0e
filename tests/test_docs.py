"""The manual's examples, run as they are written."""

import re
import shlex
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack, closing
from importlib.metadata import EntryPoint

import numpy as np
import pytest

import streamd
from streamd.cli import streamd as commands
from streamd.decision.rules import REASONS
from streamd.simulation.observer import Observer
from streamd.simulation.person import Person
from streamd.sources.registry import open_source
from tests.helpers import ROOT, as_asc, cli, daemon_in_thread, free_port, gaze_of, started, write_csv

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def lines(example):
    """The arguments of each streamd command."""
    typed = (shlex.split(re.sub(r"\[.*?\]|&", "", line), comments=True) for line in example.splitlines())
    return [words[1:] for words in typed if words[:1] == ["streamd"]]


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    with ExitStack() as stack:
        yield stack


def type_in(stack, example):
    """Commands that go on running are left to, and returned by name."""
    running = {}
    for arguments in lines(example):
        if arguments[0] in ("play", "run", "subscribe"):
            running[arguments[0]] = process = stack.enter_context(started(*arguments))
            assert any(re.match("Serving|Watching|Listening", line) for line in process.stderr), arguments
        else:
            assert (done := cli(*arguments)).returncode == 0, done.stderr
    return running


def test_the_quick_start(stack, reading, tmp_path):
    for name, session in (("first", "r2s1"), ("second", "r2s2")):
        write_csv(f"{name}.csv", streamd.read_recording(reading("tx010", session)))
        (tmp_path / f"{name}.parquet").symlink_to(reading("tx010", session))
    running = type_in(stack, examples("README.md", "sh")[1])
    assert "http://127.0.0.1" in running["run"].stderr.readline()
    assert any("accepted" in line for line in running["subscribe"].stdout)
    [example] = examples("README.md", "python")
    assert "accepted" in subprocess.check_output([sys.executable, "-c", example], text=True)


def test_enrolling_and_moving_people(stack, tmp_path):
    for session, name in enumerate(("first", "second"), 2):
        (tmp_path / f"{name}.asc").write_bytes(as_asc([gaze_of(1, 15, session)]))
    (tmp_path / "people.csv").write_text(f"user,path\nanother,{write_csv('another.csv', gaze_of(2, 20))}\n")
    observer, stop = Observer("desk", Person(1)), threading.Event()
    observer.speed = 30
    player = threading.Thread(
        target=streamd.play, args=[streamd.ArraySource(gaze_of(1, 90, 4)), "eyes"], kwargs={"speed": 40, "stop": stop}
    )
    player.start()
    stack.callback(player.join)
    stack.callback(stop.set)
    stack.enter_context(daemon_in_thread(observer))
    for example in examples("docs/enrolling.md", "sh"):
        type_in(stack, example)
    assert [each.user for each in streamd.users()] == ["another"]


def test_keys_for_another_machine(stack):
    [example] = examples("docs/security.md", "sh")
    stack.enter_context(started("play", write_csv("gaze.csv", gaze_of(1, 30)), "--name", "eyes"))
    *opening, revoking = re.sub(r"(0\.0\.0\.0|HOST):47815", f"127.0.0.1:{free_port()}", example).splitlines()
    assert "unknown" in type_in(stack, "\n".join(opening))["subscribe"].stdout.readline()
    type_in(stack, revoking)
    assert "door" not in cli("keys").stdout


def test_many_streams_and_a_subscriber(stack, tmp_path):
    streamd.enroll("NAME", streamd.ArraySource(gaze_of(1, 20)))
    (tmp_path / "streamd.toml").write_text(examples("docs/configuration.md", "toml")[0])
    stack.enter_context(started("play", write_csv("gaze.csv", gaze_of(1, 30, 2)), "--name", "desk1"))
    stack.enter_context(started("run", "--config", "streamd.toml"))
    [example] = examples("docs/events.md", "python")
    subscriber = stack.enter_context(subprocess.Popen([sys.executable, "-uc", example], stdout=subprocess.PIPE))
    stack.callback(subscriber.kill)
    assert subscriber.stdout.readline() == b"lsl:desk1 unknown NAME\n"


def test_a_plugin(stack, monkeypatch):
    rows = np.column_stack([np.arange(100) * 1000, 500 + np.arange(100), np.full(100, 500)]).astype(float)
    package = type(sys)("my_package")
    package.read_from_the_device = lambda timeout_s: rows
    exec(examples("docs/plugins.md", "python")[0], vars(package))
    monkeypatch.setitem(sys.modules, "my_package", package)
    [(group, entries)] = tomllib.loads(examples("docs/plugins.md", "toml")[0])["project"]["entry-points"].items()
    registered = {name: EntryPoint(name, value, group) for name, value in entries.items()}
    monkeypatch.setattr("streamd.sources.registry._plugins", {group: registered}.get)
    options = streamd.SourceOptions(screen_mm=(500, 500), screen_px=(1000, 1000), distance_mm=500)
    with closing(open_source("mytracker:ADDRESS", options)) as source:
        assert next(source.chunks())[-1] == pytest.approx([0.099, 5.65, 0], abs=0.02)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for name, *arguments in (line for example in examples(page, "sh") for line in lines(example)):
        commands.commands[name].make_context(name, arguments).close()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_reason_and_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [reason for reason in REASONS if f"`{reason}`" not in manual] == []
    assert [name for name in commands.commands if f"streamd {name}" not in manual] == []
