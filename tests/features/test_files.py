import numpy as np
import pandas as pd
import pytest

from jaxstrijov import features

HEADER = (
    "# A note: with a colon\n@problemName Toy\n@timeStamps false\n@classLabel true a b\n@data\n"
)


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "series").write_bytes(text.encode(encoding))
    return features.read_objects(path)


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")]
)
def test_ts_with_channels_gaps_and_lengths(tmp_path, ending, encoding):
    text = HEADER + "1,2,3:4,?,6e0:a\n\n-1.5, 2:3,NaN: b \n"
    objects, y, task = read(tmp_path, text.replace("\n", ending), encoding)
    np.testing.assert_array_equal(objects[0], [[1, 2, 3], [4, np.nan, 6]])
    np.testing.assert_array_equal(objects[1], [[-1.5, 2], [3, np.nan]])
    assert (y.tolist(), task) == (["a", "b"], "classification")


def test_ts_with_amounts_or_no_labels(tmp_path):
    assert read(tmp_path, "@targetLabel true\n@data\n1,2:0.5\n").task == "regression"
    objects, y, _ = read(tmp_path, "@classLabel false\n@data\n1,2:3,4\n")
    assert (objects.shape, y) == ((1, 2, 2), None)


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
def test_tsv_has_the_class_first(tmp_path, separator):
    text = "-1\t0.125\t1.5\tNaN\n1\t2.250\t-3.1e-01\t4.5\n".replace("\t", separator)
    objects, y, task = read(tmp_path, text)
    np.testing.assert_array_equal(np.squeeze(objects), [[0.125, 1.5, np.nan], [2.25, -0.31, 4.5]])
    assert (y.tolist(), task) == ([-1, 1], "classification")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2,3:a\n1,x,3:b\n", "line 7 has 'x' where a number is needed"),
        (HEADER + "1,2,3:a\n1,2,3\n", "line 7: a colon and the label must end the line"),
        (HEADER + "1,2:a\n1,2:3,4:b\n", "line 7 has 2 channels, but line 6 has 1"),
        (HEADER, "is no .ts file"),
        ("@timeStamps true\n@data\n(0,1),(2,3)\n", "has time stamps"),
        ("label,a,b\n1,2,3\n", "name its target with --target"),
        ("0,1,2,3\n1,0.5,0.2,0.1\n", "name its target with --target"),
        ("Title\t\t\n1\t2\t3\n", "line 1"),
        ("1\t2\t3\n2\t4\tx\n", "the text 'x' in line 2"),
        ("1\t2\t4\n\n2\t4\tinf\n", "line 3 has an infinite value"),
        (HEADER + "1,2,3:a\n1,-inf,3:b\n", "line 7 has an infinite value"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %Y"),
        *("%b-%y", "%m/%d/%y", "%d/%m/%y %H:%M", "%d-%b-%y", "%m/%d/%Y %I:%M:%S %p"),
    ],
)
def test_dates_become_the_index(tmp_path, form):
    # Python's years of two digits change their century between 68 and 69.
    months = pd.date_range("1968", periods=30, freq="MS")
    table = pd.DataFrame({"shop": "A", "month": months.strftime(form), "sales": range(30)})
    table.to_csv(path := tmp_path / "sales.csv", index=False)
    series = features.read_series(path)
    assert (series.name, series.index.tolist()) == ("sales", months.tolist())
    assert features.read_series(path, drop=["month"]).index.name == "line"
    table[::-1].to_csv(path, index=False)
    with pytest.raises(ValueError, match="oldest first"):
        features.read_series(path, drop=["month"])


@pytest.mark.parametrize(
    ("row", "message"),
    [("2020-01-O9,9", "'day' has no date in line 10"), ("2020-01-09,g", "'g' in line 10")],
)
def test_a_bad_cell_of_one_series_is_named(tmp_path, row, message):
    rows = [f"2020-01-{day:02},{day}" for day in range(1, 9)]
    (path := tmp_path / "load.csv").write_text("\n".join(["day,load", *rows, row]))
    with pytest.raises(ValueError, match=message):
        features.read_series(path)


