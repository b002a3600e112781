import numpy as np
import pytest

import upweight as uw


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_a_flawless_first_stump_is_as_sure_as_its_rows_allow(algorithm):
    X, y = np.arange(98.0)[:, None], np.arange(98) >= 49
    model = uw.AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    assert model.predict_proba(X)[-1, 1] == pytest.approx(99 / 100, abs=1e-3)  # Laplace's rule


def test_a_tree_that_memorised_noise_stays_unsure():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(98, 3)), random.integers(2, size=98)
    assert uw.AdaBoostClassifier(max_depth=None).fit(X, y).predict_proba(X).max() < 0.75
