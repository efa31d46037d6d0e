import numpy as np
import pytest
from scipy.integrate import solve_ivp

import streamd
from streamd.pipeline.tape import Tape
from streamd.plant.estimate import RunningPlant
from streamd.plant.fit import FIT, PAPER_DEFAULTS, fit_plants, prior_plant
from streamd.plant.model import Plant
from streamd.plant.simulate import simulate
from tests.helpers import gaze_of


def by_scipy(opc, landing_deg, duration_ms):
    """The equations of docs/methods.md, in absolute forces, with nothing shared with the product."""
    se_ag, se_ant, lt_ag, lt_ant, b_ag, b_ant, b_p, c_ag, c_ant, inertia, *rest = opc
    on_ag, on_ant, off_ag, off_ant, intercept, pulse_ag, pulse_ant, width = rest
    s_ag, s_ant = se_ag + lt_ag, se_ant + lt_ant

    def holding(angle):
        return (
            s_ag / se_ag * (intercept + c_ag * angle) + lt_ag * angle,
            s_ant / se_ant * (intercept + c_ant * angle) - lt_ant * angle,
        )

    def slopes(ms, state):
        angle, v, p, q, f_ag, f_ant = state
        n_ag, tau_ag = (
            (holding(0)[0], 1) if ms < 3 else (pulse_ag, on_ag) if ms < 3 + width else (holding(landing_deg)[0], off_ag)
        )
        n_ant, tau_ant = (pulse_ant, off_ant) if ms < 6 + width else (holding(landing_deg)[1], on_ant)
        return [
            v / 1000,
            (se_ag * (p - angle) + se_ant * (q - angle) - (c_ag - c_ant) * angle - b_p * v) / inertia / 1000,
            se_ag / (s_ag * b_ag) * (se_ag * angle - s_ag * p + f_ag) / 1000,
            se_ant / (s_ant * b_ant) * (se_ant * angle - s_ant * q - f_ant) / 1000,
            (n_ag - f_ag) / tau_ag,
            (n_ant - f_ant) / tau_ant,
        ]

    rest_state = [0, 0, holding(0)[0] / s_ag, -holding(0)[1] / s_ant, *holding(0)]
    return solve_ivp(slopes, (0, duration_ms), rest_state, t_eval=range(duration_ms + 1), rtol=1e-7, max_step=0.25).y[0]


@pytest.mark.parametrize(("seed", "landing_deg"), [(0, 2.0), (1, 8.0), (2, 20.0)])
def test_the_simulator_agrees_with_scipy(seed, landing_deg):
    opc = prior_plant(np.array([landing_deg]))[0] * np.exp(np.random.default_rng(seed).normal(0, 0.25, 18))
    np.testing.assert_allclose(
        simulate(opc, landing_deg, 120), by_scipy(opc, landing_deg, 120), atol=0.005 * landing_deg
    )


def test_the_simulator_is_stable_where_forward_euler_is_not():
    opc = PAPER_DEFAULTS.copy()
    opc[Plant._fields.index("inertia")] /= 10
    assert simulate(opc, 10, 1000)[-1] == pytest.approx(10, abs=0.01)


def test_real_saccades_are_fitted_within_0_035_degrees(data):
    saccades = streamd.saccades(*sorted((data / "gazebase").glob("*r2s1*.parquet")))
    errors_deg = [each["fit_error_deg"] for each in saccades if each["amplitude_deg"] >= 4]
    print(f"median {np.median(errors_deg):.4f} deg over {len(errors_deg)} saccades")
    assert np.median(errors_deg) <= 0.035


def test_a_fit_is_the_same_alone_as_in_a_batch():
    movements, fits, _ = Tape(None, gaze_of(1, 30)).batch
    alone = np.concatenate([fit_plants(movements[index : index + 1]) for index in range(40)])
    assert np.isfinite(alone["error_deg"]).sum() > 10
    np.testing.assert_array_equal(alone["opc"], fits["opc"][:40])


def test_both_axes_of_an_oblique_saccade_are_fitted():
    samples = gaze_of(1, 10)
    samples[:, 2] = 0.6 * samples[:, 1]
    largest = max(streamd.saccades(streamd.ArraySource(samples)), key=lambda each: each["amplitude_deg"])
    assert list(largest["opc"]) == list(largest["minor_opc"]) == list(Plant._fields)
    assert len(Plant._fields) == 18


def test_the_running_estimate_narrows_and_then_forgets():
    plant, random = RunningPlant(), np.random.default_rng(0)

    def after(count, log_ratio):
        fits = np.zeros(count, FIT)
        fits["log_ratio"] = random.normal(log_ratio, 0.2, (count, 2, 18))
        fits["log_ratio"][:, 1] = np.nan
        plant.update(fits)
        assert plant.describe()["vertical"] is None
        estimate = plant.describe()["horizontal"]
        return estimate["opc"]["inertia"] / 0.000043, np.mean(list(estimate["relative_error"].values()))

    assert after(9, 0)[1] == pytest.approx(0.2 / 3, rel=0.25)
    assert after(400, 0) == pytest.approx((1, 0.2 / np.sqrt(127)), rel=0.1)
    assert after(400, np.log(2))[0] == pytest.approx(2, rel=0.06)
