"""Held-out quality of `features` with default settings, and what learning adds."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from jaxstrijov import features, logistic
from jaxstrijov._base.tables import read_table

DATA = Path(os.environ.get("JAXSTRIJOV_DATA", "../shared/data")) / "objects"
UNIVARIATE = "GunPoint", "ItalyPowerDemand", "ArrowHead", "OSULeaf", "ECG200"
SEEDS = 10


def accuracy(name, *arguments, **options):
    split = np.load(DATA / "series" / f"{name}.npz")
    model = features.fit(split["X_train"], split["y_train"], *arguments, **options)
    return np.mean(model.predict(split["X_test"]) == split["y_test"])


def series():
    found = [accuracy(name) for name in UNIVARIATE]
    yield from ((name, "accuracy", value) for name, value in zip(UNIVARIATE, found, strict=True))
    yield "mean of these five", "accuracy", np.mean(found)
    yield from ((name, "accuracy", accuracy(name)) for name in ("BasicMotions", "JapaneseVowels"))


def others():
    messages = read_table(DATA / "sms_spam.tsv", header=False)
    model = features.fit(messages["2"][:1674], messages["1"][:1674])
    predicted = model.predict(messages["2"][1674:])
    yield "text messages", "accuracy", np.mean(predicted == messages["1"][1674:])
    X = read_table(DATA / "german.csv", header=False)
    y = X.pop("21")
    scores = features.fit(X[:700], y[:700]).scores(X[700:])[:, 0]
    yield "German credit", "AUC", logistic.auc(y[700:], scores)
    demand = pd.read_csv(DATA / "forecasting" / "taylor_electricity.csv")["Y"]
    errors = features.rolling_origin(demand, 48, tested=4 * 336, fits=1).to_frame()
    yield "electricity demand", "MAPE, %", errors["model"][0]
    yield "last week's demand", "MAPE, %", errors["baseline"][0]


def learning():
    few = [features.shapelets(4)]
    for name in ("GunPoint", "ItalyPowerDemand", "ArrowHead", "ECG200"):
        start, learnt = (
            np.array([accuracy(name, few, seed, steps=steps) for seed in range(SEEDS)])
            for steps in (0, 200)
        )
        yield name, "accuracy of 4 shapelets at their start", start.mean()
        yield name, f"learnt: better for {np.sum(learnt > start)} of {SEEDS} seeds", learnt.mean()


if __name__ == "__main__":
    print("| data | measure | value |\n|---|---|--:|")
    for part in sys.argv[1:] or ("series", "others", "learning"):
        for name, measure, value in globals()[part]():
            print(f"| {name} | {measure} | {value:.3f} |", flush=True)
