import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from streamd import SourceOptions, StreamdError, read_recording
from streamd.sources.manifest import read_manifest

ROWS = [(4 * index, 0.25 * index, -1.5) for index in range(40)]
CLEAN = "time_ms,x_deg,y_deg\n" + "".join(f"{t},{x},{y}\n" for t, x, y in ROWS)
EXPECTED = np.array(ROWS) / [1000, 1, 1]
SCREEN = {"screen_mm": (400, 300), "screen_px": (800, 600), "distance_mm": 200}


def read(tmp_path, text, **options):
    (tmp_path / "gaze.csv").write_bytes(text.encode())
    return read_recording(tmp_path / "gaze.csv", SourceOptions(**options))


SAVED = {
    "as it is": CLEAN,
    "with semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "with tabs": CLEAN.replace(",", "\t"),
    "from Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "in capitals": CLEAN.upper(),
    "with units in brackets": CLEAN.replace("time_ms,x_deg,y_deg", "Time (ms),Gaze X [deg],Gaze Y [deg]"),
    "under a title": "Session 1\n\n" + CLEAN,
    "with empty rows": CLEAN.replace("\n8,", "\n\n,,\n8,") + ",,\n",
    "with padded cells": CLEAN.replace(",", " , "),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_saved(tmp_path, how):
    np.testing.assert_allclose(read(tmp_path, SAVED[how]), EXPECTED)


def test_parquet_columns_are_found_by_name(tmp_path):
    t, x, y = zip(*ROWS, strict=True)
    parquet.write_table(pa.table({"y_deg": y, "target_x_deg": y, "x_deg": x, "time_ms": t}), tmp_path / "a.parquet")
    np.testing.assert_allclose(read_recording(tmp_path / "a.parquet"), EXPECTED)


def test_columns_and_units_by_option(tmp_path):
    text = CLEAN.replace("time_ms,x_deg,y_deg", "n,h,v")
    np.testing.assert_allclose(read(tmp_path, text, columns=("n", "h", "v"), units=("deg", "ms")), EXPECTED)


@pytest.mark.parametrize(("unit", "right", "top"), [("px", 800, 0), ("norm", 1, 0)])
def test_screen_positions_become_degrees_with_y_up(tmp_path, unit, right, top):
    samples = read(tmp_path, f"time_s,x_{unit},y_{unit}\n0,{right},{top}\n0.01,-32768,-32768\n", **SCREEN)
    np.testing.assert_allclose(samples[:, 1:], [[45, np.degrees(np.arctan(0.75))], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time_ms,x_deg,y_deg\n", "no samples"),
        ("a,b,c\n1,2,3\n", "no header was found"),
        (CLEAN.replace("_deg", "_px"), "--screen-mm"),
        (CLEAN.replace("_deg", ""), "--units"),
        (CLEAN.replace("time_ms", "time_s"), "samples a second"),
        (CLEAN.replace("-1.5", "540"), "too much for degrees"),
        (CLEAN.replace("0.25", "left", 1), "'left' in column 'x_deg'"),
        (CLEAN + "1,2,3,4\n", "row of 4 cells"),
        (CLEAN.replace("y_deg", "y_deg,x_deg"), "more than one"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(StreamdError, match=cause):
        read(tmp_path, text)


def test_a_manifest_from_a_spreadsheet(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "list.csv").write_text("\ufeffMy study\nPath;User\n;\na.csv; 007 \n")
    assert [(each.user, each.path) for each in read_manifest(tmp_path / "list.csv")] == [("007", tmp_path / "a.csv")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no recordings"),
        ("p1,b.csv", "Line 2 .* does not exist"),
        (",a.csv", "no user"),
        ("p1,a.csv\np2,a.csv", "also 'p1'"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_line(tmp_path, rows, cause):
    (tmp_path / "a.csv").touch()
    (tmp_path / "list.csv").write_text(f"user,path\n{rows}")
    with pytest.raises(StreamdError, match=cause):
        read_manifest(tmp_path / "list.csv")
