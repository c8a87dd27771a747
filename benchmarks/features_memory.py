"""Peak memory of two large jobs, each in a process of its own."""

import resource
import subprocess
import sys
import time

import numpy as np
from features_quality import DATA

from jaxstrijov import features
from jaxstrijov._base.tables import read_table


def series():
    X = np.random.default_rng(0).standard_normal((1_000_000, 1, 100))
    began = time.perf_counter()
    design = features.extractor(X, primitives=features.statistics()).transform(X)
    return (
        f"{design.shape[1]} statistics of a million series of 100",
        began,
        X.nbytes + design.nbytes,
    )


def texts():
    """Real messages, in which one word in ten is misspelt, so that the vocabulary keeps growing."""
    labels, real = read_table(DATA / "sms_spam.tsv", header=False).to_numpy().T
    rng = np.random.default_rng(0)
    rows = rng.integers(len(real), size=100_000)

    def typed(word):
        return word + chr(97 + rng.integers(26)) if rng.random() < 0.1 else word

    messages = [" ".join(map(typed, real[row].split())) for row in rows]
    began = time.perf_counter()
    model = features.fit(messages, labels[rows])
    return f"a fit to 100,000 messages, with {len(model.columns):,} terms", began, 0


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("| job | time, cold | peak memory | less the series and the design |", flush=True)
        print("|---|--:|--:|--:|", flush=True)
        for name in ("series", "texts"):
            subprocess.run([sys.executable, __file__, name], check=True)
    else:
        job, began, own = globals()[sys.argv[1]]()
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        seconds = time.perf_counter() - began
        print(f"| {job} | {seconds:.0f} s | {peak / 1e9:.2f} GB | {(peak - own) / 1e9:.2f} GB |")
