"""Peak memory of the stress test as its replicates grow, each count in a process of its own."""

import subprocess
import sys

JOB = """
import resource
from jaxstrijov import stresstest
selectors = ["lasso", "lars", "elastic_net", "ridge", "stepwise"]
test = stresstest.run(selectors, "adequate_correlated", k=0.8, replicates={count})
test.summary(), test.to_frame()
print(f"| {count:,} | {{resource.getrusage(0).ru_maxrss / 2**20:.2f}} GB |")
"""

if __name__ == "__main__":
    print("| replicates | peak memory |\n|--:|--:|", flush=True)
    for count in map(int, sys.argv[1:] or [1000, 10_000, 100_000]):
        subprocess.run([sys.executable, "-c", JOB.format(count=count)], check=True)
