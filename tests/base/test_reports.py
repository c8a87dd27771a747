import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from jaxstrijov._base.reports import Report, Table, cell, with_error


def test_errors_fold_into_their_column():
    frame = pd.DataFrame({"name": ["a", "b"], "risk": [0.1234, np.nan], "risk_error": [0.02, 0]})
    lines = str(Report("Title", ["A finding.", Table("Risks", frame)])).splitlines()
    rows = [line.split() for line in lines if line.strip("─")]
    assert rows[:3] == [["Title"], ["A", "finding."], ["Risks"]]
    assert rows[3:] == [["name", "risk"], ["a", "0.12±0.02"], ["b", "-"]]


def test_users_text_stays_text_on_a_terminal_and_in_a_notebook():
    name = "[bold]<b>\x1b[2J:smile:"
    report = Report(name, [name, Table(name, pd.DataFrame({name: [name]}))])
    assert str(report).count(r"[bold]<b>\x1b[2J:smile:") == 5
    assert report._repr_html_().count("&lt;b&gt;") == 5
    assert "<b>" not in report._repr_html_()


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0"), (-1234.5678, "-1235"), (999.96, "1000"), (np.inf, "inf"), (None, "-"), (3, "3")],
)
def test_cells(value, text):
    assert cell(value) == text


def test_a_mean_without_a_usable_error_stands_alone():
    assert with_error(1.5, np.nan) == with_error(1.5, 1e-16) == "1.5"
    assert with_error(np.inf, np.nan) == "inf"


def test_headings_from_users_have_no_meaning():
    frame = pd.DataFrame([[1.5, 0.25, 3, 4]], columns=["x", "x_error", "x", 7])
    lines = str(Report("", [Table("", frame, users_headings=True)])).splitlines()
    assert lines[-3].split() == ["x", "x_error", "x", "7"]
    assert lines[-1].split() == ["1.5", "0.25", "3", "4"]
    words = pd.DataFrame({"fit": ["a"], "fit_error": ["no rows"]})
    assert "no rows" in str(Report("", [Table("", words)]))


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_a_narrow_terminal_never_breaks_a_number(width):
    frame = pd.DataFrame({"selector": ["elastic_net"], "notes": ["some words " * 6]})
    for name in "abcdefg":
        frame[name], frame[f"{name}_error"] = 0.0014, 0.0004
    console = Console(width=width, record=True)
    console.print(Report("Title", [Table("Risks", frame)]))
    words = console.export_text().split()
    assert words.count("0.0014±0.0004") == 7
    assert words.count("words") == 6
    assert words.count("elastic_net") == words.count("selector") >= 1
