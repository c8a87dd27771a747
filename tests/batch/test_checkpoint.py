import errno
import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxstrijov import batch, logistic
from jaxstrijov.batch import _checkpoint

MARKS = {
    "0000": "edafe6e634a8dfe6f171b0ef88d05d0ed92c0d80bbf7c618792ad6b59d7d6dae",
    "0000/0000": "0103b191b983c710895ff6a26882def41529a4c2b1d8fb513b71790170489b1c",
}

# Counts calls, and interrupts one. Like a lock, it is no part of any fingerprint.
Probe = threading.local()


def note():
    Probe.calls += 1
    if Probe.calls == Probe.interrupt_at:
        raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def save_often(monkeypatch):
    monkeypatch.setattr(_checkpoint, "interval", lambda elapsed: 0)
    Probe.calls, Probe.interrupt_at = 0, None


def draw(key, scale=1.0):
    return {"x": scale * jax.random.normal(key, (2,))}


def noted(key):
    note()
    return draw(key)


def walk(key, state):
    note()
    position = state["position"] + np.asarray(draw(key)["x"])
    trail = np.append(state["trail"], position[0])
    return {"position": position, "trail": trail, "steps": state["steps"] + 1}, {"at": position}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupted_then_resumed(job, folder, at):
    Probe.calls, Probe.interrupt_at = 0, at
    with pytest.raises(KeyboardInterrupt), batch.checkpoint(folder):
        job()
    Probe.calls, Probe.interrupt_at = 0, None
    with batch.checkpoint(folder):
        return job()


def test_replicates_go_on_after_ctrl_c(tmp_path):
    job = functools.partial(batch.replicates, noted, 20, jit=False)
    result = interrupted_then_resumed(job, tmp_path, at=13)
    assert Probe.calls == 8
    np.testing.assert_array_equal(result["x"], job()["x"])


def test_a_loop_goes_on_after_ctrl_c_with_its_state_and_history(tmp_path):
    start = {"position": np.zeros(2), "trail": np.zeros(0), "steps": 0}
    job = functools.partial(batch.iterate, walk, start, 20)
    result = interrupted_then_resumed(job, tmp_path, at=13)
    assert Probe.calls == 9
    assert type(result[0]["steps"]) is int
    jax.tree.map(np.testing.assert_array_equal, result, job())


def test_a_finished_batch_is_read_back_with_any_chunk(tmp_path):
    with batch.checkpoint(tmp_path):
        first = batch.replicates(draw, 50, chunk=4)
    for part in sorted((tmp_path / "0000").glob("rows-*"), key=os.path.getmtime)[-2:]:
        part.unlink()
    for chunk in (3, 16):
        with batch.checkpoint(tmp_path):
            np.testing.assert_allclose(batch.replicates(draw, 50, chunk=chunk)["x"], first["x"])


@pytest.mark.parametrize(
    "other",
    [
        lambda: batch.replicates(draw, 9, np.ones(2), seed=1),
        lambda: batch.replicates(draw, 10, np.ones(2)),
        lambda: batch.replicates(draw, 9, np.array([1.0, 2.0])),
        lambda: batch.replicates(lambda key, scale: draw(key, 2 * scale), 9, np.ones(2)),
        lambda: batch.iterate(walk, {}, 9),
    ],
)
def test_other_settings_data_or_code_are_refused_and_nothing_is_touched(other, tmp_path):
    with batch.checkpoint(tmp_path):
        batch.replicates(draw, 9, np.ones(2))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="other settings"), batch.checkpoint(tmp_path):
        other()
    assert contents(tmp_path) == before


@batch.resumable
def study(sizes, seed=0, *, checkpoint=None):
    return [batch.replicates(noted, size, seed=seed, jit=False)["x"] for size in sizes]


