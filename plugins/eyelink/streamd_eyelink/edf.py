"""EyeLink EDF files, with their true times, and so with the pauses between blocks."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamd import Interruption, Source, SourceOptions, StreamdError
from streamd_eyelink.samples import HALF_MILLISECOND, PAUSE, Floats, Samples

# The start of edfapi's FSAMPLE, and its flags.
_SAMPLE = np.dtype(
    {
        "names": ["time", "x", "y", "resolution", "flags"],
        "formats": ["u4", "2f4", "2f4", "2f4", "u2"],
        "offsets": [0, 44, 52, 60, 180],
        "itemsize": 192,
    }
)
_EYE_FLAGS = (0x8000, 0x4000)


class EdfSource(Source):
    """The vendor's library runs in a process of its own: it prints on standard output, and bad files crash it."""

    def __init__(self, path: str, options: SourceOptions) -> None:
        self.name, self._options = path, options
        try:
            with Path(path).open("rb") as file:
                is_eyelink = file.read(11) == b"SR_RESEARCH"
        except OSError as error:
            raise StreamdError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from error
        if not is_eyelink:
            raise StreamdError(
                f"{path} is not an EyeLink file; EEG files end in .edf too. Give the tracker's own file."
            )

    def chunks(self) -> Iterator[Floats | Interruption]:
        command = [
            sys.executable,
            "-P",
            str(Path(__file__).with_name("edf_reader.py")),
            str(Path(self.name).absolute()),
        ]
        samples, block = None, 0
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
            while reader.stdout and (line := reader.stdout.readline()):
                heading = json.loads(line)
                records = np.frombuffer(reader.stdout.read(heading["count"] * _SAMPLE.itemsize), _SAMPLE)
                rows = np.empty((len(records), 7))
                rows[:, 0] = records["time"] + 0.5 * (records["flags"] & HALF_MILLISECOND > 0)
                tracked = records["flags"][:, None] & np.array(_EYE_FLAGS) > 0
                rows[:, 1:5:2], rows[:, 2:5:2] = (np.where(tracked, records[axis], np.nan) for axis in "xy")
                rows[:, 5:] = records["resolution"]
                if samples is None:
                    samples = Samples(self.name, self._options, heading["screen"], live=False)
                    eyes = tuple(eye for eye, seen in zip(("left", "right"), tracked[0], strict=True) if seen)
                    self.description = samples.converter.description._replace(format="EyeLink EDF", eyes=eyes)
                elif heading["block"] != block:
                    samples.converter.restart()
                    yield PAUSE
                block = heading["block"]
                yield samples(rows)
        if reader.returncode:
            raise StreamdError(f"{self.name} is damaged or cut short. Copy it from the tracker's computer again.")
        if samples is None:
            raise StreamdError(f"{self.name} holds no samples. Record with file samples switched on.")
