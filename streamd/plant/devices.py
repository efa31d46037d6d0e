"""Chooses between the CPU and the GPU for each batch of fits."""

import importlib.util
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Literal

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.plant.lanes import Tasks, fit_on_cpu

Device = Literal["auto", "cpu", "cuda"]
Fitter = Callable[[Tasks], Floats]

PARITY_DEG = 0.002  # the median difference in fit error beyond which a GPU is not believed

_VARIABLE = "STREAMD_DEVICE"  # worker processes inherit the choice through it
_SMALLEST_GPU_BATCH = 128  # under `auto`; so a live stream's few saccades never wait for a GPU
_WORTH_STARTING_S = 2.0  # of large batches on the CPU; a shorter job would end before CUDA had started

_log = logging.getLogger(__name__)


class Chooser:
    """Whatever goes wrong on the GPU, that batch and all later ones are fitted on the CPU."""

    def __init__(self, device: str) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise StreamdError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
        self._gpu = _required_gpu() if device == "cuda" else None
        self._auto, self._checked = device == "auto", False
        self._unstarted_s = _WORTH_STARTING_S if self._auto and importlib.util.find_spec("cupy") else np.inf
        self._fastest: dict[tuple[int, bool], float] = {}  # seconds a fit, by batch size and by use of the GPU

    def __call__(self, tasks: Tasks) -> Floats:
        gpu, count = self._gpu, len(tasks.rows)
        if self._auto and count < _SMALLEST_GPU_BATCH:
            return fit_on_cpu(tasks)
        size, started_at = count.bit_length(), time.perf_counter()
        # An untried device counts as instant, so each is tried at each size.
        wanted = not self._auto or self._fastest.get((size, True), 0) < self._fastest.get((size, False), 0)
        results = self._on_gpu(gpu, tasks) if gpu and wanted else None
        on_gpu, results = results is not None, fit_on_cpu(tasks) if results is None else results
        elapsed_s = time.perf_counter() - started_at
        self._fastest[size, on_gpu] = min(self._fastest.get((size, on_gpu), np.inf), elapsed_s / count)
        self._unstarted_s -= elapsed_s
        if self._unstarted_s < 0:
            self._unstarted_s = np.inf
            threading.Thread(
                target=self._start, args=[tasks._replace(movements=tasks.movements.copy())], daemon=True
            ).start()
        return results

    def _start(self, tasks: Tasks) -> None:
        try:
            gpu = open_gpu()
        except Exception:  # the extra is installed on a machine without a GPU
            return
        if self._on_gpu(gpu, tasks) is not None:
            self._gpu = gpu

    def _on_gpu(self, gpu: Fitter, tasks: Tasks) -> Floats | None:
        try:
            results = gpu(tasks)
            if not (self._checked or disparity_deg(results, fit_on_cpu(tasks)) <= PARITY_DEG):
                raise ArithmeticError("its fits differ from the CPU's")
        except Exception as error:
            _log.warning("The GPU failed (%s). Fitting on the CPU from now on.", error)
            self._gpu = None
            return None
        self._checked = True
        return results


def disparity_deg(results: Floats, reference: Floats) -> float:
    """Parameters differ between devices, since a saccade fixes few of the 18. Errors must not."""
    return float(np.median(np.abs(np.nan_to_num(results[:, -1], nan=1) - np.nan_to_num(reference[:, -1], nan=1))))


def open_gpu() -> Fitter:
    from streamd.plant.cuda import Gpu

    return Gpu()


def _required_gpu() -> Fitter:
    try:
        return open_gpu()
    except ImportError as error:
        raise StreamdError(
            "--device cuda needs the GPU extra. In streamd's folder, run pip install '.[cuda12]' or '.[cuda13]', "
            "to match your driver; or use --device cpu."
        ) from error
    except Exception as error:
        raise StreamdError(f"No CUDA GPU can be used ({error}). Check nvidia-smi, or use --device cpu.") from error


_chooser: Chooser | None = None


def set_device(device: Device) -> None:
    """Choose where this process, and workers that it starts later, fit the plant. The default is "auto"."""
    global _chooser
    _chooser = Chooser(device)
    os.environ[_VARIABLE] = device


def fit_tasks(tasks: Tasks) -> Floats:
    global _chooser
    _chooser = _chooser or Chooser(os.environ.get(_VARIABLE, "auto"))
    return _chooser(tasks)
