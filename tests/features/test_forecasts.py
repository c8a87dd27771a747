import numpy as np
import pandas as pd
import pytest

from jaxstrijov import features
from jaxstrijov.features._period import find_period

RNG = np.random.default_rng(0)
TIME = np.arange(246)
TRUTH = 50 + 0.1 * TIME + np.tile([0, 4, 9, 3, -5, -11], 41)
SERIES = (TRUTH + 0.3 * RNG.normal(size=246))[:240]


@pytest.fixture(scope="module")
def forecaster():
    return features.forecast(SERIES, 6)


def test_trend_and_season_continue(forecaster, tmp_path):
    assert forecaster.period == 6
    np.testing.assert_allclose(forecaster.predict(), TRUTH[240:], atol=0.5)
    forecaster.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(
        features.load(tmp_path / "model.npz").predict(), forecaster.predict()
    )
    np.testing.assert_allclose(forecaster.predict(SERIES[:200], offset=0), TRUTH[200:206], atol=0.5)


def test_a_series_that_starts_later_keeps_its_season(forecaster):
    longer = np.r_[SERIES, TRUTH[240:242]]
    expected = forecaster.predict(longer)
    np.testing.assert_allclose(forecaster.predict(longer[201:].round(2)), expected, atol=0.02)
    np.testing.assert_allclose(forecaster.predict_all(longer[201:], 40)[0], expected)
    np.testing.assert_allclose(forecaster.after(longer[201:]).predict(longer[203:]), expected)
    assert forecaster.after(longer[201:]).length == 242
    with pytest.raises(ValueError, match="where in its season"):
        forecaster.predict(SERIES[1:200])
    np.testing.assert_allclose(
        forecaster.predict(SERIES[1:200], offset=1), TRUTH[200:206], atol=0.5
    )


def test_the_row_for_a_time_ignores_later_values(forecaster):
    changed = np.where(TIME[:240] > 100, 1e6, SERIES)
    before, after = forecaster.transform(SERIES), forecaster.transform(changed)
    row = 100 - (len(forecaster.recent) - 1)
    assert before[row, 0] == SERIES[100]
    np.testing.assert_array_equal(after[: row + 1], before[: row + 1])
    assert (after[row + 1] != before[row + 1]).any()


def test_a_short_backtest_counts_the_whole_series():
    with pytest.raises(ValueError, match="has 24 values, but needs 21 to fit before the last 12"):
        features.rolling_origin(SERIES[:24], 12)


@pytest.mark.slow
def test_a_backtest_knows_only_the_past():
    tried = features.rolling_origin(SERIES, 6, tested=20, fits=2, window=24)
    changed = features.rolling_origin(
        np.where(TIME[:240] > 229, 0, SERIES), 6, tested=20, fits=2, window=24
    )
    np.testing.assert_allclose(changed.predicted[:11], tried.predicted[:11], rtol=1e-12)
    np.testing.assert_array_equal(tried.observed[[0, -1]], [SERIES[220:226], SERIES[234:]])
    np.testing.assert_array_equal(tried.naive[0], SERIES[214:220])
    mape = tried.to_frame().iloc[0]
    assert mape["model"] == pytest.approx(100 * np.abs(tried.predicted / tried.observed - 1).mean())
    assert mape["model"] < mape["baseline"]
    assert pd.isna(changed.to_frame()["model"][0])
    assert "repeats the value 6 steps earlier" in str(tried)


def test_periods():
    day = np.sin(np.arange(24 * 70) * 2 * np.pi / 24)
    weekdays = np.arange(len(day)) // 24 % 7 < 5
    noise = RNG.normal(size=len(day))
    found = map(find_period, (day + 0.1 * noise, day * (1 + weekdays) + 0.02 * noise))
    assert list(found) == [24, 168]
    assert [find_period(x) for x in (noise, noise.cumsum(), np.ones(50), np.arange(3.0))] == [1] * 4


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([*SERIES[:50], np.nan, 1], r"missing value \(NaN\) in row 50"),
        (SERIES[:10], "at least 15 values to fit, not 10"),
        (SERIES.reshape(-1, 2), "one list of values"),
    ],
)
def test_bad_series_are_named(series, message):
    with pytest.raises(ValueError, match=message):
        features.forecast(series, 6)


def test_dates_are_continued(forecaster):
    months = pd.Series(SERIES, pd.period_range("2001-01", periods=240, freq="M"), name="sales")
    dated = features.forecast(months, 6)
    assert dated.to_frame()["date"].tolist() == list(pd.date_range("2021", periods=6, freq="MS"))
    np.testing.assert_array_equal(dated.predict(), forecaster.predict())
    assert dated.plot().get_ylabel() == "sales"
    assert "Forecast of sales" in str(dated)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.arange(240)[::-1], "from 2024-08-27 back to 2024-01-01"),
        (np.delete(np.arange(241), 9), "2024-01-11 follows 2024-01-09"),
        (np.r_[0:5, 4:239], "2024-01-05 follows 2024-01-05"),
    ],
)
def test_uneven_dates_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        features.forecast(pd.Series(SERIES, pd.date_range("2024", periods=241)[rows]), 6)


def test_an_index_of_dates_as_text_counts_as_dates():
    days = pd.Series(SERIES, pd.date_range("2024", periods=240).astype(str))
    assert features.forecast(days, 6).to_frame()["date"][0] == pd.Timestamp("2024-08-28")
    with pytest.raises(ValueError, match="oldest first"):
        features.forecast(days[::-1], 6)
