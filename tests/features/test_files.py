import numpy as np
import pytest

from jaxstrijov import features

HEADER = (
    "# A note: with a colon\n@problemName Toy\n@timeStamps false\n@classLabel true a b\n@data\n"
)


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "series").write_bytes(text.encode(encoding))
    return features.read_archive(path)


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
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
