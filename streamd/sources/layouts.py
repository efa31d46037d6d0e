"""The trackers that layouts.toml describes."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

EYES = ("left", "right", "both")
"""In order of preference. One real eye beats a blend of two, whose saccades are smeared."""


@dataclass(frozen=True)
class Layout:
    name: str = "described by its labels"
    left: Sequence[str] = ()
    right: Sequence[str] = ()
    both: Sequence[str] = ()
    requires: Sequence[str] = ()
    valid: dict[str, str] = field(default_factory=dict)
    valid_from: float = 0.5
    unit: str = ""
    origin: str = "top left"
    pixels_per_degree: Sequence[str] = ()
    geometry: Sequence[str] = ()
    time: str = ""
    tick_s: float = 0.0
    refusal: str = ""


class Labels:
    """Looks up labels as layouts.toml spells them."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._keys = [_key(label) for label in labels]

    def find(self, *wanted: str) -> list[int]:
        """The position of each, or nothing unless each is there exactly once."""
        positions = [
            [at for at, key in enumerate(self._keys) if _pattern(each).fullmatch(key)] for each in wanted if each
        ]
        return [found[0] for found in positions] if all(len(found) == 1 for found in positions) else []

    def layout(self) -> Layout | None:
        fitting = (each for each in _layouts() if any(self.find(*getattr(each, eye)) for eye in EYES))
        return next((each for each in fitting if not each.requires or self.find(*each.requires)), None)


def _key(label: str) -> str:
    return re.sub(r"[\W_]", "", label.casefold())


@cache
def _pattern(wanted: str) -> re.Pattern[str]:
    return re.compile("|".join(_key(each) + ".*" * each.endswith("*") for each in wanted.split("|")))


@cache
def _layouts() -> list[Layout]:
    return [Layout(**each) for each in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["layout"]]
