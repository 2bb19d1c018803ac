"""Guarantees on the target, from labelled target rows that the fit has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pbnotes import bounds
from pbnotes._utils.checks import positive
from pbnotes._utils.labels import fitted_classes, known_positions
from pbnotes._utils.parameters import DELTA
from pbnotes._utils.public import public
from pbnotes._utils.rows import n_rows
from pbnotes._utils.types import Matrix
from pbnotes.losses import phi


@public("pbnotes")
@dataclass(frozen=True)
class Certificate:
    """What `certify` found. Print it to read it as sentences.

    Attributes
    ----------
    n, n_errors : int
        The number of labelled rows, and how many of them `predict` got wrong.
    error_bound : float
        An upper bound on the probability that `predict` errs on a new row.
    scale : float or None
        The s of the posterior N(s·w, I) to which the next two numbers belong.
    gibbs_risk, gibbs_bound : float or None
        Its Gibbs risk on the labelled rows, and an upper bound on its true Gibbs risk.
        All three are None if the model has no binary `decision_function`.
    delta : float
        Each bound fails with probability at most δ. The two hold together at the level 2δ.
    """

    n: int
    n_errors: int
    error_bound: float
    scale: float | None
    gibbs_risk: float | None
    gibbs_bound: float | None
    delta: float

    def __str__(self) -> str:
        sure = f"With probability at least {_level(self.delta)}"
        lines = [
            f"The model errs on {self.n_errors:,} of {self.n:,} labelled rows "
            f"({self.n_errors / self.n:.1%}).",
            f"{sure}, its true error rate is at most {_rounded_up(self.error_bound)}.",
        ]
        if self.gibbs_bound is not None:
            lines += [
                f"{sure}, its Gibbs risk at scale {self.scale:g} is at most "
                f"{_rounded_up(self.gibbs_bound)}.",
                f"That is the error rate with standard normal noise added to {self.scale:g} "
                "times the margin.",
            ]
            if self.delta < 0.5:
                lines.append(
                    f"Both hold at once with probability at least {_level(2 * self.delta)}."
                )
        lines.append("This assumes independent draws from the target, unused in making the model.")
        return "\n".join(lines)


def _level(delta: float) -> str:
    text = f"{100 * (1 - delta):.6g}"
    exact = math.isclose(100 - float(text), 100 * delta, rel_tol=1e-6)
    return f"{text}%" if exact else f"1 − {delta:g}"


def _rounded_up(bound: float) -> str:
    return f"{math.ceil(1000 * bound) / 1000:.1%}"


def certify(
    model: Any,
    X: Matrix,
    y: ArrayLike,
    delta: float = 0.05,
    *,
    scales: Sequence[float] = (1, 2, 4, 8),
) -> Certificate:
    """Bound a fitted classifier's error and Gibbs risk on the domain that (X, y) comes from.

    The rows must be independent draws from that domain, and must have played no part in making
    or choosing the model, not even as unlabelled rows. That includes fitting a scaler or a
    vocabulary, and it cannot be checked here. The model's answer on a row must not depend on the
    other rows. To choose among k models by their certificates, pass `delta / k`.

    The error bound is `bounds.binomial` of the number of mistakes of `predict`.

    The Gibbs bound is for the randomised classifier sign(s·a + ε), where a is
    `decision_function` and ε is standard normal. The scale s is the one among the k `scales` with
    the least mean of Φ(s·y·a), and the bound is `bounds.held_out` of that mean at the level δ/k.

    For PBGD3, PBDA, DALC and FineTuner, alone or in a pipeline or a search, this is the Gibbs risk
    of the posterior N(s·w, I), whose majority vote is the model at every scale. For any other
    classifier, `GridVote` included, the bound is just as true of sign(s·a + ε), but the unit of a
    is arbitrary, so read the error bound. The same goes for a precomputed kernel whose diagonal
    varies: it gives no k(x, x) for new rows, so a is not the normalised margin.

    Parameters
    ----------
    model : fitted classifier
        It needs `classes_` and `predict`. The Gibbs bound also needs two classes and a
        `decision_function` that is positive for `classes_[1]`.
    X : rows, as `model.predict` takes them
    y : array_like of shape (n,)
        Their labels, all in `model.classes_`. One class alone is accepted.
    delta : float in (0, 1), default=0.05
        The probability that each bound is allowed to fail.
    scales : sequence of positive floats, default=(1, 2, 4, 8)
        Fixed before the rows are seen. Pass `[1]` to certify the fitted posterior N(w, I) itself.

    Examples
    --------
    >>> from pbnotes import PBGD3
    >>> model = PBGD3(C=10, fit_intercept=False).fit([[-1], [1]], ["no", "yes"])
    >>> certificate = certify(model, [[-2], [3]] * 50, ["no", "yes"] * 50)
    >>> certificate.n_errors, round(certificate.error_bound, 3)
    (0, 0.03)
    """
    DELTA.check("delta", delta)
    candidates = np.unique(positive("scales", scales))
    if len(candidates) == 0:
        raise ValueError("scales must hold at least one number.")
    classes = fitted_classes(model)
    truth = known_positions(classes, y, n_rows(X))
    n = len(truth)
    n_errors = int(np.sum(known_positions(classes, model.predict(X), n) != truth))
    scale = gibbs_risk = gibbs_bound = None
    if len(classes) == 2 and hasattr(model, "decision_function"):
        margins = np.asarray(model.decision_function(X), dtype=float)
        if margins.shape not in ((n,), (n, 1)) or np.isnan(margins).any():
            raise ValueError("decision_function must return one number for each row, and no NaN.")
        risks = [float(phi(s * (2 * truth - 1) * margins.ravel()).mean()) for s in candidates]
        gibbs_risk, scale = min(zip(risks, candidates.tolist(), strict=True))
        gibbs_bound = float(bounds.held_out(gibbs_risk, n, delta / len(candidates)))
    error_bound = float(bounds.binomial(n_errors, n, delta))
    return Certificate(n, n_errors, error_bound, scale, gibbs_risk, gibbs_bound, delta)
