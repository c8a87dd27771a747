import tempfile

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.interfaces.cases import Call, Table
from jaxstrijov import batch

UNTIMED = dict.fromkeys(
    [
        *("connect", "device", "float64", "is_leader", "leave", "locally", "on_cpu", "progress"),
        "require_memory",
    ],
    "they only set or read how batches run",
)


def fit(X):
    return jnp.linalg.solve(X[:, 1:].T @ X[:, 1:], X[:, 1:].T @ X[:, 0])


def draw_and_fit(key):
    return fit(jax.random.normal(key, (100, 10), jnp.float32))


def numpy_fit(X):
    return np.linalg.solve(X[:, 1:].T @ X[:, 1:], X[:, 1:].T @ X[:, 0])


def numpy_replicates(tables):
    rng = np.random.default_rng(0)
    return [numpy_fit(rng.standard_normal((100, 10), np.float32)) for _ in tables]


@jax.jit
def walk(key, place):
    return place + jax.random.normal(key), place


def python_loop(tables):
    key, place, places = jax.random.key(0), jnp.zeros(()), []
    for number in range(len(tables)):
        place, info = walk(jax.random.fold_in(key, number), place)
        places.append(np.array(info))
    return np.stack(places)


@batch.resumable
def saved_fits(tables, checkpoint=None):
    return batch.map(fit, tables)


def with_checkpoint(tables):
    with tempfile.TemporaryDirectory() as folder, batch.checkpoint(folder):
        return saved_fits(tables)


CASES = [
    Call("map", lambda T: batch.map(fit, T), "a NumPy loop", lambda T: list(map(numpy_fit, T))),
    Call(
        "replicates",
        lambda T: batch.replicates(draw_and_fit, len(T)),
        "a NumPy loop",
        numpy_replicates,
    ),
    Call(
        "iterate",
        lambda T: batch.iterate(walk, jnp.zeros(()), len(T)),
        "a Python loop",
        python_loop,
        "(one tiny step an item)",
    ),
    Call("checkpoint, resumable", with_checkpoint, note="(around that `map`)"),
]
TABLES = [
    Table(
        "{:,} fits of 100 x 9",
        [(10,), (1000,), (10_000,)],
        lambda count: (np.random.default_rng(0).normal(size=(count, 100, 10)),),
        CASES,
    )
]
