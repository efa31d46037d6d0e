import numpy as np
import pytest
from scipy import integrate, stats

from streamd.pareto.fit import MIN_STEPS, fit_pareto
from streamd.pareto.rolling import RollingPareto


def drawn(k, count=2000, seed=0):
    return 0.05 + stats.genpareto.rvs(k, scale=0.4, size=count, random_state=seed)


@pytest.mark.parametrize("k", [-0.45, -0.2, 0.0, 0.3, 1.0])
def test_the_fit_agrees_with_scipy(k):
    steps = drawn(k)
    expected_k, _, sigma = stats.genpareto.fit(steps[steps <= np.quantile(steps, 0.999)] - steps.min(), floc=0)
    fit = fit_pareto(steps)
    assert (fit["k"], fit["sigma_deg"]) == pytest.approx((expected_k, sigma), abs=3e-4)


@pytest.mark.parametrize("k", [-0.2, 0.0, 0.4])
def test_the_fisher_matrix_agrees_with_numerical_integration(k):
    fit = fit_pareto(drawn(k))
    point = np.array([fit["k"], fit["sigma_deg"]])

    def outer_score(share):
        x = stats.genpareto.ppf(share, point[0], scale=point[1])
        above, below = (
            stats.genpareto.logpdf(x, *np.insert((point + step * np.eye(2)).T, 1, 0, 0)) for step in (1e-6, -1e-6)
        )
        return np.outer(above - below, above - below) / 4e-12

    fisher = integrate.quad_vec(outer_score, 0, 1 - 1e-10, epsrel=1e-4)[0]
    expected = (np.linalg.det(fisher), np.trace(fisher), *np.linalg.eigvalsh(fisher))
    assert fit[["determinant", "trace", "smaller", "larger"]].item() == pytest.approx(expected, rel=2e-3)


def test_k_passes_smoothly_through_zero():
    base = stats.expon.ppf((np.arange(500) + 0.5) / 500)
    low, high = 0.9, 1.2
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if fit_pareto(base**middle)["k"] < 0 else (low, middle)
    fit = fit_pareto(base**high)
    assert abs(fit["k"]) < 1e-6
    assert fit["sigma_deg"] == pytest.approx((base[:-1] ** high - base[0] ** high).mean(), rel=1e-5)


@pytest.mark.parametrize("k", [-0.7, -1.5])
def test_there_is_no_fisher_matrix_from_minus_a_half_down(k):
    fit = fit_pareto(drawn(k))
    assert fit["k"] == pytest.approx(max(k, -1), abs=0.06)
    assert np.isnan(fit["determinant"])


@pytest.mark.parametrize("steps", [[], drawn(0, MIN_STEPS - 1), np.ones(100)], ids=["none", "too few", "all equal"])
def test_steps_that_cannot_be_fitted_give_nan(steps):
    assert fit_pareto(steps)["steps"] == len(steps)
    assert np.isnan(fit_pareto(steps)["k"])


def test_the_rolling_fit_is_the_cold_fit_of_its_window():
    steps, ends = np.r_[drawn(0.4, 600), drawn(-0.3, 600)], np.arange(40, 1201, 8)
    for end, fit in zip(ends, RollingPareto(200).update(steps, ends), strict=True):
        assert fit["k"] == pytest.approx(fit_pareto(steps[max(end - 200, 0) : end])["k"], abs=1e-5)
