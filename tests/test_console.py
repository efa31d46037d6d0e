"""The console's server, and the terminal's live view. test_page.py has the page in a browser."""

import http.client
import json
import os
import pty
import re
import select
import socket
import subprocess
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import streamd
from streamd.console.server import MOST_PAGES
from streamd.simulation.observer import Observer
from streamd.simulation.person import Person
from tests.helpers import COMMAND, cli, daemon_in_thread, free_port, gaze_of, started, wait_for, write_csv


@pytest.fixture(scope="module")
def address():
    with streamd.Console() as console:
        yield urlsplit(console.address)


def get(address, path, **headers):
    with closing(http.client.HTTPConnection(address.netloc, timeout=10)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def visit(address, **settings):
    settings = {"origin": f"http://{address.netloc}", "proxy": None} | settings
    return connect(f"ws://{address.netloc}{address.path}socket", **settings)


def message(page, kind):
    return next(each for each in iter(lambda: json.loads(page.recv(20)), None) if each["kind"] == kind)


def test_the_page_is_bundled_and_loads_nothing_from_elsewhere(address):
    status, body, headers = get(address, address.path)
    assert (address.hostname, status) == ("127.0.0.1", 200)
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert [get(address, address.path + name)[0] for name in re.findall(r'(?:src|href)="(.*?)"', body)] == [200] * 3


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 403),
        ("/main.js", {}, 403),
        ("/wrong/", {}, 403),
        ("{}", {"Host": "rebound.example"}, 403),
        ("{}", {"Origin": "http://other.example"}, 403),
        ("{}", {"Origin": "null"}, 403),
        ("{}../server.py", {}, 404),
    ],
)
def test_it_answers_only_its_own_address(address, path, headers, status):
    assert get(address, path.format(address.path), **headers)[0] == status


@pytest.mark.parametrize("origin", [None, "http://other.example", "http://127.0.0.1:1"])
def test_no_other_page_can_open_the_socket(address, origin):
    with pytest.raises(InvalidStatus, match="403"):
        visit(address, origin=origin)


@pytest.mark.parametrize("text", ["{", "[]", '{"do": "enrol", "name": "x", "replace": false, "consent": false}'])
def test_a_bad_message_or_one_without_consent_gets_an_error(address, text):
    with visit(address) as page:
        page.send('{"do": "watch", "stream": "desk"}')
        page.send(text)
        assert message(page, "error")["error"]


def test_each_run_has_its_own_token_and_few_pages(address):
    with streamd.Console() as other, ExitStack() as stack:
        assert urlsplit(other.address).path != address.path
        for _ in range(MOST_PAGES):
            message(stack.enter_context(visit(urlsplit(other.address))), "people")
        with visit(urlsplit(other.address)) as page, pytest.raises(ConnectionClosed, match="Close one"):
            page.recv(10)


def test_a_port_in_use_is_a_clear_error(address):
    done = cli("run", "lsl", "--console", "--console-port", address.port)
    assert (done.returncode, done.stderr.count("\n"), "--console-port" in done.stderr) == (1, 1, True)


def test_a_page_that_stops_reading_changes_no_decision_and_the_console_dies_with_its_daemon(cohort, tmp_path):
    path, config = write_csv(tmp_path / "gaze.csv", gaze_of(1, 30)), tmp_path / "streamd.toml"
    config.write_text(f'console = true\npublish = "tcp://127.0.0.1:{free_port()}"\nkeys = "keys"\n')
    expected = [*streamd.replay(path, user="p1", store=cohort)][1]
    with started("run", path, "--user", "p1", "--store", cohort, "--config", config, "--json") as daemon:
        address = urlsplit(next(line for line in daemon.stderr if "http" in line).split()[-1])
        stalled = socket.create_connection((address.hostname, address.port))
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        with visit(address, sock=stalled, max_queue=1, close_timeout=0) as stuck, visit(address) as page:
            for each in (stuck, page):
                each.send(json.dumps({"do": "watch", "stream": str(path)}))
            accepted = [json.loads(daemon.stdout.readline()) for _ in range(2)][1]
            assert (accepted["state"], accepted["t"]) == ("accepted", expected["t"])
            while message(page, "view")["state"] != "accepted":
                pass

    def gone():
        with socket.socket() as probe:
            return probe.connect_ex((address.hostname, address.port))

    wait_for(gone)


def test_subscribe_keeps_a_line_for_each_stream_in_a_terminal(cohort, endpoint):
    desks = Observer("[red]desk\x1b]0;", Person(1)), Observer("other", Person(2))
    desks[0].speed = 5
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with (
        daemon_in_thread(*desks, user="p1", publish=endpoint, store=cohort),
        subprocess.Popen([*COMMAND, "subscribe", "--connect", endpoint], stdout=theirs, env=environment) as subscriber,
    ):
        screen, deadline = b"", time.monotonic() + 20
        while not re.search(rb"accepted.*p1.*1000 Hz.*\n.*other", screen) and time.monotonic() < deadline:
            screen += os.read(ours, 1 << 16) if select.select([ours], [], [], 0.1)[0] else b""
        subscriber.terminate()
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"\[red\]desk\\x1b\]0;.*accepted.*p1.*match.*\n.*other", screen)
    assert (subscriber.returncode, b"\x1b]" in screen) == (0, False)
