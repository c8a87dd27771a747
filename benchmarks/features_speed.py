"""Series features beside aeon and tsfresh, which need the `bench` extra."""

import functools
import json

import harness
import numpy as np
import pandas as pd

from jaxstrijov import features

LEVELS, LAGS = (0.1, 0.25, 0.5, 0.75, 0.9), (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def walks(count, length):
    return np.random.default_rng(0).normal(size=(count, 1, length)).cumsum(axis=2)


def beside_minirocket(name, primitives, count, length):
    """The two sides draw different kernels and biases, so they can agree only in distribution."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    X = walks(count, length)
    peer, single = MiniRocket(n_jobs=-1, random_state=0).fit(X), X.astype(np.float32)
    ours = functools.partial(features.extractor(X, primitives=primitives).transform, X)
    first_call = harness.seconds(ours)
    theirs, design = peer.transform(single), ours()
    deciles = [np.quantile(m[:, : theirs.shape[1]], [0.1, 0.5, 0.9]) for m in (theirs, design)]
    np.testing.assert_allclose(*deciles, atol=0.03)
    peer_seconds = harness.best_seconds(lambda: peer.transform(single), 3) / count
    # An item is as many columns of one series as the peer makes.
    items = round(design.size / theirs.shape[1])
    job = f"{name}, length {length:,}, per {theirs.shape[1]:,} columns"
    seconds = harness.best_seconds(ours) / items
    peer_name = "aeon `MiniRocket`, all cores"
    return harness.Row(job, peer_name, peer_seconds, peer_seconds, seconds, first_call, items)


def beside_tsfresh(count, length):
    from tsfresh import extract_features

    settings = {
        **dict.fromkeys(("mean", "standard_deviation", "skewness", "kurtosis", "minimum")),
        "quantile": [{"q": level} for level in LEVELS],
        "maximum": None,
        "autocorrelation": [{"lag": lag} for lag in LAGS],
        "linear_trend": [{"attr": name} for name in ("slope", "intercept", "rvalue", "stderr")],
        "mean_abs_change": None,
    }
    primitives = [
        features.moments(),
        features.quantiles((0, *LEVELS, 1)),
        features.autocorrelation(LAGS),
        features.trend(),
    ]
    X, share = walks(count, length), 500
    long = pd.DataFrame({"id": np.repeat(np.arange(share), length), "x": X[:share].ravel()})

    # tsfresh sorts its columns by name, so this puts them in the order of the settings.
    names = [
        "__".join(["x", name, *(f"{key}_{json.dumps(value)}" for key, value in option.items())])
        for name, options in settings.items()
        for option in options or [{}]
    ]

    def peer(workers):
        options = {"column_id": "id", "n_jobs": workers, "disable_progressbar": True}
        return extract_features(long, default_fc_parameters=settings, **options)[names].to_numpy()

    ours = functools.partial(features.extractor(X, primitives=primitives).transform, X)
    first_call = harness.seconds(ours)
    # tsfresh corrects skewness, kurtosis and autocorrelation for their bias.
    design, n = ours()[:share], length
    design[:, 2] *= np.sqrt(n * (n - 1)) / (n - 2)
    design[:, 3] = ((n + 1) * design[:, 3] + 6) * (n - 1) / ((n - 2) * (n - 3))
    design[:, 11:21] *= n / (n - np.array(LAGS))
    np.testing.assert_allclose(design, peer(0), rtol=1e-7, atol=1e-9)
    serial, parallel = (harness.best_seconds(functools.partial(peer, w), 2) / share for w in (0, 2))
    job = f"{design.shape[1]} statistics of a series of length {length:,}"
    seconds = harness.best_seconds(ours, 3) / count
    return harness.Row(job, "tsfresh", serial, parallel, seconds, first_call, count)


def rows():
    yield beside_minirocket("the default series transform", None, 512, 427)
    yield beside_minirocket("its kernels alone", [features.kernels()], 512, 427)
    yield beside_minirocket("the default series transform", None, 1024, 60)
    yield beside_minirocket("the default series transform", None, 64, 3000)
    yield beside_tsfresh(50_000, 100)
    yield beside_tsfresh(20_000, 427)
    yield beside_tsfresh(10_000, 1000)


if __name__ == "__main__":
    print(harness.Row.HEADER)
    for row in rows():
        print(row, flush=True)
