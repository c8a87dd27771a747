"""The stress test, beside a loop over scikit-learn's cross-validated estimators.

Our side draws the data, runs five selectors and computes every criterion. The peer is handed its
data, has no stepwise selector, and only fits. Both go through the same seven designs.
"""

import warnings

import jax
import numpy as np
from harness import Row, best_seconds, compare, duration
from sklearn.linear_model import ElasticNetCV, LarsCV, LassoLarsCV, RidgeCV

from jaxstrijov import stresstest

FIVE = ["lasso", "lars", "elastic_net", "ridge", "stepwise"]
REPLICATES, PEER_REPLICATES = 64, 2
DESIGNS = [
    stresstest.design(name, k)
    for name in stresstest.DESIGNS
    for k in ([0.2] if name == "adequate_random" else [0.2, 0.8])
]


def peer(sample):
    with warnings.catch_warnings(action="ignore"):
        models = LassoLarsCV(cv=5), LarsCV(cv=5), ElasticNetCV(cv=5), RidgeCV()
        errors = [model.fit(sample.X, sample.y).coef_ - sample.coef for model in models]
    return errors[0] @ sample.covariance @ errors[0]


def agree(test, peer_risks):
    """The folds differ, so the two lassos agree in their mean risk and not fit by fit."""
    ours = np.mean([scores.risk[:, 0] for scores in test.scores])
    np.testing.assert_allclose(ours, np.mean(peer_risks), rtol=0.3)


def rows():
    samples = [design(jax.random.key(i)) for design in DESIGNS for i in range(PEER_REPLICATES)]
    yield compare(
        "stress test, 1000 x 50, per data set",
        lambda: stresstest.run(FIVE, replicates=REPLICATES),
        REPLICATES * len(DESIGNS),
        "`LassoLarsCV`, `LarsCV`, `ElasticNetCV`, `RidgeCV`",
        peer,
        samples,
        agree,
    )


def alone(selector):
    def run():
        stresstest.run([selector], replicates=16)

    run()
    return best_seconds(run, repeats=2) / (16 * len(DESIGNS))


if __name__ == "__main__":
    print(Row.HEADER, *rows(), sep="\n", flush=True)
    print("\n| selector alone, with the draws and criteria | per data set |\n|---|--:|")
    for name in ("genetic", "qpfs"):
        print(f"| {name} | {duration(alone(name))} |")
