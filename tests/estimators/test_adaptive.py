import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from pbnotes import DALC, PBDA, PBGD3, stack_domains
from pbnotes.datasets import AMAZON_TASKS


def clouds(positives, negatives, seed, width=5):
    y = np.repeat([1, 0], [positives, negatives])
    X = np.random.default_rng(seed).normal(size=(len(y), width))
    X[:, 0] += 3 * y
    return X, y


@pytest.mark.parametrize("estimator", [PBDA, DALC])
@pytest.mark.parametrize(("wanted", "share"), [(0.2, 0.2), (0, 0), (1, 1), ("source", 0.4)])
def test_mean_target_margin_is_that_of_the_mixture(estimator, wanted, share):
    (source, y), (target, _) = clouds(80, 120, 0, 300), clouds(50, 100, 1, 300)
    model = estimator(target_balance=wanted, fit_intercept=False)
    w = model.fit(*stack_domains(source, y, target)).coef_[0]
    margins = normalize(source) @ w
    mixture = share * margins[y == 1].mean() + (1 - share) * margins[y == 0].mean()
    assert_allclose(np.mean(normalize(target) @ w), mixture, atol=1e-9)
    assert model.target_balance_ == share


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("source_positives", [200, 500])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_estimate_finds_the_share_when_only_the_labels_shift(share, source_positives, kernel):
    source, y = clouds(source_positives, 1000 - source_positives, 0)
    target, _ = clouds(round(1000 * share), round(1000 * (1 - share)), 1)
    model = PBDA(kernel=kernel, max_rank=60).fit(*stack_domains(source, y, target))
    assert abs(model.target_balance_ - share) < 0.03


@pytest.mark.parametrize("estimator", [PBDA, DALC])
@pytest.mark.parametrize("wanted", ["auto", "source", 0.45])
@pytest.mark.parametrize("shift", [0, 0.3])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_the_constraint_yields_when_there_are_few_features(width, shift, wanted, estimator):
    (source, y), (target, truth) = clouds(300, 300, 0, width), clouds(300, 300, 1, width)
    target[:, 0] += shift
    model = estimator(target_balance=wanted).fit(*stack_domains(source, y, target))
    assert model.score(target, truth) > PBGD3().fit(source, y).score(target, truth) - 0.015


def test_identical_domains_give_the_source_only_model():
    X, y = clouds(60, 60, 0)
    adapted = PBDA(target_balance="source", tol=1e-7).fit(*stack_domains(X, y, X))
    assert_allclose(adapted.coef_, PBGD3(tol=1e-7).fit(X, y).coef_, atol=1e-5)


def test_text_collapses_without_balance_and_not_with_it(amazon):
    task = amazon("books", "kitchen")
    published = PBDA(1, 1, target_balance=None, fit_intercept=False).fit(*task.stacked())
    assert abs(published.predict(task.X_test).mean() - 0.5) > 0.3
    assert abs(PBDA().fit(*task.stacked()).predict(task.X_test).mean() - 0.5) < 0.1


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (PBDA(), 0.19),
        (PBDA(target_balance=0.5), 0.18),
        (DALC(), 0.2),
        (DALC(target_balance=0.5), 0.185),
    ],
)
def test_mean_error_of_the_defaults_on_the_reviews(amazon, model, limit):
    tasks = [amazon(*pair) for pair in AMAZON_TASKS]
    errors = [1 - model.fit(*t.stacked()).score(t.X_test, t.y_test) for t in tasks]
    assert np.mean(errors) <= limit


def test_a_small_source_does_not_push_the_target_into_one_class(amazon):
    task = amazon("dvd", "kitchen")
    kept = np.r_[np.flatnonzero(task.y_target)[:660], np.flatnonzero(1 - task.y_target)]
    data = stack_domains(task.X_source[:200], task.y_source[:200], task.X_target[kept])
    assert PBDA(target_balance=0.4).fit(*data).predict(task.X_target[kept]).mean() > 0.15


@pytest.mark.parametrize("estimator", [PBDA, DALC])
def test_auto_declines_to_adapt_a_kernel_model_when_the_share_is_ambiguous(estimator):
    digits = load_digits()
    source, y = digits.data[::2], digits.target[::2] % 2
    target = np.roll(digits.images[1::2], 1, axis=2).reshape(-1, 64)
    data, options = stack_domains(source, y, target), {"kernel": "rbf", "gamma": 1e-3}
    with pytest.warns(UserWarning, match="Not adapting"):
        model = estimator(**options).fit(*data)
    plain = PBGD3(**options).fit(source, y)
    assert model.target_balance_ is None
    assert_allclose(model.predict_proba(target), plain.predict_proba(target), atol=0.01)
    told = PBDA(target_balance=0.5, **options).fit(*data)
    truth = digits.target[1::2] % 2
    assert told.score(target, truth) > plain.score(target, truth) + 0.05
