"""Source and target rows in one array.

A missing label marks a target row. So does a negative `sample_domain`, as in skada, whose values
≥ 0 also tell several sources apart.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from pbnotes._utils.checks import non_negative
from pbnotes._utils.labels import in_own_type, read_labels, two_classes, with_missing
from pbnotes._utils.memory import require_floats
from pbnotes._utils.parameters import CALLABLE, SHARE, one_of
from pbnotes._utils.rows import n_rows, stack
from pbnotes._utils.types import Floats, Matrix
from pbnotes._utils.warn import warn

GIVEN_SHARE = SHARE | one_of("source") | CALLABLE
NO_TARGET = (
    "There are no target rows (a missing label, or sample_domain < 0), so this is the source-only "
    "model."
)


def stack_domains(
    X_source: Matrix, y_source: ArrayLike, X_target: Matrix
) -> tuple[Matrix, NDArray, NDArray]:
    """Stack a labelled source and an unlabelled target into `X, y, sample_domain`.

    Arrays, sparse matrices, lists of texts, and the frames and series of pandas, polars and PyArrow
    keep their kind. The columns of two frames are matched by name, and keep their types.

    `y` is NaN on the target rows, so no tool can take them for labelled ones, and `fit(X, y)` is
    enough. Integer and boolean labels are held as floats; a model fitted on this `y` predicts them
    in their own type. `sample_domain` is 1 on source rows and −1 on target rows.

    >>> X, y, sample_domain = stack_domains([[0.0], [1.0]], ["no", "yes"], [[2.0]])
    >>> y, sample_domain
    (array(['no', 'yes', nan], dtype=object), array([ 1,  1, -1]))
    """
    m, m_target = n_rows(X_source, "X_source"), n_rows(X_target, "X_target")
    if (count := n_rows(y_source, "y_source")) != m or m == 0:
        raise ValueError(f"X_source has {m} rows and y_source has {count} labels.")
    labels, missing = read_labels(y_source, m)
    _require_labels(missing)
    sample_domain = np.repeat([1, -1], [m, m_target])
    y = with_missing(in_own_type(labels), sample_domain > 0)
    return stack(X_source, X_target), y, sample_domain


def _require_labels(missing: NDArray) -> None:
    if missing.any():
        raise ValueError(
            f"y has a missing label (None or NaN) on a source row, at position {missing.argmax()}."
        )


def check_sample_domain(sample_domain: ArrayLike, size: int) -> NDArray:
    """Return one domain number for each of `size` rows. A single number stands for them all."""
    domains = np.asarray(sample_domain)
    if domains.shape not in ((), (size,)):
        raise ValueError(f"sample_domain has shape {domains.shape}, but X has {size} rows.")
    if domains.dtype.kind not in "iuf" or not np.isfinite(domains).all():
        raise ValueError(
            "sample_domain must hold finite numbers: ≥ 0 on source rows and < 0 on target rows."
        )
    return domains if domains.ndim else np.full(size, domains)


def read_domains(
    y: ArrayLike | None, sample_domain: ArrayLike | None, size: int
) -> tuple[NDArray, NDArray, Floats]:
    """Return the domain of each of `size` rows, the two classes, and the source's labels as ±1."""
    labels, missing = read_labels(y, size, warn=True)
    given = np.where(missing, -1, 1) if sample_domain is None else sample_domain
    domains = check_sample_domain(given, size)
    if (domains < 0).all():
        raise ValueError(
            "There are no source rows: every label is missing (NaN), or every sample_domain is "
            "negative."
        )
    _require_labels(missing & (domains >= 0))
    return domains, *two_classes(labels[domains >= 0])


class Sample(NamedTuple):
    """Validated training data. It holds no target label."""

    X: Matrix  #: all rows, as float64: an array or a CSR matrix
    domains: NDArray  #: the `sample_domain` of each row
    is_source: NDArray
    classes: NDArray
    signs: Floats  #: −1 or +1 for each source row

    @property
    def labels(self) -> Floats:
        """−1 or +1 for each source row, and 0 for each target row."""
        labels = np.zeros(len(self.domains))
        labels[self.is_source] = self.signs
        return labels

    @property
    def y(self) -> NDArray:
        """The user's labels, with the target's missing."""
        return with_missing(self.classes[(self.signs > 0).astype(int)], self.is_source)


def validate_rows(estimator: BaseEstimator, X: Matrix, *, reset: bool = False) -> Matrix:
    """Return X as finite float64: an array, or a CSR matrix with one entry for each cell."""
    X = validate_data(estimator, X, accept_sparse="csr", dtype=np.float64, reset=reset)
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def validate_sample(
    estimator: BaseEstimator,
    X: Matrix,
    y: ArrayLike | None,
    sample_domain: ArrayLike | None,
    *,
    floats_per_column: int,
    adapts: bool = True,
) -> Sample:
    """Validate the arguments of `fit`. If the estimator `adapts`, warn when it has no target.

    A sparse X can be far wider than it is large, so say how many floats the fit needs for a column.
    """
    X = validate_rows(estimator, X, reset=True)
    require_floats(
        floats_per_column * X.shape[1],
        f"{type(estimator).__name__} on {X.shape[1]:,} columns",
        "Use fewer columns.",
    )
    domains, classes, signs = read_domains(y, sample_domain, X.shape[0])
    is_source = domains >= 0
    if adapts and is_source.all():
        warn(NO_TARGET)
    return Sample(X, domains, is_source, classes, signs)


def given_share(target_balance: Any, sample: Sample, source_share: float) -> float | None:
    """Return the target's share of positives as `target_balance` sets it, if it does."""
    if isinstance(target_balance, str):
        return source_share if target_balance == "source" else None
    if callable(target_balance):
        target_balance = target_balance(sample.X, sample.y, sample.domains)
        SHARE.check("The result of target_balance", target_balance)
    return None if target_balance is None else float(target_balance)


def source_row_weights(sample: Sample, source_weights: Mapping[int, float] | None) -> Floats:
    """Return a weight for each source row, with mean 1, so that each source has its due share."""
    domains = sample.domains[sample.is_source]
    if source_weights is None:
        return np.ones(len(domains))
    names, positions, sizes = np.unique(domains, return_inverse=True, return_counts=True)
    if set(source_weights) != set(names.tolist()):
        raise ValueError(
            f"source_weights must be a dict with one weight for each source, {names.tolist()}; "
            f"got {source_weights!r}."
        )
    shares = non_negative("source_weights", [source_weights[name] for name in names.tolist()])
    weights = (shares / sizes)[positions]
    if not np.isfinite(shares).all() or len(np.unique(sample.signs[weights > 0])) < 2:
        raise ValueError("source_weights must be finite, and leave some weight on both classes.")
    return weights / weights.mean()
