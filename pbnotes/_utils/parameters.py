"""The rules that estimators declare for their parameters, and check at the start of `fit`."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_scalar


@dataclass(frozen=True)
class Rule:
    """What a parameter may be. Join alternatives with `|`."""

    expected: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.expected} or {other.expected}", lambda v: self.accepts(v) or other.accepts(v)
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.expected}, got {value!r}.")


Rules: TypeAlias = dict[str, Rule]


def interval(expected: str, low: float, high: float, closed: str, kind: type = Real) -> Rule:
    def accepts(value: Any) -> bool:
        try:
            check_scalar(value, "", kind, min_val=low, max_val=high, include_boundaries=closed)
        except (TypeError, ValueError):
            return False
        return value == value and not isinstance(value, bool)  # check_scalar lets both through.

    return Rule(expected, accepts)


def whole(least: int) -> Rule:
    return interval(f"an integer of at least {least}", least, np.inf, "left", Integral)


def one_of(*options: str | None) -> Rule:
    return Rule(
        " or ".join(map(repr, options)), lambda v: isinstance(v, str | None) and v in options
    )


def instance(expected: str, *kinds: type) -> Rule:
    return Rule(expected, lambda value: isinstance(value, kinds))


def having(*methods: str) -> Rule:
    return Rule(
        f"an estimator with {' and '.join(methods)}", lambda v: all(hasattr(v, m) for m in methods)
    )


FINITE = interval("a finite number", -np.inf, np.inf, "neither")
POSITIVE = interval("a finite number above 0", 0, np.inf, "neither")
NON_NEGATIVE = interval("a finite number of at least 0", 0, np.inf, "left")
SHARE = interval("a number in [0, 1]", 0, 1, "both")
DELTA = interval("a number strictly between 0 and 1", 0, 1, "neither")
BOOLEAN = instance("True or False", bool, np.bool_)
CALLABLE = Rule("a function", callable)
NONE = one_of(None)
SEED = whole(0) | instance("a RandomState", np.random.RandomState) | NONE


def check_parameters(estimator: Any) -> None:
    """Raise a ValueError that names the first parameter to break the estimator's rules."""
    for name, rule in estimator.parameter_rules.items():
        rule.check(name, getattr(estimator, name))
