import importlib.util
import json
import math

import numpy as np
import pytest
from pyarrow import parquet
from scipy import optimize, stats
from sklearn import metrics

import streamd
from streamd import Protocol, StreamdError
from streamd.evaluation.metrics import Curve, over_people, ranks_of, weighted_mean
from streamd.evaluation.papers import gpd, simplex
from streamd.evaluation.papers.opc import hotelling_scores
from streamd.pipeline.tape import Tape
from streamd.plant.fit import PAPER_DEFAULTS
from streamd.segmenter.movement import traced_saccades
from streamd.segmenter.rules import PAPER_RULES
from tests.helpers import cli, gaze_of, require, write_csv

TASK = "<b>$\\read$</b>"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Eight simulated people, twice each."""
    folder, rows = tmp_path_factory.mktemp("corpus"), ["user,session,task,path"]
    for number in range(1, 9):
        for session in (0, 1):
            write_csv(folder / f"{number}-{session}.csv", gaze_of(number, 25, session)[::2])
            rows.append(f"p{number},s{session},{TASK},{number}-{session}.csv")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def some_of(data, name, people, folder):
    rows = [row.split(",") for row in (data / name / "manifest.csv").read_text().splitlines()[1:]]
    chosen = sorted({row[0] for row in rows})[:people]
    lines = [",".join([*row[:3], str(data / name / row[3])]) for row in rows if row[0] in chosen]
    (folder / "manifest.csv").write_text("\n".join(["user,session,task,path", *lines]))
    return folder / "manifest.csv"


def test_the_curve_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    genuine, weights = random.random(20_000) < 0.1, random.integers(0, 3, 20_000).astype(float)
    scores = np.round(random.normal(2.5 * genuine), 2)
    far, tar, _ = metrics.roc_curve(genuine, scores, sample_weight=weights, drop_intermediate=False)
    figures = Curve(scores, genuine).figures(weights)
    assert figures["auc"] == pytest.approx(metrics.auc(far, tar))
    assert figures["eer"] == pytest.approx(optimize.brentq(lambda rate: 1 - rate - np.interp(rate, far, tar), 0, 1))
    assert figures["frr_at_far_1pct"] == pytest.approx(1 - tar[far <= 0.01].max())


def test_a_window_without_scores_is_a_miss():
    scores, genuine = np.array([5, 5, 5, -np.inf, -5, -5, -5, -np.inf]), np.arange(8) < 4
    assert Curve(scores, genuine).figures()["eer"] == 0.25
    assert ranks_of(np.array([[1, 2], [1, 1], [-np.inf, -np.inf]]), np.array([1, 0, 0])).tolist() == [1, 2, np.inf]


def test_cllr_is_one_for_scores_that_say_nothing():
    assert Curve(np.zeros(10), np.arange(10) < 3).figures()["cllr"] == pytest.approx(1)


def test_intervals_count_people_not_rows():
    people = np.arange(25).repeat(400)
    estimate = over_people(lambda weights: {"mean": weighted_mean(people % 2, weights)}, people)["mean"]
    assert estimate.high - estimate.low == pytest.approx(4 * 0.5 / 5, abs=0.07)


def test_the_report_matches_identify_and_keeps_text_as_text(corpus, tmp_path):
    done = cli("evaluate", corpus, "--output", tmp_path, "--windows", "5,inf", "--json")
    results = json.loads((tmp_path / "results.json").read_text())
    assert json.loads(done.stdout) == results
    assert [(row["window_s"], row["probes"]) for row in results["tables"]["errors"]] == [(5, 40), ("whole", 8)]
    assert not any("training" in note for note in results["notes"])
    page = (tmp_path / "report.html").read_text()
    assert all(f'<img alt="{title}' in page for title in ("DET", "ROC", "CMC", "Scores"))
    assert "<b>" not in page

    for number in range(1, 9):
        streamd.enroll(f"p{number}", corpus.with_name(f"{number}-0.csv"), store=tmp_path)
    expected = list(streamd.identify(corpus.with_name("3-1.csv"), window_s=5, store=tmp_path))[2]["scores"]
    raw = parquet.read_table(
        tmp_path / "scores.parquet", filters=[("person", "=", "p3"), ("start_s", "=", 10)]
    ).to_pydict()
    assert dict(zip(raw["claim"], raw["score"], strict=True)) == pytest.approx(expected, abs=0.05)


def test_it_says_when_people_were_in_training(data, tmp_path):
    manifest = some_of(data, "gazebase", 3, tmp_path)
    manifest.write_text(manifest.read_text().replace("\ntx", "\nrenamed"))
    notes = streamd.evaluate(manifest, tmp_path, protocol=Protocol(windows_s=(math.inf,)))["notes"]
    assert notes[-1].startswith("3 of the 3 people were in the model's training set")


def test_the_shipped_model_knows_people_on_a_tracker_that_it_never_met(data, tmp_path):
    protocol = Protocol(enrol_sessions=3, windows_s=(5,))
    results = streamd.evaluate(data / "gazecom" / "manifest.csv", tmp_path, protocol=protocol)
    assert not any("training" in note for note in results["notes"])
    assert results["tables"]["errors_pairwise"][0]["eer"]["value"] <= 0.1


def test_continuous_mode_reports_owners_impostors_and_takeovers(data, tmp_path):
    protocol = Protocol(probe_sessions=("r2s2",))
    results = streamd.evaluate(some_of(data, "gazebase", 4, tmp_path), tmp_path, continuous=True, protocol=protocol)
    rows = {row["measure"]: (row["sittings"], row["result"]["value"]) for row in results["tables"]["sittings"]}
    assert (rows["owners accepted"], rows["impostors accepted"]) == ((4, 1), (12, 0))
    assert 0 < rows["seconds to notice a takeover, median"][1] < 8
    assert 0 < rows["seconds to notice a frozen signal, worst"][1] <= 2


def test_a_manifest_without_second_sessions_is_refused(corpus, tmp_path):
    with pytest.raises(StreamdError, match="nothing to compare"):
        streamd.evaluate(corpus, tmp_path, protocol=Protocol(enrol_sessions=2))


def test_our_simplex_is_as_good_as_scipys():
    movements = Tape(None, gaze_of(1, 20), PAPER_RULES).batch.movements
    saccades, theirs = movements[traced_saccades(movements)][:8], []
    opc, ours = simplex.fit_by_simplex(saccades, 0)
    for saccade in saccades:
        arguments = simplex.problem_of(saccade, 0)
        theirs.append(optimize.minimize(simplex.absolute_error, np.ones(18), arguments, "Nelder-Mead").fun)
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.3)
    assert np.abs(np.log10(opc / PAPER_DEFAULTS)[:, :-1]).max() <= 1


def test_hotellings_p_values_are_uniform_for_one_person():
    random = np.random.default_rng(0)
    samples = [random.normal(size=(random.integers(15, 60), 18)) for _ in range(200)]
    scores = hotelling_scores([*samples, samples[0] + 2, samples[0][:0]])
    assert stats.kstest(np.exp(np.diag(scores, 1)[:200:2]), "uniform").pvalue > 0.05
    assert scores[1, 200] < -10
    assert np.isinf(scores[201]).all()


def test_the_opc_method_runs_the_papers_experiments(corpus, tmp_path):
    manifest = corpus.with_name("four.csv")
    manifest.write_text("\n".join(corpus.read_text().splitlines()[:9]))
    rows = streamd.evaluate(manifest, tmp_path, method="opc")["tables"]["experiments"]
    assert [row["rate_hz"] for row in rows if row["experiment"] == "rate"] == [250, 120, 75, 30]
    assert len({row["noise_deg"] for row in rows}) == 6
    assert next(row for row in rows if row["experiment"] == "stimulus")["auc"]["value"] > 0.6


def test_the_gpd_method_shows_what_overlapping_trials_flatter(data, tmp_path, monkeypatch):
    monkeypatch.setattr(gpd, "TRIALS", 300)
    tables = streamd.evaluate(some_of(data, "gazecom", 6, tmp_path), tmp_path, method="gpd")["tables"]
    assert tables["fits"][0]["adjusted_r_squared"]["value"] > 0.97
    accuracy = {
        row["trials"]: row["accuracy"]["value"] for row in tables["naive_bayes"] if row["features"] == "k + sigma_deg"
    }
    assert accuracy["overlapping"] > accuracy["disjoint"] > 1 / 6


def test_a_lab_trains_and_cross_validates_its_own_model(corpus, tmp_path):
    require(importlib.util.find_spec("torch"), "training needs PyTorch")
    done = cli("train", corpus, "--output", tmp_path / "own.npz", "--folds", 2, "--keep-folds", tmp_path / "folds")
    assert done.returncode == 0, done.stderr
    protocol = Protocol(windows_s=(5,))
    results = streamd.evaluate(corpus, tmp_path, model=tmp_path / "folds", protocol=protocol)
    assert not any("training" in note for note in results["notes"])
    assert results["tables"]["errors"][0]["eer"]["value"] < 0.2
    assert (
        "8 of the 8" in streamd.evaluate(corpus, tmp_path, model=tmp_path / "own.npz", protocol=protocol)["notes"][-1]
    )
