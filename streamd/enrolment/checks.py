"""Whether gaze is fit to enrol: enough of it, all one person's, and not already someone else's."""

from collections.abc import Sequence

import numpy as np

from streamd.arrays import Floats
from streamd.decision.judge import missing_from_cohort
from streamd.decision.rules import REASONS
from streamd.enrolment.gather import Gathered
from streamd.errors import StreamdError, listed
from streamd.matcher.evidence import SACCADES, SCORED
from streamd.matcher.gallery import Gallery
from streamd.matcher.likelihood import contributions
from streamd.matcher.model import Model

FEWEST_SACCADES = 20

# Log-likelihood ratios. docs/enrolling.md has how often real recordings cross each.
_DOUBTFUL, _SOMEONE_ELSE, _DUPLICATE = -4.0, -8.0, 4.0

_SHORT_SACCADES = 60
_MUCH_MISSING = 0.3


class TwoPeopleError(StreamdError):
    def __init__(self, doubt: str, fix: str) -> None:
        super().__init__(f"{doubt} {fix} If it really is one person, add --force.")
        self.doubt = doubt


def check_quality(user: str, gathered: Sequence[Gathered]) -> list[str]:
    """Refuse too little gaze. Returns warnings about gaze that will do, but poorly."""
    saccades, duration_s = sum(each.saccades for each in gathered), sum(each.duration_s for each in gathered)
    worst = max(gathered, key=lambda each: each.missing_fraction)
    lost = f"The eye was lost for {worst.missing_fraction:.0%} of {worst.source}. Check the tracker's set-up."
    warnings = [lost] if worst.missing_fraction > _MUCH_MISSING else []
    if saccades < FEWEST_SACCADES:
        raise StreamdError(
            f"Too little gaze to enrol {user!r}: {saccades} saccades in {duration_s:.1f} s of "
            f"{listed([each.source for each in gathered])}, and {FEWEST_SACCADES} are needed. "
            + " ".join([*warnings, "Record about a minute of reading."])
        )
    warnings += [f"{each.source} holds no saccades, and was left out." for each in gathered if not each.saccades]
    if saccades < _SHORT_SACCADES:
        warnings.append(f"{saccades} saccades are few, so acceptance will be slow. Add a minute of reading.")
    return warnings


def check_consistency(
    model: Model, user: str, gathered: Sequence[Gathered], earlier: list[Floats], labelled: bool
) -> list[str]:
    """Refuse gaze that is very likely two people's, since both would be accepted. Returns lesser doubts.

    A `labelled` corpus mixes tasks and years, and over hundreds of rows some would differ by chance. So its
    rows are refused for differing from the store, but not from one another.
    """
    known, warnings = list(earlier), []
    for each in gathered:
        halves_judged = each.halves[:, SACCADES.weight].min() >= FEWEST_SACCADES
        if halves_judged and _likeness(model, [each.halves[0]], each.halves[1]) < _DOUBTFUL:
            raise TwoPeopleError(
                f"The two halves of {each.source} look like different people.", f"Record {user!r} again, alone."
            )
        likeness = _likeness(model, known, each.evidence) if known else np.inf
        unlike = f"{each.source} looks like someone other than the rest of {user!r}'s gaze."
        if likeness < _SOMEONE_ELSE and (earlier or not labelled):
            raise TwoPeopleError(unlike, "Check the name, or start afresh with --replace.")
        if likeness < _DOUBTFUL:
            warnings.append(f"{unlike} Another task can do that. If it is a mistake, enrol again with --replace.")
        known.append(each.evidence)
    return warnings


def _likeness(model: Model, recordings: list[Floats], probe: Floats) -> float:
    """To those of `recordings` with the same kind of signal; infinite if there is none to go by."""
    gallery = Gallery(model, [("probe", probe), *(("known", evidence) for evidence in recordings)])
    templates = gallery.templates
    cohort = templates.cohorts[templates.owners == gallery.positions["probe"]]
    alike = templates.only((templates.cohorts == cohort) & (templates.owners == gallery.positions["known"]))
    return float(contributions(alike, probe[None]).sum()) if len(alike.owners) else np.inf


def review(gallery: Gallery, user: str, evidence: Floats) -> tuple[str | None, list[str]]:
    """Whom the newly enrolled `evidence` resembles, if anyone, and warnings about their place in the gallery."""
    templates, position = gallery.templates, gallery.positions[user]
    cohorts = templates.cohorts[templates.owners == position]
    missing = [missing_from_cohort(gallery, cohort) for cohort in cohorts]
    warnings = [REASONS["enrol_more_people"].format(missing=min(filter(None, missing)))] if any(missing) else []
    scores = contributions(templates, evidence[None])[0] @ np.ones(len(SCORED), np.float32)
    # Without a cohort everyone looks alike, so a likeness would mean nothing.
    others = np.flatnonzero(np.isin(templates.cohorts, cohorts[np.equal(missing, 0)]) & (templates.owners != position))
    if not len(others) or scores[others].max() < _DUPLICATE + np.log(len(others)):
        return None, warnings
    twin = gallery.users[templates.owners[others[scores[others].argmax()]]]
    return twin, [
        *warnings,
        f"Likely a duplicate of {twin!r}. If they are one person, forget one of the two.",
    ]
