"""Runs the real CUDA kernel, and the host code round it, in numba's simulator. NumPy stands in for CuPy."""

import json
import os
import sys
import types

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy as np
from numba import cuda
from numba.cuda.simulator.kernelapi import FakeCUDALocal
from numba.np.numpy_support import as_dtype


class DeviceArray(np.ndarray):
    def set(self, array, stream):
        self[:] = array

    def get(self, stream, out, blocking):
        out[:] = self


def viewable(array, sync):
    """The simulator gives a record's fields as attributes only if the array says that it holds records."""
    return types.SimpleNamespace(
        view=lambda dtype: np.asarray(array).view((np.record, dtype) if dtype.names else dtype)
    )


stream = types.SimpleNamespace(ptr=0, synchronize=lambda: None)
sys.modules["cupyx"] = types.SimpleNamespace(empty_pinned=np.empty)
sys.modules["cupy"] = types.SimpleNamespace(
    empty=lambda shape, dtype: np.full(shape, 255, dtype).view(DeviceArray),
    cuda=types.SimpleNamespace(
        Stream=lambda non_blocking: stream, runtime=types.SimpleNamespace(getDeviceCount=lambda: 1)
    ),
)
cuda.as_cuda_array, cuda.external_stream = viewable, lambda pointer: 0
FakeCUDALocal.array = lambda _, shape, dtype: np.full(shape, np.nan, (np.record, as_dtype(dtype)))


def main():
    import streamd
    from streamd.plant import cuda as gpu
    from tests.helpers import gaze_of

    gpu.CHUNK, gpu.SLOTS, gaze, results = 2, 2, gaze_of(1, 1.4), {}  # a slot is used twice
    for device in ("cpu", "cuda"):
        streamd.set_device(device)
        errors = [each["fit_error_deg"] for each in streamd.saccades(streamd.ArraySource(gaze))]
        results[device] = {"errors": errors, **next(streamd.identify(streamd.ArraySource(gaze), store=sys.argv[1]))}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
