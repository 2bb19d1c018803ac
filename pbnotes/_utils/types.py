"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
#: Rows of any kind: an array, a sparse matrix, a data frame, a list of texts.
Matrix: TypeAlias = Any
