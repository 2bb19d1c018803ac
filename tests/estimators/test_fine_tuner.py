import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pbnotes import DALC, PBDA, PBGD3, FineTuner, GridVote, bounds
from pbnotes.datasets import make_rotated_moons
from pbnotes.losses import phi, phi_cvx

TASK = make_rotated_moons(50, n_source=60, n_target=60, random_state=0)
SOURCE = TASK.X_source, TASK.y_source
X, Y, NEW = TASK.X_test[::25], TASK.y_test[::25], TASK.X_test[1::25]


def quadratic_features(X):
    """The features of the kernel (x·x′)²."""
    return np.c_[X**2, np.sqrt(2) * X[:, 0] * X[:, 1]]


def test_matches_a_general_optimiser_in_the_space_of_the_prior():
    prior = PBGD3(C=1, intercept_scaling=2.0).fit(*SOURCE)
    w0 = np.r_[prior.coef_[0], prior.intercept_ / 2]

    def unit(X):
        rows = np.c_[X, np.full(len(X), 2)]
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    rows = (2 * Y - 1)[:, None] * unit(X)
    w = minimize(lambda w: 3 * phi_cvx(rows @ w).sum() + (w - w0) @ (w - w0) / 2, w0).x
    model = FineTuner(prior, C=3, tol=1e-7).fit(X, Y)
    assert model.decision_function(NEW) == pytest.approx(unit(NEW) @ w, abs=1e-4)
    assert model.predict_proba(NEW)[:, 0] == pytest.approx(phi(unit(NEW) @ w), abs=1e-4)
    bound = bounds.seeger(phi(rows @ w).mean(), (w - w0) @ (w - w0) / 2, len(Y), 0.1)
    assert model.gibbs_bound(0.1) == pytest.approx(bound, abs=1e-4)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_kernel_matches_its_explicit_features(fit_intercept):
    shared = {"C": 1, "fit_intercept": fit_intercept, "intercept_scaling": 1.5, "tol": 1e-7}
    kernel = PBGD3(kernel="poly", degree=2, gamma=1, coef0=0, **shared).fit(*SOURCE)
    explicit = PBGD3(**shared).fit(quadratic_features(SOURCE[0]), SOURCE[1])
    one = FineTuner(kernel, tol=1e-7).fit(X, Y)
    other = FineTuner(explicit, tol=1e-7).fit(quadratic_features(X), Y)
    assert one.kl_ == pytest.approx(other.kl_, rel=1e-4)
    expected = other.decision_function(quadratic_features(NEW))
    assert one.decision_function(NEW) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("estimator", [PBDA, DALC])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_label_moves_its_own_margin_by_the_distance_from_the_prior(estimator, kernel):
    # True only if the correction uses the prior's constant, and not one made from the new rows.
    rows, labels, domain = TASK.stacked()
    prior = estimator(kernel=kernel, target_balance=0.5).fit(rows, labels, sample_domain=domain)
    x, label = X[:1], 1 - prior.predict(X[:1])
    model = FineTuner(prior, C=1).fit(x, label)
    moved = (2 * label - 1) * (model.decision_function(x) - prior.decision_function(x))
    assert moved == pytest.approx(np.sqrt(2 * model.kl_)) and moved > 0.1
    assert model.classes_.tolist() == [0, 1]


def test_clone_pickle_and_a_later_refit_of_the_prior_change_nothing():
    prior = PBGD3(kernel="rbf").fit(*SOURCE)
    before = prior.decision_function(NEW)
    model = FineTuner(prior).fit(X, Y)
    assert np.array_equal(prior.decision_function(NEW), before)
    expected, blank = model.decision_function(NEW), clone(model)
    with pytest.raises(NotFittedError):
        blank.gibbs_bound()
    prior.fit(SOURCE[0], 1 - SOURCE[1])
    for copy in model, blank.fit(X, Y), pickle.loads(pickle.dumps(model)):
        assert copy.decision_function(NEW) == pytest.approx(expected)


def test_C_can_be_searched():
    prior = PBGD3(kernel="rbf", gamma=2).fit(*SOURCE)
    search = GridSearchCV(FineTuner(prior), {"C": [1e-6, 30]}, cv=2, error_score="raise")
    order = np.random.default_rng(0).permutation(len(Y))
    assert search.fit(X[order], Y[order]).best_params_ == {"C": 30}


def test_wrapped_priors():
    pipeline = make_pipeline(StandardScaler(), "passthrough", PBGD3(C=1)).fit(*SOURCE)
    scale = pipeline[0].transform
    expected = FineTuner(pipeline[-1]).fit(scale(X), Y).decision_function(scale(NEW))
    search = GridSearchCV(pipeline, {"pbgd3__C": [1]}, cv=2).fit(*SOURCE)
    for prior in pipeline, search, FrozenEstimator(pipeline):
        assert FineTuner(prior).fit(X, Y).decision_function(NEW) == pytest.approx(expected)


def test_texts_and_string_labels():
    prior = make_pipeline(CountVectorizer(), PBGD3(C=1)).fit(["fine", "dull"], ["good", "bad"])
    assert prior.predict(["dull"]).tolist() == ["bad"]
    assert FineTuner(prior, C=30).fit(["dull"], ["good"]).predict(["dull"]).tolist() == ["good"]


def test_sparse_rows_and_data_frames():
    expected = FineTuner(PBGD3().fit(*SOURCE)).fit(X, Y).decision_function(NEW)
    for kind in sparse.csr_array, lambda rows: pd.DataFrame(rows, columns=["u", "v"]):
        model = FineTuner(PBGD3().fit(kind(SOURCE[0]), SOURCE[1])).fit(kind(X), Y)
        assert model.decision_function(kind(NEW)) == pytest.approx(expected, abs=0.05)


def test_bad_input_is_named():
    prior = PBGD3().fit(*SOURCE)
    precomputed = PBGD3(kernel="precomputed").fit(polynomial_kernel(SOURCE[0]), SOURCE[1])
    stacked, labels, domain = TASK.stacked()
    vote = GridVote(PBDA(target_balance=0.5), {"A": [1]}).fit(stacked, labels, sample_domain=domain)
    for model, rows, labels, message in [
        (FineTuner(vote), X, Y, "single PBGD3.*got GridVote"),
        (FineTuner(PBGD3()), X, Y, "not fitted"),
        (FineTuner(LogisticRegression().fit(*SOURCE)), X, Y, "prior must be"),
        (FineTuner(precomputed), polynomial_kernel(X, SOURCE[0]), Y, "precomputed"),
        (FineTuner(prior, C=0), X, Y, "C must"),
        (FineTuner(prior), X, Y + 1, "unknown label"),
        (FineTuner(prior), X, Y[1:], "labels, but X has"),
        (FineTuner(prior), X[:0], Y[:0], "empty"),
        (FineTuner(prior), X[:, :1], Y, "features"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(rows, labels)
    with pytest.raises(ValueError, match="delta"):
        FineTuner(prior).fit(X, Y).gibbs_bound(1)
