import numpy as np
import pytest
from numpy.testing import assert_allclose

from pbnotes import stack_domains
from pbnotes.baselines import LabelShiftEM, SelfTraining


def clouds(share, seed):
    y = np.arange(2000) < 2000 * share
    return np.random.default_rng(seed).normal(size=(2000, 3)) + y[:, None], y


SOURCE, (TARGET, TRUTH) = clouds(0.4, 0), clouds(0.85, 1)
DATA = stack_domains(*SOURCE, TARGET)


def test_em_gives_the_limit_of_the_published_iteration():
    plain = LabelShiftEM(target_balance="source").fit(*DATA).predict_proba(TARGET)
    source_shares = shares = np.array([0.6, 0.4])
    for _ in range(500):
        adjusted = plain * shares / source_shares
        adjusted /= adjusted.sum(axis=1, keepdims=True)
        shares = adjusted.mean(axis=0)
    model = LabelShiftEM().fit(*DATA)
    assert_allclose(model.predict_proba(TARGET), adjusted, atol=1e-4)
    assert model.target_balance_ == pytest.approx(0.85, abs=0.03)


@pytest.mark.parametrize(
    ("balance", "share"), [("source", 0.4), (0.85, 0.85), (lambda *_: 0.1, 0.1)]
)
def test_self_training_takes_in_a_fifth_more_of_each_class_a_round(balance, share):
    rounds = [m.labels_[2000:] for m in SelfTraining(target_balance=balance).staged_fit(*DATA)]
    fifths = np.arange(6) / 5
    assert_allclose([np.mean(labels == 1) for labels in rounds], share * fifths)
    assert_allclose([np.mean(labels == -1) for labels in rounds], (1 - share) * fifths)
