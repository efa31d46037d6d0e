"""The trained model, and its file: a NumPy archive of plain arrays."""

import hashlib
import json
import os
import zipfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.errors import StreamdError
from streamd.matcher.evidence import FIXATION_SHAPE, LEARNED, NOISE, SACCADES, WIDTH
from streamd.matcher.inputs import Inputs, describe
from streamd.matcher.network import Network
from streamd.shape.fixation import NOISE_COLUMNS

INPUT_VERSION = 1
"""Raise this when segmentation or the networks' inputs change: older models then need training again."""

_SHIPPED = Path(__file__).with_name("model.npz")
_TABLES = ("part_weights", "pareto_whitening", "calibration", "centres", "noise_whitening")


@dataclass(frozen=True)
class Model:
    networks: dict[str, list[Network]]  # by part; their outputs add
    part_weights: Floats  # of each learned part in a typical 5 s, which is the unit of evidence
    pareto_whitening: Floats
    calibration: Floats  # (scored parts, terms)
    centres: Floats  # (kinds, WIDTH): the average person on each kind of signal that the calibration holds for
    noise_whitening: Floats  # by kind
    card: dict[str, Any]  # what it was trained on

    def evidence(self, movements: Rows, fits: Rows) -> Floats:
        """(n, `WIDTH`) float32: what each movement says."""
        return self.embed(describe(movements, fits), len(movements)) if len(movements) else np.empty((0, WIDTH), "f4")

    def embed(self, inputs: Inputs, count: int) -> Floats:
        evidence = np.zeros((count, WIDTH), np.float32)
        for part, unit in zip(LEARNED, self.part_weights, strict=True):
            table, rows = inputs[2:] if part is FIXATION_SHAPE else inputs[:2]
            if len(rows):
                total = sum(network(table) for network in self.networks[part.name])
                evidence[rows, part.first : part.weight + 1] = total / unit
        evidence[inputs.fixation_rows, NOISE.coordinates] = inputs.fixations[:, NOISE_COLUMNS]
        evidence[inputs.fixation_rows, NOISE.weight] = 1
        evidence[inputs.saccade_rows, SACCADES.weight] = 1
        return evidence

    @cached_property
    def digest(self) -> str:
        """Names the evidence that this model makes. Templates of another digest are rebuilt."""
        digest = hashlib.sha256(str(INPUT_VERSION).encode())
        for networks in self.networks.values():
            for network in networks:
                digest.update(network.layers[-1][0].tobytes())
        return digest.hexdigest()[:16]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _TABLES}
        for part, networks in self.networks.items():
            for number, network in enumerate(networks):
                key = f"{part}/{number}"
                arrays |= {f"{key}/{name}": getattr(network, name) for name in ("columns", "centre", "scale")}
                for depth, (matrix, bias) in enumerate(network.layers):
                    arrays |= {
                        f"{key}/matrix/{depth}": matrix.astype(np.float16),
                        f"{key}/bias/{depth}": bias,
                    }
        arrays["card"] = np.frombuffer(json.dumps({**self.card, "input_version": INPUT_VERSION}).encode(), np.uint8)
        partial = path.with_name(f"{path.name}.partial")
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)


ModelLike = Model | str | os.PathLike[str] | None


def load_model(model: ModelLike = None) -> Model:
    """The model in a file, or by default the one that ships with streamd."""
    if isinstance(model, Model):
        return model
    return _shipped() if model is None else _read(Path(model))


@cache
def _shipped() -> Model:
    return _read(_SHIPPED)


def _read(path: Path) -> Model:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        card = json.loads(arrays["card"].tobytes())
        if card["input_version"] != INPUT_VERSION:
            raise StreamdError(f"{path} was trained by another version of streamd. Run streamd train again.")
        networks = {
            part.name: [
                _network(arrays, key.removesuffix("/columns"))
                for key in arrays
                if key.startswith(part.name) and key.endswith("/columns")
            ]
            for part in LEARNED
        }
        return Model(networks, card=card, **{name: arrays[name] for name in _TABLES})
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "it is not a streamd model"
        raise StreamdError(f"{path} cannot be read ({cause}). Give a file written by streamd train.") from error


def _network(arrays: dict[str, Any], key: str) -> Network:
    depths = range(sum(name.startswith(f"{key}/matrix/") for name in arrays))
    layers = [(arrays[f"{key}/matrix/{depth}"].astype(np.float32), arrays[f"{key}/bias/{depth}"]) for depth in depths]
    return Network(arrays[f"{key}/columns"], arrays[f"{key}/centre"], arrays[f"{key}/scale"], layers)
