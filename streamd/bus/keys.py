"""CURVE keys for TCP endpoints: the daemon's own, and the allow-list of its clients."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import platformdirs
import zmq

from streamd.errors import StreamdError

PathLike = str | os.PathLike[str] | None

LOCAL = "local"
"""The client that this user's own commands connect as."""


class ClientKey(NamedTuple):
    """Z85 text, as ZeroMQ's socket options take it."""

    server: str
    public: str
    secret: str


class Keys:
    """A folder that holds server.json, local.json, and in allowed/ each client's public key."""

    def __init__(self, folder: PathLike = None) -> None:
        self.folder = Path(folder) if folder is not None else platformdirs.user_config_path("streamd") / "keys"
        self._allowed = self.folder / "allowed"

    def server(self) -> ClientKey:
        """The daemon's key. The first use makes it, and the key of the `LOCAL` client."""
        if not (path := self.folder / "server.json").exists():
            public, secret = (key.decode() for key in zmq.curve_keypair())
            _write_new(path, json.dumps(ClientKey(public, public, secret)._asdict()))
            self.allow(LOCAL, self.folder / f"{LOCAL}.json")
        if os.name == "posix" and (self.folder.stat().st_mode | self._allowed.stat().st_mode) & 0o022:
            raise StreamdError(f"Others could add their own keys to {self.folder}. Run: chmod -R go= {self.folder}")
        return read_key(path)

    def allow(self, name: str, output: Path) -> None:
        """Make a client's key, to be carried to it in `output`."""
        entry, server = self._entry(name), self.folder / "server.json"
        if not server.exists():
            self.server()
        if entry.exists():
            raise StreamdError(f"{name!r} has a key already. Revoke it first, or choose another name.")
        public, secret = (key.decode() for key in zmq.curve_keypair())
        _write_new(output, json.dumps(ClientKey(read_key(server).public, public, secret)._asdict()))
        _write_new(entry, public)

    def revoke(self, name: str) -> None:
        if name not in self.clients():
            raise StreamdError(f"No client is called {name!r}. List them with streamd keys.")
        self._entry(name).unlink()

    def clients(self) -> dict[str, str]:
        """Public keys by name."""
        return {path.stem: path.read_text("ascii", "replace").strip() for path in sorted(self._allowed.glob("*.key"))}

    def _entry(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise StreamdError(f"{name[:70]!r} cannot name a key. Use letters, digits, '.', '-' and '_'.")
        return self._allowed / f"{name}.key"


def read_key(path: Path) -> ClientKey:
    try:
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise StreamdError(f"{path} is a secret, but others can read it. Run: chmod 600 {path}")
        key = ClientKey(**json.loads(path.read_bytes()))
        if {len(each) for each in key} != {40} or zmq.curve_public(key.secret.encode()).decode() != key.public:
            raise ValueError("its parts do not belong together")
    except (OSError, ValueError, TypeError, AttributeError, zmq.ZMQError) as error:
        raise StreamdError(
            f"{path} is not a usable key ({getattr(error, 'strerror', error)}). TCP needs one: run streamd keys NAME "
            "where the daemon runs, and give the file that it writes with --key."
        ) from error
    return key


def _write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text + "\n")
    except OSError as error:
        raise StreamdError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error
