"""Gives events the fields that all of them have."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

from streamd.events import SCHEMA, Event, Origin, finite


class Outbox:
    """The events of all streams, numbered in one sequence."""

    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.events: list[Event] = []

    def drain(self) -> list[Event]:
        events, self.events = self.events, []
        return events


@dataclass
class Sender:
    """One stream's way into the outbox."""

    outbox: Outbox
    stream: str
    origin: Origin
    types: Collection[str]
    origin_s: float = math.nan  # source time minus stream time

    def send(self, type_: str, fields: Mapping[str, Any]) -> None:
        if type_ in self.types:
            self.outbox.events.append(self.event(type_, fields))

    def event(self, type_: str, fields: Mapping[str, Any]) -> Event:
        event = {
            "schema": SCHEMA,
            "seq": next(self.outbox.numbers),
            "type": type_,
            "stream": self.stream,
            "t": fields["t"],
            "source_time_s": finite(self.origin_s + fields["t"]),
            "origin": self.origin,
            **fields,
        }
        return cast(Event, event)
