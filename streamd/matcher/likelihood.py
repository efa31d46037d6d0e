"""From two amounts of evidence, and their similarity, to a log-likelihood ratio.

For each part the ratio is linear in the similarity. Its slope and offset grow with the reliability of the
comparison, which starts at zero and saturates: a session has an offset of its own that no amount of gaze
averages away, so neither may the ratio grow without bound.
"""

import numpy as np

from streamd.arrays import Floats

TERMS = 4

_HALF_RELIABLE = 1.0  # weight, in units of a typical 5 s


def reliability(weight: Floats) -> Floats:
    return np.sqrt(weight / (weight + _HALF_RELIABLE))


def terms(similarity: Floats, reliable: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """What a part's calibration weighs. `reliable` is the product of both sides' reliabilities."""
    scaled, squared = similarity * reliable, reliable * reliable
    return scaled, scaled * squared, squared, squared * squared
