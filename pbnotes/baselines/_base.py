"""What DASVM and CODA share: both refit a classifier in rounds, on rows that they label."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from pbnotes._classifier import MarginClassifier
from pbnotes._utils.domains import validate_rows, validate_sample
from pbnotes._utils.parameters import (
    check_parameters,
)
from pbnotes._utils.public import public
from pbnotes._utils.types import Floats, Matrix


def top_rows(scores: Floats, eligible: NDArray, count: int) -> NDArray:
    """Return the indices of the `count` eligible rows of highest score, or of all if fewer."""
    rows = np.flatnonzero(eligible)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


@public("pbnotes.baselines")
class Rescaling:
    """The map x ↦ (x − shift)/scale, after which the rows of `X` have a mean squared norm of 1.

    Only columns whose mean exceeds their standard deviation are centred. They are more than half
    full, so a sparse matrix stays sparse.
    """

    def __init__(self, X: Matrix) -> None:
        peak = abs(X).max() or 1.0
        X = X / peak  # Squares of the raw entries could overflow.
        squares = X.multiply(X) if sparse.issparse(X) else X**2
        mean, mean_square = (np.asarray(A.mean(axis=0)).ravel() for A in (X, squares))
        self.shift = peak * np.where(2 * mean**2 > mean_square, mean, 0.0)
        centred = self._centre(X, np.where(self.shift, mean, 0.0))
        entries = centred.data if sparse.issparse(X) else centred
        self.scale = peak * (np.sqrt(np.sum(entries**2) / X.shape[0]) or 1.0)

    @staticmethod
    def _centre(X: Matrix, shift: Floats) -> Matrix:
        if not sparse.issparse(X):
            return X - shift
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        X = sparse.csr_array(X) - ones @ sparse.csr_array(shift[None])
        X.sum_duplicates()
        X.indices, X.indptr = sparse.safely_cast_index_arrays(X, np.int32, "libsvm and liblinear")
        return X

    def __call__(self, X: Matrix) -> Matrix:
        return self._centre(X, self.shift) / self.scale

    def undo(self, w: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Turn linear models of the rescaled rows, one in each row of `w`, into raw ones."""
        coef = w / self.scale
        return coef, b - coef @ self.shift


class SelfLabelling(MarginClassifier):
    """A binary classifier that adapts by labelling target rows, a few in each round."""

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    _floats_per_column: ClassVar[int]
    coef_: Floats
    intercept_: Floats

    def fit(self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Fit on the rows of both domains, as :meth:`pbnotes.base.GaussianVote.fit` does."""
        for _ in self.staged_fit(X, y, sample_domain):
            pass
        return self

    def staged_fit(
        self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None = None
    ) -> Iterator[Self]:
        """Fit as `fit` does, and yield this same estimator, ready to predict, after each round."""
        check_parameters(self)
        sample = validate_sample(
            self, X, y, sample_domain, floats_per_column=self._floats_per_column
        )
        self.classes_ = sample.classes
        self._rescaling = Rescaling(sample.X)
        labels = np.zeros(len(sample.is_source))
        labels[sample.is_source] = sample.signs
        for _ in self._rounds(self._rescaling(sample.X), labels, sample.is_source):
            yield self

    @abstractmethod
    def _rounds(self, X: Matrix, labels: Floats, is_source: NDArray) -> Iterator[None]:
        """Set the fitted attributes and yield, once a round. A label of 0 means unlabelled."""

    def _scores(self, X: Matrix) -> Floats:
        return X @ self.coef_[0] + self.intercept_[0]

    def _margins(self, X: Matrix) -> Floats:
        return self._scores(validate_rows(self, X))
