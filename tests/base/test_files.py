import pandas as pd
import pytest

from jaxstrijov._base.files import atomic, write_csv


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_written_table_holds_no_formula_and_every_digit(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1"], "b": [-0.1 - 0.2], "c": pd.Categorical(["@x"])})
    write_csv(frame, path := tmp_path / "table.csv")
    assert path.read_text() == "'=a,b,c\n'=1+1,-0.30000000000000004,'@x\n"
    assert frame.iloc[0, 0] == "=1+1"
