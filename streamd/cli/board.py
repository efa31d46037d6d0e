"""A line for each stream, redrawn in place in a terminal."""

from collections.abc import Iterable

from rich.live import Live
from rich.table import Table
from rich.text import Text

from streamd.errors import printable
from streamd.events import Event

_STYLES = {"accepted": "bold green", "rejected": "bold red", "unknown": "bold yellow"}
_CHALLENGE_SHOWN_S = 30.0
_HEADINGS = ("stream", "state", "user", "score", "signal", "liveness", "reason")


def show_board(events: Iterable[Event], several_daemons: bool) -> None:
    streams: dict[str, dict[str, Event]] = {}
    with Live(get_renderable=lambda: _table(streams), refresh_per_second=8, vertical_overflow="ellipsis"):
        for event in events:
            name = f"{event['daemon']} " * several_daemons + event["stream"]
            streams[name] = streams.get(name, {}) | {"identity" if "state" in event else event["type"]: event}


def _table(streams: dict[str, dict[str, Event]]) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in _HEADINGS:
        named = heading in ("stream", "user")  # those give way in a narrow terminal
        table.add_column(heading, justify="right" if heading == "score" else "left", no_wrap=not named)
    for name, latest in sorted(streams.copy().items()):
        if identity := latest.get("identity"):
            quality = latest.get("quality")
            cells = (
                printable(name),
                identity["state"],
                printable(identity["user"] or "-"),
                "-" if identity["score"] is None else f"{identity['score']:+.1f}",
                f"{quality['rate_hz']:.0f} Hz, {quality['missing_fraction']:3.0%} lost" if quality else "-",
                _liveness(identity, latest.get("challenge")),
                printable(identity["reason"]),
            )
            table.add_row(
                *(Text(cell, _STYLES[cell] if at == 1 else "", no_wrap=True) for at, cell in enumerate(cells))
            )
    return table


def _liveness(identity: Event, challenge: Event | None) -> str:
    if challenge and challenge["phase"] != "passed" and challenge["t"] > identity["t"] - _CHALLENGE_SHOWN_S:
        return "failed" if challenge["phase"] == "failed" else "asking"
    shown_t = identity.get("liveness_t")
    return "-" if shown_t is None else f"{identity['t'] - shown_t:.0f} s ago"
