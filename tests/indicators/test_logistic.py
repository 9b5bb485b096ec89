import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from steermap.indicators.logistic import fit_logistic


@pytest.mark.parametrize("classes", [(0, 1), (0, 1, 2), (0, 2, 4)])
def test_probabilities_are_those_of_scikit_learn(classes):
    rng = np.random.default_rng(0)
    codes, trust = rng.choice(classes, 300), rng.uniform(0.1, 1, 300)
    points = (rng.normal(size=(300, 5)) + np.eye(5)[codes]).astype(np.float32)
    weights, offsets = fit_logistic(points, codes, trust, 5, penalty=20, max_steps=200)
    peer = LogisticRegression(C=1 / 20, tol=1e-8).fit(points.astype(float), codes, trust)
    expected = np.zeros((300, 5))
    expected[:, classes] = peer.predict_proba(points)
    np.testing.assert_allclose(softmax(points @ weights.T + offsets, 1), expected, atol=1e-3)
