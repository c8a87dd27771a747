import math
import pickle
import re

import jax
import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

from jaxstrijov import superposition as sp

GRAMMAR = sp.Grammar(["x", "y"])
EVERYTHING = sp.Grammar(["x", "y"], sp.PRIMITIVES)


def random_formulas(grammar, count, operators):
    random = np.random.default_rng(0)
    return [sp.random_formula(random, grammar, operators) for _ in range(count)]


def in_python(formula, x=1.7, y=0.4):
    """Python's own reading of the text, or None outside the formula's domain."""
    names = {**vars(math), "square": lambda value: value * value, "x": x, "y": y}
    try:
        value = eval(str(formula), names)
    except (ArithmeticError, ValueError, TypeError):
        return None
    return value if isinstance(value, float | int) and abs(value) < 1e6 else None


def test_text_parses_back_to_the_same_tree():
    for formula in random_formulas(EVERYTHING, 2000, 7):
        again = EVERYTHING.parse(str(formula))
        assert EVERYTHING.parse(str(again)) == again
        # The negation of a constant is read as a negative constant.
        assert again == formula or sp.PRIMITIVES["neg"] in formula.nodes


@pytest.mark.parametrize(
    "text", ["-x ** 2", "2 ** -x * y", "x - y - 1", "x / y / 2", "x ** y ** 2", "(-2) ** 2 - -x"]
)
def test_operators_bind_as_in_python(text):
    formula = GRAMMAR.parse(text)
    assert formula(x=1.7, y=0.4) == pytest.approx(in_python(text))
    assert in_python(formula) == in_python(text)


def test_damaged_text_is_refused_or_means_what_python_reads():
    random, read = np.random.default_rng(0), 0
    for formula in random_formulas(EVERYTHING, 3000, 4):
        text = str(formula)
        start = random.integers(len(text) + 1)
        piece = random.choice(["", *"()+-*/.,e1xy` ", "**", "exp("])
        text = text[:start] + piece + text[start + random.integers(3) :]
        try:
            parsed = EVERYTHING.parse(text)
        except ValueError as error:
            assert str(error).startswith("Cannot read the formula")
            continue
        # Python has no backticks or leading zeros, and its powers of integers may never end.
        if not re.search(r"`|\b0\d|\d\d \*\*|\*\* \d\d", text):
            expected = in_python(text.strip())
            read += expected is not None
            assert expected is None or in_python(parsed) == pytest.approx(expected, nan_ok=True)
    assert read > 200


def test_notation_from_papers():
    assert GRAMMAR.parse("ln (x) \u00d7 y^2 \u2212 +.5E1") == GRAMMAR.parse("log(x) * y ** 2 - 5")
    assert GRAMMAR.parse("x \u22c5 y \u2013 2 \u2217 x") == GRAMMAR.parse("x * y - 2 * x")


def test_any_column_name_survives_printing():
    names = ["body mass", "a`b", "2x", "größe", "log", "$\\input{x}_"]
    grammar = sp.Grammar(names)
    for formula in random_formulas(grammar, 50, 5):
        assert grammar.parse(str(formula)) == formula
    assert sp.Formula((names[-1],)).latex() == r"\mathrm{\$\backslash{}input\{x\}\_}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "ends where a name"),
        ("x +", "character 4: it ends"),
        ("2x", "an operator such as"),
        ("(x", "not closed"),
        ("x)", "closes nothing"),
        ("0,5 * x", "decimals with a point"),
        ("X", "did you mean 'x'"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("max(x)", "takes 2 argument"),
        ("1e999", "too large"),
        ("__import__('os')", "'__import__' is unknown"),
        ("x.real", "an operator such as"),
        ("+".join("x" * 129), "limit of 255 nodes"),
        ("exp(" * 300 + "x" + ")" * 300, "limit of 255 nodes"),
        ("(" * 10**6, "limit of 20,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        GRAMMAR.parse(text)


def test_the_deepest_formula_works_throughout():
    formula = GRAMMAR.parse("sqrt(" * 254 + "x" + ")" * 254)
    assert GRAMMAR.parse(str(formula)) == sp.simplify(formula) == formula
    assert GRAMMAR.encode([formula]).steps == [254]


@pytest.mark.parametrize(
    "arguments",
    [
        ("xy",),
        (["x", "x"],),
        (["x"], []),
        (["x"], ["cube"]),
        (["x"], [sp.Primitive("exp", abs)]),
        (["x"], [sp.Primitive("a b", abs)]),
        (["x"], [sp.Primitive("f", abs, 0)]),
    ],
)
def test_bad_grammars(arguments):
    with pytest.raises(ValueError, match=r"leaves|primitive|arity"):
        sp.Grammar(*arguments)


def test_a_formula_is_a_differentiable_function():
    formula = GRAMMAR.parse("log1p(x / y)")
    assert jax.grad(lambda x: formula(x=x, y=0.5))(2.0) == pytest.approx(1 / 2.5)
    assert formula(x=[1, 2], y=1).dtype == np.float64
    with pytest.raises(ValueError, match="needs a value for 'y'"):
        formula(x=1)
    for x in (np.ones(2), jax.numpy.ones(2)):
        with pytest.raises(ValueError, match=r"x has \(2,\), y has \(3,\)"):
            formula(x=x, y=[1, 2, 3])


def test_latex():
    formula = GRAMMAR.parse("(x / y) ** 0.25 * (x - 1e-07) - max(x, sqrt(y))")
    assert formula.latex() == (
        r"{\left(\frac{x}{y}\right)}^{0.25} \cdot \left(x - 1 \cdot 10^{-7}\right)"
        r" - \operatorname{max}\left(x, \sqrt{y}\right)"
    )
    for formula in random_formulas(EVERYTHING, 10, 6):
        assert MathTextParser("path").parse(f"${formula.latex()}$").width > 0


@pytest.mark.parametrize(
    ("text", "simple"),
    [
        ("x * 1 + 0", "x"),
        ("x / x", "1"),
        ("0.1 + x + 0.2", "0.3 + x"),
        ("x + x + x - y + y", "3 * x"),
        ("x / (y / (2 * y))", "x / 0.5"),
        ("exp(log(x)) ** 1 * sqrt(4)", "x * 2"),
        ("x / 0", "x / 0"),
        ("1e300 * x * 1e300", "1e+300 * x * 1e+300"),
    ],
)
def test_simplify(text, simple):
    assert str(sp.simplify(GRAMMAR.parse(text))) == simple


def test_simplifying_keeps_the_value_and_never_grows():
    shrunk = 0
    for formula in random_formulas(sp.Grammar(["x", "y"], [*"+-*/", "sqrt"]), 600, 6):
        simple = sp.simplify(formula)
        assert simple.size <= formula.size
        shrunk += simple.size < formula.size
        if (value := in_python(formula)) is not None:
            assert in_python(simple) == pytest.approx(value, rel=1e-6, abs=1e-6)
    assert shrunk > 200


def test_formulas_pass_between_processes():
    formulas = random_formulas(EVERYTHING, 30, 6)
    assert pickle.loads(pickle.dumps(formulas)) == formulas
