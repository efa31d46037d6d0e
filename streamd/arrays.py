"""The array types that the stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Rows = NDArray[Any]
"""A structured array, or one of indices."""
Row = Any
"""One element of a structured array. Inside a kernel its fields are attributes."""
