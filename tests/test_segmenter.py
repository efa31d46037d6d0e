import numpy as np
import pytest
from pyarrow import parquet

import streamd
from streamd.pipeline.tape import Tape
from streamd.segmenter.movement import SACCADE
from streamd.segmenter.rules import DEFAULT_RULES, PAPER_RULES

ONSETS_S = np.arange(0.5, 5.5, 0.5)


def jumps(rate_hz=1000, noise_deg=0.01, size_deg=8.0):
    """Ten saccades of 40 ms, to and fro."""
    time_s = np.arange(0, 5.5, 1 / rate_hz)
    progress = np.clip((time_s[:, None] - ONSETS_S) / 0.04, 0, 1)
    x = (1 - np.cos(np.pi * progress)) / 2 @ (size_deg * (-1.0) ** np.arange(10))
    return np.column_stack([time_s, np.random.default_rng(0).normal(np.c_[x, 0 * x], noise_deg)])


def saccades_in(samples, rules=DEFAULT_RULES):
    movements = Tape(None, samples, rules).batch.movements
    return movements[movements["kind"] == SACCADE]


def assert_the_ten(saccades, within_s=0.012):
    np.testing.assert_allclose(saccades["start_s"], ONSETS_S, atol=within_s)
    np.testing.assert_allclose(saccades["amplitude_deg"], 8, atol=0.7)


@pytest.mark.parametrize("rate_hz", [30, 60, 120, 250, 500, 1000, 2000])
def test_finds_the_same_saccades_at_any_rate_within_80_ms_of_their_end(rate_hz):
    saccades = saccades_in(jumps(rate_hz))
    assert_the_ten(saccades, 0.008 + 1 / rate_hz)
    assert (saccades["t"] - saccades["end_s"]).max() <= 0.08


def test_the_threshold_follows_a_noisy_tracker():
    assert_the_ten(saccades_in(jumps(noise_deg=0.12)))


def jittered(samples):
    samples[1:, 0] += np.random.default_rng(1).uniform(-0.0009, 0.0009, len(samples) - 1)
    return samples


def in_bursts(samples):
    samples[:, 0] = np.floor(samples[:, 0] * 125 + 1e-9) / 125
    return samples


def swapped(samples):
    samples[[*range(100, 5000, 97), *range(101, 5000, 97)]] = samples[[*range(101, 5000, 97), *range(100, 5000, 97)]]
    return samples


@pytest.mark.parametrize("spoil", [jittered, in_bursts, swapped, lambda samples: samples.repeat(2, axis=0)])
def test_untidy_timestamps_lose_no_saccade(spoil):
    assert_the_ten(saccades_in(spoil(jumps())))


def test_2000_hz_stamped_in_whole_milliseconds_keeps_its_velocities():
    samples = jumps(2000)
    exact = saccades_in(samples)
    samples[:, 0] = np.arange(len(samples)) // 2 / 1000
    np.testing.assert_allclose(saccades_in(samples)["peak_velocity_deg_s"], exact["peak_velocity_deg_s"], rtol=0.03)


def test_a_blink_and_its_eyelid_artefacts_are_no_saccades():
    samples = jumps()
    samples[1130:1160, 2] -= np.linspace(0, 9, 30)
    samples[1160:1280, 1:] = np.nan
    samples[1280:1320, 2] -= np.linspace(9, 0, 40)
    assert_the_ten(saccades_in(samples))


def test_no_saccade_spans_a_gap():
    samples = jumps()
    np.testing.assert_allclose(
        saccades_in(np.delete(samples, np.s_[990:1060], 0))["start_s"], np.delete(ONSETS_S, 1), atol=0.01
    )


def test_post_saccadic_oscillation_is_no_saccade():
    samples = jumps()
    since_s = np.maximum(samples[:, :1] - ONSETS_S - 0.04, 0)
    samples[:, 1] -= 0.9 * (np.sin(2 * np.pi * 45 * since_s) * np.exp(-since_s / 0.015)) @ (-1.0) ** np.arange(10)
    assert_the_ten(saccades_in(samples))


def test_the_papers_preset_drops_saccades_under_four_degrees():
    assert len(saccades_in(jumps(noise_deg=0.002), PAPER_RULES)) == 10
    assert len(saccades_in(jumps(noise_deg=0.002, size_deg=3), PAPER_RULES)) == 0


def test_rules_in_milliseconds_are_refused():
    with pytest.raises(streamd.StreamdError, match="in seconds"):
        streamd.SegmenterRules(merge_s=100)


def test_agrees_with_coder_ra_on_lund(data):
    hits = found = labelled = 0
    for path in sorted((data / "lund").glob("*.parquet")):
        table = parquet.read_table(path)
        time_s = (table["time_ms"].to_numpy() - table["time_ms"][0].as_py()) / 1000
        edges = np.flatnonzero(np.diff(np.r_[0, table["label_ra"].to_numpy() == 2, 0])).reshape(-1, 2)
        unmatched = [(time_s[first], time_s[last - 1]) for first, last in edges]
        labelled += len(unmatched)
        for saccade in streamd.saccades(path):
            found += 1
            if overlaps := [
                span for span in unmatched if span[0] <= saccade["end_s"] and saccade["start_s"] <= span[1]
            ]:
                unmatched.remove(overlaps[0])
                hits += 1
    print(f"F1 {2 * hits / (found + labelled):.3f} over {labelled} labelled saccades")
    assert 2 * hits / (found + labelled) >= 0.94
