import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxstrijov import features


def test_the_validation_loss_equals_scikit_learn():
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0) % 4
    peer = make_pipeline(StandardScaler(), Ridge(20 * 0.3)).fit(X[10:], y[10:])
    expected = np.mean((peer.predict(X[:10]) - y[:10]) ** 2)
    assert features.validation_loss(X, y, np.arange(30) < 10, 0.3) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["ridge", pytest.param("logistic", marks=pytest.mark.slow)])
def test_gradients_agree_with_finite_differences(bumps, x64, method):
    X, y = bumps(24, 0)
    primitives = [features.shapelets(2, 5), features.bands(2), features.histogram(3, 0.5)]
    extractor = features.extractor(X, y, primitives)

    @jax.jit
    @jax.value_and_grad
    def loss(parameters):
        design = extractor.transform(X, parameters)
        return features.validation_loss(design, y, np.arange(24) % 3 == 0, 0.1, method)

    leaves, structure = jax.tree.flatten(jax.tree.map(jnp.asarray, extractor.parameters))
    gradients = jax.tree.leaves(loss(structure.unflatten(leaves))[1])
    assert len(gradients) == 4
    for j, gradient in enumerate(gradients):
        direction = 1e-6 * np.random.default_rng(j).normal(size=gradient.shape)
        up, down = (
            loss(structure.unflatten([*leaves[:j], leaves[j] + step, *leaves[j + 1 :]]))[0]
            for step in (direction, -direction)
        )
        assert float((up - down) / 2) == pytest.approx(float(np.sum(gradient * direction)), 1e-5, 0)


@pytest.mark.slow
def test_learnt_shapelets_beat_their_starting_values(bumps):
    (X, y), (new, truth) = bumps(64, 0), bumps(256, 1)

    def accuracy(seed, steps):
        model = features.fit(X, y, [features.shapelets(1)], seed, steps=steps)
        return np.mean(model.predict(new) == truth)

    start, learnt = (np.array([accuracy(seed, steps) for seed in range(10)]) for steps in (0, 100))
    assert 1 - learnt.mean() < (1 - start.mean()) / 3


@pytest.mark.slow
def test_an_edge_moves_to_the_threshold():
    X = pd.DataFrame({"dose": np.random.default_rng(0).uniform(0, 10, 200)})
    model = features.fit(X, X["dose"] > 7, [features.steps(1)], steps=150)
    known = model.extractor.blocks[0].learnt.vocabulary
    edge = known["centre"] + known["scale"] * model.parameters[0]["edges"]
    assert edge.item() == pytest.approx(7, abs=0.3)
    assert "Over 150 steps of learning" in str(model)


def test_learning_needs_parameters(bumps):
    with pytest.raises(ValueError, match="No primitive has parameters"):
        features.fit(*bumps(8, 0), [features.moments()], steps=5)
