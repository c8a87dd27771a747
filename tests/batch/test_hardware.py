import subprocess
import sys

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


def test_a_slurm_jobs_memory_limit_is_found_above_its_tasks_group(tmp_path, monkeypatch):
    (tmp_path / "slurm/job/task").mkdir(parents=True)
    (tmp_path / "slurm/job/task/memory.max").write_text("max\n")
    (tmp_path / "slurm/job/memory.max").write_text("1000\n")
    (tmp_path / "groups").write_text("0::/slurm/job/task\n")
    monkeypatch.setattr(_hardware, "_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(_hardware, "_GROUP_ROOT", tmp_path)
    assert _hardware.host_memory.__wrapped__() == 1000


def test_shared_data_that_cannot_fit_are_refused():
    with pytest.raises(ValueError, match=r"about 8,000.0 GB"):
        batch.map(jnp.add, np.ones(2), np.broadcast_to(1.0, 10**12), item_bytes=8)


def test_a_users_products_have_full_precision_on_a_gpu(monkeypatch):
    monkeypatch.setattr(_hardware, "_platform", lambda: "gpu")

    def is_highest(x):
        return "HIGHEST" in str(jax.make_jaxpr(lambda x: x @ x)(x))

    assert batch.map(is_highest, np.ones((2, 2), np.float32)).all()


FOUR_DEVICES = """
import jax, jax.numpy as jnp, numpy as np
from jaxstrijov import batch
jax.config.update("jax_num_cpu_devices", 4)
items = jax.device_put(jnp.arange(11.0), jax.devices()[3])
for chosen in (None, jax.devices()[1]):
    with jax.default_device(chosen):
        np.testing.assert_array_equal(batch.map(jnp.multiply, items, 2.0), 2 * np.arange(11))
"""


@pytest.mark.slow
def test_items_move_from_the_device_where_they_lie():
    subprocess.run([sys.executable, "-c", FOUR_DEVICES], check=True)


def test_an_absent_gpu_is_an_error():
    if jax.default_backend() == "gpu":
        pytest.skip("a GPU is present")
    with pytest.raises(ValueError, match="finds no GPU"), batch.device("gpu"):
        pass


def test_plain_python_may_return_an_integer_and_then_a_fraction():
    np.testing.assert_array_equal(
        batch.map(lambda i: i / 2 if i else 0, np.arange(2), jit=False), [0, 0.5]
    )
