import json

import pytest


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "wings"
    folder.mkdir()
    (folder / "documents.tsv").write_text("a\twing wing heat\nb\twings\nc\theat\n")
    (folder / "queries.tsv").write_text("1\twing\n2\theat\n")
    (folder / "qrels").write_text("1 0 a 1\n2 0 a 1\n")
    return folder


def rankers(result):
    return {row["ranker"]: row["MAP"] for row in json.loads(result.stdout)["rankers"]}


def test_a_formula_its_run_and_its_exports(command, folder, tmp_path):
    out = tmp_path / "out"
    result = command("evaluate", folder, "--formula", "tf", "--formula", "1/tf", "--out", out)
    assert "A search engine cannot use 1 / tf" in result.stdout
    assert [path.name for path in out.glob("*.json")] == ["evaluate_1_opensearch.json"]
    assert (out / "evaluate_2.tex").read_text() == "$\\frac{1}{\\mathrm{tf}}$\n"
    run = out / "evaluate_1.run"
    found = rankers(command("evaluate", folder, "--formula", "tf", "--run", run, "--json"))
    assert found["tf"] == found[f"run {run}"] == 0.75
    again = command("evaluate", folder, "--formula", "x", "--run", run, "--out", out)
    assert "would overwrite the input" in again.stderr


def test_the_analyzer_and_the_depth(command, folder, tmp_path):
    def score(*words):
        return rankers(command("evaluate", folder, "--formula", "1", "--json", *words))["1"]

    (stop := tmp_path / "stop.txt").write_text("# not wing\r\nheat | nor wing\r\n")
    assert [score(), score("--depth", 1), score("--language", "none")] == [0.5, 0, 0.75]
    assert score("--stop-words", stop) == 0.25


def test_judgements_that_match_nothing_are_an_error(command, folder):
    (folder / "qrels").write_text("1 0 A 1\n")
    result = command("evaluate", folder, "--formula", "x")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "None of the 1 judgements" in result.stderr


def test_ids_with_spaces_cost_only_the_run_file(command, folder, tmp_path):
    (folder / "more.csv").write_text("id,text\nmy paper,wing\n")
    result = command("evaluate", folder, "--formula", "tf", "--formula", "x", "--out", tmp_path)
    assert result.exit_code == 0
    assert "evaluate_2.run is not written" in result.stderr
    assert (tmp_path / "evaluate_2_opensearch.json").exists()
