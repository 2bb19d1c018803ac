"""Guessing labels for target rows, from their scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from pbnotes._utils.types import Floats


def surest(scores: Floats, rate: float, fraction: float) -> Floats:
    """Call the top `rate` of the rows positive, and guess the surest `fraction` of each class.

    Return −1, +1, or 0 for no guess. Rows with equal scores get the same guess.
    """
    position = (rankdata(scores) - 0.5) / len(scores)
    return np.select(
        [position > 1 - fraction * rate, position <= fraction * (1 - rate)], [1.0, -1.0]
    )


def is_no_surplus_copy(source_scores: Floats, target_scores: Floats) -> NDArray:
    """Mark the target rows that count: none more often than a source row, for the sizes.

    A heap of empty or repeated rows is an accident, unless the source has such heaps too.
    Rows count as copies if their scores agree to rounding.
    """
    unit = max(np.abs(source_scores).max(), np.abs(target_scores).max()) or 1.0
    source, target = (np.round(scores / unit, 12) for scores in (source_scores, target_scores))
    most = np.unique(source, return_counts=True)[1].max() * len(target) / len(source)
    earlier_copies = rankdata(target, "ordinal") - rankdata(target, "min")
    return earlier_copies < most
