import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler, TargetEncoder
from statsmodels.regression.linear_model import yule_walker
from statsmodels.tsa.stattools import acf

from benchmarks.interfaces.cases import Call, Command, Table
from jaxstrijov import features

TABLE_SCRIPT = """
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split
X = pd.read_csv("table.csv")
y = X.pop("y")
X, new, y, truth = train_test_split(pd.get_dummies(X), y)
print(LogisticRegressionCV().fit(X, y).score(new, truth))
"""


def walks(count, length):
    rng = np.random.default_rng(0)
    y = np.arange(count) % 2
    return (rng.normal(size=(count, length)) + 0.1 * y[:, None]).cumsum(axis=1), y


def messages(count):
    """Twenty words each by Zipf's law, of which a tenth tell the class."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (20_000, 9))
    words = np.array(["".join(row[: 3 + j % 7]) for j, row in enumerate(letters)])
    y = np.arange(count) % 2
    ranks = (len(words) ** rng.random((count, 20))).astype(int) - 1
    ranks[:, :2] = 100 + ranks[:, :2] % 200 + 200 * y[:, None]
    return [" ".join(row) for row in words[ranks]], y


def applications(count):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (count, 8))).add_prefix("x")
    for j in range(8):
        X[f"c{j}"] = rng.choice(list("abcde"), count)
    return X, (X["x0"] - X["x1"] + (X["c0"] == "a") > rng.logistic(size=count)).astype(int)


def demand(length):
    noise = np.random.default_rng(0).normal(size=length)
    return (100 + np.resize([0, 4, 9, 3, -5, -11, 0], length) + noise,)


def transform(*primitives):
    return lambda X, y: features.extractor(X, y, primitives).transform(X)


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory()


@functools.cache
def stored_walks(count, length):
    """With a model, and the stem of the files that hold the two."""
    X, y = walks(count, length)
    model, stem = features.fit(X, y), Path(scratch().name, str(count))
    model.save(f"{stem}.npz")
    np.savetxt(f"{stem}.tsv", np.column_stack([y, X]), "%.6g", "\t")
    return X, model, stem


@functools.cache
def scored_applications(count):
    X, y = applications(count)
    return X, y, features.fit(X, y), scorecard(X, y)


def stored_demand(length):
    hours, path = pd.date_range("2000", periods=length, freq="h"), Path(scratch().name, f"{length}")
    pd.Series(*demand(length), hours, name="load").to_csv(path, index_label="time")
    return (path,)


def table_file(folder, X, y):
    X.assign(y=y).to_csv(folder / "table.csv", index=False, float_format="%.6g")
    return "table.csv --target y"


def scipy_statistics(X, y):
    time = np.arange(X.shape[1])
    shape = stats.describe(X, axis=1), np.quantile(X, np.linspace(0, 1, 9), axis=1)
    return shape, np.polyfit(time, X.T, 1), [acf(x, nlags=32) for x in X]


def numpy_models(X, y):
    windows = np.lib.stride_tricks.sliding_window_view(X, 4, axis=1)
    spectra = np.linalg.eigvalsh(windows.mT @ windows), np.abs(np.fft.rfft(X))
    return spectra, [yule_walker(x, 4) for x in X]


def tf_idf():
    shared = {"sublinear_tf": True, "min_df": 2}
    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), **shared),
        TfidfVectorizer(ngram_range=(2, 4), analyzer="char_wb", **shared),
    )


def encoder():
    numbers, categories = slice(0, 8), slice(8, 16)
    return make_column_transformer((StandardScaler(), numbers), (TargetEncoder(), categories))


def scorecard(X, y):
    return make_pipeline(encoder(), LogisticRegressionCV()).fit(X, y)


def held_out_scorecard(X, y):
    X, new, y, truth = train_test_split(X, y, random_state=0)
    return scorecard(X, y).score(new, truth)


def ridge_on_lags(series):
    window = min(max(len(series) // 10, 16), 256)
    rows = np.lib.stride_tricks.sliding_window_view(series, window + 7)
    model = RidgeCV(np.geomspace(1e-4, 1e6, 48)).fit(rows[:, :window], rows[:, window:])
    return model.predict(series[None, -window:])


SERIES = [
    Call("fit", features.fit, note="with the defaults"),
    Call("kernels, dilated_shapelets", transform("kernels", "dilated_shapelets")),
    Call(
        "statistics, moments, quantiles, histogram, autocorrelation, bands, trend",
        transform("statistics"),
        "SciPy and `acf`, for 28 of the 46",
        scipy_statistics,
    ),
    Call(
        "autoregression, singular_spectrum, fourier",
        transform("autoregression", "singular_spectrum", "fourier"),
        "NumPy and `yule_walker`",
        numpy_models,
    ),
    Call("shapelets", lambda X, y: features.fit(X, y, "shapelets", steps=20), note="in 20 steps"),
    Call(
        "validation_loss",
        lambda X, y: features.validation_loss(X, y, np.arange(len(y)) % 3 == 0),
        "`Ridge`",
        lambda X, y: Ridge().fit(X[len(y) // 3 :], y[len(y) // 3 :]).predict(X[: len(y) // 3]),
    ),
]
STORED_SERIES = [
    Call("Model.predict", lambda X, model, stem: model.predict(X)),
    Call("Model.save", lambda X, model, stem: model.save(f"{stem}.npz")),
    Call("load", lambda X, model, stem: features.load(f"{stem}.npz")),
    Call(
        "read_objects",
        lambda X, model, stem: features.read_objects(f"{stem}.tsv"),
        "`loadtxt`",
        lambda X, model, stem: np.loadtxt(f"{stem}.tsv"),
    ),
]
TEXTS = [
    Call(
        "extractor, words, characters",
        transform("words", "characters"),
        "`TfidfVectorizer`",
        lambda X, y: tf_idf().fit_transform(X),
    ),
    Call(
        "fit",
        features.fit,
        "the same with `LogisticRegressionCV`",
        lambda X, y: make_pipeline(tf_idf(), LogisticRegressionCV()).fit(X, y),
    ),
]
APPLICATIONS = [
    Call("fit", features.fit, "`TargetEncoder` with `LogisticRegressionCV`", scorecard),
    Call("hold_out", features.hold_out, "the same", held_out_scorecard),
    Call(
        "evidence, numbers",
        transform("evidence", "numbers"),
        "`TargetEncoder`",
        lambda X, y: encoder().fit_transform(X, y),
    ),
    Call("steps, formulas", transform("steps", "formulas")),
    Command("features", table_file, "pandas and `LogisticRegressionCV`", TABLE_SCRIPT),
]
SCORING = [
    Call(
        "Model.predict",
        lambda X, y, model, peer: model.predict(X),
        "the same pipeline",
        lambda X, y, model, peer: peer.predict(X),
    ),
    Call("Model.evaluate", lambda X, y, model, peer: str(model.evaluate(X, y)), note="as text"),
]
FORECASTS = [
    Call(
        "forecast, lags, rolling, seasonal",
        lambda series: features.forecast(series, 7).predict(),
        "`RidgeCV` on lags",
        ridge_on_lags,
    ),
    Call(
        "rolling_origin",
        lambda series: features.rolling_origin(series, 7),
        "five such fits",
        lambda series: [ridge_on_lags(series[: len(series) * j // 16]) for j in range(12, 17)],
    ),
]
read_dates = functools.partial(pd.read_csv, index_col=0, parse_dates=True)
READING = [Call("read_series", features.read_series, "`read_csv`", read_dates)]

WALKS = "{:,} series of {}", [(20, 30), (100, 150), (1000, 150)]
ROWS = "{:,} applications", [(50,), (1000,), (10_000,)]
LENGTHS = "one series of {:,}", [(100,), (1000,), (10_000,)]
TABLES = [
    Table(*WALKS, walks, SERIES),
    Table(*WALKS, stored_walks, STORED_SERIES),
    Table("{:,} texts", [(50,), (500,), (5000,)], messages, TEXTS),
    Table(*ROWS, applications, APPLICATIONS),
    Table(*ROWS, scored_applications, SCORING),
    Table(*LENGTHS, demand, FORECASTS),
    Table(*LENGTHS, stored_demand, READING),
]
