import contextlib
import gzip
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import csv, parquet

import streamd
from streamd import SourceOptions, StreamdError
from tests.helpers import as_asc, cli, cli_json, gaze_of, nothing, spliced, states, write_csv

SCREEN = SourceOptions(screen_mm=(500, 300), screen_px=(1920, 1080), distance_mm=600)
GAZE = np.round(spliced(gaze_of(1, 4), nothing(0.2), gaze_of(1, 4, 2)) * [1000, 400, 400]) / [1000, 400, 400]

# The file, its samples, its rate, and whether it lacks the screen's geometry.
REAL = """
asc/cili_bino1000.asc 3467 1000
asc/cili_bino250.asc 910 250
asc/cili_binoRemote250.asc 5125 250
asc/cili_binoRemote500.asc 48224 500
asc/cili_mono1000.asc 3619 1000
asc/cili_mono2000.asc 8976 2000
asc/cili_mono250.asc 914 250
asc/cili_mono500.asc 1834 500
asc/cili_monoRemote500.asc 41582 500
asc/eyeris_memory.asc 20767 1000
asc/fdbeye_1950006-RAN.asc.gz 29454 250
asc/pm_binocular_example.asc 368 1000
asc/pm_monocular_2khz_example.asc 16 2000
asc/pm_monocular_example.asc 16 1000
asc/pm_raccoons.asc 433 1000 bare
asc/pypillometry_samples_only.asc 20465 500 bare
bids/sub-EP10_ses-01_task-dots_run-01_recording-eye1_physio.tsv.gz 51 10
bioeye/ID_005_1.txt 25000 250
gazebase/S_2010_S1_TEX.csv 60284 1000
gazebase/S_2010_S2_TEX.csv 60266 1000
gazebase/gazebase_example.csv 10 1000
gazebase/gazebase_vr_example.csv 10 250
gazebase/judo1000_example.csv 10 1000 bare
gazepoint/user1_all_gaze.csv 1165 61 bare
pupil/core_lsl_recording.csv 3739 247
pupil/core_tutorial10_gaze_positions.csv 2054 296
pupil/neon_gaze.csv 3917 200 bare
tobii/prolab_export_short.tsv 4860 300
"""


@pytest.mark.parametrize("row", REAL.strip().splitlines())
def test_a_real_file_has_its_count_and_rate(data, row):
    name, samples, rate_hz, *bare = row.split()
    if bare:
        with pytest.raises(StreamdError, match=r"geometry.*--screen-mm"):
            streamd.inspect(data / "formats" / name)
    seen = streamd.inspect(data / "formats" / name, options=SCREEN if bare else SourceOptions())
    assert (seen["samples"], seen["rate_hz"]) == (int(samples), pytest.approx(int(rate_hz), rel=0.01))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("asc/mne_test_eyelink_HREF.asc", "HREF.*edf2asc"),
        ("asc/pypillometry_events_only.asc", "no samples"),
        ("bids/sub-EP10_ses-01_task-dots_run-01_recording-eye1_physio.tsv.gz", "10 samples a second"),
        ("xdf/clock_resets.xdf", "no gaze stream.*EEG"),
        ("xdf/empty_streams.xdf", "no gaze stream"),
        ("xdf/minimal.xdf", "no gaze stream"),
    ],
)
def test_a_real_file_is_refused_with_the_cause(data, name, cause):
    with pytest.raises(StreamdError, match=cause):
        streamd.read_recording(data / "formats" / name)


def test_gazebases_own_file_is_the_published_recording(data, reading):
    original = streamd.read_recording(data / "formats" / "gazebase" / "S_2010_S2_TEX.csv")
    np.testing.assert_allclose(original, streamd.read_recording(reading("tx010")), atol=1 / 1024)


