"""A program that writes an EDF file's samples, raw, each run of them after a line of JSON."""

import ctypes
import json
import os
import sys

_SAMPLE, _MESSAGE, _RECORDING = 200, 24, 30
_RUN = 1 << 16


def main(path: str) -> None:
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # before the library can print
        from eyelinkio.edf import _edf2py as edfapi

        status = ctypes.c_int(1)
        file = edfapi.edf_open_file(os.fsencode(path), 2, 1, 1, ctypes.byref(status))
        if status.value:
            sys.exit(1)
        run, block, screen, size = list[bytes](), 0, "", ctypes.sizeof(edfapi.FSAMPLE)
        while True:
            kind = edfapi.edf_get_next_data(file)
            if kind == _SAMPLE:
                run.append(ctypes.string_at(edfapi.edf_get_float_data(file), size))
            elif kind == _MESSAGE and (message := edfapi.edf_get_event_data(file).contents.message):
                text = ctypes.string_at(ctypes.addressof(message.contents) + 2, max(message.contents.len, 0))
                if b"GAZE_COORDS" in text or (b"DISPLAY_COORDS" in text and not screen):
                    screen = text.decode("ascii", "replace")
            if run and (kind in (0, _RECORDING) or len(run) == _RUN):
                output.write(json.dumps({"count": len(run), "block": block, "screen": screen}).encode() + b"\n")
                output.write(b"".join(run))
                run.clear()
            block += kind == _RECORDING
            if kind == 0:
                return


if __name__ == "__main__":
    main(sys.argv[1])
