"""A few more objects, or slightly longer series, compile nothing."""

import jax
import numpy as np
import pytest

from jaxstrijov import features


def test_tables_and_texts(applications, messages, compiled):
    for X, y in (applications, messages):
        features.fit(X, y).predict(X)
        compiled.clear()
        features.fit(X[:-2], y[:-2]).predict(X[:1])
        assert not compiled


@pytest.mark.slow
def test_series(compiled):
    # Other tests in this process may have compiled these shapes, and would decide both checks.
    jax.clear_caches()
    X, y = np.random.default_rng(0).normal(size=(45, 1, 62)), np.arange(45) % 2
    features.fit(X[:30, :, :45], y[:30])
    assert compiled
    compiled.clear()
    model = features.fit(X[..., :58], y)
    for count in (1, 3, 45):
        model.predict(X[:count])
    assert not compiled


def test_forecasts(compiled):
    series = np.resize([0, 4, 9, 3, -5, -11], 245) + np.random.default_rng(0).normal(size=245)
    features.forecast(series[:240], 6).predict()
    compiled.clear()
    features.forecast(series, 6).predict_all(series)
    assert not compiled
