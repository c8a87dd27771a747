import json

import pandas as pd

from jaxstrijov import ranking


def test_without_a_folder_it_searches_a_generated_collection(command, tmp_path):
    result = command("discover", "--generations", 2, "--max-size", 7, "--json", "--out", tmp_path)
    found = json.loads(result.stdout)
    assert ranking.parse(found["formula"]).size == found["nodes"] <= 7
    assert any("generated, not real" in note for note in found["notes"])
    assert found["p"] == found["test"][0]["p"]
    index = json.loads((tmp_path / "discover_opensearch.json").read_text())
    assert index == ranking.to_opensearch(found["formula"], None)
    assert len(pd.read_csv(tmp_path / "discover_history.csv")) == 2
    assert (tmp_path / "discover.png").stat().st_size > 10_000


def test_bad_input_ends_with_one_message(command, tmp_path):
    for words, message in [
        ([tmp_path], "has no judgements"),
        (["--known", "x +"], "Cannot read the formula"),
        (["--max-size", 1000], "max_size must be"),
    ]:
        result = command("discover", *words)
        assert (result.exit_code, result.stdout) == (2, "")
        assert message in result.stderr
