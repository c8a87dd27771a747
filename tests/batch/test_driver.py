import contextlib
import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxstrijov import batch


def draw(key, scale=1.0):
    return {"value": scale * jax.random.normal(key, (3,), jnp.float32)}


@pytest.mark.parametrize("chunk", [None, 1, 4, 64])
def test_replicate_i_uses_fold_in_whatever_the_chunk(chunk):
    key = jax.random.key(7)
    expected = [draw(jax.random.fold_in(key, i))["value"] for i in range(11)]
    for seed in (7, key, jax.random.PRNGKey(7)):
        result = batch.replicates(draw, 11, seed=seed, chunk=chunk)["value"]
        assert isinstance(result, np.ndarray)
        np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "run",
    [
        lambda: batch.replicates(jax.vmap(draw), 11, vectorised=True, chunk=4),
        lambda: batch.replicates(draw, 11, jit=False),
        lambda: jax.jit(lambda key: batch.replicates(draw, 11, seed=key))(jax.random.key(0)),
        lambda: jax.jit(
            lambda key: batch.replicates(jax.vmap(draw), 11, seed=key, vectorised=True, chunk=4)
        )(jax.random.key(0)),
    ],
)
def test_every_way_to_run_gives_the_same_replicates(run):
    np.testing.assert_allclose(run()["value"], batch.replicates(draw, 11)["value"], rtol=1e-6)


def test_every_worker_computes_in_float64():
    tiny = np.full(4000, 1e-12)
    result = batch.map(lambda x: jnp.log(1 + x), tiny, chunk=2)
    assert result.dtype == np.float64
    np.testing.assert_allclose(result, tiny, rtol=1e-3)
    assert not jax.enable_x64.value


def test_jax_callers_keep_their_dtype_and_gradients():
    items = jnp.arange(5, dtype=jnp.float32)
    result = batch.map(jnp.multiply, items, jnp.float32(2), chunk=2)
    assert isinstance(result, jax.Array)
    assert result.dtype == jnp.float32
    assert jax.grad(lambda w: batch.map(jnp.multiply, items, w).sum())(2.0) == 10


def test_an_equal_partial_and_another_count_compile_nothing():
    chex.clear_trace_counter()
    counted = chex.assert_max_traces(draw, n=1)
    first = batch.replicates(functools.partial(counted, scale=2.0), 9, chunk=4)
    longer = batch.replicates(functools.partial(counted, scale=2.0), 30, chunk=4)
    np.testing.assert_array_equal(first["value"], longer["value"][:9])


def test_an_array_bound_in_a_partial_is_never_stale():
    scale = np.ones(3, np.float32)
    before = batch.replicates(functools.partial(draw, scale=scale), 2)["value"]
    scale *= 2
    after = batch.replicates(functools.partial(draw, scale=scale), 2)["value"]
    np.testing.assert_allclose(after, 2 * before)


def test_a_variable_that_the_function_reads_is_never_stale():
    def scaled(x):
        return scale * x

    for scale in (1.0, 2.0):
        assert batch.map(scaled, np.ones(1)) == scale


def test_a_function_may_close_over_what_is_differentiated():
    def total(w):
        return batch.map(lambda x: w * x, np.arange(5.0)).sum()

    assert jax.grad(total)(2.0) == 10
    assert jax.jit(total)(3.0) == 30


@pytest.mark.parametrize("jit", [True, False])
def test_tables_are_taken_by_position(jit):
    series = pd.Series([1.0, 2.0, 3.0], index=[2, 0, 1])
    items = series, pd.DataFrame({"a": series, "b": series})
    found = batch.map(
        lambda pair, w: pair[0] + pair[1][1] + w.sum(), items, series, jit=jit, chunk=2
    )
    np.testing.assert_array_equal(found, [8, 10, 12])


