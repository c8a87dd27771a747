"""Print the table of docs/performance.md: every job beside its peer.

    pip install -e ".[bench]" && python benchmarks/run.py [BENCHMARK...]

Run nothing else meanwhile. Each benchmark has a process of its own, so its first call is cold.
"""

import importlib
import os
import platform
import resource
import subprocess
import sys
from importlib.metadata import version

from harness import Row

BENCHMARKS = [
    "stress_test",
    "lasso_paths",
    "collinearity",
    "logistic_speed",
    "ranking_speed",
    "features_speed",
]
# These make NumPy and the peers run old, slow kernels; a cache would hide our compilation.
UNSET = ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "JAX_COMPILATION_CACHE_DIR"]

if __name__ == "__main__" and sys.argv[1:2] == ["--rows"]:
    for row in importlib.import_module(sys.argv[2]).rows():
        print(
            row,
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB |",
            flush=True,
        )
elif __name__ == "__main__":
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", "scikit-learn"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}\n")
    headings, rule = Row.HEADER.splitlines()
    print(f"{headings} peak memory |\n{rule}--:|", flush=True)
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    for name in sys.argv[1:] or BENCHMARKS:
        subprocess.run([sys.executable, __file__, "--rows", name], env=environment, check=True)
