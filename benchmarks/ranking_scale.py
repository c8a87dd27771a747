"""Time and peak memory as a generated collection grows, each size in a process of its own.

python benchmarks/ranking_scale.py [DOCUMENTS...]
"""

import resource
import subprocess
import sys

import harness
from ranking_peers import random_formulas

from jaxstrijov import ranking

QUERIES = 100


def measure(documents):
    collection = ranking.generate_collection(documents, QUERIES)
    formulas, postings = random_formulas()[:64], len(collection.postings.tf)
    first = harness.seconds(lambda: ranking.mean_average_precision(formulas, collection))
    warm = harness.best_seconds(lambda: ranking.mean_average_precision(formulas, collection), 2)
    warm /= len(formulas)
    search = harness.seconds(lambda: ranking.discover(collection))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    cells = [f"{documents:,}", f"{postings:,}", f"{first:.1f} s", harness.duration(warm)]
    cells += [f"{warm / postings * 1e9:.2f} ns", f"{search:.0f} s", f"{peak:.1f} GB"]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        measure(int(sys.argv[1]))
        sys.exit()
    print(
        "| documents | postings | first call | a formula | a posting | `discover` | peak memory |"
    )
    print("|--:" * 7 + "|", flush=True)
    for size in sys.argv[1:] or ["10_000", "100_000", "1_000_000"]:
        subprocess.run([sys.executable, __file__, size], check=True)
