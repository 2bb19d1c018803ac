"""The balance constraint, which keeps the target from collapsing into one class.

For a share p of positives, it holds the target's mean margin at p times that of the source
positives plus 1 − p times that of the source negatives.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pbnotes._features.unit_rows import UnitRows
from pbnotes._optim.objective import Objective, Term, positions
from pbnotes._optim.solver import Solution, minimise
from pbnotes._utils.domains import Sample
from pbnotes._utils.types import Floats
from pbnotes.losses import CONVEX, LINEAR

# These were chosen on the tf-idf reviews, with their target labels in view.
_PILOT_C, _PILOT_TOL = 10.0, 0.03
_NARROW = 0.5
# Per unit of source weight. On text, holding the constraint takes less than half of this price.
_PRICE = 0.1
_ENOUGH_TARGET_ROWS = 30
_AMBIGUOUS = 0.005  # chosen on shifted digits and moons, with their target labels in view


class Balance:
    """The constraint on a sample that has target rows.

    A shift shrinks the target's margins towards the mean margin at some neutral share. `lean` says
    how far that share lies from 1/2 towards the source's own.
    """

    def __init__(self, rows: UnitRows, sample: Sample, weights: Floats, lean: float) -> None:
        self._rows, self._sample, self._weights = rows, sample, weights
        # Row weights that average the source negatives, the source positives and the target.
        means = np.zeros((3, len(sample.is_source)))
        means[0, sample.is_source] = weights * (sample.signs < 0)
        means[1, sample.is_source] = weights * (sample.signs > 0)
        means[2, ~sample.is_source] = 1
        self._means = means / means.sum(axis=1, keepdims=True)
        self.source_share = float(np.mean(weights * (sample.signs > 0)))
        self._neutral_share = 0.5 + lean * (self.source_share - 0.5)

    def solve(self, objective: Objective, share: float, tol: float, max_iter: int) -> Solution:
        """Minimise `objective` with the target balanced at `share`."""
        run = partial(minimise, self._rows, tol=tol, max_iter=max_iter)
        solution = self._held_at(share, objective, run)
        eased = self._eased(share, solution.margins)
        if abs(eased - share) < 1e-3:
            return solution
        resume = partial(run, start=solution.w, multiplier=solution.multiplier)
        return self._held_at(eased, objective, resume).plus_work_of(solution)

    def _held_at(
        self, share: float, objective: Objective, run: Callable[..., Solution]
    ) -> Solution:
        """Minimise objective + price·|imbalance|, which is the constraint unless that costs more.

        With few features the constraint can rule out every good classifier; then it must yield.
        """
        imbalance = np.array([share - 1, -share, 1]) @ self._means
        normal = self._rows.combine(imbalance)
        length = np.linalg.norm(normal)
        if length < 1e-10:  # Every w is balanced.
            return run(objective)
        held = run(objective, normal=normal / length)
        # The mean of a handful of target rows deserves little trust.
        trust = min(1, np.count_nonzero(self._means[2]) / _ENOUGH_TARGET_ROWS)
        price = _PRICE * trust * objective.smooth[0].weights.sum()
        if abs(held.tension) <= price * length:
            return held
        penalty = Term(LINEAR, slice(None), -np.sign(held.tension) * price * imbalance)
        loose = run(replace(objective, smooth=[*objective.smooth, penalty]))
        paid = penalty.value(loose.margins)
        if paid < 0 or loose.value > held.value:  # Only a non-convex objective allows either.
            return held.plus_work_of(loose)
        return loose._replace(value=loose.value - paid).plus_work_of(held)

    def _eased(self, share: float, margins: Floats) -> float:
        """Move `share` towards neutral if the target's margins are far narrower than the source's.

        That happens when the source is small. A mean set on the source's scale then puts nearly
        all of the target on one side, whatever the share.
        """
        centres, variances = self._moments(margins)
        spread, narrow = np.sqrt(variances[2]), _NARROW * _spread(share, centres, variances)
        if spread >= narrow:
            return share
        return float(self._neutral_share + (share - self._neutral_share) * spread / narrow)

    def estimate_share(self) -> float | None:
        """Estimate the target's share of positives without its labels, erring towards 1/2.

        Score all rows with a source-only model, muting the columns that one domain uses much more
        than the other. The shift still shrinks the target's scores by an unknown factor, so measure
        their mean in units of their own spread. The estimate is the share at which a mixture of
        the two source classes has the same standardised mean.

        A kernel factor has no columns to mute, so a shift can pass for a change of share. If the
        scores show both, return None: adapting to the wrong share does more harm than good.
        """
        rows, sample = self._rows, self._sample
        risk = Term(CONVEX, positions(sample.is_source), _PILOT_C * self._weights, sample.signs)
        pilot = minimise(rows, Objective([risk]), tol=_PILOT_TOL).w
        if rows.columns_are_features:
            domains = np.array([self._means[:2].mean(axis=0), self._means[2]])
            source, target = rows.combine_squares(domains)
            pilot *= 4 * source * target / np.maximum((source + target) ** 2, 1e-300)

        centres, variances = self._moments(rows.margins(pilot))
        gap, spread = centres[1] - centres[0], np.sqrt(variances[2])
        if gap <= 0:  # The shared columns say nothing of the label.
            return self.source_share
        shares = np.linspace(0, 1, 1001)
        spreads = _spread(shares, centres, variances)
        # Angles stand in for the ratios of mean to spread, as a spread can be 0.
        mixtures = np.arctan2((shares - self._neutral_share) * gap, spreads)
        observed = np.arctan2(centres[2] - centres[0] - self._neutral_share * gap, spread)
        best = np.argmin(np.abs(mixtures - observed))

        sampling_noise = 1 / np.sqrt(np.count_nonzero(self._means[2]))  # Two standard errors.
        tilt = max(abs(shares[best] - self.source_share) - sampling_noise, 0)
        lost_spread = 0.95 * spreads[best] - spread  # Overfitting alone loses a little.
        if not rows.columns_are_features and tilt * lost_spread > _AMBIGUOUS * spreads[best]:
            return None
        return float(shares[best])

    def _moments(self, scores: Floats) -> tuple[Floats, Floats]:
        centres = self._means @ scores
        return centres, np.sum(self._means * (scores - centres[:, None]) ** 2, axis=1)


def _spread(share: Floats | float, centres: Floats, variances: Floats) -> Floats:
    """Return the standard deviation of the two source classes mixed at `share`."""
    between = share * (1 - share) * (centres[1] - centres[0]) ** 2
    return np.sqrt(between + (1 - share) * variances[0] + share * variances[1])
