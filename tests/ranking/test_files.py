import gzip
import json

import pytest

from jaxstrijov import ranking
from jaxstrijov._base import decoding
from jaxstrijov.ranking import _lines, _records

DOCUMENTS = {"1": "Swept wings & café", "2": "heat transfer to a wing", "3": "", "10": "heat"}
QUERIES = {"7": "café wing", "8": "heat"}
QRELS = {"7": {"2": 1}, "8": {"2": 1, "10": 1}}
EXPECTED = ranking.rank("x / y", ranking.Collection.from_texts(DOCUMENTS, QUERIES, QRELS))


def each(template, items):
    return "".join(template.format(*item) for item in items.items())


def json_lines(items):
    return "".join(json.dumps({"_id": name, "text": text}) + "\n" for name, text in items.items())


FOLDERS = {
    "smart": {
        "x.all": each(".I {}\n.A\nWing, A.\n.W\n{}\n.X\n1 5 1\n", DOCUMENTS),
        "x.qry": each(".I 00{}\n.W\n{}\n", QUERIES),
        "x.rel": "07 0002 0 0.0\n08 0002 0 0.0\n08 0010 0 0.0\n",
    },
    "trec": {
        "docs/a": each("<DOC>\n<DOCNO> {} </DOCNO>\n<TEXT>{}</TEXT></DOC>\n", DOCUMENTS).replace(
            "&", "&amp;"
        ),
        "topics": each("<top>\n<num> Number: {}\n<title> {}\n<desc> wing\n</top>\n", QUERIES),
        "qrels.txt": "# pool\n7\t0\t2\t1\n\n8 0 2 1 # sure\n8 0 10 1\n8 0 10 1",
        "README": "<DOC> is a tag",
    },
    "beir": {
        "corpus.jsonl": json_lines(DOCUMENTS),
        "queries.jsonl": json_lines(QUERIES),
        "qrels/test.tsv": "query-id\tcorpus-id\tscore\n7\t2\t1\n8\t2\t1\n8\t10\t1\n",
        "qrels/train.tsv": "query-id\tcorpus-id\tscore\n7\t1\t1\n",
    },
    "txt": {
        **{f"documents/{name}.txt": text for name, text in DOCUMENTS.items()},
        "notes.txt": "wing wing",
        "queries.tsv": each("{}\t{}\n", QUERIES),
        "qrels.txt": "7 0 2 1\n8 0 2 1\n8 0 10 1\n",
    },
    "tsv": {
        "collection.tsv": each("{}\t{}\n", DOCUMENTS),
        "queries.tsv": each("{}\t{}\n", QUERIES),
        "judgements.csv": '"doc_id",rel,"query_id",by\n2,1,7.0,A\n2,1,8,A\n10,1,8,B\n,\n',
    },
}
SAVINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": lambda text: text.replace("\n", "\r").encode("utf-16"),
}


