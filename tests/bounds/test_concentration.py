"""Hoeffding's and McDiarmid's inequalities, against exact laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from pbnotes import bounds

seeded = settings(derandomize=True, deadline=None, max_examples=50)


@seeded
@given(m=st.integers(1, 500), p=st.floats(0.01, 0.99))
def test_hoeffding_covers_the_binomial_tail(m, p):
    heads = np.arange(np.floor(m * p) + 1, m + 1)
    bound = bounds.hoeffding_tail(np.maximum(heads / m - p, 0), m)
    assert np.all(binom.sf(heads - 1, m, p) <= bound + 1e-300)


def test_hoeffding_exponent_cannot_grow_by_a_tenth():
    assert bounds.hoeffding_tail(0.2, 1000) ** 1.1 < binom.sf(699, 1000, 0.5)


@seeded
@given(m=st.integers(1, 1000), delta=st.floats(1e-9, 1), length=st.floats(0.01, 100))
def test_radii_invert_tails_and_a_mean_is_a_special_case(m, delta, length):
    radius, c = bounds.hoeffding_radius(m, delta, length), np.full(m, length / m)
    assert bounds.hoeffding_tail(radius, m, length) == pytest.approx(delta)
    assert bounds.mcdiarmid_tail(radius, c) == pytest.approx(delta)
    assert bounds.mcdiarmid_radius(c, delta) == pytest.approx(radius)


@seeded
@given(seed=st.integers(0, 10_000), m=st.integers(1, 6))
def test_mcdiarmid_covers_any_function_of_a_few_variables(seed, m):
    rng = np.random.default_rng(seed)
    F = np.indices((3,) * m).sum(axis=0) ** rng.uniform(0.5, 2) + rng.normal(size=(3,) * m)
    c = [np.ptp(F, axis=i).max() for i in range(m)]
    deviations = np.sort(F.ravel() - F.mean())[::-1]
    tails = np.arange(1, F.size + 1) / F.size
    assert np.all(tails <= bounds.mcdiarmid_tail(np.maximum(deviations, 0), c))


def test_the_lemma_for_variables_bounded_by_one_loses_a_factor_four():
    c, epsilon = np.full(100, 0.01), 0.1
    from_lemma = np.exp(-(epsilon**2) / (2 * np.sum(c**2)))
    assert bounds.mcdiarmid_tail(epsilon, c) == pytest.approx(from_lemma**4)
    assert binom.sf(59, 100, 0.5) < bounds.mcdiarmid_tail(epsilon, c) < from_lemma


def test_mcdiarmid_fails_for_copies_of_one_bit():
    means = np.array([[0] * 4, [1] * 4]).mean(axis=1)
    assert np.mean(means - means.mean() >= 0.5) > bounds.mcdiarmid_tail(0.5, [0.25] * 4)


def test_mcdiarmid_fails_with_average_differences():
    m = 101  # A bit changes the majority only when the others are tied.
    average_difference = binom.pmf(m // 2, m - 1, 0.5)
    assert binom.sf(m // 2, m, 0.5) > bounds.mcdiarmid_tail(0.5, np.full(m, average_difference))


def test_arguments_broadcast():
    assert bounds.hoeffding_radius([[10], [20]], [0.1, 0.2, 0.3]).shape == (2, 3)
    tails = bounds.mcdiarmid_tail([1, 2], [[1, 1, 0], [2, 0, 0]])
    assert tails == pytest.approx(np.exp([-1, -2]))


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (bounds.hoeffding_tail, (-0.1, 10), "epsilon"),
        (bounds.hoeffding_tail, (0.1, 2.5), "m must"),
        (bounds.hoeffding_radius, (10, 0), "delta"),
        (bounds.hoeffding_radius, (10, 0.1, 0), "length"),
        (bounds.mcdiarmid_tail, (0.1, 0.5), "each variable"),
        (bounds.mcdiarmid_tail, (0.1, [1, -1]), "c must"),
        (bounds.mcdiarmid_radius, ([0, 0], 0.1), "squares of c"),
    ],
)
def test_bad_arguments_are_named(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
