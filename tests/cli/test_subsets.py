import json

import numpy as np
import pandas as pd


def test_finds_the_feature_that_matters_and_writes_its_files(command, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["=dose", "$b$", "c"])
    frame = frame.assign(id=range(120), site=np.resize(["x", "y", "z"], 120))
    frame["group"] = np.where(2 * frame["=dose"] + rng.logistic(size=120) > 0, "case", "control")
    frame.to_csv(tmp_path / "pilot.csv", index=False, sep=";", decimal=",")
    words = "subsets", tmp_path / "pilot.csv", "--target", "group", "--drop", "id", "--repeats", 1
    found = json.loads(command(*words, "--criterion", "BIC", "--json", "--out", tmp_path).stdout)
    assert (found["best"], found["event"], found["subsets"]) == (["=dose"], "group = case", 16)
    assert 0.75 < found["honest_auc"] < 0.95
    assert pd.read_csv(tmp_path / "subsets_top.csv")["features"][0] == "'=dose"
    assert pd.read_csv(tmp_path / "subsets_roc.csv").iloc[0].tolist() == [np.inf, 0, 0]
    assert (tmp_path / "subsets.png").stat().st_size > 10_000
    assert "On new patients expect" in " ".join(command(*words).stdout.split())


def test_thirty_features_are_refused_with_the_count(command, data):
    result = command("subsets", data / "classification" / "wdbc.csv", "--target", "malignant")
    assert result.exit_code == 2
    assert "1,073,741,823 subsets" in result.stderr
