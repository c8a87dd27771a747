"""Tables and plots of fits, resamples and ROC curves."""

from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.paired import estimate
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table, cell
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed, plot_label

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov.logistic._fit import Fit
    from jaxstrijov.logistic._many import Fits
    from jaxstrijov.logistic._resamples import Bootstrap, CrossValidation
    from jaxstrijov.logistic._roc import Roc

_FAILURES = {
    Status.SEPARATED: "separated",
    Status.ONE_CLASS: "held one class",
    Status.RANK_DEFICIENT: "had dependent columns or missed a category",
}


def failures(status: Array) -> str:
    """Counts of failures in words, such as "3 separated and 1 held one class"; or nothing."""
    counts = np.bincount(np.ravel(status), minlength=len(Status))
    phrases = [f"{counts[code]:,} {words}" for code, words in _FAILURES.items() if counts[code]]
    if other := counts[1:].sum() - counts[list(_FAILURES)].sum():
        phrases.append(f"{other:,} did not converge")
    return listed(phrases)


def _level(level: float) -> float:
    return inputs.number(level, "level", 0, 1, strict=True)


def percentiles(values: Array, level: float) -> Array:
    """The central interval of each column, without NaN."""
    tails = np.array([1 - _level(level), 1 + level]) / 2
    if callers.from_jax(values):
        return jnp.nanquantile(values, tails.astype(values.dtype), axis=0).T
    values = values[~np.isnan(values[:, 0])]
    return (
        np.quantile(values, tails, axis=0).T
        if len(values)
        else np.full((values.shape[1], 2), np.nan)
    )


def odds_ratios(coef: np.ndarray) -> np.ndarray:
    """Those of coefficients that follow an intercept, which has none."""
    with np.errstate(over="ignore"):
        return np.append(np.nan, np.exp(coef[1:]))


def fit_frame(model: "Fit", level: float) -> "pd.DataFrame":
    import pandas as pd
    from scipy.special import ndtr, ndtri

    coef = np.append(model.intercept, model.coef)
    error = np.sqrt(np.diagonal(model.covariance))
    margin = ndtri((1 + _level(level)) / 2) * error
    return pd.DataFrame(
        {
            "term": ["intercept", *model.names],
            "coef": coef,
            "standard_error": error,
            "low": coef - margin,
            "high": coef + margin,
            "odds_ratio": odds_ratios(coef),
            "p": 2 * ndtr(-np.abs(coef / error)),
        }
    )


def _references(model: "Fit") -> list[str]:
    pairs = zip(model.encoding.features, model.encoding.levels, strict=True)
    references = [f"{name}={levels[0]}" for name, levels in pairs if levels]
    return [f"Categories are compared with {listed(references, most=30)}."] if references else []


def fit_report(model: "Fit") -> Report:
    title = f"Logistic model of {model.event}"
    if model.status != Status.OK:
        return Report(title, [Status(int(model.status)).message])
    table = Table("Coefficients, with 95% Wald intervals", model.to_frame())
    return Report(title, [table, *_references(model)])


def fits_frame(fits: "Fits") -> "pd.DataFrame":
    import pandas as pd

    values = np.column_stack([fits.intercept, fits.coef])
    frame = pd.DataFrame(values, columns=["intercept", *fits.names])
    status = [Status(code).name for code in fits.status]
    frame.insert(frame.shape[1], "status", status, allow_duplicates=True)
    return frame


def fits_report(fits: "Fits") -> Report:
    import pandas as pd

    values = np.column_stack([fits.intercept, fits.coef])
    low, high = percentiles(values, 0.95).T
    columns = {"term": ["intercept", *fits.names], "median": pd.DataFrame(values).median()}
    frame = pd.DataFrame({**columns, "low": low, "high": high})
    parts: list[Table | str] = [Table("Coefficients, with the range of the central 95%", frame)]
    if failed := failures(fits.status):
        parts.append(f"Of the fits, {failed}. They are left out.")
    return Report(counted(len(values), "logistic fit"), parts)


def bootstrap_frame(result: "Bootstrap", level: float) -> "pd.DataFrame":
    import pandas as pd

    draws = np.column_stack([result.intercept, result.coef])
    low, high = percentiles(draws, level).T
    frame = result.fit.to_frame()[["term", "coef"]]
    return frame.assign(standard_error=pd.DataFrame(draws).std(), low=low, high=high)


