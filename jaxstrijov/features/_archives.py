"""The files of the UCR and UEA archives of series."""

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxstrijov._base import cells, decoding, inputs, tables

# The archives' largest sets have 50,000 series, and 40 million values.
_MOST_LINES, _MOST_VALUES = 2**22, 2**27
_INFINITE = "has an infinite value. Correct it, or write NaN for a gap."


class Labelled(NamedTuple):
    """Objects, their targets if the file has any, and the task if the file states it."""

    objects: Any
    y: pd.Series | None
    task: str | None


def read_archive(path: Path) -> Labelled:
    """Series from a .ts file, or from a .tsv or .txt file with the class first.

    The content tells which it is. The objects are in a form that `fit` takes, with NaN for gaps.
    """
    content = decoding.read_bytes(path)
    if not tables.is_text(content):
        return _from_table(tables.from_bytes(content, path, header=False), path)
    text = decoding.plain_lines(decoding.decode(content, path), path)
    _check_size(text.count("\n"), 0, path)
    filled = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    del text
    lines = [(number, line) for number, line in filled if not line.lstrip().startswith(("#", "%"))]
    first = lines[0][1].strip() if lines else ""
    if first.startswith("@"):
        return _from_ts([(number, line.strip()) for number, line in lines], path)
    # The archive's .txt files have spaces between the values.
    spaced = re.fullmatch(r"[-+.\deE]+(?: +[-+.\w]+)++", first)
    separator = None if spaced else "\t" if "\t" in first else ","
    _check_size(0, len(lines) * len(first.split(separator)), path)
    if (matrix := _matrix([line for _, line in filled], separator)) is not None:
        table = pd.DataFrame(matrix, pd.Index([n for n, _ in filled], name="line"), copy=False)
        table.isetitem(0, cells.narrowed(matrix[:, 0]))
        return _from_table(table, path)
    if not spaced:
        return _from_table(tables.from_bytes(content, path, header=False), path)
    rows = ((number, line.split()) for number, line in lines)
    joined = [(number, f"{','.join(values)}:{label}") for number, (label, *values) in rows]
    return _from_ts([(0, "@classLabel true"), (0, "@data"), *joined], path)


def _matrix(lines: list[str], separator: str | None) -> np.ndarray | None:
    """The lines' numbers, several times faster, if all are plain and the lines have one length."""
    with contextlib.suppress(ValueError):
        if lines and all(map(str.strip, lines)):
            return np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
    return None


def _check_size(lines: int, values: int, path: Path) -> None:
    if lines > _MOST_LINES or values > _MOST_VALUES:
        raise ValueError(
            f"{path} is past the limit of {_MOST_LINES:,} lines or {_MOST_VALUES:,} values for a "
            "file of series. Take a part of it, or load it yourself and call the library."
        )


def _from_table(table: pd.DataFrame, path: Path) -> Labelled:
    labels, values = table.iloc[:, 0].rename("label"), table.iloc[:, 1:]
    first = values.iloc[0].to_numpy()
    # pandas names the columns 0, 1, 2 and so on, which would pass for a first series.
    counting = len(first) > 2 and (np.diff(pd.to_numeric(first, "coerce")) == 1).all()
    numbered = counting and (labels == labels.iloc[0]).sum() == 1
    words = sum(cells.is_word(cell) for cell in first if isinstance(cell, str))
    if numbered or 2 * words >= len(first):
        raise ValueError(
            f"{path}, line {table.index[0]}: an archive's row is a class and then numbers. If this "
            "is a table, name its target with --target, and add --no-header if it has no names. "
            "If its rows are series, add --series."
        )
    return Labelled(series_in_rows(values, path), labels, "classification")


def series_in_rows(table: pd.DataFrame, path: str | Path) -> np.ndarray:
    """A file's rows as [object, time]. Only here can a message still name a series' line."""
    series = inputs.numeric(table, str(path), finite=False)
    place = f"{path}, {table.index.name}"
    if len(empty := table.index[np.isnan(series).all(axis=1)]):
        raise ValueError(f"{place} {empty[0]} has no values. Delete it if it is a note.")
    if len(infinite := table.index[np.isinf(series).any(axis=1)]):
        raise ValueError(f"{place} {infinite[0]} {_INFINITE}")
    return series


def _from_ts(lines: list[tuple[int, str]], path: Path) -> Labelled:
    words = [line.lower().split() for _, line in lines if line.startswith("@")]
    header = {first: rest[:1] == ["true"] for first, *rest in words}
    rows = [(number, line) for number, line in lines if not line.startswith("@")]
    if "@data" not in header or not rows or "@attribute" in header:
        raise ValueError(f"{path} is no .ts file: that has a line @data, with series below it.")
    if header.get("@timestamps"):
        raise ValueError(f"{path} has time stamps. Resample its series to even steps first.")
    task = "regression" if header.get("@targetlabel") else None
    task = "classification" if header.get("@classlabel") else task
    _check_size(0, sum(line.count(",") + line.count(":") for _, line in rows), path)
    series, labels, values = [], [], 0
    for number, line in rows:
        channels = line.split(":")
        labels.append(channels.pop().strip() if task else "")
        if not channels or (task and (not labels[-1] or "," in labels[-1])):
            raise ValueError(f"{path}, line {number}: a colon and the label must end the line.")
        # Shorter channels are filled up to the longest.
        values += len(channels) * (1 + max(channel.count(",") for channel in channels))
        _check_size(0, values, path)
        series.append(_channels(channels, place := f"{path}, line {number}"))
        if np.isinf(series[-1]).any():
            raise ValueError(f"{place} {_INFINITE}")
        if len(series[-1]) != len(series[0]):
            raise ValueError(
                f"{place} has {len(series[-1])} channels, but line {rows[0][0]} has "
                f"{len(series[0])}. Correct it."
            )
    y = pd.Series(labels, pd.Index([number for number, _ in rows], name="line"), name="label")
    # As in a table, classes that are numbers are read as numbers, so that 1.0 and 1 are one.
    numbers = pd.to_numeric(y, "coerce", downcast="integer")
    y = y if numbers.isna().any() else numbers
    same = len({one.shape for one in series}) == 1
    return Labelled(np.stack(series) if same else series, y if task else None, task)


def _channels(texts: list[str], place: str) -> np.ndarray:
    """[channel, time], with NaN for a question mark and after a shorter channel's end."""
    texts = [text.replace("?", "nan") for text in texts]
    if (series := _matrix(texts, ",")) is not None:
        return series
    rows = [text.split(",") for text in texts]
    series = np.full((len(rows), max(map(len, rows))), np.nan)
    for channel, row in zip(series, rows, strict=True):
        try:
            channel[: len(row)] = row
        except ValueError:
            words = pd.to_numeric(pd.Series(row).replace("(?i)nan", "0", regex=True), "coerce")
            word = row[words.isna().argmax()]
            raise ValueError(
                f"{place} has {word.strip()[:40]!r} where a number is needed. Write ? for a gap."
            ) from None
    return series
