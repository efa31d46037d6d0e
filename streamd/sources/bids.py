"""BIDS eye tracking: a table with no header, described by JSON sidecars."""

import json
from pathlib import Path
from typing import Any

from streamd.errors import StreamdError
from streamd.sources.base import Source
from streamd.sources.channels import Channel
from streamd.sources.converter import Converter
from streamd.sources.delimited import Header
from streamd.sources.options import SourceOptions
from streamd.sources.plausibility import MIN_RATE_HZ
from streamd.sources.text_table import CsvSource

_TYPES = {"x_coordinate": "ScreenX", "y_coordinate": "ScreenY"}


def open_tsv(path: str, options: SourceOptions) -> Source:
    return (BidsSource if "_physio.tsv" in Path(path).name else CsvSource)(path, options)


class BidsSource(CsvSource):
    def _read_labels(self, options: SourceOptions) -> list[str]:
        self._sidecar = _sidecar(Path(self.name), "physio")
        if not isinstance(columns := self._sidecar.get("Columns"), list) or not _TYPES.keys() <= {*map(str, columns)}:
            raise StreamdError(
                f"{self.name} has no _physio.json that lists x_coordinate and y_coordinate among its Columns. "
                "Keep an eye-tracking recording beside its sidecar."
            )
        self._header = Header([*map(str, columns)], "\t", 0)
        return self._header.names

    def _converter(self, options: SourceOptions) -> Converter:
        sidecar, screen = self._sidecar, _sidecar(Path(self.name), "events").get("StimulusPresentation", {})
        try:
            eye = str(sidecar.get("RecordedEye", ""))
            channels = [
                Channel(name, _TYPES.get(name, ""), eye, str(sidecar.get(name, {}).get("Units", "")))
                for name in self._labels
            ]
            own = SourceOptions(
                screen_px=_pair(screen.get("ScreenResolution"), 1),
                screen_mm=_pair(screen.get("ScreenSize"), 1000),
                distance_mm=1000 * screen["ScreenDistance"]
                if isinstance(screen.get("ScreenDistance"), int | float)
                else None,
            )
            origin, rate_hz = (
                " ".join(screen.get("ScreenOrigin", [])),
                float(sidecar.get("SamplingFrequency", MIN_RATE_HZ)),
            )
        except (AttributeError, TypeError, ValueError) as error:
            raise StreamdError(
                f"A sidecar of {self.name} is not valid BIDS ({error}). Run the BIDS validator."
            ) from error
        converter = Converter(self.name, channels, own.overridden_by(options), origin=origin)
        converter.description = converter.description._replace(format="BIDS")
        if rate_hz < MIN_RATE_HZ:
            converter.slowest_hz = rate_hz
            self.unusable = (
                f"{self.name} has {rate_hz:g} samples a second, too few to show saccades. Record {MIN_RATE_HZ} or more."
            )
        return converter


def _pair(values: Any, factor: float) -> tuple[float, float] | None:
    if not isinstance(values, list):  # "n/a"
        return None
    width, height = values
    return factor * float(width), factor * float(height)


def _sidecar(path: Path, suffix: str) -> dict[str, Any]:
    """Merged by the inheritance principle: nearer and more specific files override."""
    entities, merged = set(path.name.split("_")[:-1]), {}
    folders = [path.parent, *path.absolute().parents[1:4]]
    root = next((at for at, folder in enumerate(folders) if (folder / "dataset_description.json").exists()), 0)
    for folder in folders[root::-1]:
        for file in sorted(folder.glob(f"*{suffix}.json"), key=lambda file: len(file.name)):
            if set(file.name.split("_")[:-1]) <= entities:
                try:
                    merged.update(json.loads(file.read_bytes()))
                except (ValueError, TypeError) as error:
                    raise StreamdError(f"{file} is not a JSON object ({error}). Mend it.") from error
    return merged
