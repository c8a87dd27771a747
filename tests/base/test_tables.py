import gzip
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels

from jaxstrijov._base import cells, decoding, inputs, records
from jaxstrijov._base.tables import find_columns, read_table, split_target

CLEAN = pd.DataFrame(
    {
        "yield": [78.5, -0.25, 104.125, 1234.5],
        "Größe": [7, 1, 11000, 12],
        "site": ["Köln", "a b", "Köln", "Paris"],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
SEMICOLONS = TEXT.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def workbook(*sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


ROWS = [list(CLEAN), *CLEAN.to_numpy().tolist()]
SAME = {
    "plain": TEXT,
    "semicolons": SEMICOLONS,
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands points": GERMAN.replace("1234", "1.234").replace("11000", "11.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234").replace("11000", "11 000"),
    "thousands commas": TEXT.replace("1234.5", '"1,234.5"').replace("11000", '"11,000"'),
    "typeset minus": TEXT.replace("-", "\u2212"),
    "mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": TEXT.replace("\n", "\r"),
    "decomposed": TEXT.replace("ö", "o\u0308"),
    "quoted": CLEAN.to_csv(index=False, quoting=1),
    "spaces": TEXT.replace(",", " , "),
    "title": "Harvest, 2024\n\n" + SEMICOLONS,
    "padded title": "Harvest,,\n,,\n" + TEXT,
    "title as wide as the table": "Harvest, by site, final\n\n" + TEXT,
    "export details": "Exported,2024-01-02\nRows,4\n\n" + TEXT,
    "group names": "Outcome,Inputs,\n" + TEXT,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": "\n" + TEXT.replace("\n", "\n  \n,,\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "pandas index": CLEAN.set_axis([3, 0, 2, 1]).to_csv(),
    "pandas index, saved twice": CLEAN.to_csv(index_label="Unnamed: 0"),
    "R row names": CLEAN.set_axis(list("abcd")).to_csv(sep="\t", index_label=False),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "workbook": workbook([["Harvest"], [], *ROWS], [["A note"], ["and another"]]),
    "workbook with a margin": workbook([[None, *row] for row in ROWS]),
    "parquet": CLEAN.set_axis([3, 0, 2, 1]).to_parquet(),
    "parquet with a named index": CLEAN.set_index("yield").to_parquet(),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_table(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]).reset_index(drop=True), CLEAN)


REFUSED = {
    "empty": ("\n\n", "is empty"),
    "header alone": ("a,b\n", "no rows"),
    "no header": ("1.5,2\n3,4\n5,6\n", r"line 1: '1.5' is a number.*Add a header"),
    "no header, sorted": ("1,2,3\n2,3,5\n4,4,4\n", "Add a header"),
    "no header, with text": ("A11,6,0\nA12,48,1\nA14,12,1\n", "Add a header"),
    "units": ("a,b\nkg,cm\n1,2\n3,4\n", "line 2: 'kg'.*units"),
    "twin names": ("a,b,a\n1,2,3\n", "2 columns are called 'a'"),
    "blank name": ("a,,c\n1,2,3\n", "column 2 has values, such as '2', but no name"),
    "blank name above measurements": (",b\n1.5,2\n2.5,3\n", "column 1 has values"),
    "short row": (TEXT + "1,2\n", "line 6: .* 2 cells, but line 1 has 3"),
    "long row": (TEXT + "1,2,x,4\n", "line 6: .* 4 cells.*quotes"),
    "bare decimal commas": ("id,a\n1,1,5\n2,2,5\n", "line 2: .* 3 cells"),
    "footnote": (TEXT + "Source: field notes\n", "line 6: .*'Source: field notes'.*note"),
    "commas in texts": (
        "text\nno, sir\nyes, sir\nmaybe\nso, so\n",
        "line 4: .*quotes around texts",
    ),
    "padded footnote": ("class,text\nham,a\nspam,b\n,\nSource: notes,\n", "line 5: .*stands alone"),
    "labelled totals": (TEXT + "1,2,Total\n", "line 6: .*totals.*'Total'"),
    "bare totals": (TEXT + "1416.875,11020,\n", "line 6: .*totals.*sums"),
    "doubtful comma": ("a;b\n1;1,234\n2;5\n", "line 2: '1,234' in column 'b'.* 1234 or 1.234"),
    "doubtful point": ("a;b\n1;1.234\n2;5\n", "line 2: '1.234'"),
    "both conventions": ("a\tb\n1.5\t1.234\n2.5\t2,5\n", "line 2: '1.234'"),
    "two sheets": (workbook(ROWS, ROWS), "sheets 'Sheet1' and 'Sheet2'"),
    "stray cell": (workbook([*ROWS, *[[]] * 9999, {"XFD": 1}]), "column XFD and row 10005"),
    "cut gzip": (SAME["gzip"][:-9], "damaged gzip"),
    "cut workbook": (SAME["workbook"][:200], "no readable workbook"),
    "another archive": (SAME["workbook"].replace(b"xl/workbook", b"xl/wordbook"), "but no .xlsx"),
    "cut parquet": (SAME["parquet"][:200], "no readable Parquet"),
    "picture": (b"\x89PNG\r\n\x1a\n\x81\x8d\x8f", "not text"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_file_gets_its_cause(read, form):
    content, message = REFUSED[form]
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_floats_round_trip_exactly(read, options):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-300, 300, size=(300, 3))
    text = pd.DataFrame(values, columns=list("abc")).to_csv(index=False, **options)
    np.testing.assert_array_equal(read(text), values)


def test_three_decimals_are_decimals_between_commas_and_in_a_workbook(read):
    assert read("a,b\n1.234,1\n2.345,2\n")["a"].tolist() == [1.234, 2.345]
    assert read(workbook([["a", "b"], [1.234, "1,5"]])).iloc[0].tolist() == [1.234, 1.5]


def test_words_alone_in_a_row_are_a_note_unless_other_rows_are_like_it(read):
    with pytest.raises(ValueError, match="line 1: 'Messages' stands alone, like a title"):
        read("Messages,\nham,a\nspam,b\n", header=False)
    for rows in ("ham,a\nspam,b\nham,\n", "P01,a\nP02,b\nP03,\n", "Ann,a\nBob,\nCem,b\nDee,\n"):
        assert len(read(rows, header=False)) == rows.count("\n")


def test_missing_values_in_the_last_rows_are_no_note(read):
    assert len(read("name,dose,age\nAnn,1,2\nBob,2,3\nZoe,NA,\n")) == 3
    assert len(read("text,label\nwin now,spam\nsee you,\nhome soon,\n")) == 3


def test_one_column(read):
    assert read("y\n1,5\n2\n3,25\n")["y"].tolist() == [1.5, 2, 3.25]
    assert read("Demand\n\ny\n1\n2\n3\n")["y"].tolist() == [1, 2, 3]
    assert read("1,5\n2,25\n", header=False).shape == (2, 2)


def test_wavelengths_years_and_positions_are_names(read):
    values = np.random.default_rng(0).uniform(size=(5, 3))
    for names in (["octane", "900", "902"], ["900", "902", "904"], ["0", "1", "2"]):
        frame = read(pd.DataFrame(values, columns=names).to_csv(index=False))
        assert list(frame) == names
        np.testing.assert_array_equal(frame, values)


def test_a_bad_cell_is_named_by_its_line(read):
    frame = read('Title\n\na;b;note\n1,5;1;"two\nlines"\n\n2,5;NA;x\nhigh;3;y\n')
    assert frame.index.tolist() == [4, 7, 8]
    assert frame["note"][4] == "two\nlines"
    with pytest.raises(ValueError, match="Column 'a' has the text 'high' in line 8"):
        inputs.numeric(frame[["a"]], "X")
    with pytest.raises(ValueError, match=r"Column 'b' has a missing value \(NaN\) in line 7"):
        inputs.numeric(frame[["b"]], "X")
    assert read(workbook([["Title"], [], *ROWS])).index.tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["$1,200.50", "-$3", "$ 4", "($7.25)", "$-", ""], [1200.5, -3, 4, -7.25, 0, np.nan]),
        (["NA", "1.200,50 €", "-3\u00a0€"], [np.nan, 1200.5, -3]),
        (["12.3%", "-5 %", "100%"], [0.123, -0.05, 1]),
        (["12,3%", "0,5%"], [0.123, 0.005]),
    ],
)
def test_formatted_cells_are_the_numbers_that_a_workbook_holds(read, written, meant):
    frame = read("a\tb\n" + "".join(f"{cell}\t1\n" for cell in written))
    np.testing.assert_array_equal(frame["a"], meant)


