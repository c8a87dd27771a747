import subprocess
import sys
from importlib.metadata import version


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_importing_changes_no_setting_and_starts_no_device():
    code = """
import os, jax, optax
before = dict(jax.config.values), dict(os.environ)
from jaxstrijov import batch, collinearity, features, logistic, ranking, samplesize, stresstest
assert (dict(jax.config.values), dict(os.environ)) == before
# JAX refuses this once a backend has started, and batch.connect would then be refused too.
jax.config.update("jax_num_cpu_devices", 3)
print(jax.device_count("cpu"))
"""
    assert python(code).stdout == "3\n"


def test_help_loads_no_heavy_library_and_every_command_has_an_example():
    code = """
import sys
from typer.testing import CliRunner
from jaxstrijov.cli import app
for command in app.registered_commands:
    name = command.callback.__name__
    text = CliRunner().invoke(app, [name, "--help"]).stdout
    assert all(word in text for word in ("Example", "--json", "--out", "--device")), name
print(sorted({"jax", "numpy", "pandas", "matplotlib"} & set(sys.modules)))
"""
    assert python(code).stdout == "[]\n"


def test_the_version_is_the_installed_one(command):
    assert command("--version").output.startswith(f"jaxstrijov {version('jaxstrijov')} on JAX")
