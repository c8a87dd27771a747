import json

import numpy as np
import pandas as pd
import pytest

from jaxstrijov.cli._outcomes import read_patients


@pytest.fixture
def pilot():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(size=120), "site": np.resize([1, 2, 3], 120)})
    return frame.assign(relapse=np.where(frame.dose + rng.logistic(size=120) > 0, "yes", "no"))


@pytest.mark.slow
def test_a_pilot_gives_a_size_files_and_a_protocol(command, pilot, tmp_path):
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    words = "samplesize", tmp_path / "pilot.csv", "--target", "Relapse", "--categorical", "site"
    found = json.loads(command(*words, "--json", "--out", tmp_path / "out").stdout)
    assert (found["event"], found["parameters"], found["rows"]) == ("relapse = yes", 3, 120)
    assert found["low"] <= found["n"] == found["methods"][0]["n"] <= found["high"]
    assert f"needs {found['n']} patients" in found["assumptions"]
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["samplesize.png", "samplesize_curves.csv", "samplesize_methods.csv"]
    assert f"Recruit {found['n']} patients" in command(*words).stdout


@pytest.mark.slow
def test_summary_figures_need_no_file(command, tmp_path):
    words = "--parameters", 10, "--prevalence", 0.2, "--auc", 0.85, "--json", "--out", tmp_path
    found = json.loads(command("samplesize", *words).stdout)
    assert 480 <= found["n"] <= 560
    assert found["verdict"] == "reached"


def test_a_hopeless_pilot_is_an_answer_not_an_error(command, tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 80))).add_prefix("marker")
    wide.assign(ill=np.arange(30) % 2).to_csv(tmp_path / "wide.csv", index=False)
    result = command(
        "samplesize", tmp_path / "wide.csv", "--target", "ill", "--json", "--out", tmp_path
    )
    found = json.loads(result.stdout)
    assert (result.exit_code, found["n"], found["verdict"]) == (0, None, "cannot be determined")
    assert [row["n"] is None for row in found["methods"]] == [True, False, False, False]


@pytest.mark.parametrize("name", ["samplesize", "subsets"])
@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("relapse", ["no"], "Column 'relapse' has only one class"),
        ("relapse", ["no", "yes", "maybe"], "Column 'relapse' has 3 classes"),
        ("relapse", ["no", "yes", ""], "Column 'relapse' has a missing value (NaN) in line 4"),
        ("dose", ["1.5", "NA"], "Column 'dose' has a missing value (NaN) in line 3"),
    ],
)
def test_bad_files_get_one_message(command, pilot, tmp_path, name, column, values, message):
    pilot.assign(**{column: np.resize(values, 120)}).to_csv(tmp_path / "pilot.csv", index=False)
    result = command(name, tmp_path / "pilot.csv", "--target", "relapse")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: {message}")


@pytest.mark.parametrize(
    "words", [[], ["pilot.csv"], ["--parameters", 3], ["pilot.csv", "--target", "y", "--auc", 0.8]]
)
def test_the_two_forms_do_not_mix(command, words):
    result = command("samplesize", *words)
    assert result.exit_code == 2
    assert "Give either a pilot" in result.stderr


@pytest.mark.parametrize("name", ["samplesize", "subsets"])
@pytest.mark.parametrize(("column", "step"), [("number", 1), ("Patient ID", 7), ("studyId", 7)])
def test_an_id_of_numbers_is_no_feature(command, pilot, tmp_path, name, column, step):
    pilot.assign(**{column: 1000 + step * np.arange(120)}).to_csv(tmp_path / "a.csv", index=False)
    result = command(name, tmp_path / "a.csv", "--target", "relapse")
    assert result.exit_code == 2
    assert f"Column {column!r} only numbers the patients" in result.stderr


@pytest.mark.parametrize("column", ["lipid", "NO", "PID"])
def test_distinct_measurements_are_no_id(pilot, tmp_path, column):
    pilot.assign(**{column: np.arange(120) ** 2}).to_csv(tmp_path / "a.csv", index=False)
    assert column in read_patients(tmp_path / "a.csv", "relapse", None, None, None)["X"]
