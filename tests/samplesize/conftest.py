import numpy as np
import pytest


@pytest.fixture
def pilot():
    """120 rows and 3 features. Most tests use this shape, and so share their compilations."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3)) + 0.5 * rng.normal(size=(120, 1))
    return X, (X @ [1.0, -0.7, 0.0] - 0.5 + rng.logistic(size=120) > 0).astype(float)
