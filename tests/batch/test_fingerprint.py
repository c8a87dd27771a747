import datetime
import logging
import os
import re
import subprocess
import sys
import types

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from jaxstrijov.batch._fingerprint import fingerprint


def defined(source, **variables):
    """The function `f` of a script or a notebook cell."""
    scope = {"__name__": "__main__", **variables}
    exec(source, scope)
    return scope["f"]


def fitted(slope):
    return Ridge().fit([[0], [1]], [0, slope])


def test_values_that_differ_have_different_fingerprints():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    values = [1, 2, "1", [1], True, np.ones(1), np.ones(2), np.ones(2, np.float32), {"a": 1}]
    values += [frame, frame.rename(columns={"a": "c"}), frame.replace("y", "z")]
    values += [frame.astype({"a": "category"}), frame.set_axis([1, 0])]
    values += [Ridge(1), Ridge(2), fitted(1), fitted(2), jax.jit(fitted), jax.jit(defined)]
    values += [re.compile("a"), re.compile("b"), slice(1), slice(2), np.dtype("f4"), np.dtype("f8")]
    values += [datetime.date(2020, 1, day) for day in (1, 2)] + [pd.Timestamp(n) for n in (1, 2)]
    values += [types.SimpleNamespace(lambda_=n) for n in (1, 2)] + [np.sin, np.cos, range(1)]
    values += [{n: n}.get for n in (1, 2)] + [{n: n}.values() for n in (5, 6)] + [range(2)]
    marks = [fingerprint(defined("f = lambda: x", x=x)) for x in values]
    assert not [value for value, mark in zip(values, marks, strict=True) if marks.count(mark) > 1]


@pytest.mark.parametrize(
    "source",
    [
        "class Settings:\n scale = {}\nf = lambda: Settings.scale",
        "class Model:\n def rate(self): return {}\nm = Model()\nf = lambda: m.rate()",
        "class Model:\n @property\n def rate(self): return {}\nf = Model()",
        "class Model:\n @classmethod\n def rate(cls): return {}\nf = Model",
        "class Slots:\n __slots__ = ['x']\nf = Slots()\nf.x = {}",
        "import jax\nclass Model:\n @jax.jit\n def __call__(self): return {}\nf = Model()",
        "class Model:\n def __class_getitem__(cls, x): return {}\nf = lambda: Model[0]",
        "x = frozendict(a={})\nf = lambda: x['a']",
        "type Kind = tuple[{}]\nf = lambda: Kind.__value__",
        "x = [{}]\ndef f():\n class Local:\n  a: x\n return Local.__annotations__",
        "def f():\n class Local:\n  scale = {}.5\n return Local.scale",
        "helpers.inner = helpers\nhelpers.SCALE = {}\nf = lambda: helpers.inner.SCALE",
    ],
)
def test_a_users_classes_and_modules_count(source):
    one, again, two = (
        fingerprint(defined(source.format(number), helpers=types.ModuleType("helpers")))
        for number in (1, 1, 2)
    )
    assert one == again != two


@pytest.mark.parametrize(
    "source",
    [
        "class Settings:\n scale: int = 1\nf = lambda: Settings.__annotations__",
        "import dataclasses\n@dataclasses.dataclass\nclass f:\n scale: int = 1",
        "import typing\nclass f(typing.NamedTuple):\n scale: int = 1",
        "def f():\n class Local:\n  scale = 0.5\n return Local.scale",
        "type Kind = OnlyForMypy\nf = lambda: Kind",
        "lazy import json\nf = lambda: json.dumps(1)",
        "lazy from json import absent\nf = lambda use=False: use and absent",
    ],
)
def test_neither_a_call_nor_a_move_down_the_file_counts(source):
    function = defined(source)
    before = fingerprint(function)
    function()
    assert fingerprint(function) == before
    assert {fingerprint(defined("\n" * lines + source)) for lines in (1, 300)} == {before}


@pytest.mark.parametrize(
    "source",
    [
        "lazy from study.settings import SCALE\nf = lambda: SCALE",
        "lazy import study.settings as settings\nf = lambda: settings.SCALE",
        "lazy import study.settings\nf = lambda: study.settings.SCALE",
        "import study.relay\nf = lambda: study.relay.SCALE",
    ],
)
def test_what_is_imported_lazily_counts(source, tmp_path, monkeypatch):
    marks = []
    for scale in (1, 2):
        (package := tmp_path / str(scale) / "study").mkdir(parents=True)
        (package / "__init__.py").touch()
        (package / "settings.py").write_text(f"SCALE = {scale}")
        (package / "relay.py").write_text("lazy from study.settings import SCALE")
        monkeypatch.syspath_prepend(package.parent)
        try:
            function = defined(source)
            marks.append(fingerprint(function))
            assert function() == scale
            assert fingerprint(function) == marks[-1]
        finally:
            for name in ("study", "study.settings", "study.relay"):
                sys.modules.pop(name, None)
    assert marks[0] != marks[1]


def test_what_a_notebook_changes_on_its_way_does_not_count():
    source = "f = lambda X, y: log.info('') or model.fit(X, y).coef_"
    function = defined(source, model=Ridge(), log=logging.getLogger("study"))
    before = fingerprint(function)
    function.__globals__["coef_"] = function([[0], [1]], [0, 1])
    assert fingerprint(function) == before


EVERYTHING = """
import dataclasses, enum, functools, os.path, typing
import jax, jax.numpy as jnp, numpy as np, optax, pandas as pd, scipy.stats
from numpy.random import normal
from os.path import join
from random import shuffle
from sklearn.linear_model import LassoCV
from jaxstrijov import ranking, selection, stresstest
from jaxstrijov.batch._fingerprint import fingerprint

@dataclasses.dataclass
class Settings:
    names: frozenset = frozenset("abcdef")
class Pair(typing.NamedTuple):
    kind: enum.Enum = enum.Enum("Kind", "one two").one
things = [
    Settings(), Pair(), jnp.add, jnp.mean, jax.nn.relu, jax.vmap(jax.grad(lambda x: x)), join,
    optax.adam(0.1), scipy.stats.norm(1), normal, shuffle, LassoCV(), selection.selector("lasso"),
    stresstest.autoregressive(0.5), ranking.generate_collection(documents=50, queries=5), pd.NA,
]
print(*map(fingerprint, things))
"""


@pytest.mark.slow
def test_another_process_finds_the_same_fingerprints():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", EVERYTHING], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert first == second


def test_a_list_that_is_only_appended_to_is_no_part_of_a_function():
    log = []

    def writes():
        log.append(1)

    def reads():
        log.append(1)
        return [len(log) for _ in range(1)]

    before = fingerprint(writes), fingerprint(reads)
    writes()
    assert fingerprint(writes) == before[0]
    assert fingerprint(reads) != before[1]
