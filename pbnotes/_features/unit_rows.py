"""Unit rows x̄ = x/‖x‖: all that the solver sees of the data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from pbnotes._utils.memory import batches
from pbnotes._utils.types import Floats, Matrix

FULL = 0.9  # A column is full if more of its entries than this are not zero.


def norms(X: Matrix) -> Floats:
    """Return the Euclidean norm of each row, even where its square would overflow or vanish."""
    with np.errstate(over="ignore", under="ignore"):
        result = row_norms(X)
    extreme = np.flatnonzero((result < 1e-140) | (result > 1e140))
    if len(extreme):
        rows = abs(sparse.csr_array(X[extreme]))
        result[extreme] = rows.max(axis=1).toarray().ravel() * row_norms(normalize(rows, "max"))
    return result


def inverse_lengths(lengths: Floats, constant: float) -> Floats:
    """Return 1/‖(x, constant)‖ from ‖x‖. An all-zero row gets 0, hence the margin 0."""
    lengths = np.hypot(lengths, constant)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def column_fill(X: Matrix) -> Floats:
    """Return the share of each column's entries that are not zero."""
    if sparse.issparse(X):
        return np.bincount(X.indices, X.data != 0, X.shape[1]) / X.shape[0]
    return np.count_nonzero(X, axis=0) / X.shape[0]


def in_use(X: Matrix) -> tuple[NDArray | slice, Matrix]:
    """Return the columns to keep, and X without the others: in hashed text, most are empty."""
    if not sparse.issparse(X) or not 0 < X.nnz < 4 * X.shape[1]:
        return slice(None), X
    used, indices = np.unique(X.indices, return_inverse=True)
    return used, sparse.csr_array((X.data, indices, X.indptr))


@dataclass(frozen=True)
class UnitRows:
    """The matrix whose rows are scaleᵢ·(xᵢ, constant), applied without copying X.

    The last weight belongs to the constant feature, and stays 0 when the constant is 0.
    """

    X: Matrix
    constant: float
    scale: Floats
    columns_are_features: bool = True  #: False for a kernel factor, whose basis is arbitrary

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1] + 1

    def __getitem__(self, rows: NDArray | slice) -> "UnitRows":
        if isinstance(rows, slice) and sparse.issparse(self.X):  # SciPy's own slice is a copy.
            starts = self.X.indptr[rows.start : rows.stop + 1]
            entries = slice(starts[0], starts[-1])
            parts = self.X.data[entries], self.X.indices[entries], starts - starts[0]
            X = sparse.csr_array(parts, (len(starts) - 1, self.X.shape[1]))
        else:
            X = self.X[rows]
        return replace(self, X=X, scale=self.scale[rows])

    def margins(self, w: Floats) -> Floats:
        """Return w·x̄ᵢ for each row."""
        return self.scale * (self.X @ w[:-1] + self.constant * w[-1])

    def combine(self, weights: Floats) -> Floats:
        """Return Σᵢ weightsᵢ·x̄ᵢ."""
        scaled = self.scale * weights
        return np.append(self._transposed @ scaled, self.constant * scaled.sum())

    def combine_squares(self, weights: Floats) -> Floats:
        """Return Σᵢ weightsᵢ·x̄ᵢ², with the square taken entry by entry."""
        if sparse.issparse(self.X):
            data = np.repeat(self.scale, np.diff(self.X.indptr))
            np.square(np.multiply(data, self.X.data, out=data), out=data)
            sums = weights @ sparse.csr_array((data, self.X.indices, self.X.indptr), self.X.shape)
        else:
            sums = sum(
                weights[rows] @ np.square(self.X[rows] * self.scale[rows, None])
                for rows in batches(*self.X.shape)
            )
        return np.append(sums, weights @ np.square(self.constant * self.scale))

    @cached_property
    def fill(self) -> Floats:
        """The share of the rows that use each column. All use the constant, and a kernel factor."""
        if not self.columns_are_features:
            return np.ones(self.shape[1])
        return np.append(column_fill(self.X), 1)

    @property
    def is_sparse(self) -> bool:
        """Whether nearly all entries are zero, as in text, however they are stored."""
        return bool(self.fill.mean() < 1 - FULL)

    def columns(self, positions: NDArray) -> Floats:
        """Return some columns of X, as an array."""
        block = self.X[:, positions]
        return block.toarray() if sparse.issparse(block) else block

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T
