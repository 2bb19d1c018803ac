"""The solver, through the estimators, against objectives written out independently."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from pbnotes import DALC, PBDA, PBGD3, stack_domains
from pbnotes._optim.objective import Term, derivatives
from pbnotes.datasets import make_rotated_moons
from pbnotes.losses import CONVEX, DISAGREEMENT

PUBLISHED = {"target_balance": None, "fit_intercept": False}
rng = np.random.default_rng(0)
Y = rng.integers(2, size=80)
SOURCE = rng.normal(size=(80, 6)) + np.outer(2 * Y - 1, [1, 1, 0, 0, 0, 0])
TARGET = rng.normal(size=(130, 6)) * [0.5, 1, 2, 1, 1, 1] + 0.3
DATA = stack_domains(SOURCE, Y, TARGET)


def signed_margins(w):
    return (2 * Y - 1) * (normalize(SOURCE) @ w)


def disagreement(w, X):
    margins = normalize(X) @ w
    return np.mean(2 * norm.sf(margins) * norm.cdf(margins))


def smooth_part(w, C):
    a = signed_margins(w)
    return C * np.where(a > 0, norm.sf(a), 0.5 - a * norm.pdf(0)).sum() + w @ w / 2


def gap(w):
    return len(Y) * (disagreement(w, TARGET) - disagreement(w, SOURCE))


def test_gradient_has_the_sign_that_the_paper_misprints():
    w = np.array([1.0, 2.0])  # One source row (1, 0) with label +1, one target row (0, 1).
    risk = Term(CONVEX, slice(0, 1), np.ones(1))
    source_minus_target = Term(DISAGREEMENT, slice(None), np.array([1.0, -1.0]))
    assert source_minus_target.value(w) > 0
    slopes, _ = derivatives([risk, source_minus_target], w)
    assert_allclose(w + slopes, [0.42765, 2.10307], atol=1e-5)


@pytest.mark.parametrize("C", [1e-3, 1, 100])
def test_convex_case_matches_an_independent_solver(C):
    reference = minimize(smooth_part, np.zeros(6), args=(C,), method="BFGS", tol=1e-9).x
    for tol in (1e-3, 1e-6):
        w = PBGD3(C, fit_intercept=False, tol=tol).fit(SOURCE, Y).coef_[0]
        assert np.linalg.norm(w - reference) <= (tol + 1e-5) * np.linalg.norm(reference)


@pytest.mark.parametrize(("A", "on_kink"), [(0.05, False), (10, True), (1e8, True)])
def test_solution_is_stationary(A, on_kink):
    model = PBDA(1, A, tol=1e-6, **PUBLISHED).fit(*DATA)
    w = model.coef_[0]
    gradient, gap_gradient = approx_fprime(w, smooth_part, 1e-7, 1), approx_fprime(w, gap, 1e-7)
    multiplier = -gradient @ gap_gradient / (gap_gradient @ gap_gradient)
    assert np.linalg.norm(gradient + multiplier * gap_gradient) < 1e-4
    if on_kink:
        assert abs(gap(w)) < 1e-11
        assert 0.05 < abs(multiplier) < A
    else:
        assert_allclose(multiplier, A * np.sign(gap(w)), rtol=1e-3)
    assert_allclose(model.objective_, smooth_part(w, 1) + A * abs(gap(w)), rtol=1e-4)


def test_dalc_is_stationary_for_its_objective():
    def objective(w):
        joint_error = np.sum(norm.sf(signed_margins(w)) ** 2)
        return 5 * joint_error + 2 * len(Y) * disagreement(w, TARGET) + w @ w / 2

    model = DALC(5, 2, tol=1e-6, **PUBLISHED).fit(*DATA)
    assert_allclose(model.objective_, objective(model.coef_[0]))
    assert np.linalg.norm(approx_fprime(model.coef_[0], objective, 1e-7)) < 1e-4


def test_terms_of_the_objective_can_be_read():
    model = PBDA(1, 0.05, **PUBLISHED).fit(*DATA)
    w = model.coef_[0]
    assert_allclose(model.gibbs_risk_, norm.sf(signed_margins(w)).mean())
    assert_allclose(model.source_disagreement_, disagreement(w, SOURCE))
    assert_allclose(model.disagreement_, abs(gap(w)) / len(Y))
    assert_allclose(model.kl_, w @ w / 2)


def test_restarts_find_lower_minima_of_the_original_loss():
    noise = np.random.default_rng(1).normal(size=(80, 20))
    once, often = (
        PBGD3(1000, loss="original", n_restarts=k, fit_intercept=False).fit(noise, Y)
        for k in (0, 30)
    )
    assert often.objective_ < once.objective_ - 100
    assert_allclose(often.objective_, 1000 * len(Y) * often.gibbs_risk_ + often.kl_)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("A", [1e-6, 1, 1e8])
@pytest.mark.parametrize("C", [1e-6, 1, 1e8])
@pytest.mark.parametrize("balance", [None, "auto"])
def test_extreme_weights_converge_to_a_useful_model(C, A, kernel, balance):
    task = make_rotated_moons(10, n_source=100, n_target=100, random_state=0)
    model = PBDA(C, A, kernel=kernel, gamma=2, target_balance=balance).fit(*task.stacked())
    assert model.objective_ < C * 100 / 2 + A * (100 if balance else 1e-12)  # The cost of w = 0.
    if min(A, C) == A:  # Otherwise the best w may give up the source to cancel dis.
        assert model.score(task.X_source, task.y_source) > 0.7


def test_warns_when_it_has_not_converged():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        PBDA(max_iter=2).fit(*DATA)


def test_reaches_lower_objectives_than_the_authors_program(amazon):
    table = Path(__file__).with_name("objective_values.csv")
    ratios = []
    for row in csv.DictReader(table.read_text().splitlines()):
        model = PBDA(float(row["C"]), float(row["A"]), **PUBLISHED)
        model.fit(*amazon(*row["task"].split(".")).stacked())
        ratios.append(model.objective_ / float(row["authors_code"]))
    assert len(ratios) == 30
    assert max(ratios) <= 1.001
