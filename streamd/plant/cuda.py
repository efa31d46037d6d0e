"""Runs the fit on an NVIDIA GPU: the memory, the transfers, and one launch for each chunk of saccades."""

import threading
import warnings
from typing import Any

import cupy
import cupyx
import numpy as np
from numba import cuda

from streamd.arrays import Floats
from streamd.compiling import named_for_its_sources
from streamd.plant.lanes import RESULT_WIDTH, Tasks
from streamd.plant.threads import TASK, fit_in_threads, pack

CHUNK = 1 << 14  # tasks
SLOTS = 8  # chunks in flight: a thousand threads for each of an H100's multiprocessors
_BLOCK = 64  # threads

_kernel = cuda.jit(cache=True)(named_for_its_sources(fit_in_threads))


class _Slot:
    """The memory and the stream of one chunk in flight. CuPy has no structured types, so it holds bytes."""

    def __init__(self) -> None:
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._tasks = cupyx.empty_pinned(CHUNK * TASK.itemsize, np.uint8)
        self._results = cupyx.empty_pinned((CHUNK, RESULT_WIDTH), np.float32)
        self._device_tasks, self._device_results = (
            cupy.empty(self._tasks.shape, np.uint8),
            cupy.empty(self._results.shape, np.float32),
        )
        self._destination: Floats = np.empty((0, RESULT_WIDTH), np.float32)

    def start(self, tasks: Tasks, chunk: slice, results: Floats) -> None:
        self._destination = results[chunk]
        count = len(self._destination)
        staged, sent = self._tasks[: count * TASK.itemsize], self._device_tasks[: count * TASK.itemsize]
        pack(staged.view(TASK), tasks.movements, tasks.rows[chunk], tasks.axes[chunk], tasks.priors[chunk])
        sent.set(staged, self._stream)
        launch = _kernel[-(-count // _BLOCK), _BLOCK, cuda.external_stream(self._stream.ptr)]
        launch(_viewed(sent, TASK), _viewed(self._device_results, np.dtype(np.float32)))
        self._device_results[:count].get(self._stream, out=self._results[:count], blocking=False)

    def finish(self) -> None:
        self._stream.synchronize()
        self._destination[:] = self._results[: len(self._destination)]
        self._destination = self._destination[:0]


def _viewed(array: Any, dtype: np.dtype[Any]) -> Any:
    return cuda.as_cuda_array(array, sync=False).view(dtype)


class Gpu:
    """While some chunks are fitted, the next is packed and sent."""

    def __init__(self) -> None:
        cupy.cuda.runtime.getDeviceCount()  # raises the driver's own reason if there is none
        warnings.filterwarnings("ignore", "Grid size .* will likely result in GPU under-utilization")
        self._slots, self._lock = [_Slot() for _ in range(SLOTS)], threading.Lock()

    def __call__(self, tasks: Tasks) -> Floats:
        results = np.empty((len(tasks.rows), RESULT_WIDTH), np.float32)
        with self._lock:
            for number, first in enumerate(range(0, len(results), CHUNK)):
                self._slots[number % SLOTS].finish()
                self._slots[number % SLOTS].start(tasks, slice(first, first + CHUNK), results)
            for slot in self._slots:
                slot.finish()
        return results
