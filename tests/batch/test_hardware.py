import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxstrijov import batch
from jaxstrijov.batch import _hardware, _plan, _pool


def test_a_problem_that_cannot_fit_is_refused_with_its_estimate():
    def huge(key):
        return jax.lax.fori_loop(
            0, 2, lambda _, x: jax.random.normal(key, (10**6, 10**6)).sum(), 0.0
        )

    with pytest.raises(ValueError, match=r"a single item would need about 32,000.0 GB"):
        batch.replicates(huge, 3)
    with pytest.raises(
        ValueError, match=r"results of 1,000,000,000 items would need about 8,000.0 GB"
    ):
        batch.replicates(lambda key: jnp.zeros(1000), 10**9)


def test_chunks_follow_the_device_memory_and_the_problem(monkeypatch):
    monkeypatch.setattr(_hardware, "_platform", lambda: "gpu")
    for memory in (2**30, 80 * 2**30):
        monkeypatch.setattr(_hardware, "device_memory", lambda memory=memory: memory)
        for item_bytes in (10**5, 10**7):
            plan = _plan.plan(10**7, item_bytes, vectorised=False)
            assert plan.side_by_side
            assert memory / 32 < plan.chunk * item_bytes <= memory / 16


def test_large_items_leave_cores_idle_rather_than_exhaust_the_memory(monkeypatch):
    monkeypatch.setattr(_hardware, "cores", lambda: 64)
    assert _plan.plan(1000, _hardware.host_memory() // 8, vectorised=False).workers == 4


def test_a_chunk_that_runs_out_of_memory_is_halved(monkeypatch):
    fill, tried = _pool.fill, []

    def on_a_small_device(rows, run, span, plan, advance):
        tried.append(plan.chunk)
        if plan.chunk > 2:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        fill(rows, run, span, plan, advance)

    monkeypatch.setattr(_pool, "fill", on_a_small_device)
    np.testing.assert_array_equal(batch.map(jnp.negative, np.arange(9), chunk=8), -np.arange(9))
    assert tried == [8, 4, 2]


def test_an_absent_gpu_is_an_error():
    if jax.default_backend() == "gpu":
        pytest.skip("a GPU is present")
    with pytest.raises(ValueError, match="finds no GPU"), batch.device("gpu"):
        pass


def test_plain_python_may_return_an_integer_and_then_a_fraction():
    np.testing.assert_array_equal(
        batch.map(lambda i: i / 2 if i else 0, np.arange(2), jit=False), [0, 0.5]
    )
