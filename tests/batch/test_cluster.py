"""Real processes on loopback."""

import subprocess
import sys

import jax
import numpy as np
import pytest

from jaxstrijov import batch

pytestmark = pytest.mark.slow

PREAMBLE = """
import os, sys, time
import jax, numpy as np
from jaxstrijov import batch
port, me = map(int, sys.argv[1:])
# The machines need not be alike.
jax.config.update("jax_num_cpu_devices", 1 + me)
batch.connect(f"127.0.0.1:{port}", 2, me)
"""


SLURM = """
import os, sys
import jax
from jaxstrijov import batch
port, me = sys.argv[1:]
os.environ.update(
    SLURM_JOB_ID="1", SLURM_STEP_NODELIST="127.0.0.1", SLURM_NTASKS="2", SLURM_PROCID=me,
    SLURM_LOCALID=me, CUDA_VISIBLE_DEVICES=me, JAX_COORDINATOR_PORT=port,
    JAX_COORDINATOR_BIND_ADDRESS=f"127.0.0.1:{port}",
)
jax.config.update("jax_platforms", "cpu")
batch.connect()
"""


def run_two(script, folder, port, preamble=PREAMBLE):
    """Each process has a folder of its own, as on machines that share no disk."""
    processes = []
    for number in "01":
        (folder / number).mkdir(exist_ok=True)
        command = [sys.executable, "-c", preamble + script, str(port), number]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        processes.append(subprocess.Popen(command, cwd=folder / number, **pipes))
    try:
        return [(process.communicate(timeout=200)[0], process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_each_process_does_its_share_and_all_get_the_whole(tmp_path, free_port):
    script = """
who = batch.replicates(lambda key: me, 10, jit=False)
assert sorted(who) == [0] * 5 + [1] * 5
if batch.is_leader():
    with batch.locally():
        assert not batch.replicates(lambda key: me, 10, jit=False).any()
with batch.checkpoint("saved"), batch.locally():
    batch.map(jax.numpy.negative, np.ones(2))
assert os.path.exists("saved") == batch.is_leader()
# Machines of different kinds round differently.
batch.map(jax.numpy.add, np.ones(2), 1 + 1e-15 * me)
np.save("draws", batch.replicates(jax.random.normal, 10_001))
"""
    for output, status in run_two(script, tmp_path, free_port()):
        assert status == 0, output
    for number in "01":
        expected = batch.replicates(jax.random.normal, 10_001)
        np.testing.assert_allclose(np.load(tmp_path / number / "draws.npy"), expected)


@pytest.mark.parametrize("victim", [0, 1])
def test_when_one_dies_the_other_ends_and_the_job_resumes(victim, tmp_path, free_port):
    script = f"""
class Calls:
    count = 0

def draw(key):
    Calls.count += 1
    if Calls.count == 30 and jax.process_index() == {victim} and not os.path.exists("died"):
        open("died", "w").close()
        os.kill(os.getpid(), 9)
    return jax.random.normal(key)

with batch.checkpoint("saved"):
    np.save("draws", batch.replicates(draw, 200, jit=False))
assert Calls.count < 100
"""
    assert all(status != 0 for _, status in run_two(script, tmp_path, free_port()))
    for output, status in run_two(script, tmp_path, free_port()):
        assert status == 0, output
    assert not (tmp_path / "1/saved").exists()
    np.testing.assert_allclose(
        np.load(tmp_path / "1/draws.npy"), batch.replicates(jax.random.normal, 200)
    )


def test_a_process_that_exits_early_does_not_leave_the_other_waiting(tmp_path, free_port):
    script = "me and sys.exit(3); batch.replicates(jax.random.normal, 10)"
    (output, status), (_, other) = run_two(script, tmp_path, free_port())
    assert "Process 1 ended" in output
    assert status != 0 != other


def test_slurm_tasks_that_see_one_gpu_each_use_it_and_end_on_sigterm(tmp_path, free_port):
    script = """
assert jax.config.values["jax_cuda_visible_devices"] == "0"
print(batch.replicates(lambda key: jax.process_index(), 2, jit=False), flush=True)
os.kill(os.getpid(), 15)
"""
    for output, status in run_two(script, tmp_path, free_port(), SLURM):
        assert "[0 1]" in output
        assert status == -15


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("batch.replicates(lambda key: 1 / (1 - me), 10, jit=False)", "ZeroDivisionError"),
        ("batch.replicates(jax.random.normal, 10, seed=me)", "running different batches"),
        ("batch.map(jax.numpy.abs, np.random.rand(10_000))", "running different batches"),
    ],
)
def test_a_fault_in_one_process_is_named_in_both(script, message, tmp_path, free_port):
    for output, status in run_two(script, tmp_path, free_port()):
        assert status != 0
        assert message in output
