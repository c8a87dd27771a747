"""The files of the UCR and UEA archives of series."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxstrijov._base import cells, decoding, inputs
from jaxstrijov._base.tables import read_table

# The archives' largest sets have 50,000 series, and 40 million values.
_MOST_LINES, _MOST_VALUES = 2**22, 2**27
_CONTENT = re.compile(r"^[^\S\n]*([^#%\s].*)", re.MULTILINE)


class Labelled(NamedTuple):
    """Objects, their targets if the file has any, and the task if the file states it."""

    objects: Any
    y: pd.Series | None
    task: str | None


def read_archive(path: Path) -> Labelled:
    """Series from a .ts file, or from a .tsv or .txt file with the class first.

    The content tells which it is. The objects are in a form that `fit` takes, with NaN for gaps.
    """
    text = decoding.plain_lines(decoding.read_text(path), path)
    _check_size(text.count("\n"), text.count(",") + text.count(":"), path)
    first = found[1].strip() if (found := _CONTENT.search(text)) else ""
    # The archive's .txt files have spaces between the values.
    spaced = re.fullmatch(r"[-+.\deE]+(?: +[-+.\w]+)++", first)
    if not (spaced or first.startswith("@")):
        return _from_table(read_table(path, header=False), path)
    lines = [
        (number, stripped)
        for number, line in enumerate(text.split("\n"), start=1)
        if (stripped := line.strip()) and not stripped.startswith(("#", "%"))
    ]
    if spaced:
        rows = ((number, line.split()) for number, line in lines)
        joined = [(number, f"{','.join(values)}:{label}") for number, (label, *values) in rows]
        _check_size(0, sum(line.count(",") for _, line in joined), path)
        lines = [(0, "@classLabel true"), (0, "@data"), *joined]
    return _from_ts(lines, path)


def _check_size(lines: int, values: int, path: Path) -> None:
    if lines > _MOST_LINES or values > _MOST_VALUES:
        raise ValueError(
            f"{path} is past the limit of {_MOST_LINES:,} lines or {_MOST_VALUES:,} values for a "
            "file of series. Take a part of it, or load it yourself and call the library."
        )


def _from_table(table: pd.DataFrame, path: Path) -> Labelled:
    labels, values = table.iloc[:, 0].rename("label"), table.iloc[:, 1:]
    first = values.iloc[0]
    # pandas names the columns 0, 1, 2 and so on, which would pass for a first series.
    counting = len(first) > 2 and (pd.to_numeric(first, "coerce").diff().iloc[1:] == 1).all()
    numbered = counting and (labels == labels.iloc[0]).sum() == 1
    if numbered or 2 * sum(cells.is_word(str(cell)) for cell in first) >= len(first):
        raise ValueError(
            f"{path}, line {table.index[0]}: an archive's row is a class and then numbers. If this "
            "is a table, name its target with --target, and add --no-header if it has no names."
        )
    if (empty := values.isna().all(axis="columns")).any():
        raise ValueError(f"{path}, line {empty.idxmax()} has no values. Delete it if it is a note.")
    return Labelled(inputs.numeric(values, str(path), finite=False), labels, "classification")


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
    series, labels, values = [], [], 0
    for number, line in rows:
        channels = line.split(":")
        labels.append(channels.pop().strip() if task else "")
        if not channels or (task and (not labels[-1] or "," in labels[-1])):
            raise ValueError(f"{path}, line {number}: a colon and the label must end the line.")
        # Shorter channels are filled up to the longest.
        values += len(channels) * (1 + max(channel.count(",") for channel in channels))
        _check_size(0, values, path)
        series.append(_channels(channels, f"{path}, line {number}"))
        if len(series[-1]) != len(series[0]):
            raise ValueError(
                f"{path}, line {number} has {len(series[-1])} channels, but line {rows[0][0]} has "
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
    rows = [text.replace("?", "nan").split(",") for text in texts]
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
