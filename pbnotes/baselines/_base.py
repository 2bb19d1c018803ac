"""What the baselines share: each refits a classifier in rounds, on rescaled rows."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.extmath import row_norms

from pbnotes._classifier import MarginClassifier
from pbnotes._features.rescaling import Rescaling, fit_rescaling
from pbnotes._utils.domains import Sample, validate_rows, validate_sample
from pbnotes._utils.parameters import check_parameters
from pbnotes._utils.types import Floats, Matrix


def top_rows(scores: Floats, eligible: NDArray, count: int) -> NDArray:
    """Return the indices of the `count` eligible rows of highest score, or of all if fewer."""
    rows = np.flatnonzero(eligible)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _unit_rescaling(sample: Sample, evens_columns: bool) -> Rescaling:
    """Shrink the wide columns as our own learners do, then the rows to a mean squared norm of 1.

    Only columns whose mean exceeds their standard deviation are centred. They are more than half
    full, so a sparse matrix stays sparse.
    """
    columns = fit_rescaling(sample.X, sample.labels)[0] if evens_columns else None
    peak = abs(sample.X).max() or 1.0  # Squares of the raw entries could overflow.
    X = sample.X / peak
    means = (X.multiply(X) if sparse.issparse(X) else X**2).mean(axis=0), X.mean(axis=0)
    mean_square, mean = (np.asarray(values).ravel() for values in means)
    shift = np.where(2 * mean**2 > mean_square, mean, 0.0)
    scale = 1.0 if columns is None else columns.scale
    length = np.sqrt(row_norms(Rescaling(shift, scale)(X), squared=True).mean()) or 1.0
    return Rescaling(peak * shift, peak * length * scale)


class Baseline(MarginClassifier):
    """A binary classifier that adapts in rounds."""

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    _floats_per_column: ClassVar = 12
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
        self._rescaling = _unit_rescaling(sample, self._evens_columns())
        X = self._rescaling(sample.X)
        for _ in self._rounds(X, sample):
            yield self

    @abstractmethod
    def _rounds(self, X: Matrix, sample: Sample) -> Iterator[None]:
        """Fit on the rescaled rows X. Set the fitted attributes and yield, once a round."""

    def _evens_columns(self) -> bool:
        return True

    def _scores(self, X: Matrix) -> Floats:
        return X @ self.coef_[0] + self.intercept_[0]

    def _margins(self, X: Matrix) -> Floats:
        return self._scores(validate_rows(self, X))