@pytest.mark.parametrize(
    ("written", "named"),
    [(["$5", "€6"], "$5"), (["12%", "15"], "12%"), (["$5", "$6o", "$7"], "$6o"), (["1$2"], "1$2")],
)
def test_mixed_units_and_typing_errors_are_named(read, written, named):
    frame = read("a\tb\n" + "".join(f"{cell}\t1\n" for cell in written))
    with pytest.raises(ValueError, match=re.escape(f"the text {named!r}")):
        inputs.numeric(frame, "X")


def test_texts_keep_their_currency_signs(read):
    assert read("a,b\n£5,1\nWin £9,2\nOnly £2,3\n")["a"].tolist() == ["£5", "Win £9", "Only £2"]


def test_logical_columns_are_numbers(read):
    assert read("a,b\nTRUE,1\nfalse,2\n")["a"].tolist() == [1, 0]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_swallow_no_row(read, separator):
    texts = ['"Hi" she said', '"never closed', "plain", '"open again', "last"]
    if separator == "\t":
        texts.append('ends in 5"')
    frame = read("".join(f"ham{separator}{text}\n" for text in texts), header=False)
    assert list(frame) == ["1", "2"]
    assert frame["2"].tolist() == texts


def test_a_quoted_text_may_hold_lines_that_look_like_rows(read):
    for text in ("Hello\nwell, bye", "Hello\nwell, bye" * 20_000):
        assert read(f'ham,"{text}"\n', header=False)["2"].tolist() == [text]