def test_every_worker_draws_as_the_caller_would():
    with jax.threefry_partitionable(False):
        whole, in_pairs = (batch.replicates(draw, 1000, chunk=size) for size in (1024, 2))
    np.testing.assert_allclose(whole["value"], in_pairs["value"], rtol=1e-6)


def test_plain_python_runs_in_order_on_the_calling_thread():
    seen = []

    def note(item):
        seen.append((item, threading.get_ident()))
        return item * 2

    np.testing.assert_array_equal(batch.map(note, np.arange(5), jit=False), 2 * np.arange(5))
    assert seen == [(i, threading.get_ident()) for i in range(5)]


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        batch.map(lambda item: 1 // 0, np.arange(100), chunk=1)


def test_batches_on_several_threads_of_the_caller_all_finish():
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda w: batch.map(jnp.multiply, np.ones(99), w, chunk=2), range(8))
    assert [result.sum() for result in found] == [99 * w for w in range(8)]


def test_progress_draws_only_on_a_terminal(capsys, monkeypatch):
    with batch.progress():
        batch.replicates(draw, 5, label="Drawing")
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with batch.progress():
        batch.replicates(draw, 5, label="[red]Drawing")
    assert "[red]Drawing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: batch.replicates(draw, 0), "number of replicates"),
        (lambda: batch.replicates(draw, 2, seed=-1), "seed"),
        (lambda: batch.replicates(draw, 2, chunk=0), "chunk"),
        (lambda: batch.map(jnp.add, (np.ones(2), np.ones(3))), "leading length"),
        (lambda: batch.map(lambda i: {f"x{i}": i}, np.arange(2), jit=False), "same fields"),
        (lambda: batch.connect("127.0.0.1", 2, 0), "HOST:PORT"),
    ],
)
def test_bad_arguments_are_named(run, message):
    with pytest.raises(ValueError, match=message):
        run()


def test_connecting_outside_a_cluster_job_says_how_to_start_one(monkeypatch):
    monkeypatch.delenv("SLURM_STEP_NODELIST", raising=False)
    monkeypatch.delenv("OMPI_COMM_WORLD_SIZE", raising=False)
    with pytest.raises(ValueError, match="Start it with srun"):
        batch.connect()


def test_iterate_gives_step_i_its_own_key_and_stops_when_asked():
    def step(key, total):
        return total + 1, draw(key)

    total, infos = batch.iterate(step, 0, 100, seed=3, until=lambda total: total == 5)
    assert total == 5
    np.testing.assert_allclose(infos["value"], batch.replicates(draw, 5, seed=3)["value"], 1e-6)


@pytest.mark.parametrize("jit_first", [True, False])
def test_an_array_keeps_its_precision_beside_the_users_own_jit(jit_first):
    offsets = np.arange(3) + 1e-9
    shift = jax.jit(lambda row: row + offsets)
    if jit_first:
        shift(jnp.ones(3))
    rows = np.zeros((2, 3))
    np.testing.assert_array_equal(batch.map(jnp.add, rows, offsets)[1], offsets)
    np.testing.assert_array_equal(batch.map(lambda row: row + offsets, rows)[1], offsets)
    assert shift(jnp.ones(3)).dtype == np.float32


@pytest.mark.parametrize("jit", [True, False])
def test_a_function_that_the_user_has_jitted_still_runs_after_a_batch(jit):
    offsets = np.arange(3) + 1e-9
    shift = jax.jit(lambda row: row + offsets)
    with contextlib.nullcontext() if jit else batch.float64(shift):
        np.testing.assert_array_equal(batch.map(shift, np.zeros((2, 3)), jit=jit)[1], offsets)
    np.testing.assert_array_equal(shift(jnp.zeros(3)), offsets.astype(np.float32))


def test_a_table_may_mix_nullable_numbers_and_booleans():
    table = pd.DataFrame({"count": pd.array([2, None]), "flag": [True, False]})
    np.testing.assert_array_equal(batch.map(jnp.sum, table), [3, np.nan])
