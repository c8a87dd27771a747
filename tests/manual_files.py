"""Generated stand-ins for the files that the manual's commands name."""

import json

import numpy as np
import pandas as pd


def spectra(rng):
    absorbance = rng.normal(size=(60, 40)).cumsum(axis=1)
    frame = pd.DataFrame(absorbance, columns=range(900, 980, 2))
    return frame.assign(id=range(60), octane=frame[910] - frame[950] + rng.normal(size=60))


def cement(rng):
    frame = pd.DataFrame(rng.dirichlet(np.ones(5), 13)[:, :4]).add_prefix("x")
    return frame.assign(heat=frame["x0"] + rng.normal(size=13))


def pilot(rng):
    frame = pd.DataFrame(rng.normal(size=(300, 5)), columns=["age", "dose", "a", "b", "c"])
    risk = frame["age"] + frame["dose"] + rng.logistic(size=300)
    return frame.assign(id=range(300), relapse=np.where(risk > 1, "yes", "no"))


def loans(rng):
    frame = pilot(rng).rename(columns={"relapse": "default", "dose": "income"})
    return frame.assign(purpose=rng.choice(["car", "house", "study"], 300))


def demand(rng):
    return pd.DataFrame({"load": 10 + np.sin(np.arange(1000) * np.pi / 24) + rng.random(1000)})


TABLES = {
    "spectra.csv": spectra,
    "cement.csv": cement,
    "pilot.csv": pilot,
    "loans.csv": loans,
    "new_loans.csv": lambda rng: loans(rng).drop(columns="default"),
    "demand.csv": demand,
}


def write_series(path, rng):
    walks = rng.normal(size=(40, 50)).cumsum(axis=1)
    rows = [f"{','.join(map(str, (1 + i % 2) * walk))}:{i % 2}\n" for i, walk in enumerate(walks)]
    path.write_text("".join(["@classLabel true 0 1\n@data\n", *rows]))


def write_collection(folder, rng):
    """Thirty topics, each with a word that its documents use more than the others do."""

    def records(prefix, texts):
        return (json.dumps({"_id": f"{prefix}{i}", "text": text}) for i, text in enumerate(texts))

    words = [[*rng.integers(60, size=rng.integers(10, 60)), i % 30] for i in range(300)]
    files = {
        "corpus.jsonl": records("d", (" ".join(f"w{word}" for word in row) for row in words)),
        "queries.jsonl": records("q", (f"w{i} w{i + 30}" for i in range(30))),
        "qrels.txt": (f"q{i % 30} 0 d{i} 1" for i in range(300)),
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))


def write(folder):
    rng = np.random.default_rng(0)
    for name, table in TABLES.items():
        table(rng).to_csv(folder / name, index=False)
    for part in ("TRAIN", "TEST"):
        write_series(folder / f"GunPoint_{part}.ts", rng)
    for name in ("cranfield", "npl"):
        write_collection(folder / name, rng)
    (folder / "other.run").write_text("".join(f"q{i} Q0 d{i} 1 1.0 other\n" for i in range(30)))
