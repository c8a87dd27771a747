import json
import shutil

import numpy as np
import pandas as pd
import pytest

from jaxstrijov import features


@pytest.fixture
def loans(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(80), "=home": rng.choice(["own", "rent"], 80)})
    frame["Bad"] = np.where(frame["=home"] == "rent", "yes", "no")
    frame.to_csv(tmp_path / "loans.csv", sep=";", index=False)
    return frame


def test_fit_save_and_predict_a_table(command, loans, tmp_path):
    saved, out = tmp_path / "model.npz", tmp_path / "out"
    words = tmp_path / "loans.csv", "--target", "bad", "--drop", "id", "--method", "ridge"
    found = json.loads(command("features", *words, "--save", saved, "--out", out, "--json").output)
    assert found["quality"][0]["model"] == 1 > found["quality"][0]["baseline"]
    assert features.load(saved).objects == 80
    assert pd.read_csv(out / "features_design.csv").shape == (80, 1)
    assert pd.read_csv(out / "features_evidence.csv")["field"].tolist() == ["'=home"] * 3
    assert (out / "features.png").read_bytes().startswith(b"\x89PNG")

    loans.drop(columns="Bad").rename(columns=str.upper).to_csv(
        new := tmp_path / "new.csv", index=False
    )
    assert "Predictions for 80" in command("features", new, "--model", saved, "--out", out).output
    assert pd.read_csv(out / "features_predictions.csv")["prediction"].equals(loans["Bad"])
    loans[["Bad"]].to_csv(new, index=False)
    assert "lack '=home'" in command("features", new, "--model", saved).output


def test_series_read_alike_from_ts_tsv_and_csv(command, tmp_path):
    y = np.arange(32) % 2 + 1
    X = (np.random.default_rng(0).normal(size=(32, 30)) * y[:, None] ** 2).round(4)
    frame = pd.DataFrame(np.column_stack([y, X]), columns=["label", *(f"t{j}" for j in range(30))])
    frame.to_csv(tmp_path / "a.tsv", sep="\t", header=False, index=False)
    frame.to_csv(tmp_path / "a.csv", index=False)
    lines = [f"{','.join(map(str, row))}:{label}" for row, label in zip(X, y, strict=True)]
    (tmp_path / "a.ts").write_text("\n".join(["@classLabel true 1 2", "@data", *lines]))

    def run(name, *more):
        test = shutil.copy(tmp_path / name, tmp_path / f"test_{name}")
        words = tmp_path / name, "--test", test, "--primitives", "moments", "--json"
        return json.loads(command("features", *words, *more).output)

    assert run("a.ts") == run("a.tsv") == run("a.csv", "--series", "--target", "label")
    assert run("a.ts")["importance"][0]["feature"] == "standard deviation"

    saved = tmp_path / "model.npz"
    quality = run("a.ts", "--save", saved, "--primitives", "statistics")["quality"]
    words = "features", tmp_path / "a.csv", "--model", saved, "--json"
    assert json.loads(command(*words, "--target", "label").output)["quality"] == quality
    assert "has 31 columns" in command(*words, "--series").output


@pytest.mark.parametrize("lacking", ["Bad", "=home"])
def test_a_fault_of_the_test_file_names_that_file(command, loans, tmp_path, lacking):
    loans.assign(age=1).drop(columns=lacking).to_csv(test := tmp_path / "new.csv", index=False)
    words = tmp_path / "loans.csv", "--target", "bad", "--drop", "id", "--method", "ridge"
    assert command("features", *words, "--test", test).output.startswith(f"Error: {test}: ")


def test_a_series_with_the_newest_row_first_is_refused(command, tmp_path):
    days = pd.date_range("2024-01-01", periods=80)[::-1]
    pd.DataFrame({"day": days, "load": range(80)}).to_csv(path := tmp_path / "a.csv", index=False)
    result = command("features", path, "--horizon", 2)
    assert result.exit_code == 2
    assert "from 2024-03-20 back to 2024-01-01" in result.output


@pytest.mark.slow
def test_forecast_and_continue(command, tmp_path):
    frame = pd.DataFrame(
        {"day": pd.date_range("2024", periods=81), "load": np.resize([3, 1, 4, 2], 81)}
    )
    frame[:80].to_csv(path := tmp_path / "load.csv", index=False)
    saved = tmp_path / "model.npz"
    assert "a period of 4" in command("features", path, "--horizon", 2, "--save", saved).output
    frame.to_csv(path, index=False)
    found = json.loads(command("features", path, "--model", saved, "--json").output)
    assert [row["forecast"] for row in found["forecast"]] == pytest.approx([1, 4], abs=1e-3)
    assert [row["date"] for row in found["forecast"]] == ["2024-03-22", "2024-03-23"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name its target with --target"),
        (["--target", "3"], "add --no-header"),
        (["--target", "bad", "--test", "loans.csv"], "--test names the training file"),
        (["--drop", "id"], "name them with --target"),
        (["--target", "bad", "--primitives", "wavelets"], "must be one of kernels"),
        (["--target", "bad", "--save", "loans.csv"], "would overwrite the input"),
        (["--target", "bad", "--save", "none/model.npz"], "a folder that exists"),
        (["--target", "bad", "--period", "7"], "--period has no use without --horizon"),
        (["--target", "bad", "--horizon", "3"], "has the text"),
        (["--model", "loans.csv"], "is damaged, or is no saved features model"),
        (["--model", "absent.npz"], "No such file"),
    ],
)
def test_bad_input_gets_one_message(command, loans, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = command("features", "loans.csv", *options)
    assert (result.exit_code, len(result.output.splitlines())) == (2, 1)
    assert message in result.output
