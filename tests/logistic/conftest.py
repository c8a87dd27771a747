import numpy as np
import pandas as pd
import pytest

TARGETS = {
    "saheart": "chd",
    "birthwt": "low",
    "endometrial": "HG",
    "asah": "outcome",
    "wdbc": "malignant",
}


@pytest.fixture(scope="session")
def real(data):
    def load(name):
        frame = pd.read_csv(data / "classification" / f"{name}.csv")
        return frame.drop(columns=TARGETS[name]), frame[TARGETS[name]]

    return load


@pytest.fixture
def table():
    """120 rows and 3 features. Most tests use this shape, and so share their compilations."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3)) + 0.5 * rng.normal(size=(120, 1))
    return X, (X @ [1.0, -0.7, 0.0] - 0.5 + rng.logistic(size=120) > 0).astype(float)
