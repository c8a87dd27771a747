"""One replicate: draw a data set, run every selector on it, and score each by every criterion."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxstrijov import batch, collinearity, selection
from jaxstrijov._base import callers
from jaxstrijov._base.callers import Array
from jaxstrijov._base.hashing import ByValue
from jaxstrijov._base.inputs import Names
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.results import Result, static
from jaxstrijov._base.selectors import Function, Selectors, named
from jaxstrijov._base.status import Status
from jaxstrijov.stresstest import _designs, _own
from jaxstrijov.stresstest._designs import Design, Sample

if TYPE_CHECKING:
    import pandas as pd


class Scores(Result):
    """Every criterion, [..., selector]. It is NaN where it does not apply or the selector failed.

    Attributes:
        status: OK, or why the selector failed.
        size: The number of selected features.
        risk: `(coef - w)' covariance (coef - w)`: the error on new rows, less that of the truth.
        relative_risk: The risk over Var(f).
        precision: The share of selected features that are true, and 0 for an empty model.
        recall: The share of true features that are selected.
        f1: Their harmonic mean. These three need a recoverable truth on at most half the features.
        false_selections: Selected features that are not true; also where the truth is empty.
        removable: The paper's redundancy d, [..., selector, s0].
        max_vif: The largest VIF among the selected features.
        stability: The paper's R, the logarithm of their condition number.
        rss: The residual sum of squares over the total, as the paper's target has unit norm.
        adjusted_r2: See `selection.Criteria`.
        cp: Likewise.
        bic: Likewise, in the units of the target.
        f_test: Likewise.
        selectors: The selectors' names.
    """

    status: Array
    size: Array
    risk: Array
    relative_risk: Array
    precision: Array
    recall: Array
    f1: Array
    false_selections: Array
    removable: Array
    max_vif: Array
    stability: Array
    rss: Array
    adjusted_r2: Array
    cp: Array
    bic: Array
    f_test: Array
    selectors: Names = static(default=())

    def to_frame(self) -> "pd.DataFrame":
        """A row for each replicate and selector. With several s0, `removable` holds lists."""
        import pandas as pd

        columns: dict[str, Any] = {name: np.ravel(getattr(self, name)) for name in CRITERIA}
        rows = np.size(self.status)
        if len(columns["removable"]) > rows:
            columns["removable"] = columns["removable"].reshape(rows, -1).tolist()
        has_names = np.shape(self.status)[-1:] == (len(self.selectors),)
        index = pd.Index(np.resize(self.selectors, rows), name="selector") if has_names else None
        status = [Status(code).name for code in np.ravel(self.status)]
        return pd.DataFrame({"status": status, **columns}, index)


CRITERIA = tuple(field.name for field in dataclasses.fields(Scores))[1:-1]


def replicate(
    key: jax.Array,
    design: Design | Callable[[jax.Array], Sample],
    selectors: Selectors = selection.SELECTORS,
    s0: float | Sequence[float] = 0.5,
) -> Scores:
    """One replicate, which you can `jit` and `vmap` over keys.

    Replicate i of `run(seed=seed)` has the key `jax.random.fold_in(jax.random.key(seed), i)`.

    Your own functions are compiled as by `jax.jit`, with the values that they read at first.

    Args:
        key: Draws the data set and the folds.
        design: A `Design`, or a JAX function `key -> Sample`.
        selectors: Names, or JAX functions `(key, X, y) -> coef`. A dict gives them names.
        s0: The bounds on the error, for the redundancy d.
    """
    if not callable(design):
        raise ValueError("design must be a function, such as stresstest.design(name) gives.")
    if not isinstance(design, Design):
        design = _own.design("own", design)
    functions = named(selectors, selection.selector)
    bounds = (jnp if callers.from_jax(s0) else np).asarray(s0, float).reshape(-1)
    arguments = callers.as_key(key), design.sampler, design.snr, bounds
    weights = _designs.row_weights(design, padded=take_weights(functions.values()))
    # A design's arrays are arguments; only its function can close over any.
    own = design.sampler.func, *functions.values()
    with contextlib.nullcontext() if callers.from_jax(arguments) else batch.float64(*own):
        scores = callers.call(kernel, *arguments, weights, selectors=hashable(functions))
    return dataclasses.replace(scores, selectors=tuple(functions))


def take_weights(selectors: Iterable[Function]) -> bool:
    """Whether all of these are ours. A user's function takes no weights, and so no padding."""
    return all(isinstance(one, selection.Selector) for one in selectors)


