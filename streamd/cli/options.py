"""Options that several commands share."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click

from streamd.events import TYPES
from streamd.sources.options import SourceOptions

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda so_far, option: option(so_far), reversed(options), command)


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, names(text)))


def speed(text: str) -> float:
    value = math.inf if text.lower() == "max" else float(text)
    if not value > 0:
        raise ValueError("give a number above zero, or max")
    return value


def _size(text: str) -> tuple[float, float]:
    width, _, height = text.lower().replace("\u00d7", "x").partition("x")
    if not height:
        raise ValueError("give the width and the height, as in 474x297")
    return float(width), float(height)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, and nothing else.")
store = click.option("--store", metavar="DIR", help="The enrolments. [default: your data folder]")
model = click.option("--model", metavar="FILE", help="A model from streamd train. [default: the one shipped]")
false_accept_rate = click.option(
    "--false-accept-rate",
    type=float,
    default=0.001,
    show_default=True,
    help="The chance that an impostor's sitting is ever accepted.",
)
keys = click.option("--keys", metavar="DIR", help="The daemon's keys, for TCP. [default: your configuration folder]")
key = click.option("--key", metavar="FILE", help="This client's key, for TCP. [default: the local one]")
connecting = _together(
    click.option("--connect", metavar="ENDPOINT", help="A daemon's. [default: where run publishes]"), key
)
on = click.option("--on", metavar="STREAM", help="[default: the daemon's one stream]")
console = _together(
    click.option("--console", is_flag=True, help="Serve the console on this machine, and print its address."),
    click.option("--console-port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="[default: any]"),
)
enrolling = _together(
    click.option("--replace", is_flag=True, help="Discard their earlier recordings. [default: add to them]"),
    click.option("--force", is_flag=True, help="Enrol even gaze that looks like two people's."),
    store,
    model,
)
deciding = _together(
    click.option("--user", metavar="NAME", help="Verify this claim. [default: identify among everyone]"),
    false_accept_rate,
    keys,
    store,
    model,
)
_describing = _together(
    click.option("--columns", type=names, default="", metavar="TIME,X,Y", help="By name, or by number from 1."),
    click.option("--units", type=names, default="", metavar="UNIT,...", help="deg, px or fraction; s, ms, us or ns."),
    click.option("--eye", type=click.Choice(["left", "right"], case_sensitive=False), help="[default: left]"),
    click.option("--screen-mm", type=_size, metavar="WxH", help="For gaze in pixels or fractions."),
    click.option("--screen-px", type=_size, metavar="WxH", help="For gaze in pixels."),
    click.option("--distance-mm", type=float, help="From the eye to the screen."),
    click.option("--stream", metavar="NAME", help="Which stream of an XDF file. [default: the one gaze stream]"),
    click.option("--wait", "wait_s", type=float, metavar="SECONDS", help="For a live source to appear. [default: 20]"),
)


def types(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--type",
        "types",
        type=click.Choice([*TYPES, "all"]),
        multiple=True,
        callback=lambda _, __, chosen: TYPES if "all" in chosen else chosen,
        help=f"Print these events; repeat it for several. [default: {default}]",
    )


def sources(command: Command) -> Command:
    """Adds the options that describe a source, and passes them as one, `options`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        described = {name: arguments.pop(name) for name in SourceOptions.__dataclass_fields__ if name in arguments}
        return command(options=SourceOptions(**described), **arguments)

    return _describing(with_options)
