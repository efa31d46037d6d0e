"""`--config` and `--device`, which every command takes."""

import difflib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import streamd
from streamd.errors import StreamdError, listed
from streamd.sources.options import SourceOptions

_SOURCE_KEYS = tuple(SourceOptions.__dataclass_fields__)
_STREAM_KEYS = ("source", "user", *_SOURCE_KEYS)
_KEYS = ("store", "model", "publish", "user", "false_accept_rate", "device", "streams", *_SOURCE_KEYS)


def everywhere(command: click.Command) -> click.Command:
    config = click.option(
        "--config", metavar="FILE", is_eager=True, expose_value=False, callback=_load, help="A TOML file of defaults."
    )
    device = click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        expose_value=False,
        callback=lambda _, __, name: streamd.set_device(name) if name else None,
        help="Where to fit the plant. [default: auto]",
    )
    return device(config(command))


def configured_streams(sources: Sequence[str]) -> "list[str | streamd.StreamSettings]":
    """The sources typed, or else those in the file. A typed one keeps what the file says of it, under the flags."""
    context = click.get_current_context()
    options = {option.name: option for option in context.command.params}
    streams: dict[str, str | streamd.StreamSettings] = {}
    for stream in context.meta.get("streams", []):
        source = stream.pop("source")
        values = {
            key: options[key].type_cast_value(context, text)
            for key, text in stream.items()
            if context.get_parameter_source(key) != click.core.ParameterSource.COMMANDLINE
        }
        streams[source] = streamd.StreamSettings(source, values.pop("user", None), SourceOptions(**values))
    return [streams.get(source, source) for source in sources or streams]


def _load(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is None:
        return
    try:
        settings = tomllib.loads(Path(name).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise StreamdError(f"{name} cannot be read ({getattr(error, 'strerror', error)}). Give a TOML file.") from error
    streams = settings.pop("streams", [])
    if not (isinstance(streams, list) and all(isinstance(each, dict) and "source" in each for each in streams)):
        raise StreamdError(f'In {name}, give each stream as [[streams]], with a line such as source = "lsl:NAME".')
    context.meta["streams"] = streams = [_as_typed(name, each, _STREAM_KEYS) for each in streams]
    if len({each["source"] for each in streams}) < len(streams):
        raise StreamdError(f"{name} lists one source twice. Delete one of its [[streams]].")
    defaults = _as_typed(name, settings, _KEYS)
    for key in {"store", "model"} & defaults.keys():
        defaults[key] = str(Path(name).parent / Path(defaults[key]).expanduser())
    if "publish" in defaults and context.command.name != "run":  # a replay must not speak for the daemon
        defaults["connect"] = defaults.pop("publish")
    context.default_map = defaults


def _as_typed(name: str, table: dict[str, Any], keys: Sequence[str]) -> dict[str, str]:
    """Values as they would be on the command line, so that one parser checks both."""
    typed = {}
    for key, value in table.items():
        if key not in keys:
            close = difflib.get_close_matches(key, keys, 1)
            fix = f"Did you mean {close[0]}?" if close else f"The keys here are {listed(keys, 20)}."
            raise StreamdError(f"{name} has an unknown key {key!r}. {fix}")
        if isinstance(value, dict | bool):
            raise StreamdError(f"In {name}, {key} is {value}. Give it as you would on the command line.")
        separator = "x" if key.startswith("screen") else ","
        typed[key] = separator.join(map(str, value)) if isinstance(value, list) else str(value)
    return typed
