"""The two simplest rivals, both on logistic regression."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from pbnotes._estimators.guesses import surest
from pbnotes._utils.domains import GIVEN_SHARE, Sample, given_share
from pbnotes._utils.parameters import NONE, POSITIVE, Rules, one_of, whole
from pbnotes._utils.public import public
from pbnotes._utils.threads import BLAS
from pbnotes._utils.types import Floats, Matrix
from pbnotes.baselines._base import Baseline

_EDGE = 1e-6  # A share of exactly 0 or 1 would make the intercept infinite.


class _Logistic(Baseline):
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True}
    _floats_per_column = 40  # Most are L-BFGS's history.
    C: float

    @BLAS.wrap(limits=1)
    def _fit_logistic(self, X: Matrix, labels: Floats) -> Floats:
        """Fit on the rows whose label is not 0, record the result, and return all the log-odds."""
        rows = np.flatnonzero(labels)
        # C goes in as a weight, since scikit-learn is retiring that parameter.
        model = LogisticRegression(max_iter=10_000)
        model.fit(X[rows], labels[rows], sample_weight=np.full(len(rows), float(self.C)))
        self.coef_, self.intercept_ = self._rescaling.undo(model.coef_, model.intercept_)
        return model.decision_function(X)

    def predict_proba(self, X: Matrix, sample_domain: ArrayLike | None = None) -> Floats:
        """Return the logistic model's probability of each class."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])


@public("pbnotes.baselines")
class SelfTraining(_Logistic):
    """Logistic regression that learns from its own surest guesses on the target, class by class.

    Round k of n guesses the labels of a share k/n of the target afresh, and fits again on those
    and the source. Holding the classes to fixed shares follows Zou et al. (2018). It is strong when
    those shares are right, and ruinous when they are not.

    Parameters
    ----------
    C
        Weight of the loss, for rows rescaled as for `PBGD3`, then to a mean squared norm of 1.
        The default is the best of five on the shift suite, with target labels in view.
    target_balance
        The share of `classes_[1]` among the guesses: a number, a function as for `PBDA`, or
        "source". With None, it is the share that the last model predicts.
    n_rounds
        Number of rounds.

    Attributes
    ----------
    coef_, intercept_
        The classifier, of shapes (1, n_features) and (1,).
    labels_
        Each training row's label or last guess: −1, +1, or 0 for none.

    Examples
    --------
    >>> model = SelfTraining().fit([[0], [1], [4], [5], [3], [7]], [0, 0, 1, 1, None, None])
    >>> model.labels_
    array([-1, -1,  1,  1, -1,  1])
    """

    parameter_rules: ClassVar[Rules] = {
        "C": POSITIVE,
        "target_balance": GIVEN_SHARE | NONE,
        "n_rounds": whole(1),
    }

    def __init__(
        self,
        C: float = 10.0,
        *,
        target_balance: float | str | Callable | None = "source",
        n_rounds: int = 5,
    ) -> None:
        self.C = C
        self.target_balance = target_balance
        self.n_rounds = n_rounds

    def _rounds(self, X: Matrix, sample: Sample) -> Iterator[None]:
        labels, target = sample.labels, ~sample.is_source
        share = given_share(self.target_balance, sample, float(np.mean(sample.signs > 0)))
        n_rounds = self.n_rounds if target.any() else 0
        for done in range(n_rounds + 1):
            scores = self._fit_logistic(X, labels)[target]
            self.labels_ = labels.astype(int)
            yield
            if done < n_rounds:
                rate = np.mean(scores > 0) if share is None else share
                labels[target] = surest(scores, float(rate), (done + 1) / n_rounds)


@public("pbnotes.baselines")
class LabelShiftEM(_Logistic):
    """Logistic regression on the source, with its intercept moved to the target's class shares.

    If only the shares change, the log-odds change by logit(p) − logit(q), for shares of positives q
    in the source and p in the target. Saerens, Latinne and Decaestecker (2002) find the p of
    greatest likelihood by EM. The log-likelihood is concave in p, so we search for EM's limit
    directly. Any other kind of shift is mistaken for a change of share.

    Parameters
    ----------
    C
        As for `SelfTraining`.
    target_balance
        p: "auto" to estimate it, a number, or a function as for `PBDA`. With "source", this is
        plain logistic regression.

    Attributes
    ----------
    coef_, intercept_
        The classifier, of shapes (1, n_features) and (1,).
    target_balance_
        p.

    Examples
    --------
    >>> X, y = [[0], [1], [9], [10], [0], [9], [10], [10]], [0, 0, 1, 1, *[None] * 4]
    >>> round(LabelShiftEM().fit(X, y).target_balance_, 1)
    0.8
    """

    parameter_rules: ClassVar[Rules] = {
        "C": POSITIVE,
        "target_balance": GIVEN_SHARE | one_of("auto"),
    }

    def __init__(self, C: float = 10.0, *, target_balance: float | str | Callable = "auto") -> None:
        self.C = C
        self.target_balance = target_balance

    def _rounds(self, X: Matrix, sample: Sample) -> Iterator[None]:
        q = float(np.mean(sample.signs > 0))
        log_ratios = self._fit_logistic(X, sample.labels)[~sample.is_source] - logit(q)
        p = given_share(self.target_balance, sample, q)
        if p is None:
            p = _likeliest_share(log_ratios) if len(log_ratios) else q
        self.target_balance_ = p
        self.intercept_ += logit(np.clip(p, _EDGE, 1 - _EDGE)) - logit(q)
        yield


def _likeliest_share(log_ratios: Floats) -> float:
    """Return the share of positives that best explains rows with these log-likelihood ratios."""

    def cost(p: float) -> float:
        return -float(np.logaddexp(np.log(p) + log_ratios, np.log1p(-p)).mean())

    return float(minimize_scalar(cost, bounds=(_EDGE, 1 - _EDGE), options={"xatol": _EDGE}).x)
