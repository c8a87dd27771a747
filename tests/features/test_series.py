"""Each series primitive against a direct computation."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special, stats
from statsmodels.tsa.stattools import acf, levinson_durbin

from jaxstrijov import features

RNG = np.random.default_rng(0)
RAGGED = [RNG.normal(size=(2, length)).cumsum(axis=1) for length in (41, 64, 50, 37, 59, 45)]
SMOOTH = [
    *features.statistics(),
    features.autoregression(3),
    features.autoregression(2, segment=12),
    features.singular_spectrum(3),
    features.fourier(2),
    features.shapelets(2, 5),
    features.lags(3),
    features.rolling([4]),
]


@pytest.fixture(scope="module")
def smooth():
    return features.extractor(RAGGED, primitives=SMOOTH)


@pytest.fixture(scope="module")
def banks():
    return features.extractor(RAGGED, None, [features.kernels(3), features.dilated_shapelets(3)])


def test_statistics_and_models_equal_their_definitions(smooth):
    design = smooth.transform(RAGGED)
    for series, row in zip(RAGGED, design, strict=True):
        x, found = series[1], dict(zip(smooth.columns, row, strict=True))
        line = stats.linregress(np.arange(len(x)), x)
        pieces = x[: len(x) // 12 * 12].reshape(-1, 12)
        fits = [levinson_durbin(piece, 2)[1][1] for piece in pieces]
        windows = sliding_window_view(x - x.mean(), 3)
        expected = {
            "mean": x.mean(),
            "standard deviation": x.std(),
            "skewness": stats.skew(x),
            "kurtosis": stats.kurtosis(x),
            **{f"quantile {level}": np.quantile(x, level) for level in (0, 0.05, 0.5, 0.9, 1)},
            "autocorrelation at lag 6": acf(x, nlags=6)[6],
            "slope": line.slope,
            "intercept": line.intercept,
            "correlation with time": line.rvalue,
            "slope's error": line.stderr,
            "mean absolute change": np.abs(np.diff(x)).mean(),
            "autoregression 3": levinson_durbin(x, 3)[1][2],
            "mean of autoregression 2": np.mean(fits),
            "variance of autoregression 2": np.var(fits),
            "singular spectrum 2": np.linalg.svd(windows, compute_uv=False)[1] ** 2 / len(windows),
            "harmonic 2": 2 * abs(np.fft.fft(x)[2]) / len(x),
            "lag 2 less the last value": x[-3] - x[-1],
            "standard deviation of the last 4": x[-4:].std(),
        }
        assert {k: found[f"{k} of channel 1"] for k in expected} == pytest.approx(expected)


def test_bands_histogram_and_shapelets_equal_their_definitions(smooth):
    design = dict(zip(smooth.columns, smooth.transform(RAGGED)[0], strict=True))
    learnt = {block.primitive.name: block.learnt for block in smooth.blocks}
    x, pooled = RAGGED[0], np.hstack(RAGGED)
    unit = (x - pooled.mean(axis=1, keepdims=True)) / pooled.std(axis=1, keepdims=True)

    power = np.abs(np.fft.fft(x[0] - x[0].mean(), 4096)) ** 2
    centre, width = (np.exp(learnt["bands"].parameters[name][3]) for name in ("frequency", "width"))
    gain = np.exp(-(((np.fft.fftfreq(4096) - centre) / width) ** 2) / 2)
    share = 2 * (gain * power).sum() / power.sum()
    assert design["power in band 4 of 8 of channel 0"] == pytest.approx(np.log(share + 1e-6))

    shares = np.cumsum([design[f"share in bin {j} of 10 of channel 0"] for j in range(1, 10)])
    edges = learnt["histogram"].parameters["edges"][0][:, None]
    assert ((unit[0] < edges - 0.1).mean(axis=1) <= shares + 1e-12).all()
    assert ((unit[0] < edges + 0.1).mean(axis=1) >= shares - 1e-12).all()

    pattern = learnt["shapelets"].parameters["patterns"][1]
    distances = ((sliding_window_view(unit, 5, axis=1) - pattern[:, None]) ** 2).mean(axis=(0, 2))
    soft = -0.1 * special.logsumexp(-distances / 0.1, b=1 / len(distances))
    assert design["distance to shapelet 1"] == pytest.approx(soft)


def test_kernels_do_what_their_names_say(banks):
    known, row = banks.blocks[0].learnt.vocabulary, banks.transform(RAGGED)[0]
    unit = (RAGGED[0] - known["centre"]) / known["scale"]
    pattern = r"kernel \d+: (\S{9}) every (\d+)( of differences)? in channel (\S+) > (\S+)"
    for column in range(0, known["biases"].size, 13):
        shape, step, differences, channels, shown = re.match(
            pattern, banks.columns[column]
        ).groups()
        x = unit[list(map(int, channels.split("+")))].sum(axis=0)
        x = np.diff(x) if differences else x
        weights = np.zeros(8 * int(step) + 1)
        weights[:: int(step)] = [2 if sign == "+" else -1 for sign in shape]
        inner = known["inner"][column // 672] and len(x) >= len(weights)
        outputs = np.correlate(x if inner else np.pad(x, len(weights) // 2), weights)
        bias = known["biases"].ravel()[column]
        assert float(shown) == pytest.approx(bias, rel=0.06)
        assert row[column] == pytest.approx(np.mean(outputs > bias))
    assert len(set(banks.columns)) == len(banks.columns)


def test_dilated_shapelets_equal_a_direct_search(banks):
    known = banks.blocks[1].learnt.vocabulary
    found = banks.transform(RAGGED)[1, banks.spans[1]].reshape(3, 3, -1)
    unit = (RAGGED[1] - known["centre"]) / known["scale"]
    assert known["by_shape"].tolist() == [True, True, False]
    for group, step in enumerate(known["dilation"]):
        windows = sliding_window_view(unit[known["channels"][group, 0]], 10 * step + 1)[:, ::step]
        windows = stats.zscore(windows, axis=1) if known["by_shape"][group] else windows
        squares = ((known["patterns"][group][:, None] - windows[None]) ** 2).sum(axis=2)
        distance, position, occurrences = found[group]
        np.testing.assert_allclose(distance**2, squares.min(axis=1) / 11, rtol=1e-3, atol=1e-5)
        np.testing.assert_allclose(position, squares.argmin(axis=1) / len(windows), atol=1 / 256)
        near = (squares < known["near"][group][:, None]).mean(axis=1)
        assert np.mean(np.abs(occurrences - near) > 1e-6) < 0.02


def test_a_row_is_the_same_alone_in_any_batch_and_with_any_padding(smooth, banks):
    others = [RNG.normal(size=(2, length)) for length in [*range(33, 60), 100]]
    padded = np.stack(
        [np.pad(x, ((0, 0), (0, 90 - x.shape[1])), constant_values=np.nan) for x in RAGGED]
    )
    for extractor, tolerance in ((banks, 0), (smooth, 1e-11)):
        design = extractor.transform(RAGGED)
        close = {"rtol": tolerance, "atol": tolerance}
        np.testing.assert_allclose(extractor.transform(padded), design, **close)
        with jax.enable_x64(True):
            np.testing.assert_allclose(extractor.transform(RAGGED), design, **close)
    design = banks.transform(RAGGED)
    np.testing.assert_array_equal(banks.transform(RAGGED[3:4]), design[3:4])
    np.testing.assert_array_equal(banks.transform([*others, *RAGGED[::-1]])[:-7:-1], design)


@pytest.mark.slow
def test_smooth_rows_do_not_depend_on_batch_slabs_or_width(smooth, monkeypatch):
    design = smooth.transform(RAGGED)
    np.testing.assert_allclose(smooth.transform(RAGGED[3:4]), design[3:4], atol=1e-11)
    monkeypatch.setattr("jaxstrijov.features._extractor._SLAB_CELLS", 600)
    monkeypatch.setattr("jaxstrijov.features._windows._LANES", 48)
    np.testing.assert_allclose(smooth.transform(RAGGED), design, atol=1e-11)


@pytest.mark.parametrize("level", [0, 14.3])
def test_a_constant_has_the_documented_values(smooth, level):
    row = smooth.transform([np.full((2, 37), level)] * 6)[0]
    for name, value in zip(smooth.columns, row, strict=True):
        if re.match("mean of (channel|the last)|quantile|intercept|last value|m..imum", name):
            assert value == level, name
        elif name.startswith("power"):
            assert value == pytest.approx(np.log(1e-6))
        elif not name.startswith(("share in bin", "distance")):
            assert value == 0, name


@pytest.mark.slow
def test_seven_copies_have_finite_gradients():
    X = np.stack([np.zeros((1, 7)), np.full((1, 7), 14.3)])
    primitives = [*SMOOTH[:7], features.autoregression(1, 3), *SMOOTH[8:], features.kernels(1)]
    extractor = features.extractor(X, primitives=[*primitives, features.dilated_shapelets(1)])
    total = jax.jit(jax.grad(lambda *arguments: extractor.transform(*arguments).sum(), (0, 1)))
    gradients = total(jnp.asarray(X), extractor.parameters)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradients))
    design = extractor.transform(X)
    assert np.isfinite(design).all()
    assert design[:, extractor.columns.index("skewness")].tolist() == [0, 0]


@pytest.mark.slow
def test_a_huge_offset_leaves_the_shape_features_alone(banks):
    moved = [1e9 + x for x in RAGGED]
    again = features.extractor(moved, None, [block.primitive for block in banks.blocks])
    assert np.mean(np.abs(again.transform(moved) - banks.transform(RAGGED)) > 1e-2) < 0.01


def test_a_gap_is_bridged_by_a_line(smooth):
    gappy, filled = RAGGED[0].copy(), RAGGED[0].copy()
    gappy[0, 5], filled[0, 5] = np.nan, filled[0, [4, 6]].mean()
    rows = smooth.transform([gappy, filled] * 3)
    np.testing.assert_allclose(rows[0], rows[1], atol=1e-12)


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (
            [np.ones((2, 40)), np.ones((2, 2))],
            "kernels needs series of at least 3 points, but object 1 has 2",
        ),
        (np.ones((3, 40, 2)), "have 40 channels, but those of the fit had 2"),
        ([np.ones((2, 9)), np.ones((3, 9))], "Object 1 of 'series' has 3 channels"),
        ([[[1, 2, np.inf], [1, 2, 3]]], "infinite value at time 2"),
        (np.full((1, 2, 9), np.nan), "a channel with no values"),
        (["some text"], "where a number is needed"),
        ([], "at least one object"),
    ],
)
def test_bad_series_are_named(banks, objects, message):
    with pytest.raises(ValueError, match=message):
        banks.transform(objects)


@pytest.mark.parametrize("primitives", [None, *([primitive] for primitive in SMOOTH[6:])])
def test_two_points_are_refused_in_training(primitives):
    with pytest.raises(ValueError, match=r"The primitive \w+ needs series of at least \d+ points"):
        features.fit(np.arange(8.0).reshape(4, 1, 2), [0, 1, 0, 1], primitives)


@pytest.mark.slow
def test_the_form_for_a_gpu_gives_the_same_rows(banks, monkeypatch):
    expected = banks.transform(RAGGED)
    monkeypatch.setattr("jaxstrijov.batch.on_cpu", lambda: False)
    assert np.mean(np.abs(banks.transform(RAGGED) - expected) > 1e-2) < 1e-3


@pytest.mark.slow
def test_gradients_in_the_series_agree_with_finite_differences(smooth, x64):
    X, direction = np.random.default_rng(1).normal(size=(2, 2, 2, 40))
    gradient = jax.jit(jax.grad(lambda X: smooth.transform(X).sum()))(jnp.asarray(X))
    up, down = (smooth.transform(X + step * direction).sum() for step in (1e-7, -1e-7))
    assert np.sum(np.array(gradient) * direction) == pytest.approx((up - down) / 2e-7, rel=1e-5)


def test_a_checkpoint_sees_the_same_program_on_any_device(bumps, monkeypatch):
    X, _ = bumps(32, 0)
    extractor, bound = features.extractor(X, primitives=[features.kernels(1)]), []

    def record(function, items, *shared, **options):
        bound.append(function.args)
        return [np.zeros((32, len(extractor.columns)))]

    monkeypatch.setattr("jaxstrijov.batch.map", record)
    for on_cpu in (True, False):
        monkeypatch.setattr("jaxstrijov.batch.on_cpu", lambda on_cpu=on_cpu: on_cpu)
        extractor.transform(X)
    assert bound[0] == bound[1]


@pytest.mark.slow
def test_many_lags_and_long_series_equal_their_definitions():
    X = np.random.default_rng(2).integers(50, size=(3, 1100)).astype(float)
    levels = np.linspace(0, 1, 23)
    primitives = [features.autocorrelation([*range(1, 30), 5000]), features.quantiles(levels)]
    design = features.extractor(X, primitives=primitives).transform(X)
    expected = [[*acf(x, nlags=29)[1:], 0, *np.quantile(x, levels)] for x in X]
    np.testing.assert_allclose(design, expected, atol=1e-11)


@pytest.mark.timeout(120, method="thread")
def test_many_chunks_take_their_transforms_at_once():
    """XLA has deadlocked where every thread of its pool was inside an FFT."""
    X = np.random.default_rng(0).normal(size=(20_000, 1, 100))
    extractor = features.extractor(X[:100], primitives=features.statistics())
    np.testing.assert_allclose(extractor.transform(X)[-100:], extractor.transform(X[-100:]))