def test_a_study_compares_all_its_arguments_before_any_work(tmp_path):
    Probe.interrupt_at = 8
    with pytest.raises(KeyboardInterrupt):
        study([5, 6], checkpoint=tmp_path)
    with pytest.raises(ValueError, match="other settings"):
        study([5, 7], checkpoint=tmp_path)
    assert Probe.calls == 8
    resumed = study((5, 6), seed=0, checkpoint=str(tmp_path))
    # The four that were left, and one call to learn the structure of the finished batch.
    assert Probe.calls == 8 + 4 + 1
    jax.tree.map(np.testing.assert_array_equal, resumed, study([5, 6]))


def test_a_full_disk_loses_nothing_that_was_saved(tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def until_full(path, content):
        if Probe.calls > 6:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*make room"):
        patch.setattr(Path, "write_bytes", until_full)
        study([10], checkpoint=tmp_path)
    resumed = study([10], checkpoint=tmp_path)
    assert Probe.calls == 7 + 4
    np.testing.assert_array_equal(resumed, study([10]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows-0-1.npz", b"PK\x03\x04 cut short", r"rows-0-1.npz is damaged"),
        ("checkpoint.json", b"{", r"checkpoint.json is damaged"),
        ("checkpoint.json", b'{"format": 2}', "newer format"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_named(name, content, message, tmp_path):
    study([3], checkpoint=tmp_path)
    (tmp_path / "0000/0000" / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        study([3], checkpoint=tmp_path)


def test_a_checkpoint_of_format_1_opens(tmp_path):
    """Written out by hand, with values that no fit gives. Every later release must pass this."""
    for folder, mark in MARKS.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "checkpoint.json").write_text(
            json.dumps({"format": 1, "fingerprint": mark})
        )
    rows = np.array([[100.0], [200.0]]), np.zeros(2), np.zeros(2, np.int32)
    np.savez(tmp_path / "0000/0000/rows-0-2.npz", *rows)
    X, y = np.arange(40.0)[:, None], np.arange(40) % 3 == 0
    found = logistic.bootstrap(X, y, 3, seed=5, checkpoint=tmp_path).coef[:, 0]
    np.testing.assert_allclose(found, [100, 200, logistic.bootstrap(X, y, 3, seed=5).coef[2, 0]])


def test_a_step_may_change_its_state_in_place(tmp_path):
    def double(key, state):
        note()
        state *= 2
        return state, state

    state, history = interrupted_then_resumed(
        lambda: batch.iterate(double, np.ones(1), 6), tmp_path, at=4
    )
    assert state == 64
    np.testing.assert_array_equal(history[:, 0], [2, 4, 8, 16, 32, 64])


def test_a_state_comes_back_as_what_it_had_become(tmp_path):
    def step(key, state):
        note()
        kinds = [str(type(leaf)) for leaf in state]
        return [jnp.ones(2), np.float32(1), key, np.zeros(()), "text"], np.array(kinds)

    job = functools.partial(batch.iterate, step, [0] * 5, 5)
    np.testing.assert_array_equal(interrupted_then_resumed(job, tmp_path, at=4)[1], job()[1])


def test_a_state_that_changes_its_structure_is_refused_before_any_save(tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoint, "interval", lambda elapsed: 60)
    with pytest.raises(ValueError, match="keep its pytree structure"), batch.checkpoint(tmp_path):
        batch.iterate(lambda key, state: ({"best": 1.0}, None), {"best": None}, 5)


def test_the_x64_flag_counts_for_jax_callers_alone(tmp_path):
    for folder, scale in (("jax", jnp.ones(2)), ("numpy", np.ones(2))):
        with batch.checkpoint(tmp_path / folder):
            batch.replicates(draw, 9, scale)
    scale = jnp.ones(2)
    with jax.enable_x64(True):
        with batch.checkpoint(tmp_path / "numpy"):
            batch.replicates(draw, 9, np.ones(2))
        with pytest.raises(ValueError, match="other settings"), batch.checkpoint(tmp_path / "jax"):
            batch.replicates(draw, 9, scale)


def test_a_users_study_is_refused_when_its_file_has_changed(tmp_path):
    @batch.resumable
    def from_file(path, checkpoint=None):
        return batch.map(jnp.negative, np.load(path))

    np.save(path := tmp_path / "data.npy", np.ones(3))
    from_file(path, tmp_path / "saved")
    np.save(path, np.zeros(3))
    with pytest.raises(ValueError, match="other settings"):
        from_file(path, tmp_path / "saved")


def test_one_of_our_studies_compares_what_an_iterator_holds_and_its_batches_sizes(tmp_path):
    def ours(sizes, checkpoint=None):
        return [batch.replicates(draw, size + Probe.calls)["x"] for size in sizes]

    ours.__module__ = "jaxstrijov.study"
    ours = batch.resumable(ours)
    assert len(ours(iter([9]), tmp_path)) == 1
    with pytest.raises(ValueError, match="other settings"):
        ours(iter([9, 9]), tmp_path)
    Probe.calls = 1
    with pytest.raises(ValueError, match="other settings"):
        ours([9], tmp_path)


def test_a_call_that_saved_nothing_does_not_bar_the_corrected_one(tmp_path):
    with pytest.raises(ValueError, match="number of replicates"):
        study([0], checkpoint=tmp_path)
    assert len(study([3], checkpoint=tmp_path)[0]) == 3


def test_of_two_jobs_that_start_in_one_folder_at_once_one_is_refused(tmp_path, monkeypatch):
    write = _checkpoint._write

    def overtaken(path, content):
        monkeypatch.setattr(_checkpoint, "_write", write)
        study([2], checkpoint=tmp_path)
        write(path, content)

    monkeypatch.setattr(_checkpoint, "_write", overtaken)
    with pytest.raises(ValueError, match="other settings"):
        study([3], checkpoint=tmp_path)
    assert len(study([2], checkpoint=tmp_path)[0]) == 2


def test_a_generator_outside_the_function_would_repeat_its_draws(tmp_path):
    generator = np.random.default_rng(0)
    with pytest.raises(ValueError, match="would repeat its draws"), batch.checkpoint(tmp_path):
        batch.replicates(lambda key: generator.normal(), 5, jit=False)


def test_a_batch_that_runs_only_when_first_traced_takes_no_number(tmp_path):
    def outer(key):
        return draw(key, batch.map(jnp.negative, np.ones(2)))

    for _ in range(2):
        with batch.checkpoint(tmp_path):
            batch.replicates(outer, 3)
    assert [path.name for path in tmp_path.iterdir()] == ["0000"]


def test_what_is_no_checkpoint_folder_is_named(tmp_path):
    (tmp_path / "0000").mkdir()
    (tmp_path / "0000/notes").touch()
    with pytest.raises(ValueError, match="no checkpoint"):
        study([3], checkpoint=tmp_path)
    with pytest.raises(OSError, match="folder that you can write to"):
        study([3], checkpoint=tmp_path / "0000/notes")
    with pytest.raises(ValueError, match="name of a folder"):
        study([3], checkpoint=True)
    assert list(contents(tmp_path)) == [tmp_path / "0000/notes"]


SLOW_JOB = """
import signal
# A shell's background job, as this test run may be, ignores Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
import sys, time
import jax, numpy as np
from jaxstrijov import batch

def draw(key):
    print(flush=True)
    time.sleep(0.02)
    return jax.random.normal(key)

with batch.checkpoint(sys.argv[1]):
    np.save(sys.argv[1] + ".npy", batch.replicates(draw, 150, jit=False))
"""


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_process_goes_on(blow, tmp_path):
    command = [sys.executable, "-c", SLOW_JOB, tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while len(list(tmp_path.glob("run/0000/rows-*"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(blow)
    assert not (tmp_path / "run.npy").exists()
    calls = subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")
    assert 0 < calls <= 150 - 3
    np.testing.assert_allclose(
        np.load(tmp_path / "run.npy"), batch.replicates(jax.random.normal, 150)
    )