def bootstrap_report(result: "Bootstrap") -> Report:
    title = f"Coefficients, with 95% percentile intervals from {len(result.status):,} resamples"
    parts: list[Table | str] = [Table(title, result.to_frame()), *_references(result.fit)]
    if failed := failures(result.status):
        note = f"Of the resamples, {failed}. They are left out, so the intervals are too narrow."
        if np.any(result.status == Status.SEPARATED):
            note += " Firth's penalty (firth=True) gives separated resamples a fit."
        parts.append(note)
    return Report(f"Bootstrap of the logistic model of {result.fit.event}", parts)


def plot_intervals(frame: "pd.DataFrame", event: str, ax: "Axes | None") -> "Axes":
    terms = frame.iloc[:0:-1]
    (ax,) = panels(ax, size=(6, min(1.2 + 0.3 * len(terms), 30)))
    position = np.arange(len(terms))
    ax.axvline(0, color=COLOURS[-1], linewidth=1)
    ax.hlines(position, terms["low"], terms["high"], color=COLOURS[0])
    ax.plot(terms["coef"], position, "o", color=COLOURS[0])
    ax.set_yticks(position, map(plot_label, terms["term"]))
    ax.set_xlabel(f"Log odds ratio of {plot_label(event)} per unit, with its 95% interval")
    return ax


def validation_frame(result: "CrossValidation") -> "pd.DataFrame":
    import pandas as pd

    repeat, fold = np.indices(result.auc.shape).reshape(2, -1)
    columns = {"auc": np.ravel(result.auc), "loss": np.ravel(result.loss)}
    status = [Status(code).name for code in np.ravel(result.status)]
    return pd.DataFrame({"repeat": repeat, "fold": fold, **columns, "status": status})


def validation_report(result: "CrossValidation") -> Report:
    repeats, folds = result.auc.shape
    auc, loss = (estimate(np.ravel(values)) for values in (result.auc, result.loss))
    parts = [
        f"On held-out rows the mean AUC is {cell(auc.mean)} over {auc.size:,} folds, and the mean "
        f"loss per row is {cell(loss.mean)} over {loss.size:,} ({repeats:,} x {folds:,}-fold)."
    ]
    if failed := failures(result.status):
        parts.append(f"Of the folds, {failed}. They have no AUC, and are not in the mean.")
    if np.any(result.status == Status.ONE_CLASS):
        parts.append("Use no more folds than the rarer class has rows.")
    return Report(f"Cross-validation of the logistic model of {result.fit.event}", parts)


def plot_validation(result: "CrossValidation", ax: "Axes | None") -> "Axes":
    (ax,) = panels(ax, size=(6, 3.5))
    auc = np.ravel(result.auc)
    ax.hist(auc[~np.isnan(auc)], bins="auto", color=COLOURS[0])
    ax.axvline(result.mean_auc, color=COLOURS[1], label=f"mean {result.mean_auc:.3f}")
    ax.set(xlabel="AUC on the held-out rows", ylabel="Folds")
    ax.legend(frameon=False)
    return ax


def roc_frame(curve: "Roc") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {
            "threshold": curve.thresholds,
            "false_positive_rate": curve.false_positive_rate,
            "true_positive_rate": curve.true_positive_rate,
        }
    )


def roc_report(curve: "Roc") -> Report:
    finding = (
        f"The AUC is {curve.auc:.3f}. Calling scores of {curve.cutoff:.4g} or more positive gives "
        f"sensitivity {curve.sensitivity:.3f} and specificity {curve.specificity:.3f}."
    )
    message = finding if curve.status == Status.OK else Status(int(curve.status)).message
    return Report(f"ROC curve for {curve.event}", [message])


def plot_roc(curve: "Roc", ax: "Axes | None", label: str = "AUC") -> "Axes":
    (ax,) = panels(ax, size=(4.5, 4.5))
    ax.plot([0, 1], [0, 1], color=COLOURS[-1], linewidth=1, linestyle=":")
    rates = curve.false_positive_rate, curve.true_positive_rate
    ax.plot(*rates, color=COLOURS[0], label=f"{label} {curve.auc:.3f}")
    point = 1 - curve.specificity, curve.sensitivity
    ax.plot(*point, "o", color=COLOURS[0], label=f"Youden's cut-off {curve.cutoff:.3g}")
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity")
    ax.legend(frameon=False, loc="lower right")
    return ax
