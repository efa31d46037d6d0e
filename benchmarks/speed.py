"""Prints every figure of docs/speed.md. Usage: speed.py MANIFEST [SECTION...]

The manifest lists real 1000 Hz recordings of about a minute, two or more for each person. Linux only.
"""

import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import commands
import gallery
import kernels
import live
import readers

from streamd.sources.manifest import read_manifest

SECTIONS = {
    "plant": kernels.plant,
    "pareto": kernels.pareto,
    "pipeline": commands.pipeline,
    "latency": live.one_stream,
    "console": live.with_pages,
    "streams": live.hundred_streams,
    "gallery": gallery.hundred_thousand,
    "readers": readers.readers,
    "start": commands.start_up,
    "memory": commands.memory,
    "commands": commands.tenfold,
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}Sections: {' '.join(SECTIONS)}")
    for name in sys.argv[2:] or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            for line in SECTIONS[name](read_manifest(sys.argv[1]), Path(folder)):
                print(f"{name:9} {line}", flush=True)
