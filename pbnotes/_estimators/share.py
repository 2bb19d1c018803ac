"""What the scores of source-only models say about the target's share of positives."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from pbnotes._features.unit_rows import FULL, UnitRows
from pbnotes._optim.objective import Objective, Term
from pbnotes._optim.solver import minimise
from pbnotes._utils.memory import batches
from pbnotes._utils.types import Floats
from pbnotes.losses import CONVEX

#: How far a shift alone may move the target's standardised mean score. Tuned on the shift suite.
TOLERANCE = 0.1
# More rows do not shrink a shift's offset, so keep the allowance that the tolerance was tuned with.
_LEAST_ERROR = 0.025
_FOLD_TOL = 0.1  # Only the first two moments of the scores are read.


@dataclass(frozen=True)
class Scores:
    """Scores of rows that the model has not seen, measured from the midpoint of the classes."""

    half_gap: float  #: the source classes' mean scores are ±half_gap
    variances: Floats  #: of the source negatives and positives
    source_share: float
    source_rate: float  #: how much of the source the source-only model calls positive
    target_mean: float
    target_spread: float
    muted: bool  #: False with a kernel, which has no columns to mute
    standard_error: float  #: of the difference between the domains' standardised means

    @classmethod
    def held_out(cls, source: UnitRows, target: UnitRows, risk: Term, margins: Floats) -> Self:
        """Score each half of the source, and the target, with a model fitted on the other half.

        On its own rows a model is too sure of itself. `risk` is the source's loss, and `margins`
        are the source-only model's. They deal the rows out, so that their order does not matter.
        """
        signs, weights = np.asarray(risk.signs), risk.weights
        order, muting = np.lexsort((margins, signs)), _muting(source, target, weights)
        scores, target_scores = np.empty(len(signs)), []
        for fitted, held_out in (order[::2], order[1::2]), (order[1::2], order[::2]):
            half = Term(CONVEX, slice(None), 2 * weights[fitted], signs[fitted])
            w = muting * minimise(source[fitted], Objective([half]), tol=_FOLD_TOL).w
            scores[held_out] = source.margins(w)[held_out]
            target_scores.append(target.margins(w))

        classes = np.array([weights * (signs < 0), weights * (signs > 0)])
        share = classes[1].sum() / weights.sum()
        classes /= classes.sum(axis=1, keepdims=True)
        centres = classes @ scores
        return cls(
            half_gap=(centres[1] - centres[0]) / 2,
            variances=np.sum(classes * (scores - centres[:, None]) ** 2, axis=1),
            source_share=float(share),
            source_rate=float(np.average(margins > 0, weights=weights)),
            target_mean=float(np.mean(target_scores) - centres.mean()),
            target_spread=float(np.std(target_scores)),
            muted=source.columns_are_features,
            standard_error=np.sqrt(weights @ weights / weights.sum() ** 2 + 1 / target.shape[0]),
        )

    @property
    def separation(self) -> float:
        """The distance between the source classes, in their standard deviations."""
        return _ratio(2 * self.half_gap, np.sqrt(self.variances.mean()))

    def _excess(self, share: float) -> float:
        """Return the target's standardised mean, less that of the source classes at this share.

        A shift shrinks the target's scores by an unknown factor, which standardising cancels.
        """
        between = 4 * share * (1 - share) * self.half_gap**2
        spread = float(np.sqrt(between + self.variances @ [1 - share, share]))
        mixture = _ratio((2 * share - 1) * self.half_gap, spread)
        return _ratio(self.target_mean, self.target_spread) - mixture

    def change(self) -> int:
        """Return +1 or −1 if the share has clearly risen or fallen from the source's, or else 0."""
        excess = self._excess(self.source_share)
        allowed = TOLERANCE + 2 * max(self.standard_error, _LEAST_ERROR)
        return int(np.sign(excess)) if abs(excess) > allowed else 0

    def share(self) -> float | None:
        """Return the share that explains the target's standardised mean, or None if none does."""
        if self._excess(0) > 0 > self._excess(1):
            return brentq(self._excess, 0, 1, xtol=1e-6)
        return None

    def is_out_of_range(self) -> bool:
        """Return whether the target lies further out than a whole class, standardised or not."""
        return self.share() is None and abs(self.target_mean) > self.half_gap


def _ratio(mean: float, spread: float) -> float:
    return float(mean / max(spread, 1e-9))  # Margins have no unit, and a spread can be 0.


def _muting(source: UnitRows, target: UnitRows, weights: Floats) -> Floats | float:
    """Return factors that shrink the weights of the columns that the target has lost.

    A word that it seldom uses, or a sensor that is stuck, would move every target score alike.
    """
    if not source.columns_are_features:
        return 1.0
    n, full = target.shape[0], source.fill > FULL
    factors = np.ones(source.shape[1])
    if not full.all():
        used = source.combine_squares(weights / weights.sum())
        kept = target.combine_squares(np.full(n, 1 / n))
        np.sqrt(np.divide(kept, used, out=factors, where=(kept < used) & ~full), out=factors)

    # A target may be one group of the source. Then the column that names the group still counts.
    common = source.fill > (FULL if source.is_sparse else 1 - FULL)
    columns = np.flatnonzero((common | (target.fill == 1))[:-1])
    for batch in batches(len(columns), source.shape[0] + n):
        seen, new = source.columns(columns[batch]), target.columns(columns[batch])
        stuck = (new == new[0]).all(axis=0) & (np.mean(seen == new[0], axis=0) < 1 - FULL)
        two_valued = ((seen == seen.min(axis=0)) | (seen == seen.max(axis=0))).all(axis=0)
        factors[columns[batch]] = np.select([two_valued, stuck], [1, 0], factors[columns[batch]])
    return factors
