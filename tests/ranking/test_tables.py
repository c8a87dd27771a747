"""Documents, queries, judgements and runs with named fields."""

import json

import pandas as pd
import pytest

from jaxstrijov import ranking

DOCUMENTS = pd.DataFrame(
    {
        "Year": [1990, 1991, 1992, 1993],
        "Doc ID": ["007", "7b", "#3", "10"],
        "Title": ["Swept; wings", None, "1984", "heat"],
        "Abstract": ['A "café",\n\n10\twing', "heat | transfer to a wing", "", "heat"],
    }
)
QUERIES = pd.DataFrame({"query": ["café, wing", "heat 1984"], "query_id": [7, 8]})
QRELS = pd.DataFrame(
    {
        "query": ["café, wing", "heat 1984", "heat 1984", "heat 1984"],
        "score": [0.5, 0.1, 0.2, 0.3],
        "article_id": ["7b", "7b", "#3", "10"],
        "Query ID": [7, 8, 8, 8],
        "relevant": [True, True, True, False],
    }
)
TEXTS = {"007": "Swept wings café 10 wing", "7b": "heat transfer wing", "#3": "1984"}
EXPECTED = ranking.Collection.from_texts(
    {**TEXTS, "10": "heat heat"},
    {7: "café wing", 8: "heat 1984"},
    {7: {"7b": 1}, 8: {"7b": 1, "#3": 1, "10": 0}},
)
SAVINGS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "excel.csv": lambda frame, path: path.write_text(
        "Exported today\n\n" + frame.to_csv(sep=";", index=False), "utf-8-sig", newline="\r\n"
    ),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "columns.json": lambda frame, path: frame.to_json(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def assert_expected(collection):
    assert collection.qrels == EXPECTED.qrels
    assert ranking.rank("x / y", collection) == ranking.rank("x / y", EXPECTED)
    assert not collection.notes


@pytest.mark.parametrize("suffix", SAVINGS)
def test_frames_as_pandas_saves_them(suffix, tmp_path):
    for name, frame in {"papers": DOCUMENTS, "queries": QUERIES, "judgments": QRELS}.items():
        SAVINGS[suffix](frame, tmp_path / f"{name}.{suffix}")
    (tmp_path / "discover_by_query.csv").write_text("ranker,query\nBM25,7\n")
    assert_expected(ranking.read_collection(tmp_path))
    assert ranking.read_run(tmp_path / f"judgments.{suffix}") == {
        "7": {"7b": 0.5},
        "8": {"7b": 0.1, "#3": 0.2, "10": 0.3},
    }


def test_a_run_beside_the_documents_is_passed_over(tmp_path):
    run = QRELS.drop(columns="query").rename(columns={"article_id": "docno"})
    for name, frame in {"docs": DOCUMENTS, "queries": QUERIES, "qrels": QRELS, "bm25": run}.items():
        frame.to_csv(tmp_path / f"{name}.csv")
    (note,) = ranking.read_collection(tmp_path).notes
    assert note.endswith("neither documents nor queries: bm25.csv.")


def test_a_book_in_a_cell(tmp_path):
    book = pd.DataFrame({"id": ["7b"], "text": ["wing,\n" * 50_000]})
    for name, frame in {"books": book, "queries": QUERIES, "qrels": QRELS}.items():
        frame.to_csv(tmp_path / f"{name}.csv")
    assert ranking.read_collection(tmp_path).lengths.tolist() == [50_000]


def test_frames_and_records_in_python():
    by_id = DOCUMENTS.set_index("Doc ID")
    records = DOCUMENTS.to_dict("records")
    for documents in (DOCUMENTS, by_id, by_id.rename_axis(None), by_id.to_dict("index"), records):
        assert_expected(ranking.Collection.from_texts(documents, QUERIES, QRELS))
    queries, qrels = QUERIES.set_index("query_id")["query"], QRELS.set_index("Query ID")
    assert_expected(ranking.Collection.from_texts(DOCUMENTS, queries, qrels))


def test_spaces_around_ids_and_an_empty_text_in_a_series():
    qrels = QRELS.assign(article_id=["7b", " 7b", "#3 ", "10"])
    assert_expected(ranking.Collection.from_texts(DOCUMENTS, QUERIES, qrels))
    texts = pd.Series({"7b ": "wing", "#3": float("nan"), "10": "heat"})
    collection = ranking.Collection.from_texts(texts, QUERIES, QRELS)
    assert ranking.measure("tf", collection).average_precision.tolist() == [1, 0]


@pytest.mark.parametrize("name", ["relevant_doc_id", "Relevant document"])
def test_a_column_of_relevant_documents_holds_no_grades(name, tmp_path):
    (path := tmp_path / "qrels.csv").write_text(f"query_id,{name}\n7,0\n7,25\n")
    assert ranking.read_qrels(path) == {"7": {"0": 1, "25": 1}}


def test_decimal_commas(tmp_path):
    (path := tmp_path / "run.csv").write_text(text := "qid;docno;score;label\n7;a;1,234;2,0\n")
    assert ranking.read_qrels(path) == {"7": {"a": 2}}
    with pytest.raises(ValueError, match="line 2: the comma in '1,234' may mark decimals or"):
        ranking.read_run(path)
    path.write_text(text + "7;b;-0,5;0\n7;c;3;0\n7;d;2,125;0\n")
    assert ranking.read_run(path) == {"7": {"a": 1.234, "b": -0.5, "c": 3, "d": 2.125}}
    for other, expected in (("1.234,5", 1234), ("0.5", 1.234), ("7", 1.234)):
        path.write_text(f"qid;docno;score\n7;a;1.234\n7;b;{other}\n")
        assert ranking.read_run(path)["7"]["a"] == expected


@pytest.mark.parametrize("cell", ["-1,469.5", "-1.469,5", "-1\u00a0469,5", "\u22121469.5"])
def test_scores_as_a_spreadsheet_formats_them(cell, tmp_path):
    text = f"qid;docno;score\n7;a;{cell}\n7;b;3\n"
    (path := tmp_path / "run.csv").write_text(text, "utf-8")
    assert ranking.read_run(path) == {"7": {"a": -1469.5, "b": 3}}
    path.write_text(text + "7;c;n/a\n", "utf-8")
    with pytest.raises(ValueError, match=r"line 4: expected a score.*'n/a'"):
        ranking.read_run(path)


def test_a_frame_is_a_run_and_measures_are_a_table():
    measures = ranking.measure_run(QRELS, EXPECTED.qrels)
    frame = measures.to_frame().set_index("query")
    assert frame["AP"].to_dict() == pytest.approx({"7": 1, "8": (1 / 2 + 2 / 3) / 2})
    assert "nDCG@10" in measures._repr_html_()
    assert ranking.compare({"mine": QRELS}, EXPECTED).of("mine").tolist() == frame["AP"].tolist()


def test_judgements_as_pytrec_eval_keeps_them(tmp_path):
    (path := tmp_path / "qrels.json").write_text(json.dumps(EXPECTED.qrels, indent=1))
    assert ranking.read_qrels(path) == EXPECTED.qrels


@pytest.mark.parametrize("comment", ["# query, doc, grade", "# query doc grade", "# query\tdoc"])
def test_a_comment_is_no_header(comment, tmp_path):
    (path := tmp_path / "qrels").write_text(f"{comment}\n7 0 2 1\n8 0 3 0\n")
    assert ranking.read_qrels(path) == {"7": {"2": 1}, "8": {"3": 0}}


def test_words_that_are_not_read_are_named():
    documents = DOCUMENTS.assign(Keywords="wing flutter")
    (note,) = ranking.Collection.from_texts(documents, QUERIES, QRELS).notes
    assert "'Keywords' are not read" in note


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (DOCUMENTS.drop(columns="Doc ID"), "Row 0: .* which is its id"),
        (DOCUMENTS.rename(columns={"Abstract": "Inhalt"}), "'Inhalt', but which is its text"),
        (DOCUMENTS.replace("10", None), "Row 3: the document has no id in 'Doc ID'"),
        (DOCUMENTS.assign(Abstract=[["wing"]] * 4), "'Abstract' must be text, not list"),
        (DOCUMENTS.assign(pid=range(4)), "Keep one of 'Doc ID' and 'pid'"),
        ("documents.csv", "read_collection reads files"),
    ],
)
def test_bad_frames(documents, message):
    with pytest.raises(ValueError, match=message):
        ranking.Collection.from_texts(documents, QUERIES, QRELS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,wing\n2,heat, and more\n", "line 3: expected 2 fields"),
        ("id,text,text\n1,wing,heat\n", "line 1: two columns have one name"),
        ("1,wing\n2,heat\n", "Not recognised: papers.csv. .* 'id' and 'text'"),
    ],
)
def test_bad_tables(text, message, tmp_path):
    QUERIES.to_csv(tmp_path / "queries.csv")
    QRELS.to_csv(tmp_path / "qrels.csv")
    (tmp_path / "papers.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        ranking.read_collection(tmp_path)
