"""Fitting one estimator at many settings on the same rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from pbnotes._classifier import MarginClassifier
from pbnotes._utils.domains import read_domains
from pbnotes._utils.labels import in_own_type, with_missing
from pbnotes._utils.parameters import BOOLEAN, NONE, Rules, having, instance
from pbnotes._utils.rows import n_rows
from pbnotes._utils.types import Matrix

Setting: TypeAlias = dict[str, Any]


def _domain_arguments(estimator: Any) -> list[str]:
    """Name the argument of each step that takes `sample_domain`, as `Pipeline.fit` spells it."""
    if not isinstance(estimator, Pipeline):
        return ["sample_domain"] if has_fit_parameter(estimator, "sample_domain") else []
    return [f"{name}__{rest}" for name, step in estimator.steps for rest in _domain_arguments(step)]


def fit_on_domains(estimator: Any, X: Matrix, y: NDArray, domains: NDArray) -> Any:
    """Fit an estimator or a Pipeline, whether metadata routing is on or off."""
    names = [] if get_config()["enable_metadata_routing"] else _domain_arguments(estimator)
    steps = estimator.named_steps.values() if isinstance(estimator, Pipeline) else [estimator]
    if any(type(step).__module__.startswith("skada.") for step in steps):
        # skada takes NaN for a regression's mask, and its transport adapters then match on it.
        labels = in_own_type(y[domains >= 0])
        y = np.full(len(y), -1, np.result_type(labels, np.int8))
        y[domains >= 0] = labels
    return estimator.fit(X, y, **dict.fromkeys(names or ["sample_domain"], domains))


def configured(estimator: Any, setting: Setting) -> Any:
    """Return an unfitted copy of the estimator, with the setting applied."""
    return clone(estimator).set_params(**clone(setting, safe=False))


class GridEstimator(MetaEstimatorMixin, MarginClassifier):
    """A classifier made from an estimator and a grid of its settings."""

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True}
    parameter_rules: ClassVar[Rules] = {
        "estimator": having("fit", "predict"),
        "param_grid": instance("a dict or a list of dicts", Mapping, list, tuple),
        "n_jobs": instance("an integer", Integral) | NONE,
        "progress": BOOLEAN | NONE,
    }

    estimator: Any
    param_grid: Mapping | Sequence[Mapping]
    n_jobs: int | None
    progress: bool | None

    def _settings(self) -> list[Setting]:
        settings = list(ParameterGrid(self.param_grid))
        if not settings:
            raise ValueError("param_grid holds no setting.")
        for setting in settings:  # Refuse an unknown name before any work is done.
            configured(self.estimator, setting)
        return settings

    def _without_target_labels(
        self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None
    ) -> tuple[NDArray, NDArray]:
        """Return y with the target's entries missing, so that no step can read them."""
        domains, self.classes_, signs = read_domains(y, sample_domain, n_rows(X))
        return with_missing(self.classes_[(signs > 0).astype(int)], domains >= 0), domains

    def _run(self, jobs: Iterable, total: int) -> Iterator:
        results = Parallel(self.n_jobs, return_as="generator")(jobs)
        hidden = None if self.progress is None else not self.progress
        return iter(tqdm(results, total=total, disable=hidden, desc=type(self).__name__))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
