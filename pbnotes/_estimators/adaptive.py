"""PBGD3, PBDA and DALC: three objectives for one posterior."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np
from sklearn.utils import check_random_state

from pbnotes._estimators.balance import Balance
from pbnotes._features.unit_rows import UnitRows
from pbnotes._optim.objective import Objective, Term, positions
from pbnotes._optim.solver import Solution, minimise
from pbnotes._utils.domains import Sample
from pbnotes._utils.parameters import (
    NON_NEGATIVE,
    POSITIVE,
    SEED,
    SHARE,
    one_of,
    whole,
)
from pbnotes._utils.public import public
from pbnotes._utils.types import Floats
from pbnotes._utils.warn import warn
from pbnotes.base import GaussianVote
from pbnotes.losses import CONVEX, DISAGREEMENT, JOINT_ERROR, ORIGINAL, Loss


def _source_term(loss: Loss, weight: float, sample: Sample, weights: Floats) -> Term:
    return Term(loss, positions(sample.is_source), weight * weights, sample.signs)


@public("pbnotes")
class PBGD3(GaussianVote):
    r"""The source-only learner of Germain et al. (2009), which minimises Catoni's bound.

    .. math:: \min_w\; C \sum_{i=1}^m \Phi_{\mathrm{cvx}}(y_i\, w\cdot\bar x_i) + \tfrac12\|w\|^2

    Target rows are ignored. :class:`~pbnotes.base.GaussianVote` lists the other parameters.

    Parameters
    ----------
    C : float, default=10
        The weight of the source loss.
    loss : {"convex", "original"}, default="convex"
        Φ_cvx, as in Germain et al. (2013), or Φ itself, which is not convex.
    n_restarts : int, default=10
        With the original loss: the random starts tried besides the start from 0. The lowest
        objective wins.
    random_state : int, RandomState or None, default=0
        The seed of those starts.

    Examples
    --------
    >>> PBGD3().fit([[10], [11], [19], [20]], ["a", "a", "b", "b"]).predict([[9], [21]]).tolist()
    ['a', 'b']
    """

    parameter_rules = GaussianVote.parameter_rules | {
        "C": POSITIVE,
        "loss": one_of("convex", "original"),
        "n_restarts": whole(0),
        "random_state": SEED,
    }
    _adapts = False

    def __init__(
        self,
        C: float = 10.0,
        *,
        loss: str = "convex",
        n_restarts: int = 10,
        random_state: int | np.random.RandomState | None = 0,
        kernel: str | Callable = "linear",
        gamma: float | str = "scale",
        degree: float = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float | str = "auto",
        source_weights: Mapping[int, float] | None = None,
        max_rank: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 5000,
    ) -> None:
        self.C = C
        self.loss = loss
        self.n_restarts = n_restarts
        self.random_state = random_state
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.source_weights = source_weights
        self.max_rank = max_rank
        self.tol = tol
        self.max_iter = max_iter

    def _solve(self, rows: UnitRows, sample: Sample, weights: Floats) -> Solution:
        loss = CONVEX if self.loss == "convex" else ORIGINAL
        objective = Objective([_source_term(loss, self.C, sample, weights)])

        def solve(start: Floats | None) -> Solution:
            return minimise(rows, objective, start=start, tol=self.tol, max_iter=self.max_iter)

        best = solve(None)
        if self.loss == "convex":
            return best
        rng = check_random_state(self.random_state)
        radius = np.linalg.norm(best.w)
        for _ in range(self.n_restarts):
            # The minimum is a combination of the rows, so the starts are too.
            direction = rows.combine(rng.standard_normal(rows.shape[0]))
            run = solve(direction * radius / (np.linalg.norm(direction) or 1))
            best = run.plus_work_of(best) if run.value < best.value else best.plus_work_of(run)
        return best


class _BalancedVote(GaussianVote):
    """A learner that also reads the target rows, under the balance constraint."""

    parameter_rules = GaussianVote.parameter_rules | {
        "target_balance": SHARE | one_of("auto", "source", None)
    }
    target_balance: float | str | None
    target_balance_: float | None
    _lean: ClassVar[float]  #: see `Balance`; chosen on the tf-idf reviews with imbalanced sources

    @abstractmethod
    def _objective(self, sample: Sample, weights: Floats) -> Objective: ...

    @abstractmethod
    def _plain_C(self) -> float:
        """Return the C of the PBGD3 that stands in when this learner declines to adapt."""

    def _solve(self, rows: UnitRows, sample: Sample, weights: Floats) -> Solution:
        objective, wanted = self._objective(sample, weights), self.target_balance
        if wanted is None or sample.is_source.all():
            self.target_balance_ = None
            return minimise(rows, objective, tol=self.tol, max_iter=self.max_iter)
        balance = Balance(rows, sample, weights, self._lean)
        if isinstance(wanted, str):
            wanted = balance.estimate_share() if wanted == "auto" else balance.source_share
        self.target_balance_ = wanted
        if wanted is None:
            warn(
                "Not adapting: with this kernel, the shift cannot be told from a change in the "
                "target's share of positives. To adapt, give the share as target_balance.",
            )
            source_only = Objective([_source_term(CONVEX, self._plain_C(), sample, weights)])
            return minimise(rows, source_only, tol=self.tol, max_iter=self.max_iter)
        return balance.solve(objective, wanted, self.tol, self.max_iter)


@public("pbnotes")
class PBDA(_BalancedVote):
    r"""PAC-Bayesian domain adaptation (Germain et al., 2013), with a balance constraint.

    .. math::
        \min_w\; C \sum_{i=1}^m \Phi_{\mathrm{cvx}}(y_i\, w\cdot\bar x_i)
        + A\, m\, \bigl|\widehat d_S(w) - \widehat d_T(w)\bigr| + \tfrac12\|w\|^2

    Here m counts the source rows, and each disagreement is the mean of Φ_dis over a domain.
    `target_balance=None, fit_intercept=False` is the published algorithm.
    :class:`~pbnotes.base.GaussianVote` lists the other parameters.

    Parameters
    ----------
    C : float, default=10
        The weight of the source loss.
    A : float or "auto", default="auto"
        The weight of the domain disagreement. "auto" is 0.15·C up to 500 source rows and grows as
        √m to 0.3·C at 2,000, since a small source cannot steer a strong adaptation.
    target_balance : float, "auto", "source" or None, default="auto"
        The share p of `classes_[1]` in the target. The target's mean margin is held at p times
        that of the source positives plus 1 − p times that of the source negatives. Give the
        number if you know it. "auto" estimates it without target labels, and "source" copies the
        source's. None drops the constraint, and on text puts most of the target in one class.
        The constraint yields where it would ruin the fit to the source, and is eased where the
        target's margins stay far narrower than the source's.

    Attributes
    ----------
    target_balance_ : float or None
        The share that was given or estimated. The estimate errs towards 1/2 when the shift is
        large: it is made to steer the fit, not to measure the target. With a kernel, if
        "auto" cannot tell the shift from a change of share, the fit warns and does not adapt, and
        this is None.

    Examples
    --------
    >>> from pbnotes.datasets import make_rotated_moons
    >>> task = make_rotated_moons(30, random_state=0)
    >>> X, y, sample_domain = task.stacked()
    >>> model = PBDA(kernel="rbf", gamma=2).fit(X, y, sample_domain=sample_domain)
    >>> model.score(task.X_test, task.y_test) > 0.95
    True
    """

    parameter_rules = _BalancedVote.parameter_rules | {
        "C": POSITIVE,
        "A": NON_NEGATIVE | one_of("auto"),
    }
    _lean = 0.25

    def __init__(
        self,
        C: float = 10.0,
        A: float | str = "auto",
        *,
        target_balance: float | str | None = "auto",
        kernel: str | Callable = "linear",
        gamma: float | str = "scale",
        degree: float = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float | str = "auto",
        source_weights: Mapping[int, float] | None = None,
        max_rank: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 5000,
    ) -> None:
        self.C = C
        self.A = A
        self.target_balance = target_balance
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.source_weights = source_weights
        self.max_rank = max_rank
        self.tol = tol
        self.max_iter = max_iter

    def _plain_C(self) -> float:
        return self.C

    def _objective(self, sample: Sample, weights: Floats) -> Objective:
        risk = _source_term(CONVEX, self.C, sample, weights)
        is_source = sample.is_source
        if self.A == "auto":
            A = float(0.3 * self.C * np.clip(np.sqrt(len(weights) / 2000), 0.5, 1))
        else:
            A = float(self.A)
        if A == 0 or is_source.all():
            return Objective([risk])
        target_minus_source = np.full(len(is_source), is_source.sum() / (~is_source).sum())
        target_minus_source[is_source] = -weights
        return Objective([risk], [Term(DISAGREEMENT, slice(None), target_minus_source)], A)


@public("pbnotes")
class DALC(_BalancedVote):
    r"""Domain adaptation of linear classifiers (Germain et al., 2016), with a balance constraint.

    .. math::
        \min_w\; B \sum_{i=1}^m \Phi(y_i\, w\cdot\bar x_i)^2
        + C\, m\, \widehat d_T(w) + \tfrac12\|w\|^2

    Here m counts the source rows, and the disagreement is the mean of Φ_dis over the target.
    `target_balance=None, fit_intercept=False` is the published algorithm.
    :class:`~pbnotes.base.GaussianVote` lists the other parameters.

    Parameters
    ----------
    B : float, default=30
        The weight of the source's joint error.
    C : float, default=3
        The weight of the target's disagreement.
    target_balance : float, "auto", "source" or None, default="auto"
        As for :class:`PBDA`.
    """

    parameter_rules = _BalancedVote.parameter_rules | {"B": POSITIVE, "C": NON_NEGATIVE}
    _lean = 0.0

    def __init__(
        self,
        B: float = 30.0,
        C: float = 3.0,
        *,
        target_balance: float | str | None = "auto",
        kernel: str | Callable = "linear",
        gamma: float | str = "scale",
        degree: float = 3,
        coef0: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float | str = "auto",
        source_weights: Mapping[int, float] | None = None,
        max_rank: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 5000,
    ) -> None:
        self.B = B
        self.C = C
        self.target_balance = target_balance
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.source_weights = source_weights
        self.max_rank = max_rank
        self.tol = tol
        self.max_iter = max_iter

    def _plain_C(self) -> float:
        return self.B / 3  # The ratio of the two defaults.

    def _objective(self, sample: Sample, weights: Floats) -> Objective:
        joint_error = _source_term(JOINT_ERROR, self.B, sample, weights)
        C, is_target = self.C, ~sample.is_source
        if not is_target.any():
            return Objective([joint_error])
        target_weights = np.full(is_target.sum(), C * len(weights) / is_target.sum())
        return Objective([joint_error, Term(DISAGREEMENT, positions(is_target), target_weights)])
