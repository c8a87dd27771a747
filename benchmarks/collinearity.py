"""The redundancy criterion and the diagnosis, beside NumPy and statsmodels."""

import harness
import jax
import numpy as np

from jaxstrijov import batch, collinearity

ROWS, COLUMNS = 1000, 50
# As many features as ridge, elastic net, lasso, stepwise and a search by BIC tend to keep.
SIZES = (50, 35, 20, 8, 2)


def problem(rng):
    """Noisy copies of the signal, on which most features are redundant, and five fits."""
    signal = rng.normal(size=ROWS)
    X = 0.8 * signal[:, None] + 0.2 * rng.normal(size=(ROWS, COLUMNS))
    y = signal + 0.5 * rng.normal(size=ROWS)
    coef = np.zeros((len(SIZES), COLUMNS))
    for row, size in zip(coef, SIZES, strict=True):
        row[rng.choice(COLUMNS, size, replace=False)] = 1 / (0.8 * size)
    return X, y, coef


def eigh_loop(item, s0=0.5):
    """Belsley's removal with a fresh eigendecomposition of the Gram matrix at each step."""
    X, y, coef = item
    X, y = X - X.mean(axis=0), y - y.mean()
    gram = np.corrcoef(X, rowvar=False)
    counts = []
    for w in coef:
        left, residual, removed = list(np.flatnonzero(w)), y - X @ w, -1
        while residual @ residual <= s0 * (y @ y):
            values, vectors = np.linalg.eigh(gram[np.ix_(left, left)])
            parts = vectors**2 / values
            feature = left.pop(np.argmax(parts[:, 0] / parts.sum(axis=1)))
            residual, removed = residual + X[:, feature] * w[feature], removed + 1
        counts.append(removed)
    return counts


def removable(item):
    return collinearity.redundancy(*item).removable


def statsmodels_vif(X):
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    design = np.column_stack([np.ones(len(X)), X])
    return [variance_inflation_factor(design, j + 1) for j in range(X.shape[1])]


def rows():
    rng = np.random.default_rng(0)
    items = [problem(rng) for _ in range(128)]
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *items)
    yield harness.compare(
        "redundancy of five models, 1000 x 50",
        lambda: batch.map(removable, stacked),
        len(items),
        "a NumPy `eigh` loop",
        eigh_loop,
        items[:16],
        lambda ours, theirs: np.testing.assert_array_equal(ours[:16], theirs),
    )
    tables = [X for X, _, _ in items[:32]]
    yield harness.compare(
        "a diagnosis, 1000 x 50",
        lambda: [collinearity.diagnose(X).vif for X in tables],
        len(tables),
        "statsmodels, VIF only",
        statsmodels_vif,
        tables[:2],
        lambda ours, theirs: np.testing.assert_allclose(ours[:2], theirs),
    )


if __name__ == "__main__":
    print(harness.Row.HEADER, *rows(), sep="\n")
