"""What PBDA and DALC share: the path from the source-only model to the adapted one."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pbnotes._estimators.balance import automatic, held_at
from pbnotes._estimators.guesses import is_no_surplus_copy, surest
from pbnotes._estimators.share import Scores
from pbnotes._features.unit_rows import UnitRows
from pbnotes._optim.objective import Objective, Term, positions
from pbnotes._optim.solver import Solution, minimise
from pbnotes._utils.domains import GIVEN_SHARE, Sample, given_share
from pbnotes._utils.parameters import one_of
from pbnotes._utils.types import Floats
from pbnotes.base import GaussianVote
from pbnotes.losses import CONVEX

N_STEPS = 4  # Tuned on the shift suite.
_STEP_TOL = 0.03  # Before the last step, only the order and the signs of the margins are read.


def _reorders(rows: UnitRows, held_share: float | None) -> bool:
    """Return whether each step ranks the target afresh, or only moves the threshold.

    Sparse rows have words to learn. Dense ones, with no share to hold, may drift to another split.
    """
    return held_share is not None or rows.is_sparse


class AdaptiveVote(GaussianVote):
    """A learner that also reads the target rows."""

    parameter_rules = GaussianVote.parameter_rules | {
        "target_balance": GIVEN_SHARE | one_of("auto", None)
    }
    target_balance: float | str | Callable | None
    target_balance_: float | None

    @abstractmethod
    def _published_objective(self, sample: Sample, weights: Floats) -> Objective: ...

    @abstractmethod
    def _convex_weights(self) -> tuple[float, float]:
        """Return C and A of the default objective."""

    def _reads_target(self) -> bool:
        return self.target_balance is None or self._convex_weights()[1] > 0

    def _fit_on_source(self, sample: Sample) -> Floats:
        margins = super()._fit_on_source(sample)
        self.labels_ = sample.labels.astype(int)
        return margins

    def _solve(self, rows: UnitRows, sample: Sample, weights: Floats) -> Solution:
        self.target_balance_, self.labels_ = None, sample.labels.astype(int)
        if self.target_balance is None:
            objective = self._published_objective(sample, weights)
            return minimise(rows, objective, tol=self.tol, max_iter=self.max_iter)
        (C, A), source = self._convex_weights(), positions(sample.is_source)
        source_term = Term(CONVEX, source, C * weights, sample.signs)
        if sample.is_source.all():
            return minimise(rows, Objective([source_term]), tol=self.tol, max_iter=self.max_iter)

        source_rows, risk = rows[source], replace(source_term, rows=slice(None))
        solution = minimise(source_rows, Objective([risk]), tol=_STEP_TOL)
        margins = rows.margins(solution.w)
        counts = ~sample.is_source
        counts[counts] = is_no_surplus_copy(margins[source], margins[counts])
        target = positions(counts)
        scores = Scores.held_out(source_rows, rows[target], risk, margins[source])

        share = given_share(self.target_balance, sample, scores.source_share)
        first = current = margins[target]
        low, high, share = (
            automatic(scores, first) if share is None else held_at(share, scores, first)
        )
        reorders = _reorders(source_rows, share)
        for step in range(1, N_STEPS + 1):
            rate = np.clip(np.mean(current > 0), low, high)
            guesses = surest(current if reorders else first, rate, step / N_STEPS)
            # Φ_dis(a) ≤ 2·Φ_cvx(z·a), whatever the guess z.
            guessed = Term(CONVEX, target, 2 * A * np.abs(guesses), guesses)
            solution = minimise(
                rows,
                Objective([source_term, guessed]),
                start=solution.w,
                tol=self.tol if step == N_STEPS else max(self.tol, _STEP_TOL),
                max_iter=self.max_iter,
            ).plus_work_of(solution)
            current = solution.margins[target]
        self.labels_[target] = guesses
        if share is None:
            share = scores.share() or float(np.mean(guesses > 0))
        self.target_balance_ = share
        return solution
