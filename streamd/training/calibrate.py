"""Fits the weights that turn similarities into log-likelihood ratios, on people that a model has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from streamd.arrays import Floats, Rows
from streamd.errors import StreamdError
from streamd.matcher.cohort import nearest_kinds
from streamd.matcher.evidence import SCORED
from streamd.matcher.gallery import make_templates
from streamd.matcher.likelihood import TERMS, contributions
from streamd.matcher.model import Model
from streamd.training.takes import Corpus, Take, summed

_PROBES_S = (0.5, 1, 1, 2, 2, 3, 3, 5, 5, 8, 12, 20, 40, 100)
_ENROLMENTS_S = (15, 60, 60, np.inf)
_IMPOSTORS_PER_PROBE = 24
_UNLIKE_SHARE = 0.05
_PRIOR = 0.05  # the fit is best near the odds at which a lock decides, rather than at even odds
_LEAST_WEIGHT = 0.1  # a part that the others make redundant on this corpus may not be so on another tracker


class Trials(NamedTuple):
    terms: Floats  # (n, scored parts, TERMS)
    genuine: Rows


def hold_trials(corpus: Corpus, takes: list[Take], model: Model, seed: int) -> Trials:
    """Compare stretches of each recording with enrolments from other sessions, as if each were enrolled alone."""
    random = np.random.default_rng(seed)
    takes = [take for take in takes if take.treatment == "none" and not take.disguise and len(take.released_s)]
    evidence = [corpus.evidence(model, take) for take in takes]
    enrolments = np.concatenate(
        [summed(take, rows, [(0, random.choice(_ENROLMENTS_S))]) for take, rows in zip(takes, evidence, strict=True)]
    )
    templates = make_templates(
        model, enrolments, np.arange(len(takes)), nearest_kinds(model, enrolments), model.centres
    )
    # The ratios are linear in the calibration, so a weight of one on each term in turn reads that term out.
    units = [np.tile(unit, (len(SCORED), 1)) for unit in np.eye(TERMS, dtype=np.float32)]
    users = np.array([take.recording.user for take in takes])
    tasks = np.array([take.recording.task for take in takes])
    rates = np.array([take.rate_hz for take in takes])
    sessions = np.array([take.recording.sitting for take in takes])

    # A change of task or tracker is the rarer use, unless the corpus has nothing else.
    repeated = len({*zip(users, tasks, sessions, strict=True)}) > len({*zip(users, tasks, strict=True)})
    unlike_share = _UNLIKE_SHARE if repeated else 1.0

    terms, genuine = [], []
    for index, (take, rows) in enumerate(zip(takes, evidence, strict=True)):
        starts_s = random.random(len(_PROBES_S)) * np.maximum(take.released_s[-1] - np.array(_PROBES_S), 0)
        probes = summed(take, rows, list(zip(starts_s, starts_s + _PROBES_S, strict=True)))
        own = np.flatnonzero((users == users[index]) & (sessions != sessions[index]))
        # The hardest impostors are those at the same task on the same tracker.
        alike = (tasks == tasks[index]) & (np.abs(np.log(rates / rates[index])) < 0.2)
        others = np.flatnonzero(users != users[index])
        others = others[np.argsort(random.random(len(others)) - alike[others])][:_IMPOSTORS_PER_PROBE]
        own = own[alike[own] | (random.random(len(own)) < unlike_share)]
        rivals = templates.only(np.r_[own, others])
        chosen = np.stack([contributions(rivals._replace(calibration=unit), probes) for unit in units], axis=-1)
        terms.append(chosen.reshape(-1, len(SCORED), TERMS))
        genuine.append(np.tile(np.arange(chosen.shape[1]) < len(own), len(probes)))
    return Trials(np.concatenate(terms), np.concatenate(genuine))


def calibrate(trials: list[Trials]) -> Floats:
    """Calibrate each part by itself, so that its ratio means something alone, then weigh them by what they add."""
    terms = np.concatenate([trial.terms for trial in trials]).astype(np.float64)
    genuine = np.concatenate([trial.genuine for trial in trials])
    if genuine.all() or not genuine.any():
        raise StreamdError("Calibration needs people with two sessions. Add recordings, or mend the session column.")
    slopes_and_offsets = [(0, None), (0, None), (None, None), (None, None)]  # likeness never counts against anyone
    alone = np.array([_regress(terms[:, part], genuine, slopes_and_offsets) for part in range(len(SCORED))])
    weights = _regress((terms * alone).sum(axis=-1), genuine, [(_LEAST_WEIGHT, None)] * len(SCORED))
    return np.asarray(alone * weights[:, None], np.float32)


def _regress(design: Floats, genuine: Rows, bounds: Sequence[tuple[float | None, None]]) -> Floats:
    """Prior-weighted logistic regression, with no intercept: no evidence must score zero."""
    sign = np.where(genuine, 1.0, -1.0)
    weight = np.where(genuine, _PRIOR / genuine.sum(), (1 - _PRIOR) / (~genuine).sum()) / _PRIOR
    ridge = 0.02 / genuine.sum()  # keeps a small corpus, which may separate perfectly, from certainty

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        margin = sign * (design @ coefficients + special.logit(_PRIOR))
        gradient = -(weight * sign * special.expit(-margin)) @ design + 2 * ridge * coefficients
        return float(weight @ np.logaddexp(0, -margin) + ridge * coefficients @ coefficients), gradient

    fit = optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds, options={"ftol": 1e-12})
    return np.asarray(fit.x)