def test_no_seeded_table_loses_a_row(read):
    rng = np.random.default_rng(0)
    for _ in range(60):
        shape = rng.integers(3, 30), rng.integers(2, 6)
        values = rng.normal(size=shape).round(rng.choice([0, 1, 2, 6])) + 0.0
        values[:, 1:][rng.uniform(size=shape)[:, 1:] < 0.2] = np.nan
        frame = pd.DataFrame(values).add_prefix("x")
        separator = rng.choice([",", ";", "\t"])
        text = frame.to_csv(index=False, sep=separator, decimal="." if separator == "," else ",")
        np.testing.assert_array_equal(read(rng.choice(["", "Title\n", "Title\n\n"]) + text), values)


def test_valid_utf8_is_never_taken_for_a_code_page():
    for text in ("año;precio €\n1;2\n", "Tuë Vîdä-Goçsörî\n" + "0.37;1\n" * 999, "рост;身高\x1b"):
        assert decoding.decode(text.encode(), "file") == text


@pytest.mark.parametrize("form", ["plain", "gzip", "workbook", "parquet"])
def test_the_limit_counts_unpacked_bytes(read, monkeypatch, form):
    zeros = pd.DataFrame(np.zeros((4000, 2)), columns=["a", "b"])
    content = {
        "plain": lambda: zeros.to_csv(),
        "gzip": lambda: gzip.compress(zeros.to_csv(index=False).encode()),
        "workbook": lambda: workbook([[0, 0]] * 400),
        "parquet": zeros.to_parquet,
    }[form]()
    monkeypatch.setattr(decoding, "MAX_BYTES", 20_000)
    with pytest.raises(ValueError, match="limit"):
        read(content)


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (decoding, "MAX_LINE", 18, "line 5: the line exceeds the limit of 18 characters"),
        (records, "_MOST_LINES", 5, "has 6 lines, and the limit for text is 5"),
        (records, "_MOST_CELLS", 17, "has 18 cells, and the limit for text is 17"),
    ],
)
def test_text_is_read_up_to_each_limit(read, monkeypatch, module, limit, value, message):
    text = "a,b,c\r\n" + "1,2,3\r\n" * 3 + "12345678,12345678,9\r\n4,5,7\r\n"
    monkeypatch.setattr(module, limit, value + 1)
    assert read(text).shape == (5, 3)
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_text_that_parquet_stores_once_counts_in_every_row(read, monkeypatch):
    frame = pd.DataFrame({"text": ["word " * 100] * 100, "kind": pd.Categorical(["b", "a"] * 50)})
    pd.testing.assert_frame_equal(read(frame.to_parquet()).reset_index(drop=True), frame)
    monkeypatch.setattr(decoding, "MAX_BYTES", 20_000)
    with pytest.raises(ValueError, match="limit"):
        read(frame.to_parquet())


