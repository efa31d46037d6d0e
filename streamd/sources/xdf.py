"""XDF files, as LabRecorder writes them. pyxdf holds the chosen stream in memory."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyxdf

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed
from streamd.sources.base import Source
from streamd.sources.channels import GAZE_TYPES, Channel
from streamd.sources.converter import Converter
from streamd.sources.delimited import open_bytes
from streamd.sources.options import SourceOptions

_CHUNK = 1 << 17


class _Damage(logging.Handler):
    """pyxdf logs a damaged chunk and reads on."""

    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(record.getMessage())


class XdfSource(Source):
    def __init__(self, path: str, options: SourceOptions) -> None:
        self.name = path
        streams = self._read(pyxdf.resolve_streams)
        named = [each for each in streams if each["name"] == options.stream]
        matches = named if options.stream else [each for each in streams if str(each["type"]).casefold() in GAZE_TYPES]
        if len(matches) != 1:
            held = listed([f"{each['name']} ({each['type']})" for each in streams]) or "nothing"
            wanted = f"stream named {options.stream!r}" if options.stream else "gaze stream"
            raise StreamdError(
                f"{path} has {'more than one' if matches else 'no'} {wanted}. It holds: {held}. "
                "If one of those is the gaze, name it with --stream."
            )
        self._stream_id, self._options = matches[0]["stream_id"], options

    def chunks(self) -> Iterator[Floats]:
        # Raw times: smoothing would smear short losses, and the pipeline deals with jitter itself.
        raw = {"select_streams": self._stream_id, "synchronize_clocks": False, "dejitter_timestamps": False}
        (stream,), _ = self._read(pyxdf.load_xdf, **raw)
        values, stamps_s = stream["time_series"], stream["time_stamps"]
        if not (isinstance(values, np.ndarray) and len(stamps_s)):
            raise StreamdError(
                f"The gaze stream of {self.name} holds no samples. Check that the tracker was calibrated."
            )
        described = _children(_children(_children([stream["info"]], "desc"), "channels"), "channel")
        channels = [Channel(*("".join(_children([node], name)) for name in Channel.FIELDS)) for node in described]
        channels = (channels + [Channel("")] * values.shape[1])[: values.shape[1]]
        convert = Converter(self.name, channels, self._options, stamped=True, precise=values.itemsize == 8)
        self.description = convert.description._replace(format=f"XDF, {convert.description.format}")
        for first in range(0, len(values), _CHUNK):
            yield convert(values[first : first + _CHUNK, convert.columns], stamps_s[first : first + _CHUNK])

    def _read(self, reader: Any, **settings: Any) -> Any:
        log, damage = logging.getLogger("pyxdf"), _Damage(logging.ERROR)
        log.addHandler(damage)
        try:
            with open_bytes(self.name) as file:
                return reader(file, **settings)
        except Exception as error:  # it raises whatever a damaged file happens to cause
            raise StreamdError(
                f"{self.name} cannot be read as XDF ({str(error)[:200]}). Check that the file is whole."
            ) from error
        finally:
            log.removeHandler(damage)


def _children(nodes: list[Any], name: str) -> list[Any]:
    return [child for node in nodes if isinstance(node, dict) for child in node.get(name, []) if child]
