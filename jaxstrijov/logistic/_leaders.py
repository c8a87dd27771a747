"""Go through all subsets slab by slab, and keep only those that can still be reported."""

import functools
from typing import NamedTuple

import jax
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _enumeration, _subsets

# Subsets that are listed and scored at a time, which keeps memory flat.
_SLAB = 1 << 16
# Slots are padded to a multiple of this, so that few widths compile.
_SLOT_STEP = 4


class Job(NamedTuple):
    """A search on all rows, and one on the training rows of each split: `rows` [search, row]."""

    layout: _subsets.Layout
    owners: np.ndarray
    rows: np.ndarray
    max_size: int
    criterion: str
    keep: int


class Leaders(NamedTuple):
    """The subsets that can still be reported, best first. `coef` spans the layout's columns."""

    members: np.ndarray
    coef: np.ndarray
    auc: np.ndarray
    loss: np.ndarray
    bic: np.ndarray
    status: np.ndarray


class _Progress(NamedTuple):
    done: int
    counts: np.ndarray
    leaders: tuple[Leaders, ...]


def search(job: Job) -> tuple[np.ndarray, tuple[Leaders, ...]]:
    """How many subsets ended with each status on all rows, and the leaders of every search."""
    features, nothing = int(job.owners[-1]) + 1, np.zeros(0)
    members, status = np.zeros((0, features), bool), np.zeros(0, int)
    none = Leaders(members, job.layout.X[:0], nothing, nothing, nothing, status)
    start = _Progress(0, np.zeros(len(Status), int), (none,) * len(job.rows))
    slabs = -(-_enumeration.count(features, job.max_size) // _SLAB)
    # Checkpoints store this state, so it holds the enumerated subsets and nothing else.
    final, _ = batch.iterate(functools.partial(_advance, job), start, slabs, label="Search")
    if job.criterion != "bic":
        return final.counts, final.leaders
    return final.counts + (np.arange(len(Status)) == Status.OK), tuple(
        _merged(job, split, _without_features(job, rows), others)
        for split, (rows, others) in enumerate(zip(job.rows, final.leaders, strict=True))
    )


def _without_features(job: Job, rows: np.ndarray) -> Leaders:
    """The intercept alone, which competes by BIC. Its AUC of 1/2 would be no contest."""
    count, cases = rows.sum(), job.layout.y[rows].sum()
    coef = np.log(cases / (count - cases)) * np.eye(1, job.layout.X.shape[1])
    loss = count * np.log(count / (count - cases)) - cases * coef[:, 0]
    members, bic = np.zeros((1, job.owners[-1] + 1), bool), 2 * loss + np.log(count)
    return Leaders(members, coef, np.array([0.5]), loss, bic, np.array([Status.OK], int))


def _advance(job: Job, _: jax.Array, state: _Progress) -> tuple[_Progress, None]:
    """Score the next slab of subsets in every search."""
    features, idle = int(job.owners[-1]) + 1, len(job.owners) + 1
    end = min(state.done + _SLAB, _enumeration.count(features, job.max_size))
    chosen = _enumeration.members(np.arange(state.done, end), features, job.max_size)
    sizes = (chosen < features).sum(axis=1)
    widths = 1 + np.append(np.bincount(job.owners), 0)[chosen].sum(axis=1)
    slots = -(-widths.max() // _SLOT_STEP) * _SLOT_STEP if state.done else widths.max()
    columns = _enumeration.columns(chosen, job.owners, min(slots, idle))
    leaders, counts = [], state.counts
    for split, (rows, old) in enumerate(zip(job.rows, state.leaders, strict=True)):
        coef, area, loss, status = _subsets.score(job.layout, columns, rows.astype(float))
        bic = 2 * loss + widths * np.log(rows.sum())
        best = _worth_keeping(job, split, sizes, area, loss, bic)
        members, spread = np.zeros((len(best), features + 1), bool), np.zeros((len(best), idle + 1))
        np.put_along_axis(members, chosen[best], True, axis=1)
        np.put_along_axis(spread, columns[best], coef[best], axis=1)
        new = Leaders(members[:, :-1], spread, area[best], loss[best], bic[best], status[best])
        leaders.append(_merged(job, split, old, new))
        if not split:
            counts = counts + np.bincount(status, minlength=len(Status))
    return _Progress(end, counts, tuple(leaders)), None


def _merged(job: Job, split: int, old: Leaders, new: Leaders) -> Leaders:
    both = Leaders(*map(np.concatenate, zip(old, new, strict=True)))
    best = _worth_keeping(job, split, both.members.sum(axis=1), both.auc, both.loss, both.bic)
    return Leaders(*(values[best] for values in both))


def _worth_keeping(
    job: Job, split: int, sizes: np.ndarray, area: np.ndarray, loss: np.ndarray, bic: np.ndarray
) -> np.ndarray:
    """The positions of the best subsets and of the best of each size, best first."""
    keep = 1 if split else job.keep
    # Rounding lets subsets that are equal in theory tie, and so keep their order.
    value = np.round(-area if job.criterion == "auc" else bic, 9)
    least = np.full(sizes.max(initial=0) + 1, np.inf)
    np.fmin.at(least, sizes, value)
    bound = np.partition(value, keep - 1)[keep - 1] if keep < len(value) else np.nan
    (close,) = np.nonzero(value <= np.maximum(least[sizes], np.nan_to_num(bound, nan=np.inf)))
    order = close[np.lexsort([np.round(loss[close], 7), sizes[close], value[close]])]
    return order[np.union1d(np.arange(min(keep, len(order))), first_of_each_size(sizes[order]))]


def first_of_each_size(sizes: np.ndarray) -> np.ndarray:
    """Where each size first occurs, by ascending size."""
    return np.unique(sizes, return_index=True)[1]
