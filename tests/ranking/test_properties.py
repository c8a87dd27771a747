"""Seeded properties of the readers and of the scores."""

import collections
import csv
import html
import io
import json
import random

import numpy as np
import pytest

from jaxstrijov import ranking

# Whatever any of the formats gives a meaning to.
PIECES = [*' \t\n\r,;|"#<>&{}[]:.-0e\0é', ".I", ".W", "<DOC>", "</DOC>", "<DOCNO>", "id", "nan"]
WORDS = ["wing", "heat", "café", "a,b", 'say"so', "<b>", "x&y", "#1", "id", "text", "{", "7;8"]


def delimited(separator):
    def write(texts):
        csv.writer(page := io.StringIO(), delimiter=separator).writerows(
            [("id", "text"), *texts.items()]
        )
        return page.getvalue()

    return write


def each(template, escape=str):
    return lambda texts: "".join(template.format(name, escape(t)) for name, t in texts.items())


WRITERS = {
    "all": each(".I {}\n.W\n{}\n"),
    "trec": each("<DOC><DOCNO>{}</DOCNO>\n{}</DOC>\n", html.escape),
    "jsonl": each('{{"_id": "{}", "text": {}}}\n', json.dumps),
    "json": lambda texts: json.dumps([{"id": name, "text": t} for name, t in texts.items()]),
    "tsv": each("{}\t{}\n"),
    "csv": delimited(","),
    "txt": delimited(";"),
}
JUDGEMENTS = [("", "{} 0 {} {}"), ("", "{},{},{}"), ("query-id\tcorpus-id\tscore\n", "{}\t{}\t{}")]


def drawn(seed):
    draw = random.Random(seed)

    def texts(count):
        return {str(n): " ".join(draw.choices(WORDS, k=draw.randint(2, 9))) for n in range(count)}

    documents, queries = texts(12), texts(3)
    qrels = {q: {d: draw.randint(-1, 3) for d in draw.sample([*documents], 4)} for q in queries}
    return documents, queries, qrels


def judgements(qrels, header, template):
    rows = ((query, *item) for query, grades in qrels.items() for item in grades.items())
    return header + "".join(template.format(*row) + "\n" for row in rows)


def saved(folder, suffix, seed):
    documents, queries, qrels = drawn(seed)
    files = {
        f"documents.{suffix}": WRITERS[suffix](documents),
        f"queries.{suffix}": WRITERS[suffix](queries),
        "qrels": judgements(qrels, *JUDGEMENTS[seed % len(JUDGEMENTS)]),
    }
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return files


def mutated(text, draw):
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(len(text) + 1)
        end = start + draw.choice([0, 0, 1, 9, 10**6])
        text = text[:start] + draw.choice(["", *PIECES]) + text[end:]
    return text.encode()


def contents(collection):
    counts = (collection.documents, collection.lengths, *collection.terms, *collection.postings)
    return collection.qrels, [column.tolist() for column in counts]


@pytest.mark.parametrize("suffix", WRITERS)
def test_texts_come_back_from_every_format(suffix, tmp_path):
    for seed in range(12):
        saved(tmp_path, suffix, seed)
        expected = ranking.Collection.from_texts(*drawn(seed), str.split)
        assert contents(ranking.read_collection(tmp_path, str.split)) == contents(expected)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_folder_is_read_or_refused_by_name(suffix, tmp_path):
    outcomes = collections.Counter()
    for seed in range(60):
        draw = random.Random(seed)
        name, text = draw.choice([*saved(tmp_path, suffix, seed).items()])
        (tmp_path / name).write_bytes(mutated(text, draw))
        try:
            outcomes[bool(ranking.read_collection(tmp_path, str.split).queries)] += 1
        except ValueError as error:
            outcomes["refused" if tmp_path.name in str(error) else str(error)] += 1
    assert outcomes.keys() == {True, "refused"}


def test_runs_come_back_and_damaged_ones_are_read_or_refused_by_name(tmp_path):
    path, outcomes = tmp_path / "mine.run", collections.Counter()
    for seed in range(100):
        draw = random.Random(seed)
        run = {
            query: {d: float(np.float32(draw.gauss(0, 10 ** draw.randint(-30, 30)))) for d in WORDS}
            for query in "123"
        }
        ranking.write_run(run, path)
        again = ranking.read_run(path)
        assert {q: {d: np.float32(s) for d, s in again[q].items()} for q in again} == run
        path.write_bytes(mutated(path.read_text("utf-8"), draw))
        try:
            scores = [s for found in ranking.read_run(path).values() for s in found.values()]
            outcomes[bool(np.isfinite(scores).all())] += 1
        except ValueError as error:
            outcomes["refused" if path.name in str(error) else str(error)] += 1
    assert outcomes.keys() == {True, "refused"}


@pytest.mark.parametrize(
    ("read", "template"),
    [(ranking.read_qrels, "{} 0 {} {}"), (ranking.read_run, "{} Q0 {} 1 {} t")],
)
def test_the_quick_reading_of_trec_lines_is_the_careful_one(read, template, tmp_path):
    def outcome(content):
        (path := tmp_path / "lines").write_bytes(content)
        try:
            return read(path)
        except ValueError as error:
            return str(error)

    for seed in range(150):
        content = mutated(judgements(drawn(seed)[2], "", template), random.Random(seed))
        # A comment sends the whole file down the careful path.
        assert outcome(content) == outcome(content + b"\n# end")


def test_order_scale_and_unjudged_queries_change_no_measure(texts, small):
    documents, queries, qrels = texts
    draw = random.Random(0)

    def shuffled(items):
        return dict(draw.sample([*items.items()], len(items)))

    asked = {q: " ".join(reversed(text.split())) for q, text in {**queries, "new": "w1"}.items()}
    other = ranking.Collection.from_texts(*map(shuffled, (documents, asked, qrels)), str.split)
    for formula in ("log1p(x / y)", "idf", "1", ranking.bm25()):
        ours = ranking.measure(formula, small).to_frame().set_index("query")
        theirs = ranking.measure(f"1024 * ({formula})", other).to_frame().set_index("query")
        assert ours.equals(theirs.loc[ours.index])