def write(folder, files, save=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(save(text))
    return folder


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", FOLDERS)
def test_every_format_gives_the_same_collection(kind, saving, tmp_path):
    collection = ranking.read_collection(write(tmp_path, FOLDERS[kind], SAVINGS[saving]))
    assert list(collection.qrels.values()) == list(QRELS.values())
    assert list(ranking.rank("x / y", collection).values()) == list(EXPECTED.values())


def test_smart_queries_are_numbered_by_position_where_only_that_matches(tmp_path):
    files = {**FOLDERS["smart"], "x.rel": "1 2 4\n2 2 -1\n2 10 1\n"}
    collection = ranking.read_collection(write(tmp_path, files))
    assert list(ranking.rank("x / y", collection).values()) == list(EXPECTED.values())
    assert collection.queries == ("1", "2")
    assert "by position" in collection.notes[0]


@pytest.mark.parametrize("spelling", ["{}", "{}.txt", "law/{}.txt", "docs/law/{}.txt"])
def test_a_file_for_each_document(spelling, tmp_path):
    texts = {"judgement day": "wing", "topic": "id,text\nwing,heat", "licence terms": "<DOC> wing"}
    files = {f"docs/law/{name}.txt": text for name, text in texts.items()}
    files |= {"queries.tsv": "7\twing", "qrels.tsv": f"7\t{spelling.format('judgement day')}\t1"}
    collection = ranking.read_collection(write(tmp_path, files))
    lengths = dict(zip(collection.documents, collection.lengths, strict=True))
    assert lengths == dict(zip(map(spelling.format, texts), [1, 4, 2], strict=True))
    assert collection.notes == ("The documents are 3 .txt files, with their names for ids.",)


def test_the_parts_of_a_corpus_may_be_named_like_its_documents(tmp_path):
    names = {"docs/a": "docs/2.txt", "topics": "docs/topics.txt", "qrels.txt": "docs/qrels.txt"}
    files = {new: FOLDERS["trec"][old] for old, new in names.items()}
    assert ranking.rank("x / y", ranking.read_collection(write(tmp_path, files))) == EXPECTED


def test_tabs_keep_the_spaces_in_ids(tmp_path):
    write(tmp_path, {"cells": "7\tdoc 2\t1\ntopic 8\tb\t0", "trec": "7 0\t2\t1\n8\t0 b\t0"})
    assert ranking.read_qrels(tmp_path / "cells") == {"7": {"doc 2": 1}, "topic 8": {"b": 0}}
    assert ranking.read_qrels(tmp_path / "trec") == {"7": {"2": 1}, "8": {"b": 0}}
    write(tmp_path, {"cells": "7\tQ0\tdoc 2\t1\t0.5\tt", "trec": '7 Q0 "my doc" 1 0.5 t'})
    assert ranking.read_run(tmp_path / "cells") == {"7": {"doc 2": 0.5}}
    with pytest.raises(ValueError, match="line 1: expected query, Q0"):
        ranking.read_run(tmp_path / "trec")


def test_a_split_is_chosen_by_name(tmp_path):
    folder = write(tmp_path, FOLDERS["beir"])
    assert ranking.read_collection(folder, split="train").qrels == {"7": {"1": 1}}
    with pytest.raises(ValueError, match="No judgements are named 'dev'"):
        ranking.read_collection(folder, split="dev")


@pytest.mark.parametrize(
    ("kind", "name", "text", "message"),
    [
        ("trec", "qrels.txt", "7 0 2 1\n\n8 0 2\n8 0 10 1", r"qrels.txt, line 3: expected query"),
        ("trec", "qrels.txt", "7 0 2 yes", "line 1: the grade 'yes'"),
        ("trec", "qrels.txt", "7 0 2 1\n7 0 2 0", "line 2: document '2' is judged twice"),
        ("trec", "qrels.txt", "7 0 D2 1", "None of the 1 judgements"),
        ("trec", "qrels.txt", "# nothing", "holds no judgements"),
        (
            "trec",
            "docs/b",
            "\n<DOC><DOCNO>2</DOCNO></DOC>",
            "b, line 2: the id '2' is already used",
        ),
        (
            "trec",
            "docs/b",
            "<DOC><DOCNO>4</DOCNO>\n<DOC></DOC>",
            "b, line 1: <DOC> is never closed",
        ),
        ("trec", "docs/b", "<DOCNO>4</DOCNO>\n</DOC>", "b, line 2: </DOC> closes nothing"),
        ("trec", "docs/b", "<DOC>wing</DOC>", "b, line 1: the record needs one <DOCNO>"),
        ("trec", "topics", "<top><num>7</top>", "topics, line 1: the topic has no <title>"),
        ("trec", "topics", "wing", "has no queries.*Not recognised: topics"),
        ("smart", "x.all", ".I 1\n.W\nwing\n.I\n.W\nheat", "x.all, line 4: expected .I and one id"),
        ("smart", "x.all", "wing\n.I 1\n.W\nwing", "x.all, line 1: expected .I"),
        ("smart", "x.all", ".I 1\nwing", "x.all, line 1: text follows .I"),
        (
            "smart",
            "x.rel",
            "7 2 0 0\n8 2 0 0\n8 0 10 1",
            "line 3: expected query, document and two",
        ),
        ("beir", "corpus.jsonl", json_lines(DOCUMENTS) + '{"_id": 4', "line 5: .* not one JSON"),
        ("beir", "corpus.jsonl", '{"_id": 4}', "line 1: .* which is its text"),
        ("beir", "corpus.jsonl", '{"id": 2, "title": "a", "bulk": "b"}', "line 1: .* its text"),
        ("beir", "corpus.jsonl", "[" * 10**5, "line 1: .* not one JSON"),
        ("beir", "more.json", '// a note\n[{"id": 9, "text": "a"}]', "line 1: .* no comments"),
        ("beir", "more.json", '[{"id": 9, "text": "a"},]', "line 1: .* no comma before"),
        ("beir", "qrels/test.tsv", "qid docid score\n7 2", "line 2: expected 3 fields"),
        ("beir", "qrels/test.tsv", "qid docid stars\n7 2 0", "no column holds the grade"),
        ("tsv", "queries.tsv", "7\twing\n8 heat", "line 2: expected an id, a tab"),
        ("tsv", "queries.tsv", '7\t"wing\nheat"', "line 2: expected an id, a tab"),
        ("tsv", "queries.tsv", "\tnummer\tfrage\n0\t7\twing", "line 1: name the columns"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_file_is_named_with_its_line(kind, name, text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ranking.read_collection(write(tmp_path, {**FOLDERS[kind], name: text}))


def test_a_picture_is_passed_over_but_no_part_of_the_corpus(tmp_path):
    folder, noise = write(tmp_path, FOLDERS["trec"]), b"\x81\x8d\x90\xff"
    (folder / "docs/b").write_bytes(noise)
    assert "Not read" in ranking.read_collection(folder).notes[-1]
    (folder / "docs/b").write_bytes(b"<DOC><DOCNO>4</DOCNO>wing %s</DOC>" % noise)
    with pytest.raises(ValueError, match="b is not text in a known encoding"):
        ranking.read_collection(folder)


def test_limits(tmp_path, monkeypatch):
    folder = write(tmp_path, FOLDERS["beir"], SAVINGS["gzip"])
    monkeypatch.setattr(decoding, "MAX_LINE", 40)
    with pytest.raises(ValueError, match=r"line 1: the line exceeds the limit of 40"):
        ranking.read_collection(folder)
    write(folder, {"qrels/test.tsv": "7 2 1\n" * 1000}, SAVINGS["gzip"])
    monkeypatch.setattr(decoding, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="once unpacked"):
        ranking.read_collection(folder)
    monkeypatch.setattr(_lines, "_MOST_LINES", 3)
    with pytest.raises(ValueError, match="limit of 3 lines"):
        ranking.read_qrels(write(tmp_path, {"long": "7 2 1\n" * 4}) / "long")
    monkeypatch.setattr(_records, "_MOST_VALUES", 3)
    with pytest.raises(ValueError, match="more than 3 commas and brackets"):
        ranking.read_qrels(write(tmp_path, {"wide": '{"7": {"1": 1, "2": 1, "3": 1}}'}) / "wide")


def test_a_table_of_postings(tmp_path):
    table = "Query,Doc,TF,Doc Length,DF\n7,2,1,3,2\n7,1,2,4,2\n"
    files = {"postings.csv": table, "qrels": "7 0 2 1\n7 0 9 1\n8 0 2 1"}
    with pytest.raises(ValueError, match=r"needs a statistics\.json"):
        ranking.read_collection(write(tmp_path, files))
    write(tmp_path, {"statistics.json": '{"documents": 9, "average_length": null}'})
    with pytest.raises(ValueError, match=r"statistics\.json must hold a count and a number"):
        ranking.read_collection(tmp_path)
    write(tmp_path, {"statistics.json": '{"documents": 9.0, "average_length": 3.5}'})
    collection = ranking.read_collection(tmp_path)
    assert ranking.measure("tf", collection).average_precision.tolist() == [0.25, 0]
    assert collection.notes[0].startswith("1 of 3 judgements")
    write(tmp_path, {"postings.csv": table + "8,2,1,5,1\n"})
    with pytest.raises(ValueError, match=r"postings\.csv: In line 4 .* doc_length differs"):
        ranking.read_collection(tmp_path)
    write(tmp_path, {"postings.csv": "query,term,doc,tf,doc_length,df\n" + "7,a,2,1,3,2\n" * 2})
    with pytest.raises(ValueError, match=r"In line 3 .* repeat an earlier row's"):
        ranking.read_collection(tmp_path)


def test_runs_go_out_and_come_back(tmp_path, small):
    run, path = ranking.rank(ranking.bm25(), small), tmp_path / "bm25.run"
    ranking.write_run(run, path)
    again = ranking.read_run(path)
    assert [list(scores) for scores in again.values()] == [list(scores) for scores in run.values()]
    expected = ranking.measure(ranking.bm25(), small).average_precision
    assert (ranking.measure_run(again, small.qrels).average_precision == expected).all()
    with pytest.raises(ValueError, match="single words"):
        ranking.write_run({"q": {"d 1": 1.0}}, path)
    assert ranking.read_run(path) == again
    for text, message in [
        ("q Q0 d 1 nan t", "line 1: expected"),
        ("q Q0 d 1 1 t\n" * 2, "2: .* twice"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            ranking.read_run(path)


def test_an_id_of_ir_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path / "home"))
    ir_datasets = pytest.importorskip("ir_datasets")
    write(tmp_path, {**FOLDERS["tsv"], "qrels": "7 0 2 1\n8 0 2 1\n8 0 10 1\n"})
    paths = (str(tmp_path / name) for name in ("collection.tsv", "queries.tsv", "qrels"))
    ir_datasets.registry.register("local/wings", ir_datasets.create_dataset(*paths))
    assert ranking.rank("x / y", ranking.read_collection("local/wings")) == EXPECTED
    with pytest.raises(ValueError, match="neither a folder nor an id"):
        ranking.read_collection("local/missing")


def test_an_id_that_begins_with_a_hash_is_no_comment(tmp_path):
    documents = "# exported today\n#id\ttext\n#1\twing flutter\n2\theat\n"
    write(
        tmp_path, {"collection.tsv": documents, "queries.tsv": "7\twing\n", "qrels": "7 0 #1 1\n"}
    )
    collection = ranking.read_collection(tmp_path)
    assert collection.size == 2
    assert ranking.mean_average_precision("tf", collection) == 1
