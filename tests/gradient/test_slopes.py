"""The kernels' own exp and log, beside NumPy's and SciPy's."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from upweight.boosting.slopes import EXPONENTIAL, LOG, Slopes, class_slopes

N_ROWS = 5003


def slopes_at(kind, n_outputs, spread):
    rng = np.random.default_rng(n_outputs)
    scores = rng.uniform(-spread, spread, (N_ROWS, n_outputs))
    labels, slopes = (
        rng.integers(max(2, n_outputs), size=N_ROWS, dtype=np.uint16),
        Slopes.empty(*scores.shape),
    )
    class_slopes(0, kind, scores, scores.ravel(), labels, np.empty(0), slopes)
    return scores, labels, slopes


@pytest.mark.parametrize("spread", [1e-9, 2, 290])
def test_two_classes_keep_full_relative_precision(spread):
    scores, labels, slopes = slopes_at(LOG, 1, spread)
    signs = 2.0 * labels - 1
    margins = signs * scores[:, 0]
    np.testing.assert_allclose(slopes.losses, np.logaddexp(0, -margins), rtol=4e-15)
    np.testing.assert_allclose(slopes.descent[0], signs * expit(-margins), rtol=4e-15)
    np.testing.assert_allclose(slopes.curvature[0], expit(margins) * expit(-margins), rtol=4e-15)
    np.testing.assert_allclose(slopes_at(EXPONENTIAL, 1, spread)[2].losses, np.exp(-margins), rtol=4e-15)


@pytest.mark.parametrize("spread", [0, 2, 1e5])
@pytest.mark.parametrize("n_classes", [3, 40])
def test_many_classes(n_classes, spread):
    scores, labels, slopes = slopes_at(LOG, n_classes, spread)
    truth, p = labels[:, None] == np.arange(n_classes), softmax(scores, axis=1)
    np.testing.assert_allclose(slopes.losses, -log_softmax(scores, axis=1)[truth], rtol=1e-14, atol=1e-15)
    np.testing.assert_allclose(slopes.descent.T, truth - p, atol=1e-15)
    np.testing.assert_allclose(slopes.curvature.T, p * (1 - p), atol=1e-15)
    assert slopes.sums[1].sum() == (scores.argmax(axis=1) != labels).sum()
