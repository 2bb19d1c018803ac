import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

from pbnotes import PBDA, GridVote, PivotScaler, stack_domains
from pbnotes.datasets import AMAZON_TASKS

# The columns: a pivot, a word of both domains that says nothing, a word of each domain alone.
LABELS = np.tile([0, 1], 200)
SOURCE = np.column_stack([LABELS, np.ones(400), np.ones(400), np.zeros(400)])
X, Y, DOMAINS = stack_domains(SOURCE, LABELS, SOURCE[:, [0, 1, 3, 2]])


def test_pivots_gain_and_words_of_one_domain_fade():
    pivot, neutral, *one_domain = PivotScaler().fit(X, Y, DOMAINS).scale_
    assert pivot > 1.8
    assert 1 < neutral < 1.15
    assert max(one_domain) < 0.25


def test_sparse_rows_stay_sparse_and_target_labels_are_not_read():
    scaled = PivotScaler().fit_transform(sparse.coo_array(X), Y, sample_domain=DOMAINS)
    relabelled = np.r_[LABELS, LABELS]
    assert_allclose(scaled.toarray(), PivotScaler().fit(X, relabelled, DOMAINS).transform(X))


def test_negative_values_are_refused():
    with pytest.raises(ValueError, match="Negative values"):
        PivotScaler().fit(-X, Y, DOMAINS)


def test_a_grid_gives_the_domains_to_every_step_that_takes_them():
    vote = GridVote(make_pipeline(PivotScaler(), PBDA()), {"pbda__C": [5]}).fit(X, Y, DOMAINS)
    assert_array_equal(vote.estimators_[0][0].scale_, PivotScaler().fit(X, Y, DOMAINS).scale_)


def test_mean_error_on_the_reviews(amazon):
    errors = []
    for task in (amazon(*pair) for pair in AMAZON_TASKS):
        X, y, domains = task.stacked()
        model = make_pipeline(PivotScaler(), PBDA(C=5, target_balance=0.5))
        model.fit(X, y, pivotscaler__sample_domain=domains, pbda__sample_domain=domains)
        errors.append(1 - model.score(task.X_test, task.y_test))
    assert np.mean(errors) <= 0.165
