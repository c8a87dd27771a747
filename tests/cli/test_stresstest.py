import contextlib
import json

import numpy as np
import pandas as pd
import pytest

from jaxstrijov import stresstest
from jaxstrijov.cli._stresstest import _recipe


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=["a", "=b", "c", "d"])
    frame["y"] = 3 * frame["=b"] + 0.1 * rng.normal(size=40)
    frame["id"] = [f"s{i}" for i in range(40)]
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_like_runs_on_the_users_table_and_writes_files(command, table, tmp_path):
    words = ["stresstest", "--like", table, "--target", "Y", "--drop", "id", "--selectors", "ridge"]
    words += ["--replicates", 4, "--snr", "1,100"]
    text = command(*words, "--out", tmp_path / "out").stdout
    assert "4 replicates of 40 x 4" in text
    assert "planted, snr = 100" in text
    assert (tmp_path / "out/stresstest.png").read_bytes().startswith(b"\x89PNG")
    replicates = pd.read_csv(tmp_path / "out/stresstest_replicates.csv")
    document = json.loads(command(*words, "--json").stdout)
    risks = [row["risk"] for row in document["summary"]]
    np.testing.assert_allclose(risks, replicates.groupby("snr")["risk"].mean())
    assert risks[0] > 10 * risks[1]
    assert document["winners"][0]["least_risk"] == ["ridge"]


def test_select_finds_the_feature_and_keeps_its_name_as_text(command, table, tmp_path):
    words = ["select", table, "--target", "y", "--drop", "id", "--selectors", "stepwise"]
    words += ["--resamples", 20]
    assert "100%*" in command(*words, "--out", tmp_path / "out").stdout
    features = pd.read_csv(tmp_path / "out/select_features.csv").set_index("feature")
    assert features.loc["'=b", "coef"] == pytest.approx(3, abs=0.05)
    assert (tmp_path / "out/select.png").exists()
    [summary] = json.loads(command(*words, "--json").stdout)["summary"]
    assert "=b" in summary["features"]
    assert summary["rmse"] == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("stresstest --k 1.2", "k must be a number in [0, 1], not 1.2"),
        ("stresstest --k high", "--k takes numbers"),
        ("stresstest --rows 4", "fewer rows (4) than folds (5)"),
        ("stresstest --designs adequate_random:x+b", "Cannot read the mixture"),
        ("stresstest --features 5001", "from 1 to 5,000"),
        ("stresstest --rows 2000001", "from 3 to 2,000,000"),
        ("stresstest --paper --k 0.5", "--paper leaves no choice of --k"),
        ("stresstest --like TABLE", "--like needs --target"),
        ("stresstest --like TABLE --target z", "'z'"),
        ("stresstest --like TABLE --target y", "Column 'id' has the text 's0' in line 2"),
        ("select TABLE --target y --drop id --folds 50", "fewer rows (40) than folds (50)"),
        ("select absent.csv --target y", "absent.csv"),
    ],
)
def test_bad_input_gets_one_message(command, table, words, message):
    result = command(*(table if word == "TABLE" else word for word in words.split()))
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_mixture_reads_back_from_its_name_and_a_damaged_one_is_never_misread():
    rng = np.random.default_rng(0)
    for _ in range(200):
        names = rng.permutation(stresstest.DESIGNS)[: rng.integers(2, 5)].tolist()
        blocks = {name: int(rng.integers(2, 13)) for name in names}
        text = stresstest.mixture(blocks).name
        assert _recipe(text) == _recipe(text.replace(":", " : ").replace("+", " + ")) == blocks
        place = rng.integers(len(text) + 1)
        damaged = text[:place] + rng.choice([*"+:-. e²٣\0"]) + text[place:]
        with contextlib.suppress(ValueError):
            assert stresstest.mixture(_recipe(damaged)).name == text


def test_a_missing_value_is_named_by_its_line(command, tmp_path):
    (tmp_path / "gap.csv").write_text("a,b,y\n1,2,3\n4,,6\n7,8,9\n")
    result = command("select", tmp_path / "gap.csv", "--target", "y")
    assert result.exit_code == 2
    assert "Column 'b' has a missing value (NaN) in line 3" in result.stderr


@pytest.mark.slow
def test_the_main_job_on_real_spectra(command, data):
    table = data / "regression/gasoline_nir.csv"
    text = command("stresstest", "--like", table, "--target", "octane", "--replicates", 10).stdout
    assert "No selector recovers the planted features" in text
    assert "No selector failed." in text
