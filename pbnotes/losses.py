"""The losses of a Gaussian posterior, as functions of the margin a = w·x/‖x‖.

Each keeps its relative accuracy in the tails, where 1 − erf would round to zero.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, ndtr

from pbnotes._utils.types import Floats

_PEAK = 1 / np.sqrt(2 * np.pi)


def phi(a: ArrayLike) -> Floats:
    """Φ(a), the mass of the voters that err: the upper tail of the standard normal law.

    >>> float(phi(0))
    0.5
    """
    return ndtr(-np.asarray(a, dtype=float))


def phi_derivative(a: ArrayLike) -> Floats:
    """Φ′(a) = −exp(−a²/2)/√(2π)."""
    return -_PEAK * np.exp(-0.5 * np.asarray(a, dtype=float) ** 2)


def phi_cvx(a: ArrayLike) -> Floats:
    """Φ_cvx(a): Φ(a) for a ≥ 0, and its tangent at 0 below. Convex, and at least Φ."""
    return phi(np.maximum(a, 0)) - _PEAK * np.minimum(a, 0)


def phi_cvx_derivative(a: ArrayLike) -> Floats:
    """Φ′_cvx(a) = Φ′(max(a, 0))."""
    return phi_derivative(np.maximum(a, 0))


def phi_dis(a: ArrayLike) -> Floats:
    """Φ_dis(a) = 2Φ(a)Φ(−a), the probability that two voters disagree."""
    minority = phi(abs(np.asarray(a)))
    return 2 * minority * (1 - minority)


def phi_dis_derivative(a: ArrayLike) -> Floats:
    """Φ′_dis(a) = −√(2/π)·erf(a/√2)·exp(−a²/2)."""
    return 2 * erf(np.divide(a, np.sqrt(2))) * phi_derivative(a)


class Loss(NamedTuple):
    """A loss as the solver needs it: its value, and its first two derivatives."""

    value: Callable[[Floats], Floats]
    derivatives: Callable[[Floats], tuple[Floats, Floats]]


def _original_derivatives(a: Floats) -> tuple[Floats, Floats]:
    slope = phi_derivative(a)
    return slope, -a * slope


def _disagreement_derivatives(a: Floats) -> tuple[Floats, Floats]:
    slope = phi_dis_derivative(a)
    return slope, -a * slope - 4 * phi_derivative(a) ** 2


def _joint_error_derivatives(a: Floats) -> tuple[Floats, Floats]:
    value, (slope, curvature) = phi(a), _original_derivatives(a)
    return 2 * value * slope, 2 * (value * curvature + slope**2)


ORIGINAL = Loss(phi, _original_derivatives)
CONVEX = Loss(phi_cvx, lambda a: _original_derivatives(np.maximum(a, 0)))
DISAGREEMENT = Loss(phi_dis, _disagreement_derivatives)
JOINT_ERROR = Loss(lambda a: phi(a) ** 2, _joint_error_derivatives)
