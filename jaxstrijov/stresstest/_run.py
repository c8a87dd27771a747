"""The stress test: every selector on the same data sets of every design."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jaxstrijov import batch, collinearity, selection
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.selectors import Selectors, name_of, named
from jaxstrijov.stresstest import _designs, _entrants, _own
from jaxstrijov.stresstest._designs import DESIGNS, Design, Sample
from jaxstrijov.stresstest._replicate import CRITERIA
from jaxstrijov.stresstest._result import Setting, StressTest

Recipe = str | Mapping[str, int] | Design | Callable[[jax.Array], Sample]

# Each value of k, snr or s0 adds rows to every table.
_MOST_VALUES = 1000
# The paper mixed its target at this raw norm with unit directions. Its published kappa gives it.
_PAPER_SIGNAL_NORM = 2.754e4
_PAPER_KS = (0.2, 0.8)
_PAPER_SELECTORS = ("lasso", "lars", "elastic_net", "ridge", "stepwise", "genetic")


@batch.resumable
def run(
    selectors: Selectors = selection.SELECTORS,
    designs: Recipe | Sequence[Recipe] = DESIGNS,
    *,
    replicates: int = 50,
    seed: int | jax.Array = 0,
    k: float | Sequence[float] = _PAPER_KS,
    snr: float | Sequence[float] | None = None,
    s0: float | Sequence[float] = 0.5,
    rows: int = 1000,
    features: int = 50,
    exact: bool = False,
    tuning: str | None = None,
    folds: int = 5,
    checkpoint: str | os.PathLike[str] | None = None,
) -> StressTest:
    """Compare feature selectors on data sets whose truth is known (Katrutsa and Strijov, 2015).

    Args:
        selectors: Names from `selection.SELECTORS`, functions `(key, X, y) -> coef` in JAX or
            plain Python, or scikit-learn estimators. A dict gives them names.
        designs: Names from `DESIGNS` or "autoregressive"; dicts of blocks, as for `mixture`;
            ready designs, such as `planted(X)`; or JAX functions `key -> Sample`.
        replicates: The number of data sets for each design and setting.
        seed: An integer or a key.
        k: The collinearities at which to run each design that is given by name or by blocks.
        snr: The signal-to-noise ratios at which to run each design; by default its own, or 4.
        s0: The bounds on the error, for the redundancy d.
        rows: The rows of a design that is given by name or by blocks.
        features: The columns of a design that is given by name.
        exact: Give those designs exactly orthonormal directions, and no noise.
        tuning: For the selectors that are given by name; see `selection.selector`.
        folds: Likewise.
        checkpoint: A folder in which to save progress, and from which to resume.
    """
    replicates = inputs.count(replicates, "The number of replicates")
    key = callers.as_key(seed)
    ours = functools.partial(selection.selector, tuning=tuning, folds=folds)
    entrants = _entrants.Entrants(named(selectors, ours))
    ks = _sweep(k, "k", lambda value: inputs.number(value, "k", 0, 1))
    bounds = _sweep(s0, "s0", lambda value: inputs.number(value, "s0", low=0))
    ratios = None if snr is None else _sweep(snr, "snr", _designs.checked_snr)
    if exact and ratios is not None:
        raise ValueError("An exact design has no noise, so it takes no snr.")

    if getattr(designs, "ndim", 1) == 2:
        raise ValueError("A table is no design. To use its columns, pass stresstest.planted(X).")
    single = isinstance(designs, str | Mapping) or not isinstance(designs, Iterable)
    recipes: Any = [designs] if single else designs
    # A large design takes long to build, so all that can be refused is refused first.
    pairs = [(one, k) for one in recipes for k in (ks if _takes_k(one) else ks[:1])]
    if not pairs:
        raise ValueError("Name at least one design.")
    fits = len(pairs) * len(ratios or [None]) * len(entrants.selectors) * replicates
    needed = 8 * fits * (len(CRITERIA) + len(bounds))
    for recipe, _ in pairs:
        if not callable(recipe):
            columns = _designs.checked_blocks(recipe) if isinstance(recipe, Mapping) else features
            entrants.check(rows, _designs.checked_shape(rows, columns, exact))
            needed += _designs.stored_bytes(rows, columns)
    batch.require_memory(needed, f"{fits:,} fits, with their designs,", on_host=True)

    unbuilt = [recipe for recipe, _ in pairs if not isinstance(recipe, Design)]
    with batch.float64(*entrants.selectors.values(), *unbuilt):
        built = [_built(recipe, k, rows, features, exact) for recipe, k in pairs]
        built = [noisy for design in built for noisy in _at_ratios(design, ratios)]
        settings = _settings(built, key)
        for setting in settings:
            entrants.check(setting.rows, setting.features)
        scores = tuple(
            entrants.scores(
                design, np.array(bounds), replicates, key, f"Design {i} of {len(built)}"
            )
            for i, design in enumerate(built, start=1)
        )
    names, errors = tuple(entrants.selectors), tuple(entrants.errors.items())
    return StressTest(scores, settings, names, bounds, errors)


def paper(
    selectors: Selectors = _PAPER_SELECTORS,
    *,
    replicates: int = 3,
    seed: int | jax.Array = 0,
    s0: float | Sequence[float] = 0.5,
    checkpoint: str | os.PathLike[str] | None = None,
) -> StressTest:
    """The paper's own settings: exact designs of 1000 x 50, tuned to the least training error.

    Exact replicates all have the same Gram matrix, so a few are enough. The arguments are those of
    `run`.
    """
    designs = [
        _designs.mixture({name: 50}, k, exact=True, signal_norm=_PAPER_SIGNAL_NORM)
        for name in DESIGNS
        for k in (_PAPER_KS if _takes_k(name) else _PAPER_KS[:1])
    ]
    options: dict[str, Any] = {"seed": seed, "s0": s0, "checkpoint": checkpoint}
    return run(selectors, designs, replicates=replicates, tuning="rss", **options)


def _sweep(values: Any, name: str, check: Callable[[Any], float]) -> tuple[float, ...]:
    """One value or several, checked, each once."""
    inputs.count(np.size(values), f"The number of values of {name}", high=_MOST_VALUES)
    return tuple(dict.fromkeys(map(check, np.ravel(values).tolist())))


def _takes_k(recipe: Recipe) -> bool:
    """Whether a recipe gives a design for each k."""
    return not callable(recipe) and _designs.has_k(
        recipe if isinstance(recipe, Mapping) else [recipe]
    )


def _built(recipe: Recipe, k: float, rows: int, features: int, exact: bool) -> Design:
    if isinstance(recipe, Design):
        return recipe
    if callable(recipe):
        return _own.checked_design(name_of(recipe), recipe)
    if isinstance(recipe, Mapping):
        return _designs.mixture(recipe, k, rows=rows, exact=exact)
    if inputs.choice(recipe, "A design", (*DESIGNS, "autoregressive")) == "autoregressive":
        return _designs.autoregressive(k, rows=rows, features=features, exact=exact)
    return _designs.design(recipe, k, rows=rows, features=features, exact=exact)


def _at_ratios(design: Design, ratios: Sequence[float] | None) -> list[Design]:
    if ratios is None or math.isnan(design.snr):
        return [design]
    return [dataclasses.replace(design, snr=snr) for snr in ratios]


def _settings(designs: Sequence[Design], key: jax.Array) -> tuple[Setting, ...]:
    """What tells the designs apart in a report. Those that look alike get a number."""
    settings, seen = [], []
    for design in designs:
        seen.append(repr(design))
        number = seen.count(seen[-1])
        name = design.name if number == 1 else f"{design.name} ({number})"
        setting = Setting(name, design.k, design.snr, *_designs.shape(design))
        if math.isinf(design.snr):
            found = collinearity.diagnose(design(key).X, center=True)
            setting = setting._replace(kappa=float(found.kappa), max_vif=float(found.vif.max()))
        settings.append(setting)
    return tuple(settings)
