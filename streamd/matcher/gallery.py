"""The people enrolled, ready to be compared with."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.matcher.cohort import BUILT_IN, assign_cohorts, nearest_kinds
from streamd.matcher.evidence import SCORED, WIDTH, means, saccade_size_deg
from streamd.matcher.likelihood import Templates, contributions, prepare
from streamd.matcher.model import Model
from streamd.matcher.shortlist import sketch

_BUILT_IN_PEOPLE = 10  # how many enrolled people the model's own centre is worth, on a signal that it knows
_ENOUGH_TO_CENTRE = 10_000
_FEWEST_TO_CENTRE = 3  # centring two people on their mean would only make them opposites
_SAME_TASK_WITHIN = 1.5  # saccades to dots average 5 to 9 degrees, and those of reading 2.6 to 4.3
_OWN_TASK_WITHIN = 1.2  # one person varies less
_ENOUGH_OTHERS = 200
_ONE_HOT = np.eye(len(SCORED), dtype=np.float32)


class Gallery:
    """A person has one template for each kind of signal that they enrolled on, and scores as their best."""

    def __init__(self, model: Model, recordings: Iterable[tuple[str, Floats]]) -> None:
        recordings = list(recordings)
        self.model, self.users = model, sorted({user for user, _ in recordings})
        self.positions = {user: index for index, user in enumerate(self.users)}
        owners = np.array([self.positions[user] for user, _ in recordings], np.int64)
        evidence = np.array([evidence for _, evidence in recordings], np.float32).reshape(-1, WIDTH)
        cohorts, self.signals = assign_cohorts(model, evidence)
        self._recordings = (evidence, owners, cohorts)

        keys, inverse = np.unique(cohorts * len(self.users) + owners, return_inverse=True)
        cohorts, owners = np.divmod(keys, max(len(self.users), 1))
        pooled = _pool(evidence, inverse, len(keys))
        self.cohort_people = np.bincount(cohorts, minlength=self.signals.cohorts.max() + 1)
        members = np.split(pooled, self.cohort_people.cumsum()[:-1])
        centres = [
            _centre(model, each[:: 1 + len(each) // _ENOUGH_TO_CENTRE], number) for number, each in enumerate(members)
        ]
        self.templates = make_templates(model, pooled, owners, cohorts, np.array(centres))

    @cached_property
    def sketches(self) -> Rows:
        return sketch(self.templates.vectors)

    def at_widest_task(self, user: str) -> "Gallery":
        """Only the recordings whose saccades are about as large as `user`'s largest: the dots, if they have them.

        Pooling with reading would dilute those. And a task, like a tracker, makes everyone who does it look
        alike, so the cohort must have done it too.
        """
        evidence, owners, cohorts = self._recordings
        own, sizes_deg = owners == self.positions[user], saccade_size_deg(evidence)
        least_deg = sizes_deg[own].max() / np.where(own, _OWN_TASK_WITHIN, _SAME_TASK_WITHIN)
        alike = (sizes_deg >= least_deg) & np.isin(cohorts, cohorts[own])
        rows = [*np.flatnonzero(alike & own), *np.flatnonzero(alike & ~own)[:_ENOUGH_OTHERS]]
        return Gallery(self.model, [(self.users[owners[row]], evidence[row]) for row in rows])

    def scores(self, probes: Floats, parts: slice | list[int] = slice(None)) -> Floats:
        """(probes, users): the log of how much likelier each probe is from that user than from a stranger."""
        scores = np.full((len(probes), len(self.users)), -np.inf, np.float32)
        ratios = contributions(self.templates, np.ascontiguousarray(probes, np.float32))
        _keep_best(scores, self.templates.owners, ratios @ _ONE_HOT[parts].sum(axis=0))
        return scores


def against_everyone(scores: Floats) -> Floats:
    """Turn ratios against a stranger into ratios against anyone else: a stranger, or as likely another user.

    No score rises by more than log 2, so a threshold keeps most of its meaning for people who are not enrolled.
    """
    if scores.shape[-1] < 2:
        return scores
    likelihoods = np.exp(np.minimum(scores, 600), dtype=np.float64)
    # Sums from each side, since taking a large likelihood back out of the total would leave only rounding.
    others = np.zeros_like(likelihoods)
    others[:, 1:] += likelihoods[:, :-1].cumsum(axis=1)
    others[:, :-1] += likelihoods[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return np.asarray(scores - np.log((1 + others / (scores.shape[-1] - 1)) / 2), np.float32)


def _centre(model: Model, evidence: Floats, cohort: int) -> Floats:
    """It includes the very person compared with, which leaves impostors' cosines unbiased."""
    centre, people = np.zeros(WIDTH, np.float32), len(evidence)
    if people >= _FEWEST_TO_CENTRE:
        centre = means(evidence).mean(axis=0)
    if people and cohort == BUILT_IN:
        share = people / (people + _BUILT_IN_PEOPLE) if people >= _FEWEST_TO_CENTRE else 0
        centre = share * centre + (1 - share) * model.centres[nearest_kinds(model, evidence)].mean(axis=0)
    return centre


def make_templates(model: Model, evidence: Floats, owners: Rows, cohorts: Rows, centres: Floats) -> Templates:
    vectors = _prepare_all(evidence, cohorts, centres)
    return Templates(vectors, owners, cohorts, centres, model.pareto_whitening, model.calibration)


@kernel
def _prepare_all(evidence: Floats, cohorts: Rows, centres: Floats) -> Floats:
    vectors = np.zeros_like(evidence)
    for index in range(len(evidence)):
        prepare(evidence[index], centres[cohorts[index]], vectors[index])
    return vectors


@kernel
def _pool(evidence: Floats, groups: Rows, count: int) -> Floats:
    pooled = np.zeros((count, WIDTH), np.float32)
    for index in range(len(evidence)):
        for column in range(WIDTH):
            pooled[groups[index], column] += evidence[index, column]
    return pooled


@kernel
def _keep_best(scores: Floats, owners: Rows, by_template: Floats) -> None:
    for probe in range(len(scores)):
        for index in range(len(owners)):
            scores[probe, owners[index]] = max(scores[probe, owners[index]], by_template[probe, index])
