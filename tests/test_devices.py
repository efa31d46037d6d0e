import importlib.util
import json
import subprocess
import sys
import time

import numpy as np
import pytest

from streamd.pipeline.tape import Tape
from streamd.plant import devices
from streamd.plant.fit import tasks_of
from streamd.plant.lanes import fit_on_cpu
from tests.helpers import ROOT, cli, gaze_of, require


@pytest.fixture(scope="module")
def tasks():
    return tasks_of(Tape(None, gaze_of(1, 60)).batch.movements)


def run_with_cuda(*arguments):
    require(importlib.util.find_spec("numba_cuda"), "numba-cuda is not installed")
    return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=ROOT, text=True)


def test_the_kernel_compiles_for_an_h100_without_spills():
    print(report := run_with_cuda("benchmarks/ptx.py"))
    assert "registers" in report
    assert " 0 bytes spill stores" in report


def test_the_simulated_gpu_agrees_with_the_cpu(cohort):
    cpu, gpu = json.loads(run_with_cuda("-m", "tests.cuda_simulated", cohort)).values()
    assert len(cpu["errors"]) >= 5
    assert gpu["errors"] != cpu["errors"]  # or the GPU failed, and the CPU took over
    assert gpu["errors"] == pytest.approx(cpu["errors"], abs=devices.PARITY_DEG)
    assert gpu["scores"] == pytest.approx(cpu["scores"], abs=0.05)


def test_asking_for_a_gpu_without_one_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = cli("users", "--device", "cuda")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "--device cpu" in done.stderr


def fails(results):
    raise RuntimeError("CUDA_ERROR_ILLEGAL_ADDRESS")


@pytest.mark.parametrize("fault", [fails, lambda results: results + 0.1, lambda results: results * np.nan])
def test_a_gpu_fault_moves_to_the_cpu_and_loses_nothing(tasks, monkeypatch, caplog, fault):
    calls = []
    monkeypatch.setattr(devices, "open_gpu", lambda: lambda tasks: calls.append(1) or fault(fit_on_cpu(tasks)))
    chooser = devices.Chooser("cuda")
    for _ in range(2):
        np.testing.assert_array_equal(chooser(tasks), fit_on_cpu(tasks))
    assert (len(calls), caplog.text.count("The GPU failed")) == (1, 1)


@pytest.mark.parametrize(("gpu_s", "winner"), [(0.001, "gpu"), (0.1, "cpu")])
def test_auto_keeps_to_whichever_was_faster(tasks, monkeypatch, gpu_s, winner):
    results, used, clock = fit_on_cpu(tasks), [], [0.0]

    def device(name, cost_s):
        def fit(_):
            used.append(name)
            clock[0] += cost_s
            return results

        return fit

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(devices, "fit_on_cpu", device("cpu", 0.01))
    chooser = devices.Chooser("auto")
    chooser._gpu, chooser._checked = device("gpu", gpu_s), True
    for _ in range(5):
        chooser(tasks)
    chooser(tasks._replace(rows=tasks.rows[:3]))
    assert used[-3:] == [winner, winner, "cpu"]
