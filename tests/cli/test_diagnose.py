import errno
import json

import numpy as np
import pandas as pd
import pytest

from jaxstrijov.cli import _output


@pytest.fixture
def frame():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 30))
    return pd.DataFrame({"id": range(30), "Y": a + noise, "a": a, "=b$_$": b, "twice a": 2 * a})


def test_report_json_and_files_agree(command, frame, tmp_path):
    frame.to_csv(path := tmp_path / "table.csv", sep=";", decimal=",")
    words = "diagnose", path, "--target", "y", "--drop", "ID", "--order"
    assert "'twice a' is a linear function of 'a'" in command(*words).output
    found = json.loads(command(*words, "--json", "--out", tmp_path).output)
    vif = 1 / (1 - frame["a"].corr(frame["=b$_$"]) ** 2)
    assert (found["rows"], found["rank"], found["kappa"]) == (30, 3, "inf")
    assert [row["vif"] for row in found["columns"]] == ["inf", pytest.approx(vif), "inf"]
    written = pd.read_csv(tmp_path / "diagnose_columns.csv")
    assert written["column"].tolist() == ["a", "'=b$_$", "twice a"]
    assert written["removal_step"].tolist() == [3, 2, 1]
    assert written["target_correlation"][0] == pytest.approx(frame["a"].corr(frame["Y"]))
    assert pd.read_csv(tmp_path / "diagnose_components.csv").shape == (4, 5)
    assert (tmp_path / "diagnose.png").read_bytes().startswith(b"\x89PNG")


def test_centring_gives_the_condition_number_of_the_correlations(command, frame, tmp_path):
    (table := frame.drop(columns="twice a")).to_parquet(path := tmp_path / "table.parquet")
    found = json.loads(command("diagnose", path, "--center", "--json").output)
    assert found["kappa"] == pytest.approx(np.linalg.cond(table.corr()))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3,\n", [], "Column 'b' has a missing value (NaN) in line 3"),
        ("a;b\n1,5;2\n2,5;3\nlow;4\n", [], "Column 'a' has the text 'low' in line 4"),
        ("dose,b\n1,2\n", ["--target", "doze"], "Did you mean 'dose'?"),
        (None, [], "No such file"),
    ],
)
def test_bad_input_gets_one_message(command, tmp_path, text, options, message):
    path = tmp_path / "table.csv"
    if text is not None:
        path.write_text(text)
    result = command("diagnose", path, *options)
    assert result.exit_code == 2
    assert message in result.output
    assert len(result.output.splitlines()) == 1


def test_a_closed_pipe_does_not_cost_the_files(command, frame, tmp_path, monkeypatch):
    def closed(*_):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr(_output, "_print", closed)
    frame.to_csv(path := tmp_path / "table.csv")
    command("diagnose", path, "--target", "y", "--drop", "id", "--order", "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / "diagnose_columns.csv")) == 3
