"""Settings that every command takes: from flags, else the environment, else the `--config` file."""

import difflib
import itertools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import click
from click.core import ParameterSource

import streamd
from streamd.cli.logs import format_log
from streamd.errors import StreamdError, listed
from streamd.sources.options import SourceOptions

_SOURCE_KEYS = tuple(name for name in SourceOptions.__dataclass_fields__ if name not in ("connect", "key"))
_STREAM_KEYS = ("source", "user", *_SOURCE_KEYS)
_PATH_KEYS = ("store", "model", "keys", "key", "record")
_FLAG_KEYS = ("console", "allow_repeats")
_KEYS = (
    *_PATH_KEYS,
    *_FLAG_KEYS,
    "publish",
    "connect",
    "user",
    "false_accept_rate",
    "device",
    "metrics",
    "console_port",
    "require_liveness",
    "log_format",
    *_SOURCE_KEYS,
)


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
    log_format = click.option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        expose_value=False,
        callback=lambda _, __, name: format_log(name),
        help="Of standard error. [default: text]",
    )
    for option in device(log_format(config(command))).params:
        # A replay must not speak for the daemon.
        if option.name in (*_KEYS, "config") and (option.name != "publish" or command.name == "run"):
            option.envvar = [f"STREAMD_{option.name.upper()}", *["STREAMD_PUBLISH"] * (option.name == "connect")]
    return command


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
            if context.get_parameter_source(key) not in (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT)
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
    defaults: dict[str, Any] = _as_typed(name, settings, _KEYS)
    _check(context, name, [defaults, *streams])
    for key in defaults.keys() & _PATH_KEYS:
        defaults[key] = str(Path(name).parent / Path(defaults[key]).expanduser())
    if "publish" in defaults and context.command.name != "run":
        defaults.setdefault("connect", defaults.pop("publish"))
    for option in context.command.params:
        if option.multiple and option.name in defaults:
            defaults[option.name] = [defaults[option.name]]
    context.default_map = defaults


def _check(context: click.Context, name: str, tables: list[dict[str, str]]) -> None:
    """Every value, whether or not this command uses it."""
    run = cast(click.Group, context.find_root().command).commands["run"]
    for table, option in itertools.product(tables, run.params):
        try:
            option.type_cast_value(context, table.get(option.name or ""))
        except click.BadParameter as error:
            raise StreamdError(f"In {name}, {option.name} is wrong: {error.message}") from error


def _as_typed(name: str, table: dict[str, Any], keys: Sequence[str]) -> dict[str, str]:
    """Values as they would be on the command line, so that one parser checks both."""
    typed = {}
    for key, value in table.items():
        if key not in keys:
            close = difflib.get_close_matches(key, keys, 1)
            fix = f"Did you mean {close[0]}?" if close else f"The keys here are {listed(keys, 20)}."
            raise StreamdError(f"{name} has an unknown key {key!r}. {fix}")
        if isinstance(value, dict) or (isinstance(value, bool) and key not in _FLAG_KEYS):
            raise StreamdError(f"In {name}, {key} is {value}. Give it as you would on the command line.")
        separator = "x" if key.startswith("screen") else ","
        typed[key] = separator.join(map(str, value)) if isinstance(value, list) else str(value)
    return typed