def hashable(selectors: Mapping[str, Function]) -> tuple[tuple[str, Function], ...]:
    """The selectors with their names, as a static argument."""
    return tuple(
        (name, one if isinstance(one, selection.Selector) else ByValue(one))
        for name, one in selectors.items()
    )


@jax.jit
def prepare(
    key: jax.Array, sampler: Partial, snr: jax.Array, weights: jax.Array | None
) -> tuple[jax.Array, Sample, jax.Array]:
    """The key that every selector gets, and a data set with as many rows as it has weights."""
    data_key, selector_key = jax.random.split(key)
    sample = _designs.draw(data_key, sampler, snr)
    weights = jnp.ones_like(sample.y) if weights is None else weights.astype(sample.y.dtype)
    return selector_key, _designs.first_rows(sample, len(weights)), weights


@functools.partial(jax.jit, static_argnames="selectors")
def kernel(
    key: jax.Array,
    sampler: Partial,
    snr: jax.Array,
    s0: jax.Array,
    weights: jax.Array | None,
    selectors: tuple[tuple[str, Function], ...],
) -> Scores:
    """A replicate of JAX selectors. `weights` may have padding only if all of them are ours."""
    key, sample, weights = prepare(key, sampler, snr, weights)
    ours = take_weights(one for _, one in selectors)
    fit = selection.select(
        sample.X, sample.y, dict(selectors), seed=key, weights=weights if ours else None
    )
    return score(sample, weights, fit.coef, fit.status, s0)


@jax.jit
def score(
    sample: Sample, weights: jax.Array, coef: jax.Array, status: jax.Array, s0: jax.Array
) -> Scores:
    """The criteria of the models `coef` [selector, feature]."""
    status = callers.first_failure(
        (status != Status.OK, status), (~jnp.isfinite(coef).all(axis=1), Status.NOT_FINITE)
    )
    failed = status != Status.OK
    coef = jnp.where(failed[:, None], 0, coef)
    fit = selection.criteria(sample.X, sample.y, coef, weights=weights)
    redundancy = collinearity.redundancy(sample.X, sample.y, coef, s0, weights=weights)
    resolved = redundancy.status == Status.OK
    criteria = {
        **vars(fit),
        **_against_truth(sample, weights, coef),
        "rss": fit.rss / (weights.sum() * sample.y.var(where=weights > 0)),
        "removable": jnp.where(resolved[:, None], redundancy.removable, jnp.nan),
        "max_vif": jnp.where(resolved, redundancy.max_vif, jnp.nan),
        "stability": jnp.where(resolved, redundancy.stability, jnp.nan),
    }

    def unless_failed(values: jax.Array) -> jax.Array:
        return jnp.where(
            jnp.expand_dims(failed, range(1, values.ndim)), jnp.nan, values.astype(coef.dtype)
        )

    return Scores(status, **jax.tree.map(unless_failed, criteria))


def _against_truth(sample: Sample, weights: jax.Array, coef: jax.Array) -> dict[str, jax.Array]:
    truth = jnp.full_like(coef[0], jnp.nan) if sample.coef is None else sample.coef

    def variance(slopes: jax.Array) -> jax.Array:
        if sample.covariance is None:
            values = matmul(slopes, sample.X.T)
            return values.var(axis=-1, where=jnp.broadcast_to(weights > 0, values.shape))
        return jnp.maximum((matmul(slopes, sample.covariance) * slopes).sum(axis=-1), 0)

    risk = variance(coef - truth[None])
    unit = variance(truth) if sample.signal_variance is None else sample.signal_variance
    size, true_size = (coef != 0).sum(axis=1), (truth != 0).sum()
    hits = ((coef != 0) & (truth != 0)[None]).sum(axis=1).astype(coef.dtype)
    sparse = sample.recoverable & (2 * true_size <= len(truth))
    findable = sparse & (true_size > 0)
    return {
        "risk": risk,
        "relative_risk": jnp.where(unit > 0, risk / unit, jnp.nan),
        "precision": jnp.where(findable, hits / jnp.maximum(size, 1), jnp.nan),
        "recall": jnp.where(findable, hits / true_size, jnp.nan),
        "f1": jnp.where(findable, 2 * hits / (size + true_size), jnp.nan),
        "false_selections": jnp.where(sparse | (true_size == 0), size - hits, jnp.nan),
    }
