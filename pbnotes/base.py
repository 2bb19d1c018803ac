"""What PBGD3, PBDA and DALC share: a Gaussian posterior over linear voters."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import Tags

from pbnotes._classifier import GaussianMarginClassifier
from pbnotes._features.kernels import Kernel, make_kernel
from pbnotes._features.maps import (
    KernelFunction,
    KernelMap,
    LinearFunction,
    LinearMap,
    linear_constant,
    rescaled,
)
from pbnotes._features.rescaling import Rescaling, fit_rescaling
from pbnotes._features.unit_rows import UnitRows
from pbnotes._optim.objective import positions
from pbnotes._optim.solver import Solution
from pbnotes._utils.domains import Sample, source_row_weights, validate_rows, validate_sample
from pbnotes._utils.parameters import (
    BOOLEAN,
    CALLABLE,
    FINITE,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    Rules,
    check_parameters,
    instance,
    one_of,
    whole,
)
from pbnotes._utils.threads import BLAS
from pbnotes._utils.types import Floats, Matrix
from pbnotes.losses import phi, phi_dis

__all__ = ["GaussianVote", "Kernel", "KernelFunction", "LinearFunction", "Rescaling"]


class GaussianVote(GaussianMarginClassifier):
    """The majority vote of the posterior N(w, I), which is the linear classifier w.

    PBGD3, PBDA and DALC all take the parameters below, and have these attributes and methods.

    Parameters
    ----------
    kernel : str or callable, default="linear"
        "linear", any kernel of `sklearn.metrics.pairwise_kernels`, "precomputed", or a function
        of two matrices that returns the kernel values of all pairs of rows, as for `SVC`.
        It must be positive semi-definite.
    gamma : float or "scale", default="scale"
        The kernel's coefficient. "scale" is 1 over the sum of the columns' variances or, for the
        Laplacian and χ² kernels, of their standard deviations.
    degree : float, default=3
    coef0 : float, default=1
        The other parameters of the polynomial kernel.
    fit_intercept : bool, default=True
        Append a constant feature. It is penalised like the others, so the theory applies.
    intercept_scaling : float or "auto", default="auto"
        The constant. "auto" follows the source rows, and first takes the origin and the unit out of
        their columns: those that are nine tenths full are centred, and those that spread far more
        than the informative ones are shrunk. With a kernel, it does this for "rbf", "laplacian" and
        "poly" with `gamma="scale"`. Given a number, or with no intercept, the rows are used as they
        are. A bound on the training sample itself needs that.
    source_weights : dict, optional
        The weight of each source, by its `sample_domain`. By default every source row counts alike.
    max_rank : int, optional
        The largest rank of the kernel factor. By default, what fits in 1 GiB.
    tol : float, default=1e-3
        Stop when the gradient is shorter than `tol`·‖w‖.
    max_iter : int, default=5000
        Stop, with a `ConvergenceWarning`, after this many iterations.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The source's labels. `classes_[1]` is the positive class.
    coef_ : ndarray of shape (1, n_features)
        The weights, for the linear kernel, in the units of X.
    intercept_ : ndarray of shape (1,)
    function_ : LinearFunction or KernelFunction
        The map from a row to its margin w·x̄.
    dual_coef_, support_ : ndarray
        For other kernels: the weights of the landmark rows, and their positions in X.
    kernel_error_ : float
        For other kernels: the largest error of the factor on an entry of the normalised kernel.
    gibbs_risk_ : float
        The mean of Φ over the source rows.
    source_disagreement_, target_disagreement_, disagreement_ : float
        The mean of Φ_dis over each domain, and their distance dis. NaN without target rows.
    kl_ : float
        KL(posterior ‖ prior) = ‖w‖²/2.
    objective_ : float
        The value that the solver reached.
    n_iter_, n_evaluations_ : int
        Its iterations, each two passes over the data, and its evaluations of the objective.
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    parameter_rules: ClassVar[Rules] = {
        "kernel": one_of(*sorted([*kernel_metrics(), "precomputed"])) | CALLABLE,
        "gamma": POSITIVE | one_of("scale"),
        "degree": NON_NEGATIVE,
        "coef0": FINITE,
        "fit_intercept": BOOLEAN,
        "intercept_scaling": POSITIVE | one_of("auto"),
        "source_weights": instance("a dict", Mapping) | NONE,
        "max_rank": whole(1) | NONE,
        "tol": POSITIVE,
        "max_iter": whole(1),
    }
    _adapts: ClassVar = True

    kernel: str | Callable
    gamma: float | str
    degree: float
    coef0: float
    fit_intercept: bool
    intercept_scaling: float | str
    source_weights: Mapping[int, float] | None
    max_rank: int | None
    tol: float
    max_iter: int
    function_: LinearFunction | KernelFunction

    def fit(self, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Fit on the rows of both domains, as `stack_domains` returns them.

        The target rows are those whose label is missing. If `sample_domain` is given, they are
        those where it is negative, and their `y` is never read.
        """
        check_parameters(self)
        floats = 6 if self.kernel == "linear" else 8
        sample = validate_sample(
            self, X, y, sample_domain, floats_per_column=floats, adapts=self._adapts
        )
        if self._reads_target() or sample.is_source.all():
            margins = self._fit(sample)
        else:
            margins = self._fit_on_source(sample)

        weights = source_row_weights(sample, self.source_weights)
        source, target = margins[sample.is_source], margins[~sample.is_source]
        self.gibbs_risk_ = float(np.mean(weights * phi(sample.signs * source)))
        self.source_disagreement_ = float(np.mean(weights * phi_dis(source)))
        self.target_disagreement_ = float(phi_dis(target).mean()) if len(target) else np.nan
        self.disagreement_ = abs(self.target_disagreement_ - self.source_disagreement_)
        return self

    def _reads_target(self) -> bool:
        return True

    def _fit_on_source(self, sample: Sample) -> Floats:
        """Fit as if the target rows were not there, so that they do not even shape the features."""
        kept = np.flatnonzero(sample.is_source)
        X = sample.X[kept][:, kept] if self.kernel == "precomputed" else sample.X[kept]
        self._fit(Sample(X, sample.domains[kept], sample.is_source[kept], *sample[3:]))
        if isinstance(self.function_, KernelFunction):
            self.function_ = replace(self.function_, support=kept[self.function_.support])
        return self.function_.margins(sample.X)

    def _margins(self, X: Matrix) -> Floats:
        return self.function_.margins(validate_rows(self, X))

    @abstractmethod
    def _solve(self, rows: UnitRows, sample: Sample, weights: Floats) -> Solution:
        """Minimise the objective. `weights` has mean 1 over the source rows."""

    def _feature_map(self, sample: Sample) -> tuple[LinearMap | KernelMap, Rescaling | None]:
        constant = self.intercept_scaling if self.fit_intercept else 0.0
        # Given a gamma, or a kernel that needs its own origin, the user's units matter.
        free_units = self.kernel == "linear" or (
            self.gamma == "scale" and self.kernel in ("rbf", "laplacian", "poly", "polynomial")
        )
        X = reference = sample.X
        rescaling = None
        if constant == "auto" and free_units:
            rescaling, centred = fit_rescaling(X, sample.labels)
            X = rescaled(X, rescaling)
            reference = X[positions(sample.is_source)]
        if self.kernel == "linear":
            size = linear_constant(reference, centred) if isinstance(constant, str) else constant
            return LinearMap(X, size), rescaling
        if self.kernel == "precomputed":
            return KernelMap(X, constant, None, self.max_rank), None
        kernel = make_kernel(self.kernel, self.gamma, self.degree, self.coef0, reference)
        return KernelMap(X, constant, kernel, self.max_rank), rescaling

    def _fit(self, sample: Sample) -> Floats:
        """Find w, record it, and return the margins of the sample's rows."""
        weights = source_row_weights(sample, self.source_weights)
        features, rescaling = self._feature_map(sample)
        with BLAS.limit(limits=1):
            solution = self._solve(features.rows, sample, weights)
            self.function_ = features.function(solution.w, rescaling)
            self.kl_ = float(solution.w @ solution.w / 2)
        self.classes_, self.objective_ = sample.classes, solution.value
        self.n_iter_, self.n_evaluations_ = solution.n_iter, solution.n_evaluations
        self.intercept_ = np.array([self.function_.intercept])
        if self.kernel == "linear" and rescaling is not None:
            self.intercept_ -= self.coef_ @ rescaling.shift
        return solution.margins

    @property
    def coef_(self) -> Floats:
        if not isinstance(self.function_, LinearFunction):
            raise AttributeError("coef_ exists only for kernel='linear'; see dual_coef_.")
        coef, rescaling = self.function_.coef[None, :], self.function_.rescaling
        return coef if rescaling is None else coef / rescaling.scale

    @property
    def dual_coef_(self) -> Floats:
        return self._kernel_function().dual_coef[None, :]

    @property
    def support_(self) -> NDArray:
        return self._kernel_function().support

    @property
    def kernel_error_(self) -> float:
        return self._kernel_function().error

    def _kernel_function(self) -> KernelFunction:
        if not isinstance(self.function_, KernelFunction):
            raise AttributeError("A linear model has no kernel factor; see coef_.")
        return self.function_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "function_")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_function" in state:  # Format 1.
            state["function_"] = state.pop("_function")
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
