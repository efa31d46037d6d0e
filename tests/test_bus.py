import os
import stat
import time
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import zmq

from streamd import StreamdError, Subscriber
from streamd.bus import subscriber as subscriber_module
from streamd.bus.endpoint import default_endpoint
from streamd.bus.publisher import Publisher


def word(state="accepted", valid_for_s=0.3, type_="heartbeat"):
    return {"schema": 1, "type": type_, "stream": "desk", "state": state, "user": "p1", "valid_for_s": valid_for_s}


@pytest.fixture
def joined(endpoint):
    with closing(Publisher(endpoint)) as publisher, Subscriber(endpoint, types=["identity"]) as subscriber:
        while not subscriber.receive(0.05):
            publisher.send(word("unknown"))
        yield publisher, subscriber


def test_plain_pyzmq_reads_a_topic_and_a_map(endpoint):
    with closing(Publisher(endpoint)) as publisher, zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe("identity")
        socket.connect(endpoint)
        while not socket.poll(50):
            publisher.send(word(type_="heartbeat"))
            publisher.send(word(type_="identity"))
        topic, body = socket.recv_multipart()
    assert topic == b"identity.desk"
    assert msgpack.unpackb(body) == {
        **word(type_="identity"),
        "run_id": publisher.run_id,
        "sent_unix_s": pytest.approx(time.time(), abs=30),
    }


def test_the_subscriber_turns_unknown_when_the_lease_is_not_renewed(joined):
    publisher, subscriber = joined
    publisher.send(word(valid_for_s=1.0))
    assert subscriber.receive(5)["state"] == "accepted"
    assert subscriber.accepted_user("desk") == "p1"
    lapse = subscriber.receive(5)
    assert (lapse["state"], lapse["reason"], subscriber.accepted_user("desk")) == ("unknown", "daemon_silent", None)


def test_the_subscriber_drops_a_rejection_when_heartbeats_stop(joined, monkeypatch):
    monkeypatch.setattr(subscriber_module, "SILENCE_S", 0.5)
    publisher, subscriber = joined
    publisher.send(word("rejected", 0))
    assert [subscriber.receive(5)["state"] for _ in range(2)] == ["rejected", "unknown"]


def test_an_acceptance_that_expired_in_the_queue_is_not_passed_on(joined):
    publisher, subscriber = joined
    publisher.send(word(valid_for_s=0.05))
    time.sleep(0.1)
    assert subscriber.receive(5)["state"] == "unknown"


def test_the_default_socket_is_the_owners_alone():
    with closing(Publisher(default_endpoint())):
        path = Path(default_endpoint().removeprefix("ipc://"))
        assert (stat.S_IMODE(path.parent.stat().st_mode), stat.S_IMODE(path.stat().st_mode)) == (0o700, 0o600)


def test_a_folder_that_others_can_enter_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "XDG_RUNTIME_DIR", str(tmp_path))
    (tmp_path / "streamd").mkdir()
    (tmp_path / "streamd").chmod(0o777)
    with pytest.raises(StreamdError, match="yours alone"):
        default_endpoint()


def test_a_second_daemon_cannot_take_the_socket(endpoint):
    with closing(Publisher(endpoint)), pytest.raises(StreamdError, match="Another streamd"):
        Publisher(endpoint)
    Publisher(endpoint).close()


def test_a_file_in_the_sockets_place_is_kept(endpoint):
    path = Path(endpoint.removeprefix("ipc://"))
    path.write_text("notes")
    with pytest.raises(StreamdError, match="not a socket"):
        Publisher(endpoint)
    assert path.read_text() == "notes"


@pytest.mark.parametrize("endpoint", ["ipc://@abstract", "udp://127.0.0.1:5599", "127.0.0.1:5599"])
def test_an_endpoint_that_cannot_be_protected_is_refused(endpoint):
    with pytest.raises(StreamdError, match="ipc://PATH"):
        Publisher(endpoint)
