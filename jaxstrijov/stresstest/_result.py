"""The result of a stress test, and its tables."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import paired
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.stresstest import _winners
from jaxstrijov.stresstest._replicate import CRITERIA, Scores

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report


class Setting(NamedTuple):
    """A design at one k and one signal-to-noise ratio, which are NaN where they play no part.

    Without noise, `kappa` and `max_vif` are those of all its columns, as the paper gives them.
    """

    design: str
    k: float
    snr: float
    rows: int
    features: int
    kappa: float = math.nan
    max_vif: float = math.nan

    @property
    def columns(self) -> dict[str, Any]:
        """What identifies it in a table."""
        return {"design": self.design, "k": self.k, "snr": self.snr}


class StressTest(Study):
    """The scores of every selector on every replicate of every design.

    Attributes:
        scores: For each setting, the criteria [replicate, selector].
        settings: The designs, with their k and signal-to-noise ratio.
        selectors: The selectors' names.
        s0: The bounds at which the redundancy d was counted.
        errors: The name and first exception of each plain Python selector that raised one.
    """

    scores: tuple[Scores, ...]
    settings: tuple[Setting, ...] = static()
    selectors: tuple[str, ...] = static()
    s0: tuple[float, ...] = static()
    errors: tuple[tuple[str, str], ...] = static()

    @property
    def replicates(self) -> int:
        """The number of data sets for each setting."""
        return len(self.scores[0].status)

    def label(self, setting: Setting) -> str:
        """A setting in words, with its signal-to-noise ratio if the settings differ in that."""
        words = [setting.design] + ([] if math.isnan(setting.k) else [f"k = {setting.k:g}"])
        ratios = {one.snr for one in self.settings if not math.isnan(one.snr)}
        return ", ".join(
            words + [f"snr = {setting.snr:g}"] * (len(ratios) > 1 and setting.snr in ratios)
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each design, k, snr, s0, selector and replicate, with every criterion."""
        import pandas as pd

        shape = (len(self.settings), len(self.s0), len(self.selectors), self.replicates)
        setting, bound, selector, replicate = np.indices(shape, np.int32).reshape(4, -1)

        def column(name: str) -> np.ndarray:
            values = np.empty(shape, getattr(self.scores[0], name).dtype)
            for i, scores in enumerate(self.scores):
                values[i] = getattr(scores, name).T
            return values.ravel()

        def categories(labels: list[str], codes: np.ndarray) -> "pd.Categorical":
            return pd.Categorical(labels, list(dict.fromkeys(labels))).take(codes)

        designs, ks, ratios, *_ = map(list, zip(*self.settings, strict=True))
        columns = {
            "design": categories(designs, setting),
            "k": np.take(ks, setting),
            "snr": np.take(ratios, setting),
            "s0": np.take(self.s0, bound),
            "selector": categories(list(self.selectors), selector),
            "replicate": replicate,
            "status": categories([status.name for status in Status], column("status")),
        }
        return pd.DataFrame(columns | {name: column(name) for name in CRITERIA}, copy=False)

    def summary(self) -> "pd.DataFrame":
        """A row for each design, k, snr, s0 and selector: means, and their Monte Carlo errors.

        Failures are counted in `failures`, and stay out of the means. `removable_share` is the
        share of the other replicates in which the redundancy d exists.
        """
        import pandas as pd

        rows = []
        for setting, scores in zip(self.settings, self.scores, strict=True):
            for bound, selector in np.ndindex(len(self.s0), len(self.selectors)):
                failures = int((scores.status[:, selector] != Status.OK).sum())
                row = setting.columns | {"s0": self.s0[bound], "selector": self.selectors[selector]}
                row |= {"replicates": self.replicates, "failures": failures}
                for name in CRITERIA:
                    values = getattr(scores, name)[:, selector]
                    mean, error, size = paired.estimate(
                        values[:, bound] if values.ndim > 1 else values
                    )
                    row |= {name: mean, f"{name}_error": error}
                    if name == "removable":
                        row["removable_share"] = size / max(self.replicates - failures, 1)
                rows.append(row)
        return pd.DataFrame(rows)

    def winners(self) -> "pd.DataFrame":
        """A row for each design, k and snr, with two lists of selectors. Several names are a tie.

        `least_risk` has the least mean risk, and `smallest` the fewest features among those whose
        risk is within 0.05 Var(f) of it. The rest lose a paired t test against the first name.
        """
        import pandas as pd

        rows = []
        for setting, scores in zip(self.settings, self.scores, strict=True):
            found = _winners.winners(scores)._asdict()
            rows.append(
                setting.columns | {k: [self.selectors[i] for i in v] for k, v in found.items()}
            )
        return pd.DataFrame(rows)

    def report(self) -> "Report":
        """A table for each design, and the winners."""
        from jaxstrijov.stresstest._report import report

        return report(self)

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """Risk against size for each design, or both against k or snr where that was swept."""
        from jaxstrijov.stresstest._plot import plot

        return plot(self, ax)

    def __repr__(self) -> str:
        return (
            f"StressTest({len(self.settings)} settings, {self.replicates} replicates, "
            f"selectors={self.selectors})"
        )
