"""Logistic fits over resamples and subsets, beside statsmodels and scikit-learn."""

import functools
import itertools

import harness
import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from jaxstrijov import logistic


def table(rows, features, seed=0):
    """Correlated normal features, a third of the rows events, and an AUC near 0.8."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + 0.6 * rng.normal(size=(rows, 1))
    score = X @ rng.normal(size=features)
    return X, (1.3 * score / score.std() - 0.9 + rng.logistic(size=rows) > 0).astype(float)


def drawn(X, y, seed):
    rows = np.random.default_rng(seed).integers(len(y), size=len(y))
    return X[rows], y[rows]


def by_statsmodels(X, y):
    return sm.Logit(y, np.column_stack([np.ones(len(y)), X])).fit(disp=0)


def resample_by_statsmodels(X, y, seed):
    return by_statsmodels(*drawn(X, y, seed)).params[1:]


def resample_by_sklearn(X, y, seed):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
    return model.fit(*drawn(X, y, seed)).coef_[0]


def subset_by_statsmodels(X, y, subset):
    return roc_auc_score(y, by_statsmodels(X[:, subset], y).fittedvalues)


def bootstrap_row(rows, features, resamples, peer_name, peer, peer_resamples):
    X, y = table(rows, features)

    def agree(ours, theirs):
        # The two sides draw different resamples, so compare the peer's with single fits of ours,
        # and the two bootstrap distributions.
        np.testing.assert_allclose(logistic.fit(*drawn(X, y, 0)).coef, theirs[0], atol=1e-6)
        assert not ours.status.any()
        spread = ours.coef.std(axis=0)
        gap = np.abs(ours.coef.mean(axis=0) - np.mean(theirs, axis=0))
        assert np.all(gap < 4.5 * spread / np.sqrt(len(theirs)))
        np.testing.assert_allclose(np.mean(np.std(theirs, axis=0) / spread), 1, atol=0.1)

    return harness.compare(
        f"bootstrap of a logistic fit, {rows} x {features + 1}, draws included",
        lambda: logistic.bootstrap(X, y, resamples),
        resamples,
        peer_name,
        functools.partial(peer, X, y),
        range(peer_resamples),
        agree,
    )


def subsets_row(rows, features):
    X, y = table(rows, features)
    sizes = range(1, features + 1)
    subsets = [list(s) for size in sizes for s in itertools.combinations(range(features), size)]
    sample = subsets[:: len(subsets) // 150]

    def agree(ours, theirs):
        found = {tuple(np.flatnonzero(m)): a for m, a in zip(*ours.top[:2], strict=True)}
        np.testing.assert_allclose([found[tuple(s)] for s in sample], theirs, atol=3e-5)

    return harness.compare(
        f"subset search with AUC, {rows} rows, {features} features",
        lambda: logistic.search_subsets(X, y, keep=len(subsets), repeats=0),
        len(subsets),
        "statsmodels and `roc_auc_score`",
        functools.partial(subset_by_statsmodels, X, y),
        sample,
        agree,
    )


def rows():
    yield bootstrap_row(462, 9, 20_000, "statsmodels `Logit`", resample_by_statsmodels, 400)
    yield bootstrap_row(5000, 29, 10_000, "scikit-learn `newton-cholesky`", resample_by_sklearn, 60)
    yield subsets_row(462, 13)


if __name__ == "__main__":
    print(harness.Row.HEADER, *rows(), sep="\n")
