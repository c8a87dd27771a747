"""The default settings on real data, with the usual splits."""

import numpy as np
import pytest

from jaxstrijov import features, logistic
from jaxstrijov._base.tables import read_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("names", "least"),
    [
        (("GunPoint", "ItalyPowerDemand", "ArrowHead", "OSULeaf", "ECG200"), 0.935),
        (("BasicMotions",), 0.97),
        (("JapaneseVowels",), 0.95),
    ],
)
def test_series(data, names, least):
    splits = [np.load(data / "objects" / "series" / f"{name}.npz") for name in names]
    found = [
        np.mean(features.fit(s["X_train"], s["y_train"]).predict(s["X_test"]) == s["y_test"])
        for s in splits
    ]
    assert np.mean(found) >= least


def test_text_messages(data):
    y, texts = read_table(data / "objects" / "sms_spam.tsv", header=False).to_numpy().T
    assert np.mean(features.fit(texts[:1674], y[:1674]).predict(texts[1674:]) == y[1674:]) >= 0.975


def test_credit(data):
    X = read_table(data / "objects" / "german.csv", header=False)
    y = X.pop("21")
    assert (
        logistic.auc(y[700:], features.fit(X[:700], y[:700]).probabilities(X[700:])[:, 1]) >= 0.79
    )


def test_electricity(data):
    demand = read_table(data / "objects" / "forecasting" / "taylor_electricity.csv")["Y"]
    mape = features.rolling_origin(demand, 48, tested=4 * 336, fits=1).to_frame().iloc[0]
    assert mape["baseline"] == pytest.approx(2.16, abs=0.005)
    assert mape["model"] < 1.5
