"""The balance constraint: how much of the target may be guessed positive."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pbnotes._estimators.share import Scores
from pbnotes._utils.types import Floats
from pbnotes.losses import phi

_LEAST_SEPARATION = 1.0  # A lower estimate is mostly noise, and would put all rows in one class.


class Balance(NamedTuple):
    """The least and the most of the target that may be guessed positive."""

    low: float
    high: float
    share: float | None  #: the share that is held, if one is


def best_rate(share: float, separation: float) -> float:
    """Return how often the best classifier says "positive", between two Gaussian classes.

    Where they overlap it favours the larger class, so the rate is further from 1/2 than the share.
    """
    d = max(separation, _LEAST_SEPARATION)
    threshold = -logit(share) / d
    return float(share * phi(threshold - d / 2) + (1 - share) * phi(threshold + d / 2))


def held_at(share: float, scores: Scores, margins: Floats) -> Balance:
    """Hold the target at `share`. `margins` are the source-only model's on the target."""
    rate = _plausible_rate(share, scores, margins)
    sampling_error = np.sqrt(share * (1 - share) / len(margins))
    return Balance(rate - sampling_error, rate + sampling_error, share)


def automatic(scores: Scores, margins: Floats) -> Balance:
    """Hold the source's share, unless the scores contradict it. Then let it move their way only."""
    change, share = scores.change(), scores.source_share
    own_rate, d = float(np.mean(margins > 0)), max(scores.separation, 0)
    if not scores.muted:  # Then a shift can pass for a change of share, or hide one.
        return Balance(own_rate, own_rate, None if change else share)
    if not change:
        return held_at(share, scores, margins)
    if not scores.is_out_of_range():
        rates = [own_rate, _plausible_rate(share, scores, margins)]
    elif change * (own_rate - 0.5) < 0.5 - phi(d / 2):
        rates = [own_rate, share]
    else:  # Not even a target of one class would be called so. The threshold may have to go back.
        rates = [share]
    ends = (max(rates), 1) if change > 0 else (0, min(rates))
    low, high = np.clip(ends, own_rate - _reach(d), own_rate + _reach(d))
    return Balance(low, high, None)


def _reach(separation: float) -> float:
    """Return how far the rate may move: the share of the scores' variance that the label explains.

    A model that explains little of the source has little right to move the target's labels.
    """
    return separation**2 / (separation**2 + 4)


def _plausible_rate(share: float, scores: Scores, margins: Floats) -> float:
    """Return the source-only model's rate, brought to within those that suit this share."""
    rates = [share, best_rate(share, scores.separation)]
    if share == scores.source_share:  # Scores are seldom Gaussian, and this rate has been seen.
        rates.append(scores.source_rate)
    return float(np.clip(np.mean(margins > 0), min(rates), max(rates)))
