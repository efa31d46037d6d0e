"""Each file reader, on ten minutes of real gaze. ASC is set beside pymovements if that is installed."""

import gzip
import importlib.util
import struct
import warnings

import numpy as np
import pyarrow as pa
import pyxdf
from common import fastest
from pyarrow import csv, parquet

import streamd

_SAMPLES = 600_000


def _asc(gaze):
    head = "MSG\t0 DISPLAY_COORDS 0 0 1919 1079\nSTART\t0 \tLEFT\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\tLEFT\tRATE\t1000.00\n"
    rows = (
        f"{1_000_000 + at}\t{960 + 40 * x:7.1f}\t{540 - 40 * y:7.1f}\t 1024.0\t...\n" for at, (x, y) in enumerate(gaze)
    )
    return f"{head}{''.join(rows).replace('nan', '  .')}END\t1600000 \tSAMPLES\tEVENTS\tRES\t 40.00\t 40.00\n".encode()


def _xdf(gaze):
    def chunk(tag, body):
        return struct.pack("<BIHI", 4, len(body) + 6, tag, 1) + body

    header = (
        b"<info><name>gaze</name><type>Gaze</type><channel_count>2</channel_count><nominal_srate>1000</nominal_srate>"
        b"<channel_format>double64</channel_format><desc><channels><channel><label>x_deg</label></channel>"
        b"<channel><label>y_deg</label></channel></channels></desc></info>"
    )
    rows = np.rec.fromarrays([np.full(len(gaze), 8), np.arange(len(gaze)) / 1000, *gaze.T], dtype="u1,f8,f8,f8")
    return (
        b"XDF:"
        + chunk(2, header)
        + b"".join(chunk(3, struct.pack("<BI", 4, 500) + each.tobytes()) for each in rows.reshape(-1, 500))
    )


def readers(recordings, folder):
    gaze = np.concatenate([streamd.read_recording(each.path)[:, 1:] for each in recordings[:11]])[:_SAMPLES]
    table = pa.table({"time_ms": np.arange(len(gaze)), "x_deg": gaze[:, 0].round(6), "y_deg": gaze[:, 1].round(6)})
    csv.write_csv(table, folder / "a.csv")
    parquet.write_table(table, folder / "a.parquet")
    text = (folder / "a.csv").read_bytes()
    files = {
        "a.asc": _asc(gaze),
        "a.xdf": _xdf(gaze),
        "a.csv.gz": gzip.compress(text),
        "aligned.txt": text.replace(b",", b"  ").replace(b'"', b""),
    }
    files |= {"commas.tsv": text.replace(b",", b"\t").replace(b".", b","), "a.asc.gz": gzip.compress(files["a.asc"])}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    times_s = {
        path.name: fastest(lambda path=path: streamd.read_recording(path))[0] for path in sorted(folder.iterdir())
    }
    for name, elapsed_s in times_s.items():
        yield f"{name}: {_SAMPLES / 1000 / elapsed_s:.0f}x real time"
    library_s, _ = fastest(
        lambda: pyxdf.load_xdf(folder / "a.xdf", synchronize_clocks=False, dejitter_timestamps=False)
    )
    yield f"pyxdf alone: {_SAMPLES / 1000 / library_s:.0f}x real time"
    if importlib.util.find_spec("pymovements"):
        from pymovements.gaze import from_asc

        warnings.simplefilter("ignore")
        theirs_s, read = fastest(lambda: from_asc(folder / "a.asc"), 2)
        yield f"pymovements: {theirs_s:.1f} s, n = {len(read.samples)}; ours is {theirs_s / times_s['a.asc']:.0f}x"
