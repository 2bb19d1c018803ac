"""Taking the origin and the unit out of columns, where either would drown the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pbnotes._features.unit_rows import FULL, column_fill, in_use
from pbnotes._utils.public import public
from pbnotes._utils.types import Floats, Matrix

WIDEST = 3  # A column that spreads this many times as far as the informative ones has another unit.
_ENOUGH_ROWS = 4096  # to tell a unit from another


@public("pbnotes.base")
@dataclass(frozen=True)
class Rescaling:
    """The map x ↦ (x − shift)/scale, column by column. Sparse rows stay sparse."""

    shift: Floats
    scale: Floats | float

    def __call__(self, X: Matrix) -> Matrix:
        if not sparse.issparse(X):
            X = X - self.shift
            return np.divide(X, self.scale, out=X)
        X = _shifted(X, self.shift)
        X.data /= np.broadcast_to(self.scale, X.shape[1])[X.indices]
        X.sum_duplicates()
        # Rebuilt this way, the indices narrow to int32 if they can, as libsvm and liblinear need.
        return sparse.csr_array(sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape))

    def undo(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Turn linear models of the rescaled rows, one in each row of `w`, into raw ones."""
        coef = w / self.scale
        return coef, b - coef @ self.shift


def _shifted(X: Matrix, shift: Floats) -> sparse.csr_array:
    ones = sparse.csr_array(np.ones((X.shape[0], 1)))
    return sparse.csr_array(X) - ones @ sparse.csr_array(shift[None])


def fit_rescaling(X: Matrix, signs: Floats) -> tuple[Rescaling | None, NDArray]:
    """Return the rescaling for these source rows, or None if they need none, and the full columns.

    Full columns are centred on their median. Columns that spread far more than those which predict
    the label are shrunk. Standardising them all would inflate the rare and the noisy ones.
    """
    width = X.shape[1]
    if len(signs) > _ENOUGH_ROWS:  # The rows are evenly spaced within each class.
        classes = (np.flatnonzero(signs == sign) for sign in (-1, 1))
        kept = np.concatenate([rows[:: 1 + 2 * len(rows) // _ENOUGH_ROWS] for rows in classes])
        X, signs = X[kept], signs[kept]
    used, X = in_use(sparse.csr_array(X))
    full = column_fill(X) > FULL  # Centring these adds little to a sparse matrix.
    centre = np.zeros(X.shape[1])
    if full.any():
        centre[full] = np.median(X[:, full].toarray(), axis=0)
    factors = _excess_spread(_shifted(X, centre), signs)
    if not full.any() and factors.max() == 1:
        return None, np.empty(0, dtype=int)
    shift, scale = np.zeros(width), np.ones(width)
    shift[used], scale[used] = centre, factors
    return Rescaling(shift, scale), np.arange(width)[used][full]


def _excess_spread(X: sparse.csr_array, signs: Floats) -> Floats:
    """Return the factor by which each column is too wide, or 1. X stores no zero."""

    def column_sums(values: Floats | None) -> Floats:
        return np.bincount(X.indices, values, X.shape[1]).astype(float)

    counts = column_sums(None)
    # The geometric mean of the entries, which an outlier hardly moves.
    units = np.exp(column_sums(np.log(np.abs(X.data))) / np.maximum(counts, 1))
    bounded = np.clip(X.data / units[X.indices], -WIDEST, WIDEST)
    labels = np.repeat(signs - signs.mean(), np.diff(X.indptr))
    evidence = column_sums(bounded * labels) ** 2 / np.maximum(column_sums(bounded**2), 1e-300)
    if not evidence.any():
        return np.ones(X.shape[1])
    # Three quarters of the evidence for the label lies in columns of at least this unit.
    unit = np.quantile(units, 0.25, weights=evidence, method="inverted_cdf")
    spreads = units * np.sqrt(counts / len(signs)) / unit
    return np.where(spreads > WIDEST, spreads, 1.0)
