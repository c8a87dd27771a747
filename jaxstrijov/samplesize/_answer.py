"""What every method returns."""

import dataclasses
import enum
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxstrijov._base.results import Study, static
from jaxstrijov.samplesize import _plots, _reports

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report


class Verdict(enum.StrEnum):
    """How far an answer can be trusted.

    REACHED: the goal is met within the pilot's own size, or under figures that the caller gave.
    EXTRAPOLATED: the size is larger than the pilot, so it rests on the pilot's model.
    """

    REACHED = "reached"
    EXTRAPOLATED = "extrapolated"
    UNDETERMINED = "cannot be determined"


class Curve(Study):
    """A criterion over simulated studies of several sizes. Every array is [size].

    Attributes:
        sizes: Patients in a study, ascending.
        values: The criterion: a mean, a share of studies if it has an assurance, or its summary.
        errors: Monte Carlo standard errors of `values`.
        low: The 5% quantile of the measure over the studies, if it is one number.
        high: Its 95% quantile.
        failed: The share of studies without a fit, because they separate or hold one class.
        bounds: The range in which `values` meets the goal.
        name: What `values` holds.
    """

    sizes: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    low: np.ndarray
    high: np.ndarray
    failed: np.ndarray
    bounds: tuple[float, float] = static()
    name: str = static()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each size."""
        return _reports.curve_frame(self)

    def report(self) -> "Report":
        """The table of `to_frame`."""
        return _reports.curve_report(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The criterion against the size."""
        return _plots.plot_curve(self, ax)


class Answer(Study):
    """A number of patients, and what stands behind it.

    Attributes:
        n: The size, or None if it cannot be determined.
        verdict: Reached, extrapolated or cannot be determined.
        method: The method and its goal, in words.
        note: The cause if there is no size; otherwise what binds, if there is a choice.
        low: The lower end of a 90% interval for the pilot's uncertainty, where there is one.
        high: Its upper end, which may be infinite.
        error: The Monte Carlo standard error of a simulated size.
        parts: The sizes of which `n` is the largest, by name.
        curve: The simulated curve from which `n` was read.
    """

    n: int | None
    verdict: Verdict = static()
    method: str = static()
    note: str = static(default="")
    low: float | None = None
    high: float | None = None
    error: float | None = None
    parts: Mapping[str, int] = dataclasses.field(default_factory=dict)
    curve: Curve | None = None

    @property
    def binding(self) -> str:
        """The goal that decides `n`: the largest of `parts`, or else the method."""
        return max(self.parts, key=self.parts.__getitem__, default=self.method)

    def to_frame(self) -> "pd.DataFrame":
        """One row: the method, the size and the verdict."""
        return _reports.answers_frame([self])

    def report(self) -> "Report":
        """The answer in words."""
        return _reports.answer_report(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The curve with the size marked; for a formula, the size and its parts as bars."""
        return _plots.plot_answer(self, ax)


def whole(size: float) -> int:
    """Round a size up, but not for a rounding error."""
    if not math.isfinite(size):
        raise ValueError("These figures ask for more patients than can be counted. Check them.")
    return max(math.ceil(size * (1 - 1e-12)), 1)


def answered(size: float, method: str, pilot_rows: int | None = None, **details: Any) -> Answer:
    """The answer for a size, with its verdict."""
    beyond = pilot_rows is not None and whole(size) > pilot_rows
    verdict = Verdict.EXTRAPOLATED if beyond else Verdict.REACHED
    return Answer(whole(size), verdict, method, **details)


def undetermined(method: str, cause: str, **details: Any) -> Answer:
    """No size, and why."""
    return Answer(None, Verdict.UNDETERMINED, method, cause, **details)