@pytest.mark.parametrize("form", ["title", "windows", "gzip", "workbook", "parquet"])
def test_a_damaged_file_gives_a_table_or_a_message(read, form):
    rng, refused = np.random.default_rng(0), 0
    whole = SAME[form].encode() if isinstance(SAME[form], str) else SAME[form]
    for _ in range(40):
        content = bytearray(whole)
        for place in rng.integers(len(whole), size=3):
            content[place] = rng.choice([*b',;"\n\x00%$', rng.integers(256)])
        try:
            assert read(bytes(content)).size > 0
        except ValueError as error:
            assert "table" in str(error).split()[0]
            refused += 1
    assert refused > 0


def test_an_xls_file_that_holds_a_zipped_theme(read):
    folder = Path(statsmodels.__file__).parent / "tsa/statespace/tests/results/frbny_nowcast"
    path = folder / "Nowcasting/test_spec_blocks.xls"
    assert zipfile.is_zipfile(path)
    assert "SeriesID" in read(path.read_bytes())


def test_real_files(data):
    for path in [*data.glob("regression/*.csv"), *data.glob("classification/*.csv")]:
        np.testing.assert_array_equal(read_table(path), np.loadtxt(path, delimiter=",", skiprows=1))
    assert read_table(data / "objects/german.csv", header=False).shape == (1000, 21)
    messages = data / "objects/sms_spam.tsv"
    assert len(read_table(messages, header=False)) == messages.read_bytes().count(b"\n")


def test_columns_are_found_in_any_letter_case():
    X, y = split_target(CLEAN, "YIELD ", ["SITE"])
    assert (list(X), y.name) == (["Größe"], "yield")
    X, y = split_target(CLEAN, None, ["site, yield"])
    assert (list(X), y) == (["Größe"], None)
    assert find_columns(pd.DataFrame(columns=["a,b", "a", "A"]), ["a,b", "A"]) == ["a,b", "A"]


@pytest.mark.parametrize(
    ("target", "drop", "message"),
    [
        ("yeild", None, "no column 'yeild'. Did you mean 'yield'"),
        ("q", None, "Choose among 'yield', 'Größe' and 'site'"),
        ("yield", ["yield"], "is the target"),
        ("yield", ["site,größe"], "No feature is left"),
    ],
)
def test_a_wrong_name_gets_its_remedy(target, drop, message):
    with pytest.raises(ValueError, match=message):
        split_target(CLEAN, target, drop)


def test_names_that_differ_in_case_alone_need_their_case():
    with pytest.raises(ValueError, match="fits the columns 'ph' and 'PH'"):
        split_target(pd.DataFrame(columns=["ph", "PH", "y"]), "pH", None)


def test_regular_files_are_read_as_a_record_at_a_time_would(read, monkeypatch):
    rng = np.random.default_rng(0)
    usual = ["0.5", "-12.25", "1.234", "7", "1e-3", "+.5", "5.", '"2.5"', " 3.5 ", "NA", ""]
    odd = [
        "inf",
        "INF",
        "nan(1)",
        "1e999",
        "0x10",
        "1.234.567",
        "1 234",
        "1_0",
        "\u00a0",
        "a",
        "1e",
    ]
    odd += ['"1,5"', '""', '" "', '"', ' "4"', '"a""b"', '"a\nb"', "\n", "\n\n", "1,5", "1,234"]

    def outcome(text):
        try:
            return read(text).to_csv()
        except ValueError as error:
            return str(error)

    texts = []
    for separator in rng.choice(list(",;\t"), 300):
        table = rng.choice(usual, (20, 3)).astype(object)
        table[rng.integers(20), rng.integers(3) if rng.random() < 0.7 else ...] = rng.choice(odd)
        texts.append("\n".join(map(separator.join, [["a", "b", "c"], *table])))
    found = list(map(outcome, texts))
    assert sum(text.startswith("line,") for text in found) > 200
    monkeypatch.setattr(records.Delimited, "regular_cells", lambda *_: None)
    monkeypatch.setattr(cells, "_HEAD_ROWS", 0)
    assert found == list(map(outcome, texts))
