"""From a user's rows to the solver's unit rows, and from its weights back to margins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from pbnotes._features.kernels import Kernel, factorise, not_positive_semidefinite
from pbnotes._features.rescaling import Rescaling
from pbnotes._features.unit_rows import UnitRows, in_use, inverse_lengths, norms
from pbnotes._utils.memory import batches
from pbnotes._utils.public import public
from pbnotes._utils.threads import BLAS
from pbnotes._utils.types import Floats, Matrix

#: The constant feature, in typical lengths of the centred columns. Tuned on the shift suite.
CONSTANT = 2.0


@public("pbnotes.base")
class LinearFunction(NamedTuple):
    """x ↦ (coef·x + intercept)/‖(x, constant)‖, where x is the row after `rescaling`, if any."""

    coef: Floats
    intercept: float
    constant: float
    rescaling: Rescaling | None = None

    def margins(self, X: Matrix) -> Floats:
        """Return the margin of each row of an array or a CSR matrix."""
        X = rescaled(X, self.rescaling)
        return (X @ self.coef + self.intercept) * inverse_lengths(norms(X), self.constant)


def rescaled(X: Matrix, rescaling: Rescaling | None) -> Matrix:
    return X if rescaling is None else rescaling(X)


def linear_constant(X: Matrix, centred: NDArray) -> float:
    """Return a constant feature that makes the intercept cheap, and drowns no sparse row.

    It matches the largest of the columns that were not centred, which is enough to centre that one.
    """
    sizes = np.asarray(abs(X).sum(axis=0)).ravel() / X.shape[0]
    sizes[centred] = 0
    length = np.median(norms(X[:, centred])) if len(centred) else 0
    return float(max(sizes.max(), CONSTANT * length) or abs(X).max() or 1)


class LinearMap:
    """The features are the columns themselves."""

    def __init__(self, X: Matrix, constant: float) -> None:
        self._width = X.shape[1]
        self._used, X = in_use(X)
        self.rows = UnitRows(X, constant, inverse_lengths(norms(X), constant))

    def function(self, w: Floats, rescaling: Rescaling | None) -> LinearFunction:
        coef = np.zeros(self._width)
        coef[self._used] = w[:-1]
        return LinearFunction(coef, w[-1] * self.rows.constant, self.rows.constant, rescaling)


@public("pbnotes.base")
@dataclass(frozen=True)
class KernelFunction:
    """x ↦ (Σⱼ dual_coefⱼ·k(landmarkⱼ, x) + intercept)/√(k(x, x) + constant²).

    Here x is the row after `rescaling`, if any. The landmarks are training rows, rescaled too.
    """

    kernel: Kernel | None  #: None when it is precomputed
    support: NDArray  #: the landmarks' positions among the training rows
    landmarks: Matrix | None
    error: float
    dual_coef: Floats
    intercept: float
    constant: float
    typical_length: float  #: stands in for √k(x, x), which a precomputed kernel does not give
    rescaling: Rescaling | None = None

    def margins(self, X: Matrix) -> Floats:
        """Return the margin of each row of an array or a CSR matrix."""
        X = rescaled(X, self.rescaling)
        if self.kernel is None:
            scores = safe_sparse_dot(X[:, self.support], self.dual_coef)
            lengths = np.full(X.shape[0], self.typical_length)
        else:
            scores = np.zeros(X.shape[0])
            for rows in batches(X.shape[0], len(self.dual_coef)) if len(self.dual_coef) else []:
                scores[rows] = self.kernel(X[rows], self.landmarks) @ self.dual_coef
            lengths = np.sqrt(np.abs(self.kernel.diagonal(X)))
        return (scores + self.intercept) * inverse_lengths(lengths, self.constant)


class KernelMap:
    """The features are the columns of a low-rank factor of the kernel matrix."""

    def __init__(
        self, X: Matrix, intercept_scaling: float | str, kernel: Kernel | None, max_rank: int | None
    ) -> None:
        self._X, self._kernel = X, kernel
        if kernel is None:
            _check_gram_matrix(X)
        diagonal = X.diagonal() if kernel is None else kernel.diagonal(X)
        if (diagonal < 0).any():
            raise not_positive_semidefinite()
        lengths = np.sqrt(diagonal)
        self._typical_length = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
        with BLAS.limit(limits=1 if len(lengths) < 10_000 else None):
            self.factor = factorise(self._block, inverse_lengths(lengths, 0), max_rank)
        constant = self._typical_length if isinstance(intercept_scaling, str) else intercept_scaling
        scale = inverse_lengths(lengths, constant)
        self.rows = UnitRows(self.factor.L, constant, scale, columns_are_features=False)

    def _block(self, rows: NDArray | slice, columns: NDArray) -> Floats:
        if self._kernel is not None:
            return self._kernel(self._X[rows], self._X[columns])
        values = self._X[:, columns][rows]
        return values.toarray() if sparse.issparse(values) else values

    def function(self, w: Floats, rescaling: Rescaling | None) -> KernelFunction:
        support, constant = self.factor.landmarks, self.rows.constant
        return KernelFunction(
            self._kernel,
            support,
            None if self._kernel is None else self._X[support],
            self.factor.error,
            self.factor.dual_weights(w[:-1]),
            w[-1] * constant,
            constant,
            self._typical_length,
            rescaling,
        )


def _check_gram_matrix(K: Matrix) -> None:
    if K.shape[0] != K.shape[1]:
        raise ValueError(
            "A precomputed kernel must be a square matrix over all source and target rows, "
            f"got shape {K.shape}."
        )
    probe = np.cos(np.arange(K.shape[0]))  # Spares a transposed copy of the matrix.
    if np.abs(K @ probe - probe @ K).max() > 1e-4 * np.abs(K.diagonal()).max() * len(probe) ** 0.5:
        raise ValueError("A precomputed kernel must be symmetric.")
