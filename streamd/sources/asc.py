"""EyeLink ASC files, plain or gzipped, read in pieces."""

import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.asc_lines import parse_samples
from streamd.sources.base import PAUSE, Interruption, Source
from streamd.sources.converter import Converter
from streamd.sources.delimited import open_bytes
from streamd.sources.options import SourceOptions

_PIECE = 1 << 22  # bytes, and the longest line
_NUMBER = rb"\s+(-?\d{1,9}(?:\.\d{0,9})?)"
_RESOLUTION = re.compile(rb"\sRES" + 2 * _NUMBER)
_RATE = re.compile(rb"\sRATE" + _NUMBER)
_SCREEN = re.compile(rb"_COORDS[ =]*?" + 4 * _NUMBER)
_SAMPLE = re.compile(rb"\n\d[\d.]*((?:[ \t]+(?:-?\d[\d.]*|\.)(?=\s))+)")
_STRUCTURE = re.compile(rb"\n(?:START|END|SAMPLES)\s[^\n]*")


class AscSource(Source):
    """A block's resolution comes only at its end, so the file is skimmed for its structure before it is read."""

    def __init__(self, path: str, options: SourceOptions) -> None:
        self.name, self._resolutions = path, list[tuple[float, float] | None]([None])  # by the count of STARTs
        screen_px, first_sample, rate, eyes = None, None, None, set()
        for text in self._pieces():
            first_sample = first_sample or _SAMPLE.search(text)
            screen_px = screen_px or _screen_of(text)
            for words, line in ((line.split(), line) for line in _STRUCTURE.findall(text)):
                if words[0] == b"START":
                    self._resolutions.append(None)
                elif words[0] == b"END" and (found := _RESOLUTION.search(line)) and min(map(float, found.groups())) > 0:
                    self._resolutions[-1] = (float(found[1]), float(found[2]))
                elif words[0] == b"SAMPLES" and b"GAZE" not in words:
                    kind = b"".join(words[1:2]).decode("ascii", "replace")[:20]
                    raise StreamdError(
                        f"{path} holds {kind} samples, not gaze on the screen. Convert it again with edf2asc -sg."
                    )
                rate = rate or _RATE.search(line)
                eyes |= {b"LEFT", b"RIGHT"}.intersection(words)
        if not first_sample:
            raise StreamdError(
                f"{path} holds no samples. If it came from an EDF file, convert that again without -e or -ns."
            )
        # With no header, only the width of a row says whether it has two eyes.
        self._unheaded = (
            [b"LEFT", b"RIGHT"] if len(first_sample[1].split()) >= 6 else [(options.eye or "left").upper().encode()]
        )
        self._usual = next(filter(None, self._resolutions), None)
        absent = {b"LEFT", b"RIGHT"} - (eyes or {*self._unheaded})
        labels = [label * (not label.upper().encode().startswith(tuple(absent))) for label in Converter.EYELINK_LABELS]
        self._convert = Converter(
            path, labels[: 7 if self._usual else 5], replace(options, screen_px=options.screen_px or screen_px)
        )
        self.description = self._convert.description._replace(
            format="EyeLink ASC", rate_hz=float(rate[1]) if rate else None
        )

    def chunks(self) -> Iterator[Floats | Interruption]:
        block, words, last_ms, pausing = 0, self._unheaded, math.nan, False
        for text in self._pieces():
            characters, at = np.frombuffer(text, np.uint8), 0
            while at < len(text):
                rows = np.empty((min(1 + (len(text) - at) // 8, 1 << 17), len(Converter.EYELINK_LABELS)))
                count, at, broken = parse_samples(characters, at, b"LEFT" in words, b"RIGHT" in words, last_ms, rows)
                if count:
                    if pausing:
                        yield PAUSE
                    rows[:count, 5:], last_ms, pausing = (
                        self._resolutions[block] or self._usual or math.nan,
                        rows[count - 1, 0],
                        False,
                    )
                    yield self._convert(rows[:count].take(self._convert.columns, axis=1))
                if count == len(rows) or at == len(text):
                    continue
                line = text[at : text.index(b"\n", at)]
                if broken:
                    raise StreamdError(
                        f"{self.name} has a sample that is cut short or is not numbers: "
                        f"{line[:80].decode('ascii', 'replace')!r}. "
                        "Delete that line, or convert the EDF file again."
                    )
                at, first = at + len(line), line.split()[0]
                if first == b"START" and _STRUCTURE.match(b"\n" + line + b"\n"):
                    block, pausing = min(block + 1, len(self._resolutions) - 1), not math.isnan(last_ms)
                    self._convert.restart()
                if first in (b"START", b"SAMPLES") and {b"LEFT", b"RIGHT"} & {*line.split()}:
                    words = line.split()

    def _pieces(self) -> Iterator[bytes]:
        """Whole lines, with a newline before the first."""
        try:
            with open_bytes(self.name) as file:
                while text := file.read(_PIECE):
                    yield b"".join([b"\n", text, file.readline(_PIECE), b"\n"])
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise StreamdError(f"{self.name} cannot be read ({cause}). Check that the file is whole.") from error


def _screen_of(text: bytes) -> tuple[float, float] | None:
    for name in (b"GAZE", b"DISPLAY"):
        if (at := text.find(name + b"_COORDS")) >= 0 and (found := _SCREEN.match(text, at + len(name))):
            left, top, right, bottom = map(float, found.groups())
            # Most experiments give the last pixel, and some the size itself.
            width, height = 2.0 * math.ceil((left + right) / 2), 2.0 * math.ceil((top + bottom) / 2)
            return (width, height) if min(width, height) >= 10 else None
    return None