def test_our_saccades_match_eyelinks_own(data):
    errors, wanted = [], 0
    for path in sorted((data / "formats" / "asc").glob("[cef]*")):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = [line.split() for line in text.splitlines() if line.startswith((b"ESACC", b"EBLINK"))]
        for eye in {line[1] for line in lines}:
            ours = list(streamd.saccades(path, options=SourceOptions(eye={b"L": "left", b"R": "right"}[eye])))
            blinks = [(float(line[2]), float(line[3])) for line in lines if line[:2] == [b"EBLINK", eye]]
            for line in (line for line in lines if line[:2] == [b"ESACC", eye] and b"." not in line):
                start_ms, end_ms, size_deg = float(line[2]), float(line[3]), float(line[9])
                if size_deg >= 2 and not any(
                    start_ms - 100 <= last and first <= end_ms + 100 for first, last in blinks
                ):
                    wanted += 1
                    sizes = [
                        each["amplitude_deg"]
                        for each in ours
                        if start_ms / 1000 - (each["end_s"] - each["start_s"])
                        <= each["source_start_s"]
                        <= end_ms / 1000
                    ]
                    errors += [abs(max(sizes) / size_deg - 1)] if sizes else print(path.name, line) or []
    print(f"{len(errors)} of {wanted} found; median amplitude error {np.median(errors):.1%}")
    assert len(errors) >= 0.98 * wanted > 500
    assert np.median(errors) <= 0.05


def as_xdf(samples, name="tracker", stream=1):
    def chunk(tag, body):
        return struct.pack("<BIHI", 4, len(body) + 6, tag, stream) + body

    channels = "".join(
        f"<channel><type>Screen{axis}</type><eye>left</eye><unit>degrees</unit></channel>" for axis in "XY"
    )
    header = (
        f"<info><name>{name}</name><type>Gaze</type><channel_count>2</channel_count><nominal_srate>600</nominal_srate>"
        f"<channel_format>double64</channel_format><desc><channels>{channels}</channels></desc></info>"
    )
    rows = b"".join(struct.pack("<Bddd", 8, 5000 + t, x, y) for t, x, y in samples)
    return b"XDF:" * (stream == 1) + chunk(2, header.encode()) + chunk(3, struct.pack("<BI", 4, len(samples)) + rows)


def as_bids(samples, folder):
    units = {"timestamp": {"Units": "ms"}, "x_coordinate": {"Units": "pixel"}, "y_coordinate": {"Units": "pixel"}}
    screen = {
        "ScreenDistance": 0.6,
        "ScreenSize": [0.5, 0.3],
        "ScreenResolution": [1000, 600],
        "ScreenOrigin": ["bottom", "left"],
    }
    (folder / "dataset_description.json").write_text("{}")
    (folder / "task-a_physio.json").write_text(json.dumps({"Columns": [*units], "RecordedEye": "right", **units}))
    (folder / "task-a_events.json").write_text(json.dumps({"StimulusPresentation": screen}))
    (folder / "task-b_events.json").write_text(json.dumps({"StimulusPresentation": {"ScreenDistance": 9}}))
    (path := folder / "sub-1" / "beh" / "sub-1_task-a_recording-eye1_physio.tsv.gz").parent.mkdir(parents=True)
    rows = np.c_[1000 * samples[:, 0], 1200 * np.tan(np.radians(samples[:, 1:])) + [500, 300]]
    path.write_bytes(gzip.compress("\n".join("\t".join(map(str, row)) for row in rows).replace("nan", "n/a").encode()))
    return path


def measures(source, **settings):
    return np.array(
        [
            [each[name] for name in ("start_s", "end_s", "amplitude_deg")]
            for each in streamd.saccades(source, **settings)
        ]
    )


def test_the_same_gaze_in_any_format_gives_the_same_saccades(tmp_path):
    (tmp_path / "é.asc").write_bytes(as_asc([GAZE]))
    (tmp_path / "a.ASC.gz").write_bytes(gzip.compress(as_asc([GAZE], eyes=["RIGHT"]).replace(b"\n", b"\r\n")))
    (tmp_path / "a.xdf").write_bytes(as_xdf(GAZE))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(write_csv(tmp_path / "a.csv", GAZE).read_bytes()))
    expected = measures(streamd.ArraySource(GAZE))
    for path in [*tmp_path.iterdir(), as_bids(GAZE, tmp_path)]:
        np.testing.assert_allclose(measures(path), expected, atol=1e-6, err_msg=path.name)
        np.testing.assert_allclose(streamd.read_recording(path)[:, 1:], GAZE[:, 1:], atol=1e-6, err_msg=path.name)


