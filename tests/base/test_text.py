import matplotlib.pyplot as plt
import pytest

from jaxstrijov._base.text import listed, plot_label, printable, spreadsheet_cell


def test_only_control_characters_are_spelled_out():
    assert printable("Größe 身高\r\x9b\u202e") == r"Größe 身高\r\x9b\u202e"


def test_a_label_is_short_and_no_mathematics():
    assert len(plot_label("a" * 100, 20)) == 20
    figure = plt.figure()
    figure.text(0, 0, plot_label(r"cost $\notacommand_$"))
    figure.canvas.draw()
    assert figure.texts[0].get_text().count(r"\$") == 2


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", " \t=1", "\uff1d1"])
def test_a_formula_becomes_text(text):
    assert spreadsheet_cell(text) == "'" + text


def test_other_cells_are_left_alone():
    assert [spreadsheet_cell(value) for value in (-1.5, "a=b", None)] == [-1.5, "a=b", None]


def test_a_list_never_hides_just_one_item():
    assert [listed("abcd"[:size], most=2) for size in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b and 2 more",
    ]
