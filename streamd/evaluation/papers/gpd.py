"""Lenz's generalized Pareto model of step lengths, and his experiments with it."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

from streamd.arrays import Floats, Rows
from streamd.errors import StreamdError
from streamd.evaluation.findings import Columns, Findings, joined
from streamd.evaluation.metrics import over_people, weighted_mean
from streamd.evaluation.plots import new_plot, with_legend
from streamd.evaluation.protocol import Protocol
from streamd.parallel import on_every_core
from streamd.pareto.fit import MIN_STEPS, OUTLIER_QUANTILE, PARETO, fit_pareto
from streamd.pareto.rolling import saccade_steps
from streamd.pipeline.tape import Tape
from streamd.sources.manifest import Recording

OBSERVERS, TRIALS, IMAGE_S = 15, 5000, 3.0  # as in the paper
_IMAGES = (20, 50)  # in a trial; the paper's 200 would take ten minutes of each observer
_FEATURES = ("determinant", "trace", "k", "sigma_deg", "smaller", "larger")
_RIVALS = {"gamma": stats.gamma, "lognormal": stats.lognorm, "gev": stats.genextreme}


def reproduce_gpd(recordings: Sequence[Recording], protocol: Protocol) -> Findings:
    recordings = [each for each in recordings if protocol.task in (None, each.task)]
    images: dict[str, list[Floats]] = defaultdict(list)
    jobs = [(recording, protocol) for recording in recordings]
    for recording, some in zip(recordings, on_every_core(_images, jobs, "recordings"), strict=True):
        images[recording.user] += some
    observers = [user for user in images if sum(map(len, images[user])) >= 20 * MIN_STEPS and len(images[user]) >= 8]
    observers = sorted(observers, key=lambda user: -len(images[user]))[:OBSERVERS]
    if len(observers) < 2:
        raise StreamdError("The gpd method needs two people with half a minute of saccades each. Add recordings.")
    # A trial must leave some images of its half out, or all disjoint trials would be the same.
    sizes = sorted({min(size, len(images[observers[-1]]) // 2 - 2) for size in _IMAGES})
    results = list(on_every_core(_observe, [(user, images[user], sizes, TRIALS) for user in observers], "observers"))
    raw, people = joined([trial for _, trials in results for trial in trials]), np.array(observers)

    shapes = []
    for name in ("gpd", *_RIVALS):
        r_squared = np.array([shape[name] for shape, _ in results])
        shapes.append({"distribution": name, "adjusted_r_squared": _mean(r_squared, people)})
    classified = [
        {"trials": design, "images": size, **row}
        for design in ("overlapping", "disjoint")
        for size in sizes
        for row in _classify(raw, (raw["design"] == design) & (raw["images"] == size))
    ]
    notes = [
        f"The {len(observers)} people with most gaze are the observers, and each {IMAGE_S:g} s stands for an image.",
        "Overlapping trials draw training and test trials from the same images, as the paper does. Disjoint "
        "trials train on the first half of an observer's images, and test on the second.",
    ]
    plots = [*_fit_plots(np.concatenate(images[observers[0]])), _mixture_map(raw, sizes[-1])]
    return Findings({"fits": shapes, "naive_bayes": classified}, raw, plots, notes)


def _images(recording: Recording, protocol: Protocol) -> list[Floats]:
    samples = protocol.read(recording)
    movements = Tape(None, samples).batch.movements
    steps_deg, ends = saccade_steps(movements)
    cuts = np.searchsorted(movements["t"], np.arange(IMAGE_S, samples[-1, 0], IMAGE_S))
    return np.split(steps_deg, np.r_[0, ends][cuts])[:-1]


def _observe(user: str, images: list[Floats], sizes: list[int], count: int) -> tuple[dict[str, float], list[Columns]]:
    random, half, trials = np.random.default_rng(len(images)), len(images) // 2, []
    designs = {"overlapping": (images, images), "disjoint": (images[:half], images[half:])}
    for (design, pools), size in itertools.product(designs.items(), sizes):
        fits = np.empty(count, PARETO)
        for trial in range(count):
            pool = pools[trial % 2]
            fits[trial] = fit_pareto(np.concatenate([pool[at] for at in random.permutation(len(pool))[:size]]))
        labels = {"person": user, "design": design, "images": size, "testing": np.arange(count) % 2 == 1}
        trials.append(labels | {name: fits[name] for name in _FEATURES})
    excess, fitted = _distributions(np.concatenate(images))
    return {name: adjusted_r_squared(excess, each, 3 if name == "gev" else 2) for name, each in fitted.items()}, trials


def _distributions(steps_deg: Floats) -> tuple[Floats, dict[str, Any]]:
    """The sorted excesses over the threshold, and each distribution's maximum-likelihood fit to them."""
    fit = fit_pareto(steps_deg)
    excess = np.sort(steps_deg[steps_deg <= np.quantile(steps_deg, OUTLIER_QUANTILE)]) - fit["threshold_deg"]
    excess = excess[excess > 0]
    rivals = {
        name: rival(*rival.fit(excess, **({} if name == "gev" else {"floc": 0}))) for name, rival in _RIVALS.items()
    }
    return excess, {"gpd": stats.genpareto(fit["k"], 0, fit["sigma_deg"]), **rivals}