@pytest.mark.parametrize("ending", ["\n", "\r\r\n"])
def test_an_empty_cell_of_a_lone_column_is_not_skipped(tmp_path, ending):
    (path := tmp_path / "load.csv").write_bytes(ending.join(["load", "4", "5", "6", ""]).encode())
    assert features.read_series(path).tolist() == [4, 5, 6]
    path.write_bytes(ending.join(["load", "4", "5", "", "7"]).encode())
    line = 4 if ending == "\n" else 7
    with pytest.raises(ValueError, match=f"line {line} is empty, and so may be a missing value"):
        features.read_series(path)


def test_a_bad_series_in_a_table_is_named_by_its_line(tmp_path):
    for row, fault in ("b,inf,1", "an infinite value"), ("b,NA,NA", "no values"):
        (path := tmp_path / "rows.csv").write_text(f"kind,t0,t1\na,1,2\n{row}\na,3,4\n")
        with pytest.raises(ValueError, match=f"line 3 has {fault}"):
            features.read_objects(path, "kind", series=True)


def test_a_ts_file_is_not_told_to_add_a_header(tmp_path):
    (path := tmp_path / "toy.ts").write_text(HEADER + "1,2,3:a\n4,5,6:b\n" * 9)
    with pytest.raises(ValueError, match=r"is a \.ts file, and no table\. Leave out"):
        features.read_objects(path, series=True)


def test_a_weekly_placeholder_does_not_hide_the_series(tmp_path):
    table = pd.DataFrame({"sales": [day if day % 7 else "-" for day in range(650)], "rain": 0.5})
    table.to_csv(path := tmp_path / "shop.csv", index=False)
    with pytest.raises(ValueError, match="there are 'sales' and 'rain'"):
        features.read_series(path)


def test_periods_in_parquet_are_dates(tmp_path):
    table = pd.DataFrame({"month": pd.period_range("2020-01", periods=9, freq="M"), "sales": 1.5})
    table.to_parquet(path := tmp_path / "sales.parquet")
    assert features.read_series(path).index[-1] == pd.Timestamp("2020-09-01")
    table[::-1].to_parquet(path, index=False)
    with pytest.raises(ValueError, match="oldest first"):
        features.read_series(path)


def test_amounts_with_the_minus_last_are_not_taken_for_categories(tmp_path):
    rows = [f"{j}.5{'-' * (j % 3 > 0)},{j % 2}" for j in range(30)]
    (path := tmp_path / "ledger.csv").write_text("\n".join(["balance,late", *rows]))
    objects, y, _ = features.read_objects(path, "late")
    with pytest.raises(ValueError, match=r"'balance' has the text '1\.5-' in line 3"):
        features.fit(objects, y)


def random_ts(rng):
    channels = rng.integers(1, 4)
    series = [rng.normal(size=(channels, rng.integers(1, 9))) * 10.0 ** rng.integers(-9, 9)]
    series += [rng.normal(size=(channels, rng.integers(1, 9))) for _ in range(3)]
    series[1][0, 0] = np.nan
    labels = rng.choice(["a", "b"], 4).tolist()
    lines = [
        ":".join([*(",".join(map(str, row)) for row in one), label])
        for one, label in zip(series, labels, strict=True)
    ]
    return series, labels, HEADER + "\n".join(lines).replace("nan", "?")


def test_random_files_come_back_as_written(tmp_path):
    for seed in range(40):
        series, labels, text = random_ts(np.random.default_rng(seed))
        objects, y, _ = read(tmp_path, text)
        np.testing.assert_equal((list(objects), y.tolist()), (series, labels))


