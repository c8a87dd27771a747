import types

import numpy as np
import pytest


def unit(X):
    X = X - X.mean(axis=0)
    return X / np.linalg.norm(X, axis=0)


def svd_order(X, steps=None):
    """Belsley's removal as it is defined, with a fresh SVD at every step."""
    Z, left, order = unit(X), list(range(X.shape[1])), []
    while left and len(order) != steps:
        _, s, v = np.linalg.svd(Z[:, left], full_matrices=len(left) > len(Z))
        s = np.pad(s, (0, len(left) - len(s)))
        null = s <= max(Z.shape) * np.finfo(float).eps * s[0]
        if null.any():
            q = 1.0 * (np.square(v[null]).sum(axis=0) > 1e-12)
        else:
            parts = np.square(v / s[:, None])
            q = parts[s <= s[-1] * (1 + 1e-7)].sum(axis=0) / parts.sum(axis=0)
        order.append(left.pop(np.flatnonzero(q >= q.max() * (1 - 1.2e-7))[-1]))
    return order


def svd_redundancy(X, y, coef, s0):
    chosen = np.flatnonzero(coef)
    X, y, coef, removed = X - X.mean(axis=0), y - y.mean(), coef.copy(), -1
    for feature in [*chosen[svd_order(X[:, chosen])], None]:
        if np.square(y - X @ coef).sum() > (s0 + 1e-12) * (y @ y):
            break
        removed += 1
        coef[feature] = 0
    return np.nan if removed < 0 else removed


def design(name, k, exact, seed=0, rows=1000, columns=50):
    """The designs of Katrutsa and Strijov (2015), from orthonormal or from normal directions."""
    rng = np.random.default_rng(seed)
    draws = rng.normal(size=(rows, columns + 2))
    if exact:
        draws = np.linalg.qr(draws - draws.mean(axis=0))[0]
    y, u, e = draws[:, 0], draws[:, 1], draws[:, 2:].copy()
    if name == "inadequate correlated":
        e = k * u[:, None] + (1 - k) * e
    elif name == "adequate redundant":
        e = k * y[:, None] + (1 - k) * e
    elif name == "adequate random":
        e[:, 0] = y + 0.1 * e[:, 0]
    else:
        e[:, 10:] = k * np.repeat(e[:, :10], (columns - 10) // 10, axis=1) + (1 - k) * e[:, 10:]
        y = e[:, 0] + e[:, 1]
    return e, y if exact else y + 0.5 * y.std() * rng.normal(size=rows)


@pytest.fixture(scope="session")
def plain():
    """NumPy references, which share no code with the package."""
    return types.SimpleNamespace(
        unit=unit, order=svd_order, redundancy=svd_redundancy, design=design
    )
