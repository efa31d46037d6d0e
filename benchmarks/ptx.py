"""Compiles the CUDA kernel for an H100, with no GPU, and prints its registers and spills."""

import re
import types
from unittest import mock

import numba
from cuda.bindings import nvjitlink
from numba import cuda

from streamd.plant.threads import TASK, fit_in_threads

signature = (numba.from_dtype(TASK)[::1], numba.float32[:, ::1])
# Functions that the kernel calls ask which device they are for.
with mock.patch(
    "numba.cuda.dispatcher.get_current_device", return_value=types.SimpleNamespace(compute_capability=(9, 0))
):
    ptx, _ = cuda.compile_ptx(fit_in_threads, signature, cc=(9, 0))

options = ["-arch=sm_90", "-verbose", "-Xptxas=-v"]
linker = nvjitlink.create(len(options), options)
nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), "fit")
nvjitlink.complete(linker)
log = bytearray(nvjitlink.get_info_log_size(linker))
nvjitlink.get_info_log(linker, log)
print(
    "sm_90:", ", ".join(dict.fromkeys(re.findall(r"\d+ registers|\d+ bytes (?:spill \w+|stack frame)", log.decode())))
)
print("fused multiply-adds:", ptx.count("fma.rn.f32"), "in single precision,", ptx.count("fma.rn.f64"), "in double")
