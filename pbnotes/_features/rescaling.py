"""Taking the origin and the unit out of columns, where either would drown the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pbnotes._features.unit_rows import FULL, column_fill, in_use
from pbnotes._utils.public import public
from pbnotes._utils.types import Floats, Matrix

WIDEST = 3  # A column that spreads this many times as far as the informative ones has another unit.
_ENOUGH_ROWS = 4096  # of a class, to tell a unit from another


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


def fit_rescaling(X: Matrix, labels: Floats) -> tuple[Rescaling | None, NDArray]:
    """Return the rescaling for these rows, or None if they need none, and the centred columns.

    Full columns are centred on their median. Columns that spread far more than those which predict
    the label are shrunk. Standardising them all would inflate the rare and the noisy ones.
    Target rows, whose label is 0, only give a unit to the columns that the source never uses.
    """
    width = X.shape[1]
    groups = [np.flatnonzero(labels == label) for label in (-1, 1, 0)]
    *classes, target = (rows[:: 1 + len(rows) // _ENOUGH_ROWS] for rows in groups)
    source = np.concatenate(classes)
    spreads = np.zeros(width)
    used, sample = in_use(sparse.csr_array(X[target]))
    sample.eliminate_zeros()
    spreads[used] = _units_and_spreads(sample)[1]

    used, sample = in_use(sparse.csr_array(X[source]))
    full = column_fill(sample) > FULL  # Centring these adds little to a sparse matrix.
    centre = np.zeros(sample.shape[1])
    if full.any():
        centre[full] = np.median(sample[:, full].toarray(), axis=0)
    sample = _shifted(sample, centre)
    units, own = _units_and_spreads(sample)
    # A constant, such as a date, says nothing and may move later: it is shrunk to nothing.
    spreads[used] = np.select([own > 0, full], [own, np.inf], spreads[used])
    unit = _informative_unit(sample, units, labels[source])
    wide = np.flatnonzero(spreads > WIDEST * unit)
    if not full.any() and not len(wide):
        return None, wide
    shift, scale = np.zeros(width), np.ones(width)
    shift[used], scale[wide] = centre, spreads[wide] / unit
    return Rescaling(shift, scale), np.arange(width)[used][full]


def _units_and_spreads(X: sparse.csr_array) -> tuple[Floats, Floats]:
    """Return the size of each column's stored entries, and of all its entries. X stores no zero."""
    counts = np.bincount(X.indices, None, X.shape[1])
    # The geometric mean, which an outlier hardly moves.
    units = np.exp(
        np.bincount(X.indices, np.log(np.abs(X.data)), X.shape[1]) / np.maximum(counts, 1)
    )
    return units, units * np.sqrt(counts / max(X.shape[0], 1))


def _informative_unit(X: sparse.csr_array, units: Floats, signs: Floats) -> float:
    """Return the unit such that three quarters of the evidence for the label is in larger ones."""
    bounded = np.clip(X.data / units[X.indices], -WIDEST, WIDEST)
    labels = np.repeat(signs - signs.mean(), np.diff(X.indptr))
    products, squares = (
        np.bincount(X.indices, v, X.shape[1]) for v in (bounded * labels, bounded**2)
    )
    evidence = products**2 / np.maximum(squares, 1e-300)
    if not evidence.any():
        return float(units.max())
    return float(np.quantile(units, 0.25, weights=evidence, method="inverted_cdf"))
