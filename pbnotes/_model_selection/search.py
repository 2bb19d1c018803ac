"""Choosing settings without target labels."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.model_selection import KFold
from sklearn.utils import check_array, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import check_is_fitted

from pbnotes._model_selection.grid import GridEstimator, Setting, configured, fit_on_domains
from pbnotes._model_selection.splitter import SourceKFold
from pbnotes._utils.labels import with_missing
from pbnotes._utils.parameters import SEED, check_parameters, whole
from pbnotes._utils.public import public
from pbnotes._utils.rows import take
from pbnotes._utils.types import Floats, Matrix


def _reversal(estimator: Any, setting: Setting, source_share: float) -> Setting:
    """Return the setting for the way back, on which the source plays the target."""
    reverse = dict(setting)
    for name, value in (estimator.get_params() | setting).items():
        if name.split("__")[-1] == "target_balance" and (
            isinstance(value, Real) or callable(value)
        ):
            reverse[name] = source_share
        elif name.split("__")[-1] == "source_weights":
            reverse[name] = None
    return reverse


def _reverse_accuracy(
    estimator: Any,
    setting: Setting,
    X: Matrix,
    y: NDArray,
    domains: NDArray,
    train: NDArray,
    held_out: NDArray,
) -> float:
    model = configured(estimator, setting)
    X_train, X_held_out, truth = take(X, train), take(X, held_out), y[held_out]
    if get_tags(model).input_tags.pairwise:
        X_train, X_held_out = (check_array(K, "csr")[:, train] for K in (X_train, X_held_out))
    y, domains = y[train], domains[train]
    is_target = domains < 0
    fit_on_domains(model, X_train, y, domains)
    if is_target.any():
        guesses = model.predict(X_train)[is_target]
        if len(np.unique(guesses)) == 1:  # All that can be learnt back is a constant.
            return float(np.mean(guesses[0] == truth))
        source_share = float(np.mean(y[~is_target] == np.unique(guesses)[1]))
        model = configured(estimator, _reversal(estimator, setting, source_share))
        fit_on_domains(model, X_train, with_missing(guesses, is_target), np.where(is_target, 1, -1))
    return float(np.mean(model.predict(X_held_out) == truth))


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), method)


@public("pbnotes")
class ReverseValidationSearch(GridEstimator):
    """Choose a setting by reverse validation (Zhong et al., 2010), then refit on all rows.

    Each fold sets aside part of both domains. It adapts from source to target, labels the target
    with the result, adapts back from those labels, and scores on the source rows set aside.
    If those labels are all of one class, the model learnt back is that constant. A numeric
    `target_balance` is replaced by the source's share on the way back. With no target rows at all,
    this is plain cross-validation.

    Parameters
    ----------
    estimator
        A classifier whose `fit` takes `sample_domain`, or a Pipeline that ends in one.
    param_grid : dict or list of dicts
        The settings, as for `GridSearchCV`. Of equal scores, the first wins.
    cv : int, default=5
        The number of folds.
    n_jobs : int, optional
        The number of joblib workers. It does not change the result.
    progress : bool, optional
        Whether to show a progress bar. By default, only in a terminal.
    random_state : int, RandomState or None, default=0
        The seed of the folds.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_
        As for `GridSearchCV`. Scores are accuracies on the source, not estimates for the target.
    cv_results_ : dict
        `params`, `param_<name>`, `split<k>_test_score`, and `mean_`, `std_` and `rank_test_score`.

    Examples
    --------
    >>> from pbnotes import PBDA
    >>> from pbnotes.datasets import make_rotated_moons
    >>> task = make_rotated_moons(30, random_state=0)
    >>> X, y, sample_domain = task.stacked()
    >>> search = ReverseValidationSearch(PBDA(kernel="rbf"), {"gamma": [0.1, 2]})
    >>> search.fit(X, y, sample_domain=sample_domain).best_params_
    {'gamma': 2}
    """

    parameter_rules = GridEstimator.parameter_rules | {"cv": whole(2), "random_state": SEED}

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping | Sequence[Mapping],
        *,
        cv: int = 5,
        n_jobs: int | None = None,
        progress: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.cv = cv
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Score every setting, and refit the best. The arguments are the estimator's."""
        check_parameters(self)
        (X,) = indexable(X)
        y, domains = self._without_target_labels(X, y, sample_domain)
        settings, folds = self._settings(), self._folds(X, y, domains)
        jobs = (
            delayed(_reverse_accuracy)(self.estimator, setting, X, y, domains, *fold)
            for setting in settings
            for fold in folds
        )
        scores = np.reshape(list(self._run(jobs, len(settings) * self.cv)), (-1, self.cv))

        means = scores.mean(axis=1).round(12)  # Rounding noise must not break a tie.
        names = sorted({name for setting in settings for name in setting})
        self.cv_results_ = {
            "params": settings,
            **{f"param_{name}": [setting.get(name) for setting in settings] for name in names},
            **{f"split{k}_test_score": scores[:, k] for k in range(self.cv)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": rankdata(-means, method="min").astype(int),
        }
        self.best_index_ = int(np.argmax(means))
        self.best_params_, self.best_score_ = settings[self.best_index_], float(means.max())
        best = configured(self.estimator, self.best_params_)
        self.best_estimator_ = fit_on_domains(best, X, y, domains)
        return self

    def _folds(self, X: Matrix, y: NDArray, domains: NDArray) -> list[tuple[NDArray, NDArray]]:
        folds = list(SourceKFold(domains, self.cv, random_state=self.random_state).split(X, y))
        if any(len(np.unique(y[train][domains[train] >= 0])) < 2 for train, _ in folds):
            raise ValueError("Validation needs at least two source rows of each class.")
        target = np.flatnonzero(domains < 0)
        if len(target) == 0:
            return folds
        if len(target) < self.cv:
            raise ValueError(
                f"cv={self.cv} needs as many target rows, and there are {len(target)}."
            )
        target_folds = KFold(self.cv, shuffle=True, random_state=self.random_state).split(target)
        return [
            (np.setdiff1d(train, target[set_aside]), held_out)
            for (train, held_out), (_, set_aside) in zip(folds, target_folds, strict=True)
        ]

    def predict(self, X: Matrix, sample_domain: ArrayLike | None = None) -> NDArray:
        """Predict with the best estimator."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def _margins(self, X: Matrix) -> Floats:
        return self.best_estimator_.decision_function(X)

    decision_function = available_if(_estimator_has("decision_function"))(
        GridEstimator.decision_function
    )

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Matrix, sample_domain: ArrayLike | None = None) -> Floats:
        """Return the best estimator's `predict_proba`."""
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray:
        return self.best_estimator_.feature_names_in_
