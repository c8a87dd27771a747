import os
import socket
from pathlib import Path

import jax
import matplotlib
import pytest

matplotlib.use("agg")
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which is no part of the repository."""
    folder = Path(os.environ.get("JAXSTRIJOV_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are absent: set JAXSTRIJOV_DATA to their folder")
    return folder


@pytest.fixture
def x64():
    """JAX callers in float64, for gradients that are compared with finite differences."""
    with jax.enable_x64(True):
        yield


@pytest.fixture
def compiled():
    """A list that gains an entry for each program that JAX lowers."""
    events = []

    def listen(event, seconds, **_):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture
def command(monkeypatch):
    """Run the command line in this process, so that tests share compilations."""
    from typer.testing import CliRunner

    from jaxstrijov.cli import _session, app

    monkeypatch.setattr(_session, "_prepare_jax", lambda device: None)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def free_port():
    """A function that finds a port on loopback which nothing listens at."""

    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find
