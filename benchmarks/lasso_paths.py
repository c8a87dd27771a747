"""Exact lasso paths, beside scikit-learn's `lars_path`."""

import numpy as np
from harness import Row, compare
from sklearn.linear_model import lars_path

from jaxstrijov import selection


def tables(count, rows, features):
    """Groups of five correlated columns, of which ten groups carry the signal."""
    rng = np.random.default_rng(0)
    parents = rng.normal(size=(count, rows, features // 5))
    X = 0.8 * parents.repeat(5, axis=2) + 0.2 * rng.normal(size=(count, rows, features))
    y = parents[:, :, :10].sum(axis=2) + 0.5 * rng.normal(size=(count, rows))
    # The peer fits no intercept, so both sides get centred tables and fit none.
    return X - X.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)


def peer(table):
    X, y = table
    return lars_path(X, y, Gram="auto", method="lasso", max_iter=10_000)


def agree(path, peer_paths):
    for i, (penalties, _, coef) in enumerate(peer_paths):
        # The peer rounds off the end of its path, so compare the knots before that.
        sure = np.flatnonzero(penalties > 1e-5)
        np.testing.assert_allclose(path.penalties[i, sure], penalties[sure], rtol=1e-6)
        np.testing.assert_allclose(path.coef[i, sure], coef.T[sure], atol=1e-6)


def row(count, peer_count, rows, features):
    X, y = tables(count, rows, features)
    return compare(
        f"lasso path, {rows} x {features}",
        lambda: selection.lasso_path(X, y, intercept=False),
        count,
        "scikit-learn `lars_path`",
        peer,
        list(zip(X[:peer_count], y, strict=False)),
        agree,
    )


def rows():
    yield row(1024, 64, 1000, 50)
    yield row(128, 16, 1000, 200)
    yield row(1, 1, 200, 5000)


if __name__ == "__main__":
    print(Row.HEADER)
    for line in rows():
        print(line, flush=True)