def test_a_changed_character_spoils_two_series_at_most_or_gets_a_message(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        series, _, text = random_ts(rng)
        at = rng.integers(len(HEADER), len(text))
        changed = text[:at] + rng.choice(["", *",:?\n xe-.é"]) + text[at + 1 :]
        try:
            objects = read(tmp_path, changed).objects
        except ValueError as error:
            refused += 1
            assert str(tmp_path) in str(error)
        else:
            kept = [any(np.array_equal(a, b, equal_nan=True) for b in objects) for a in series]
            assert sum(kept) >= 2
    assert 50 < refused < 250


def test_too_many_lines_or_values_are_refused(tmp_path):
    # Short channels are filled up, so this line would take 3 GB.
    ragged = "1," * 20_000 + "1:" * 20_000 + "a"
    for text in ("\n" * (2**22 + 1), HEADER + ragged):
        with pytest.raises(ValueError, match="past the limit"):
            read(tmp_path, text)


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "Q%q %Y"])
def test_quarters_are_dates(tmp_path, form):
    quarters = pd.period_range("2019Q3", periods=9, freq="Q")
    table = pd.DataFrame({"quarter": quarters.strftime(form), "sales": range(9)})
    table.to_csv(path := tmp_path / "sales.csv", index=False)
    assert features.read_series(path).index.tolist() == quarters.start_time.tolist()
    table[::-1].to_csv(path, index=False)
    with pytest.raises(ValueError, match="oldest first"):
        features.read_series(path)


def test_the_months_of_one_year_are_not_taken_for_days(tmp_path):
    months = pd.date_range("2020", periods=12, freq="MS")
    pd.DataFrame({"month": months, "sales": range(12)}).to_csv(path := tmp_path / "a", index=False)
    assert features.read_series(path).index.tolist() == months.tolist()


@pytest.mark.parametrize(("name", "newest"), [("Year", 2024), ("date", 20240128)])
def test_dates_that_are_numbers_must_not_run_backward(tmp_path, name, newest):
    table = pd.DataFrame({name: newest - np.arange(20), "sales": range(20)})
    table.to_csv(path := tmp_path / "sales.csv", index=False)
    with pytest.raises(ValueError, match="oldest first"):
        features.read_series(path, "sales")


def test_a_workbook_without_options_is_told_to_name_its_target(tmp_path):
    pd.DataFrame({"y": [0, 1], "a": [2, 5]}).to_excel(path := tmp_path / "a.xlsx", index=False)
    with pytest.raises(ValueError, match="name its target"):
        features.read_objects(path)


def test_series_without_names_or_labels_keep_their_first_value(tmp_path):
    X = np.random.default_rng(0).normal(size=(6, 8))
    model = features.fit(X, X[:, 0], "quantiles")
    np.savetxt(path := tmp_path / "new.csv", X, delimiter=",")
    objects, y, _ = features.read_objects(path, header=False, model=model)
    np.testing.assert_equal((objects, y), (X, None))


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_dates_without_a_name_keep_their_place_and_their_time_zone(tmp_path, save):
    table = pd.DataFrame({"load": range(9)}, pd.date_range("2020", periods=9, tz="Asia/Tokyo"))
    getattr(table, save)(path := tmp_path / "load")
    assert str(features.read_series(path).index[-1]) == "2020-01-09 00:00:00+09:00"
    assert features.read_series(path, drop=["index"]).index.dtype == int
    getattr(table[::-1], save)(path)
    with pytest.raises(ValueError, match="oldest first"):
        features.read_series(path)


@pytest.mark.parametrize("level", ["0%", "01", "$2.50"])
def test_a_category_is_the_same_in_a_file_where_it_reads_as_a_number(tmp_path, level):
    table = pd.DataFrame({"band": [level, "low", "high"] * 10, "y": [1, 0, 0] * 10})
    table.to_csv(path := tmp_path / "table.csv", index=False)
    X, y, _ = features.read_objects(path, "y")
    extractor = features.extractor(X, y)
    table[:1].to_csv(path, index=False)
    alone = features.read_objects(path, "y").objects
    assert extractor.transform(alone) == extractor.transform(X)[0] > 0
