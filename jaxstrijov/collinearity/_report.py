"""A diagnosis in words: which columns depend on which."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxstrijov._base.reports import Report, Table, cell
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed
from jaxstrijov.collinearity import _frames
from jaxstrijov.collinearity._words import (
    HIGH_CORRELATION,
    HIGH_INDEX,
    HIGH_PROPORTION,
    HIGH_VIF,
    exact_clauses,
    spans,
)

if TYPE_CHECKING:
    from jaxstrijov.collinearity._diagnosis import Diagnosis

# What fits on a screen: the rows of a table, and the findings of one kind.
_ROWS = 16
_FINDINGS = 5

_HEADINGS = {
    "vif": "VIF",
    "depends_most_on": "depends most on",
    "correlation": "r",
    "target_correlation": "r with target",
    "removal_step": "removed at step",
}


def report(found: "Diagnosis") -> Report:
    """The findings first, then the tables behind them."""
    title = f"Collinearity of {counted(len(found.vif), 'column')} in {counted(found.rows, 'row')}"
    if found.status in (Status.INVALID_INPUT, Status.NOT_FINITE):
        return Report(title, [Status(int(found.status)).message])
    sections = _exact, _inflated, _near, _target, _order, _tables
    return Report(title, [part for section in sections for part in section(found)])


def _exact(found: "Diagnosis") -> Iterator[str]:
    if found.status == Status.ILL_CONDITIONED:
        yield Status.ILL_CONDITIONED.message
    involved = np.isinf(found.vif)
    if not involved.any():
        return
    clauses = exact_clauses(involved, found.regression, _frames.names_of(found))
    if len(clauses) > _FINDINGS + 1:
        clauses[_FINDINGS:] = [f"and {len(clauses) - _FINDINGS} more groups"]
    remedy = (
        "The rows are too few to tell so many columns apart: select features, or add a penalty."
        if _is_wide(found)
        else "Least squares has no unique solution until the dependent columns are dropped."
    )
    yield (
        f"Exact dependence: {'; '.join(clauses)}. The rank is {found.rank} of "
        f"{len(found.condition_indices)}{_with_constant(found)}, and the VIF is infinite for "
        f"{counted(involved.sum(), 'column')}. {remedy}"
    )


def _is_wide(found: "Diagnosis") -> bool:
    """Whether the number of rows is what limits the rank."""
    return bool(found.rank >= found.rows - 1 and len(found.vif) >= found.rows)


def _with_constant(found: "Diagnosis") -> str:
    return ", counting the constant" if len(found.condition_indices) > len(found.vif) else ""


def _inflated(found: "Diagnosis") -> Iterator[str]:
    names, finite = _frames.names_of(found), np.isfinite(found.vif)
    if not finite.any():
        return
    worst = int(np.where(finite, found.vif, 0).argmax())
    high, vif = np.flatnonzero(found.multicollinear() & finite), float(found.vif[worst])
    other = "" if finite.all() else "other "
    if not len(high):
        yield (
            f"No {other}column has a VIF above {HIGH_VIF:g}: the largest is {cell(vif)}, "
            f"for {names[worst]}."
        )
        return
    partners = _frames.columns(found)["depends_most_on"][worst]
    yield (
        f"The VIF is above {HIGH_VIF:g} for {counted(len(high), other + 'column')}: "
        f"{spans(high, names)}. The worst is {names[worst]}, at {cell(vif)}. It depends most on "
        f"{partners}, and its coefficient's standard error is {cell(vif**0.5)} times that of an "
        "uncorrelated column."
    )


def _near(found: "Diagnosis") -> Iterator[str]:
    indices, names = found.condition_indices[: found.rank], _frames.belsley_names(found)
    if not len(indices):
        return
    high = np.flatnonzero(indices >= HIGH_INDEX)[::-1]
    largest = f"The largest {'finite ' * (len(indices) < len(names))}condition index is"
    largest += f" {cell(float(indices[-1]))}"
    if not len(high):
        yield f"{largest}, below the usual threshold of {HIGH_INDEX}."
        return
    verb = "reaches" if len(high) == 1 else "reach"
    sentences = [f"{largest}, and {counted(len(high), 'component')} {verb} {HIGH_INDEX}."]
    proportions = _frames.components(found)[1]
    # Dependences of like strength share a column's variance out among their components.
    harmed = proportions[high].sum(axis=0) > HIGH_PROPORTION
    if _with_constant(found) and harmed[0] and not found.multicollinear().any():
        others = spans(np.flatnonzero(harmed[1:]), names[1:])
        yield (
            f"{sentences[0]} As the VIF is low, the cause is large means"
            f"{f' in {others}' * bool(others)}, which centring removes."
        )
        return
    named = np.zeros(len(names), bool)
    for component in high:
        members = proportions[component] > HIGH_PROPORTION
        if members.sum() > 1 and len(sentences) <= _FINDINGS:
            named |= members
            sentences.append(
                f"At index {cell(float(indices[component]))}, "
                f"{spans(np.flatnonzero(members), names)} are nearly dependent."
            )
    rest = harmed & ~named
    if rest.any():
        sentences.append(
            f"Weak components {'also ' * bool(named.any())}hold most of the variance of "
            f"{spans(np.flatnonzero(rest), names)}."
        )
    yield " ".join(sentences)


def _target(found: "Diagnosis") -> Iterator[str]:
    if found.target_correlation is None:
        return
    if not found.target_correlation.any():
        yield "The target is constant, or no column is correlated with it at all."
        return
    names, best = _frames.names_of(found), int(np.abs(found.target_correlation).argmax())
    close = spans(np.flatnonzero(found.correlated_with_target()), names)
    yield (
        f"The column closest to the target is {names[best]}, at r = "
        f"{found.target_correlation[best]:.3f}."
        + (f" |r| is above {HIGH_CORRELATION:g} for {close}." if close else "")
    )


def _order(found: "Diagnosis") -> Iterator[str]:
    if found.removal_order is None:
        return
    names = _frames.names_of(found)
    order = [names[j] for j in found.removal_order]
    if len(order) <= _ROWS:
        yield f"Belsley's rule removes the columns in this order: {', '.join(order)}."
    else:
        yield (
            f"Belsley's rule first removes {listed(order[:_FINDINGS])}, and it keeps "
            f"{listed(order[: -_FINDINGS - 1 : -1])} the longest."
        )


def _tables(found: "Diagnosis") -> Iterator[Table]:
    # With too few rows, every column depends on every other, and only the pairs say anything.
    informative = np.isfinite(found.vif).any() or not _is_wide(found)
    if informative:
        frame, title = _frames.columns(found), "Columns"
        if len(frame) > _ROWS:
            title = f"The {_ROWS} columns of highest VIF"
            frame = frame.sort_values("vif", ascending=False, kind="stable").head(_ROWS)
        yield Table(title, frame.rename(columns=_HEADINGS))
    if len(groups := _frames.groups(found)):
        shown = f" (the largest {_ROWS} of {len(groups)})" if len(groups) > _ROWS else ""
        title = f"Groups in which every pair has |r| above {HIGH_CORRELATION:g}{shown}"
        yield Table(title, groups.head(_ROWS))
    if informative and len(found.vif) <= _ROWS:
        indices, proportions = _frames.components(found)
        table = {"column": _frames.belsley_names(found)} | {
            f"#{j + 1}: {cell(float(indices[j]))}": [f"{q:.3f}" for q in proportions[j]]
            for j in range(len(indices))[-_FINDINGS:]
        }
        title = "Variance proportions on the weakest components, by condition index"
        yield Table(title, pd.DataFrame(table))