def test_two_gaze_streams_in_an_xdf_file_are_never_guessed_between(tmp_path):
    (tmp_path / "a.xdf").write_bytes(as_xdf(GAZE[:50], "one") + as_xdf(GAZE[:70], "two", 2))
    with pytest.raises(StreamdError, match=r"more than one gaze stream.*--stream"):
        streamd.read_recording(tmp_path / "a.xdf")
    assert len(streamd.read_recording(tmp_path / "a.xdf", SourceOptions(stream="two"))) == 70


def read_asc(tmp_path, text, **options):
    (tmp_path / "a.asc").write_bytes(text)
    return streamd.read_recording(tmp_path / "a.asc", SourceOptions(**options))


BLOCKS = [GAZE[:12], spliced(nothing(0.02), GAZE[:200]) + np.array([5, 0, 0])]
SPOILED = {
    "a tiny block, then one that opens with missing data": lambda text: text,
    "a blank date": lambda text: b"** DATE:\n" + text,
    "head columns announced but absent": lambda text: text.replace(b"\tRATE", b"\tHTARGET\tRATE"),
    "remote-mode columns": lambda text: text.replace(b"\t...\n", b"\t... \t 5132.0\t 4877.0\t  598.3 .............\n"),
    "text that is not ASCII, and calibration output": lambda text: b"MSG\t1 caf\xe9 \xff\n   -123.4  55.1 7 8\n" + text,
    "only DISPLAY_COORDS, with an equals sign": lambda text: text.replace(b"GAZE_COORDS", b"DISPLAY_COORDS ="),
    "a screen given as its size": lambda text: text.replace(b"1919.00 1079.00", b"1920.00 1080.00"),
    "fewer eyes exported than recorded": lambda text: text.replace(b"\tLEFT\tSAMPLES", b"\tLEFT\tRIGHT\tSAMPLES"),
    "a pupil of zero beside valid gaze": lambda text: text.replace(b"900.0\t...", b"0.0\t..."),
    "no END after the last block": lambda text: text[: text.rindex(b"END")],
}


@pytest.mark.parametrize("how", SPOILED)
def test_an_asc_file_with(tmp_path, how):
    np.testing.assert_allclose(read_asc(tmp_path, SPOILED[how](as_asc(BLOCKS))), np.concatenate(BLOCKS), atol=1e-9)


def test_eyes_are_read_by_block_and_each_has_its_own_blinks(tmp_path):
    both = as_asc([GAZE[3900:4300]], eyes=["LEFT", "RIGHT"]).replace(b".\t.\t0.0\t...", b"1000.0\t540.0\t1.0\t...")
    text = both + as_asc([GAZE[4400:4500]], eyes=["RIGHT"])
    np.testing.assert_allclose(read_asc(tmp_path, text), np.r_[GAZE[3900:4300], GAZE[4400:4500]], atol=1e-9)
    assert read_asc(tmp_path, text, eye="right")[200, 1] == 1


def test_2000_hz_gets_its_half_milliseconds_back(tmp_path):
    samples = GAZE[:400].copy()
    samples[:, 0] = np.arange(400) // 2 / 1000
    np.testing.assert_allclose(read_asc(tmp_path, as_asc([samples]))[:, 0], np.arange(400) / 2000)


def test_a_sample_cut_short_is_refused(tmp_path):
    text = as_asc(BLOCKS)
    with pytest.raises(StreamdError, match="cut short"):
        read_asc(tmp_path, text[: text.rindex(b"\t900.0") - 3])