def adjusted_r_squared(ordered: Floats, distribution: Any, parameters: int) -> float:
    """Of the fitted against the empirical distribution function."""
    empirical = (np.arange(len(ordered)) + 0.5) / len(ordered)
    unexplained = np.mean((distribution.cdf(ordered) - empirical) ** 2) / empirical.var()
    return float(1 - unexplained * (len(ordered) - 1) / (len(ordered) - parameters - 1))


def _mean(values: Floats, people: Rows) -> Any:
    return over_people(lambda weights: {"mean": weighted_mean(values, weights)}, people)["mean"]


def _classify(raw: Columns, rows: Rows) -> list[dict[str, Any]]:
    """A test trial with no Fisher matrix is a miss."""
    features, testing = np.column_stack([raw[name][rows] for name in _FEATURES]), raw["testing"][rows]
    people, labels = np.unique(raw["person"][rows], return_inverse=True)
    table = []
    for chosen in [*itertools.combinations(range(6), 1), *itertools.combinations(range(6), 2), range(6)]:
        values, right = features[:, list(chosen)], np.zeros(len(labels), bool)
        known = np.isfinite(values).all(axis=1)
        if (known & testing).any() and (known & ~testing).any():
            values = values / values[known].std(axis=0)  # the classifier's variance floor is common to all features
            classifier = GaussianNB().fit(values[known & ~testing], labels[known & ~testing])
            right[known & testing] = classifier.predict(values[known & testing]) == labels[known & testing]
        accuracy = np.bincount(labels, right) / np.bincount(labels, testing)
        table.append({"features": " + ".join(_FEATURES[at] for at in chosen), "accuracy": _mean(accuracy, people)})
    return table


def _fit_plots(steps_deg: Floats) -> list[Figure]:
    excess, fitted = _distributions(steps_deg)
    densities = new_plot("One observer's steps", "Step (deg)", "Density")
    densities[1].hist(excess, 50, density=True, color="0.85")
    lengths_deg = np.linspace(excess[-1] / 100, excess[-1], 200)
    for name, distribution in fitted.items():
        densities[1].plot(lengths_deg, distribution.pdf(lengths_deg), label=name)
    figure, axes = new_plot("Q-Q plot", "GPD quantile (deg)", "Observed quantile (deg)")
    shares = np.linspace(0.002, 0.998, 200)
    axes.plot(fitted["gpd"].ppf(shares), np.quantile(excess, shares), ".")
    axes.axline((0, 0), slope=1, color="0.4")
    return [with_legend(*densities), figure]


def _mixture_map(raw: Columns, size: int) -> Figure:
    rows = (raw["design"] == "overlapping") & (raw["images"] == size) & np.isfinite(raw["k"])
    points, people = np.column_stack([raw["k"][rows], raw["sigma_deg"][rows]]), raw["person"][rows]
    figure, axes = new_plot(f"Gaussian mixture of trials of {size} images", "k", "sigma (deg)")
    mixture = GaussianMixture(len(set(people)), random_state=0).fit(points[::5])
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 60))
    for person, mean, covariance in zip(np.unique(people), mixture.means_, mixture.covariances_, strict=True):
        axes.plot(*points[people == person][:150].T, ".", markersize=1.5)
        axes.plot(
            *(mean[:, None] + 2 * np.linalg.cholesky(covariance) @ [circle.real, circle.imag]),
            color="0.2",
            linewidth=0.7,
        )
        axes.annotate(person, tuple(np.median(points[people == person], axis=0)), fontsize="x-small", parse_math=False)
    return figure
