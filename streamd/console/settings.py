"""What the console's process is told when it starts."""

from typing import NamedTuple


class Settings(NamedTuple):
    endpoint: str
    port: int
    key: str | None
    store: str | None
    model: str | None
