"""Every study gives the same result on any hardware, and after being killed."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Start studies.py. The runs share a compilation cache, as a user's would."""
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path_factory.mktemp("compiled")),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
    processes = []

    def start(*words):
        script = Path(__file__).with_name("studies.py")
        command = [sys.executable, script, *map(str, words)]
        processes.append(subprocess.Popen(command, env=cache | os.environ))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture(scope="module")
def check(start, tmp_path_factory):
    """Compare a file of results with a plain run on one CPU device."""
    path = tmp_path_factory.mktemp("plain") / "results.npz"
    assert start(path, "device", "cpu").wait() == 0

    def check(other):
        with np.load(path) as expected, np.load(other) as found:
            assert list(found) == list(expected)
            for name in expected:
                if "float32" in name:
                    # Rounding may move a kernel's output across its bias, and so a share by a step.
                    assert (
                        np.isclose(found[name], expected[name], rtol=1e-3, atol=1e-4).mean() > 0.995
                    )
                else:
                    np.testing.assert_allclose(
                        found[name], expected[name], 1e-6, 1e-9, err_msg=name
                    )

    return check


@pytest.mark.parametrize("mode", ["chunks_of 3", "devices 4", "gpu_kernels"])
def test_chunks_devices_and_the_gpus_kernels(mode, start, check, tmp_path):
    assert start(tmp_path / "results.npz", *mode.split()).wait() == 0
    check(tmp_path / "results.npz")


def test_two_processes(start, check, tmp_path, free_port):
    port = free_port()
    processes = [start(tmp_path / f"{number}.npz", "process", port, number) for number in (0, 1)]
    assert [process.wait() for process in processes] == [0, 0]
    check(tmp_path / "0.npz")
    check(tmp_path / "1.npz")


def layout(folder):
    """A digest of which batches a study saved, and of how many leaves each has."""
    digest = hashlib.sha256()
    for mark in sorted(folder.rglob("checkpoint.json")):
        digest.update(mark.read_bytes())
        for path in sorted(mark.parent.glob("*.npz"))[:1]:
            with np.load(path) as leaves:
                digest.update(b"%d" % len(leaves))
    return digest.hexdigest()[:8]


# Users' checkpoints have these layouts. A change to one needs a new format and a migration.
FORMAT_1 = ["c1794743", "1e68f931", "64a47104", "536cc93b", "1fbd628c"]


def test_each_long_study_is_killed_midway_and_resumed(start, check, tmp_path):
    kills = 0
    while status := start(tmp_path / "results.npz", "checkpoint", tmp_path / "saved").wait():
        assert status == -signal.SIGKILL
        kills += 1
    assert kills >= 4
    check(tmp_path / "results.npz")
    studies = sorted(first.parent for first in tmp_path.glob("saved/*/0000"))
    assert list(map(layout, studies)) == FORMAT_1


def test_a_command_over_two_processes_prints_and_writes_once(tmp_path, free_port):
    job = "stresstest --designs adequate_random --rows 50 --features 5 --selectors ridge --json"
    launch = f"--coordinator 127.0.0.1:{free_port()} --processes 2 --process"
    processes = [
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "jaxstrijov",
                *f"{launch} {number} {job} --out out{number}".split(),
            ],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        )
        for number in (0, 1)
    ]
    first, second = (process.communicate()[0] for process in processes)
    assert json.loads(first)["summary"][0]["replicates"] == 50
    assert second == b""
    assert [path.name for path in tmp_path.glob("out*")] == ["out0"]


@pytest.mark.gpu
def test_a_real_gpu(start, request, tmp_path):
    if jax.default_backend() != "gpu":
        pytest.skip("there is no GPU")
    # The CPU's results are computed meanwhile.
    process = start(tmp_path / "results.npz", "device", "gpu")
    check = request.getfixturevalue("check")
    assert process.wait() == 0
    check(tmp_path / "results.npz")
