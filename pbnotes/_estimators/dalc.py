"""DALC, which weighs the source's joint error against the target's disagreement."""

from collections.abc import Callable, Mapping

import numpy as np

from pbnotes._estimators.adaptive import AdaptiveVote
from pbnotes._optim.objective import Objective, Term, positions
from pbnotes._utils.domains import Sample
from pbnotes._utils.parameters import NON_NEGATIVE, POSITIVE
from pbnotes._utils.public import public
from pbnotes._utils.types import Floats
from pbnotes.losses import DISAGREEMENT, JOINT_ERROR


@public("pbnotes")
class DALC(AdaptiveVote):
    r"""Domain adaptation of linear classifiers (Germain et al., 2016).

    `target_balance=None, fit_intercept=False` is the published algorithm:

    .. math::
        \min_w\; B \sum_{i=1}^m \Phi(y_i\, w\cdot\bar x_i)^2
        + C\, m\, \widehat d_T(w) + \tfrac12\|w\|^2

    Here m counts the source rows, and the disagreement is the mean of Φ_dis over the target.
    With any other `target_balance`, both terms give way to convex upper bounds, and the two
    learners meet: this is then `PBDA(C=B / 3, A=C)`, which by default adapts more gently.
    :class:`~pbnotes.base.GaussianVote` lists the other parameters.

    Parameters
    ----------
    B : float, default=30
        The weight of the source's joint error.
    C : float, default=3
        The weight of the target's disagreement.
    target_balance : float, "auto", "source", callable or None, default="auto"
        As for :class:`PBDA`.
    """

    parameter_rules = AdaptiveVote.parameter_rules | {"B": POSITIVE, "C": NON_NEGATIVE}

    def __init__(
        self,
        B: float = 30.0,
        C: float = 3.0,
        *,
        target_balance: float | str | Callable | None = "auto",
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

    def _convex_weights(self) -> tuple[float, float]:
        return self.B / 3, self.C  # At PBGD3's margins, B·Φ² pulls about as hard as B/3·Φ_cvx.

    def _published_objective(self, sample: Sample, weights: Floats) -> Objective:
        joint_error = Term(JOINT_ERROR, positions(sample.is_source), self.B * weights, sample.signs)
        C, is_target = self.C, ~sample.is_source
        if not is_target.any():
            return Objective([joint_error])
        target_weights = np.full(is_target.sum(), C * len(weights) / is_target.sum())
        return Objective([joint_error, Term(DISAGREEMENT, positions(is_target), target_weights)])
