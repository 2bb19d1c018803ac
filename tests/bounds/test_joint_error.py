import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from pbnotes import bounds, finite

seeded = settings(derandomize=True, deadline=None, max_examples=150)
worlds = st.integers(0, 10**6).map(finite.random_world)


@seeded
@given(worlds)
def test_target_risk_holds_and_is_exact_when_both_gaps_are_positive(world):
    source, target, rho, _ = world
    d_gap = target.disagreement(rho) - source.disagreement(rho)
    e_gap = target.joint_error(rho) - source.joint_error(rho)
    bound = bounds.target_risk(source.gibbs_risk(rho), abs(d_gap), joint_gap=abs(e_gap))
    slack = max(-d_gap, 0) + 2 * max(-e_gap, 0)
    assert bound == pytest.approx(target.gibbs_risk(rho) + slack)


@seeded
@given(worlds, st.sampled_from([1, 1.5, 2, 1000, np.inf]))
def test_dalc_holds(world, q):
    source, target, rho, _ = world
    outside = (target.losses * target.law * (source.law == 0)).sum(axis=(1, 2)).max()
    beta = bounds.ratio_norm(source.law, target.law, q)
    d, e = target.disagreement(rho), source.joint_error(rho)
    assert target.gibbs_risk(rho) <= bounds.dalc(d, e, q, beta=beta, outside=min(outside, 1)) + 1e-9


def test_ratio_norm_by_hand():
    source, target = [0.8, 0.2, 0], [0.2, 0.6, 0.2]
    norms = [bounds.ratio_norm(source, target, q) for q in (1, 2, 1e6, np.inf)]
    assert norms == pytest.approx([0.8, np.sqrt(0.05 + 1.8), 3, 3], rel=1e-5)
    assert bounds.ratio_norm([1, 0], [0, 1], 2) == 0


def test_dalc_by_hand():
    assert bounds.dalc(0.2, 0.04, 2, beta=1.5, outside=0.05) == pytest.approx(0.1 + 0.3 + 0.05)


def test_sample_forms_match_the_book():
    c, b = 0.3 / -np.expm1(-0.3), 0.2 / -np.expm1(-0.2)
    L = np.log(3 / 0.1)
    assert bounds.target_risk_from_samples(
        0.1, 0.02, 4, 900, 0.3, 0.1, 0.1, joint_gap=0.07
    ) == pytest.approx(
        c * (0.1 + (4 + L) / 270) + b / 2 * (0.02 + (8 + L) / 90) + (b - 1) / 2 + 0.07
    )
    assert bounds.mixture_risk_from_samples(
        0.1, 0.02, 4, [0.5, 0.5], [900, 100], 500, 80, 0.1, joint_gap=0.07
    ) == pytest.approx(0.18 + (16 + 3 * L) / 160 + 5 * (3 / 360 + 1 / 500))
    L = 8 + np.log(2 / 0.1)
    assert bounds.dalc_from_samples(
        0.1, 0.02, 4, 900, 500, 0.2, 0.3, 0.1, beta=3, outside=0.07
    ) == pytest.approx(c / 2 * (0.1 + L / 150) + 3 * b * (0.02 + L / 180) + 0.07)


@seeded
@given(worlds, *[st.sampled_from([0, 0.01, 0.1])] * 3)
def test_target_vote_risk_holds_with_loose_inputs(world, below, above, extra):
    _, target, rho, _ = world
    d, e = min(target.disagreement(rho), 0.5), target.joint_error(rho) + extra
    bound = bounds.target_vote_risk(max(d - below, 0), min(d + above, 0.5), joint_error=e)
    assert target.vote_risk(rho) - 1e-6 <= bound <= 4 * e + 1e-6


@pytest.mark.parametrize(("low", "high"), [(0, 0.1), (0.1, 0.3), (0.25, 0.4)])
def test_target_vote_risk_is_the_worst_c_bound_of_the_interval(low, high):
    d = np.linspace(low, high, 101)
    worst = bounds.c_bound(0.1 + d / 2, d).max()
    assert bounds.target_vote_risk(low, high, joint_error=0.1) == pytest.approx(worst)


def test_disagreement_interval_spends_its_budget_on_each_side():
    ends = bounds.disagreement_interval(0.2, 3, 400, 0.1)
    assert ends[0] < 0.2 < ends[1]
    assert bounds.binary_kl(0.2, ends) == pytest.approx((6 + np.log(400)) / 400)
    assert bounds.disagreement_interval(0.49, 3, 400, 0.1)[1] == 0.5


def test_effective_size_is_largest_when_pooling():
    sizes = np.array([10, 200, 3000])
    assert bounds.effective_size(sizes / sizes.sum(), sizes) == pytest.approx(3210)
    assert bounds.effective_size(np.eye(3), sizes) == pytest.approx(sizes)


@pytest.mark.parametrize("n", [1, 7, 200])
def test_held_out_covers_exactly_and_nearly_spends_delta(n):
    errors = np.arange(n + 1)
    bound = bounds.held_out(errors / n, n, 0.1)
    risks = np.minimum(bound + 1e-9, 1)[:, None]  # The worst risks lie just above a bound.
    failure = np.sum(binom.pmf(errors, n, risks) * (bound < risks), axis=1)
    assert 0.099 < failure.max() <= 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.target_risk(0.1, 0.1, joint_gap=-0.1), "joint_gap"),
        (lambda: bounds.dalc(0.1, 0.1, 0.5, beta=1, outside=0), "q must"),
        (lambda: bounds.dalc(0.1, 0, beta=np.inf, outside=0), "beta must be finite"),
        (lambda: bounds.ratio_norm([1], [0.5, 0.5]), "shapes"),
        (lambda: bounds.ratio_norm([0.5, 0.4], [0.5, 0.5]), "sum to 1"),
        (lambda: bounds.disagreement_interval(0.6, 0, 10, 0.1), "empirical_disagreement"),
        (lambda: bounds.target_vote_risk(0.3, 0.2, joint_error=0.1), "at most high"),
        (lambda: bounds.target_vote_risk(0.4, 0.5, joint_error=0.01), "too small"),
        (lambda: bounds.effective_size([0.5, 0.6], [1, 1]), "sum to 1"),
        (lambda: bounds.effective_size([0.5, 0.5], [1]), "each source"),
        (lambda: bounds.held_out(0.1, 0, 0.1), "n must"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
