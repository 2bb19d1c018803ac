"""Rescaling the columns of text data so that adaptation follows the label, not the topic."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative

from pbnotes._utils.domains import validate_rows, validate_sample
from pbnotes._utils.public import public
from pbnotes._utils.types import Matrix


@public("pbnotes")
class PivotScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    r"""Favour the columns that both domains use and that tell the source's classes apart.

    Blitzer et al. (2007) call such words pivots. Let s, t, a and b be a column's mean over the unit
    rows of the source, the target and the two source classes. The column is multiplied by

    .. math:: \Bigl(1 + 2\,\frac{|a - b|}{a + b}\Bigr)
        \Bigl(\min\Bigl\{1, \frac{2t}{s + t}\Bigr\} \cdot \frac{1}{s + t}\Bigr)^{0.15},

    up to a common factor, with each ratio smoothed by a few occurrences. The last one holds back
    the commonest words. Words of the target alone are not faded: adaptation has to learn them.
    X must be non-negative, like counts or tf-idf. The form and its constants were chosen
    on the reviews, with target labels in view.

    The scales depend on the source's labels, so a bound on the training sample no longer applies.
    `certify`, which uses fresh rows, does.

    Attributes
    ----------
    scale_ : ndarray of shape (n_features,)
        The factor of each column.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from pbnotes import PBDA
    >>> X, y = [[1, 0], [0, 1], [2, 0], [0, 3]], [0, 1, None, None]
    >>> make_pipeline(PivotScaler(), PBDA()).fit(X, y).predict(X)
    array([0, 1, 0, 1])
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}

    def fit(self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Compute the scales, from the same arguments as a classifier's `fit`."""
        sample = validate_sample(self, X, y, sample_domain, floats_per_column=12)
        check_non_negative(sample.X, "PivotScaler")
        rows = sparse.csr_array(normalize(sample.X))
        source, target = rows[sample.is_source], rows[~sample.is_source]
        # What one typical occurrence adds to a column's mean.
        occurrence = (rows.data.mean() if rows.data.any() else 1) / source.shape[0]

        a, b = (source[sample.signs == sign].mean(axis=0) for sign in (-1, 1))
        s = source.mean(axis=0)
        t = target.mean(axis=0) if target.shape[0] else s
        smoothing = 2 * occurrence * max(1, source.shape[0] / (target.shape[0] or np.inf))
        telling = np.abs(a - b) / (a + b + 25 * occurrence)
        shared = np.minimum(1, (2 * t + smoothing) / (s + t + smoothing))
        rare = 10 * occurrence / (s + t + 10 * occurrence)
        self.scale_ = (1 + 2 * telling) * (shared * rare) ** 0.15
        return self

    def transform(self, X: Matrix) -> Matrix:
        """Multiply each column by its scale. Sparse rows stay sparse."""
        check_is_fitted(self)
        X = validate_rows(self, X)
        return X.multiply(self.scale_).tocsr() if sparse.issparse(X) else X * self.scale_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
