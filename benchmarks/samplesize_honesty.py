"""Is the recommended size right, and does its 90% interval cover the truth?

Pilots of 200 rows are drawn from known models. Each model's true size comes from a plain NumPy
simulation on fresh patients, which shares no code with the library.

Usage: python benchmarks/samplesize_honesty.py [PILOTS]
"""

import sys

import numpy as np
from scipy.special import entr, expit
from scipy.stats import chi2, ncx2
from sklearn.metrics import roc_auc_score

from jaxstrijov import samplesize

ROWS = 200


def strong(rng, rows):
    X = rng.normal(size=(rows, 10))
    return X, -2.07 + X @ np.full(10, 0.555)


def weak(rng, rows):
    X = (rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))) / np.sqrt(2)
    return X, -0.45 + X @ [0.5, 0.35, 0.25, -0.15, 0, 0, 0, 0]


def mixed(rng, rows):
    markers = rng.lognormal(sigma=0.6, size=(rows, 3))
    X = np.column_stack([markers, rng.random((rows, 3)) < [0.5, 0.3, 0.15], rng.normal(size=rows)])
    return X, -3.7 + X @ [0.9, 0.5, 0, 0.8, 0, 1.0, 0.5]


def rare(rng, rows):
    X = rng.normal(size=(rows, 1))
    return X, -3.4 + 1.3 * X[:, 0]


def faint(rng, rows):
    X = rng.normal(size=(rows, 1))
    return X, -0.87 + 0.3 * X[:, 0]


def noise(rng, rows):
    return rng.normal(size=(rows, 10)), np.full(rows, -0.85)


MODELS = {
    "10 independent normal features": strong,
    "8 correlated features, half of them idle": weak,
    "3 skewed, 3 binary and 1 normal feature": mixed,
    "pure noise, 10 features": noise,
    "1 feature, rare outcome": rare,
    "1 faint feature": faint,
}


def patients(model, rng, rows):
    X, logits = model(rng, rows)
    return X, (rng.random(rows) < expit(logits)).astype(float)


def newton(X, y):
    design = np.column_stack([np.ones(len(y)), X])
    coef, step = np.zeros(design.shape[1]), np.inf
    while np.abs(step).max() > 1e-4:
        risk = expit(design @ coef)
        step = np.linalg.solve((design.T * (risk * (1 - risk))) @ design, design.T @ (y - risk))
        coef += step
    return coef


def mean_slope(model, rng, size, studies):
    slopes = []
    for _ in range(studies):
        coef = newton(*patients(model, rng, size))
        X, logits = model(rng, 1000)
        slopes.append(newton(X @ coef[1:], expit(logits))[1])
    return np.mean(slopes)


def true_size(model, rng):
    """The least size that meets the floors, and at which the mean slope is 0.9."""
    size = 0
    # With one feature the mean slope is above 1 wherever the floors hold.
    if model(rng, 0)[0].shape[1] > 1:
        size = 500
        # The mean slope's distance from 1 is nearly inverse to the size.
        for studies in (1000, 10_000):
            size = round(size * (1 - mean_slope(model, rng, size, studies)) / 0.1)
    X, logits = model(rng, 10**6)
    risks, parameters = expit(logits), X.shape[1]
    prevalence = risks.mean()
    gain = entr(prevalence) + entr(1 - prevalence) - np.mean(entr(risks) + entr(1 - risks))
    riley = samplesize.riley(parameters=parameters, prevalence=prevalence, r2=-np.expm1(-2 * gain))
    sizes = np.arange(1, 10_000)
    power = ncx2.sf(chi2.isf(0.05, parameters), parameters, 2 * gain * sizes)
    margin = 1.96 * np.sqrt(prevalence * (1 - prevalence) / sizes)
    safe = sizes[(power >= 0.9) & (margin <= prevalence / 3)][0]
    return max(size, riley.parts["optimism"], riley.parts["overall risk"], safe)


def row(name, model, pilots, rng):
    X, logits = model(rng, 10**5)
    y = rng.random(len(X)) < expit(logits)
    answers = [samplesize.recommend(*patients(model, rng, ROWS), seed) for seed in range(pilots)]
    n, low, high = np.array([(a.n, a.low, a.high) for a in answers if a.n]).reshape(-1, 3).T
    cells = [name, f"{y.mean():.2f}", f"{roc_auc_score(y, logits):.2f}", f"{len(n)} of {pilots}"]
    if model is noise:
        return [*cells, "", "", "", ""]
    truth = true_size(model, rng)
    return [
        *cells,
        f"{truth}",
        f"{np.median(n):.0f} ({np.median(n) / truth - 1:+.0%})",
        f"{np.mean((low <= truth) & (truth <= high)):.0%}",
        f"{np.median(low):.0f} to {np.median(high):.0f}",
    ]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print(
        "| model | prevalence | AUC | pilots with a number | true size | median size "
        "| coverage | median interval |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for number, (title, known) in enumerate(MODELS.items()):
        print(
            f"| {' | '.join(row(title, known, count, np.random.default_rng(number)))} |", flush=True
        )
