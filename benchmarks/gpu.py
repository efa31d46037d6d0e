"""Checks a real GPU against the CPU, and prints fits a second by batch size. It needs no recordings."""

import sys

import numpy as np
from common import fastest

from streamd.pipeline.tape import Tape
from streamd.plant.devices import PARITY_DEG, disparity_deg, open_gpu
from streamd.plant.fit import tasks_of
from streamd.plant.lanes import fit_on_cpu
from streamd.segmenter.movement import MOVEMENT, traced_saccades
from streamd.simulation.person import Person

try:
    gpu = open_gpu()
except Exception as error:
    sys.exit(f"No GPU can be used: {error}")
movements = np.concatenate([Tape(None, Person(seed).read(60)).batch.movements for seed in range(16)], dtype=MOVEMENT)
saccades = movements[traced_saccades(movements)]
tasks = tasks_of(saccades)
disparity = disparity_deg(gpu(tasks), fit_on_cpu(tasks))
print(f"{len(tasks.rows)} fits of simulated saccades: errors differ by {disparity:.1g} deg (limit {PARITY_DEG})")
print("   fits   GPU, with transfers   one CPU core   (fits a second)")
for count in 4 ** np.arange(10):
    batch = tasks_of(saccades[np.arange(count) % len(saccades)])
    gpu_s, cpu_s = (fastest(lambda fit=fit, batch=batch: fit(batch), 2)[0] for fit in (gpu, fit_on_cpu))
    print(f"{len(batch.rows):7} {len(batch.rows) / gpu_s:21,.0f} {len(batch.rows) / cpu_s:14,.0f}")
sys.exit(int(disparity > PARITY_DEG))
