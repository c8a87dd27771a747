import errno
import functools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from jaxstrijov import batch
from jaxstrijov.batch import _checkpoint
from jaxstrijov.batch._fingerprint import fingerprint

MARK = "22337a726938016bd4eb7de09b8d12cd22fb2233e6ade85db763abaf55f7783b"


class Probe:
    """Counts calls, and interrupts one. A class attribute, so no part of any fingerprint."""

    calls, interrupt_at = 0, None

    @classmethod
    def note(cls):
        cls.calls += 1
        if cls.calls == cls.interrupt_at:
            raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def save_often(monkeypatch):
    monkeypatch.setattr(_checkpoint, "interval", lambda elapsed: 0)
    Probe.calls, Probe.interrupt_at = 0, None


def draw(key, scale=1.0):
    return {"x": scale * jax.random.normal(key, (2,))}


def noted(key):
    Probe.note()
    return draw(key)


def walk(key, state):
    Probe.note()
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

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*goes on"):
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
    """Written out by hand, with values that no draw gives. Every later release must pass this."""
    for folder, mark in (("0000", MARK), ("0000/0000", None)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "checkpoint.json").write_text(
            json.dumps({"format": 1, "fingerprint": mark})
        )
    np.savez(tmp_path / "0000/0000/rows-0-2.npz", np.array([[100.0, 200.0], [300.0, 400.0]]))
    [x] = study([3], seed=5, checkpoint=tmp_path)
    np.testing.assert_array_equal(x, [[100, 200], [300, 400], study([3], seed=5)[0][2]])


def test_fingerprints_see_closures_tables_and_estimators():
    from sklearn.linear_model import Ridge

    def closing_over(value):
        return lambda: value

    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    values = [1, 2, "1", [1], np.ones(1), np.ones(2), frame, frame.rename(columns={"a": "c"})]
    values += [frame.replace("y", "z"), Ridge(1), Ridge(2), jax.jit(draw), jax.jit(walk), {"a": 1}]
    assert len({fingerprint(closing_over(value)) for value in values}) == len(values)
    assert fingerprint(Ridge(1)) == fingerprint(Ridge(1.0).fit([[0], [1]], [0, 1]))


SLOW_JOB = """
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