def test_gaze_filtered_to_fixations_is_refused(tmp_path):
    filtered = GAZE[:4000].copy()
    filtered[:, 1:] = filtered[::250, 1:].repeat(250, axis=0)
    with pytest.raises(StreamdError, match="filtered to fixations"):
        streamd.read_recording(write_csv(tmp_path / "a.csv", filtered))


def test_short_blocks_are_pooled_and_numbered(tmp_path, cohort):
    blocks = [block + np.array([number, 0, 0]) for number, block in enumerate(np.split(gaze_of(4, 40), 50))]
    (path := tmp_path / "trials.asc").write_bytes(as_asc(blocks))
    assert streamd.enroll("p4", path, store=tmp_path).saccades > 60
    assert next(iter(next(streamd.identify(path, store=cohort))["scores"])) == "p4"
    assert ("unknown", "paused") in states(streamd.replay(path, user="p4", store=cohort))
    for saccade in streamd.saccades(path):
        assert saccade["block"] == 1 + saccade["source_start_s"] // 1.8


def test_saccades_are_written_as_csv_parquet_and_bids(tmp_path):
    write_csv(tmp_path / "=a.csv", GAZE + np.array([100, 0, 0]))
    for name in ("out.csv", "out.parquet", "out_events.tsv"):
        assert cli("saccades", "=a.csv", "--output", name, cwd=tmp_path).returncode == 0
    text, binary = (
        csv.read_csv(tmp_path / "out.csv").to_pydict(),
        parquet.read_table(tmp_path / "out.parquet").to_pydict(),
    )
    events = csv.read_csv(tmp_path / "out_events.tsv", parse_options=csv.ParseOptions(delimiter="\t")).to_pydict()
    assert (text.pop("stream")[0], binary.pop("stream")[0]) == ("'=a.csv", "=a.csv")
    assert text == binary
    assert events["onset"] == pytest.approx(np.array(text["source_start_s"]) - 100)
    assert json.loads((tmp_path / "out_events.json").read_text()).keys() == set(events) - {
        "onset",
        "duration",
        "trial_type",
    }
    assert "exists already" in cli("saccades", "=a.csv", "--output", "=a.csv", cwd=tmp_path).stderr


def test_inspect_judges_and_plots(tmp_path, reading, data):
    (home,) = cli_json("inspect", reading("tx010"), "--plot", tmp_path / "trace.png")
    assert (home["familiar"], home["missing_fraction"]) == (True, 1504 / 60266)
    assert (tmp_path / "trace.png").read_bytes().startswith(b"\x89PNG")
    assert "Enrol 6 or more" in cli("inspect", data / "gazecom" / "gc00_beach_movie.parquet").stdout


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    table = write_csv(folder / "a.csv", GAZE[:60]).read_bytes()
    parquet.write_table(csv.read_csv(folder / "a.csv"), folder / "a.parquet")
    files = {
        "csv": table,
        "txt": table.replace(b",", b"  "),
        "asc": as_asc([GAZE[:12], GAZE[50:90]]),
        "xdf": as_xdf(GAZE[:30]),
    }
    return folder, files | {"asc.gz": gzip.compress(files["asc"]), "parquet": (folder / "a.parquet").read_bytes()}


@pytest.mark.parametrize("suffix", ["csv", "txt", "asc", "asc.gz", "xdf", "parquet"])
@settings(max_examples=100)
@given(
    edits=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 30),
            st.binary(max_size=4) | st.sampled_from([b"\n", b'"', b"9" * 30, b"e99", b"\nSTART "]),
        ),
        max_size=4,
    ),
    kept=st.just(1.0) | st.floats(0, 1),
)
def test_a_damaged_file_is_read_or_refused_and_nothing_else(seeds, suffix, edits, kept):
    folder, files = seeds
    content = bytearray(files[suffix])
    for place, length, replacement in edits:
        at = int(place * len(content))
        content[at : at + length] = replacement
    (path := folder / f"damaged.{suffix}").write_bytes(content[: int(kept * len(content))])
    with contextlib.suppress(StreamdError):
        assert 0 < streamd.inspect(path)["samples"] <= 70
