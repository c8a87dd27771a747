"""Tables and plots of a subset search."""

from typing import TYPE_CHECKING

import numpy as np

from jaxstrijov._base.paired import estimate
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed, plot_label
from jaxstrijov.logistic import _reports

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov.logistic._search import Search, Subsets

# The report and the plot show this many subsets and features; the frames hold them all.
_SUBSETS_SHOWN = 10
_FEATURES_SHOWN = 20


def _subsets(search: "Search", subsets: "Subsets") -> "pd.DataFrame":
    import pandas as pd

    names = np.array(search.features)
    return pd.DataFrame(
        {
            "size": subsets.members.sum(axis=1),
            "features": [", ".join(names[members]) or "(none)" for members in subsets.members],
            "apparent_auc": subsets.auc,
            "bic": subsets.bic,
            "separated": subsets.status == Status.SEPARATED,
        }
    )


def _honest(search: "Search", values: np.ndarray) -> tuple[float, float]:
    """A mean over folds and its rough error, which repeats on the same patients do not shrink."""
    mean, error, size = estimate(values)
    error *= np.sqrt(size / search.folds)
    return mean, np.maximum(error, _least_error(mean, *search.classes))


def _least_error(auc: float, cases: int, controls: int) -> float:
    """The error of one fixed score's AUC (Hanley and McNeil, 1982), which few folds can hide."""
    # Laplace's rule keeps a perfect AUC on a handful of patients from looking certain.
    rarer = min(cases, controls)
    auc = (rarer * auc + 1) / (rarer + 2)
    shared = (cases - 1) * (1 - auc) / (2 - auc) + (controls - 1) * auc / (1 + auc)
    return np.sqrt(auc * (1 - auc) * (1 + shared) / (cases * controls))


def _sizes(search: "Search") -> "pd.DataFrame":
    frame = _subsets(search, search.by_size)
    honest = [_honest(search, search.fold_auc_by_size[:, size]) for size in frame["size"]]
    frame.insert(3, "honest_auc", [mean for mean, _ in honest])
    errors = [error for _, error in honest]
    # Without features the AUC is exactly 1/2.
    frame.insert(4, "honest_auc_error", np.where(frame["size"], errors, np.nan))
    return frame


def _features(search: "Search") -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(
        {
            "feature": search.features,
            "share_of_top": search.frequencies,
            "share_of_folds": pd.DataFrame(search.fold_members).mean().astype(float),
        }
    )
    order = ["share_of_top", "share_of_folds"]
    return frame.sort_values(order, ascending=False, kind="stable", ignore_index=True)


def _model(search: "Search") -> "pd.DataFrame":
    import pandas as pd

    terms, coef = ["intercept", *search.names], np.append(search.intercept, search.coef)
    return pd.DataFrame({"term": terms, "coef": coef, "odds_ratio": _reports.odds_ratios(coef)})


FRAMES = {
    "top": lambda search: _subsets(search, search.top),
    "sizes": _sizes,
    "features": _features,
    "model": _model,
    "roc": lambda search: search.roc.to_frame(),
}


def _for_people(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Without the columns that say nothing."""
    frame = frame.dropna(axis=1, how="all")
    if "separated" in frame and not frame["separated"].any():
        return frame.drop(columns="separated")
    return frame


def _shares(search: "Search") -> dict[str, str]:
    """The columns of the features' table that tell features apart, and what each counts among."""
    kept, shares = len(search.top.auc), {}
    # Among all the subsets, every feature is equally frequent.
    if kept < search.counts[[Status.OK, Status.SEPARATED]].sum():
        shares["share_of_top"] = f"the top {counted(kept, 'subset')}"
    if len(search.fold_members):
        shares["share_of_folds"] = "the folds' winners"
    return shares


def report(search: "Search") -> Report:
    criterion = search.criterion.upper()
    winner = f"The best of {counted(search.counts.sum(), 'subset')} by {criterion} is"
    parts: list[Table | str] = [
        f"{winner} {listed(search.best, most=30)}, with an apparent AUC of "
        f"{search.apparent_auc:.3f}. {_expectation(search)}"
        if search.best
        else f"{winner} the one without features: none improves the fit enough to earn its place."
    ]
    sizes = search.to_frame("sizes")
    if len(judged := sizes.dropna(subset="honest_auc_error")):
        peak = judged.loc[judged["honest_auc"].idxmax()]
        enough = sizes[sizes["honest_auc"] >= peak["honest_auc"] - peak["honest_auc_error"]].iloc[0]
        if peak["honest_auc"] - 2 * peak["honest_auc_error"] <= 0.5:
            parts.append("No size does clearly better than chance, so the ranking may be noise.")
        elif enough["size"] < len(search.best):
            parts.append(
                f"Fewer features may do: the honest AUC at size {enough['size']} "
                f"({enough['features']}) is within one standard error of the highest."
            )
    top, shares = search.to_frame("top"), _shares(search)
    parts += [
        Table("The best subset of each size", _for_people(sizes)),
        Table(f"The best subsets by {criterion}", _for_people(top.head(_SUBSETS_SHOWN))),
    ]
    if shares:
        frame = search.to_frame("features").head(_FEATURES_SHOWN)[["feature", *shares]]
        parts.append(Table(f"How often each feature is in {listed([*shares.values()])}", frame))
    if search.best and search.top.status[0] == Status.OK:
        title = "The best subset's model, whose effects the choice has exaggerated"
        parts.append(Table(title, search.to_frame("model")))
        parts.append(
            f"For that model, Youden's cut-off is a probability of {search.roc.cutoff:.3g}, "
            f"with apparent sensitivity {search.roc.sensitivity:.2f} and specificity "
            f"{search.roc.specificity:.2f}."
        )
    return Report(f"Subsets of features for {search.roc.event}", [*parts, *_failures(search)])


def _expectation(search: "Search") -> str:
    mean, error = _honest(search, search.fold_auc)
    if np.isnan(mean):
        cause = "a class has only one row" if search.folds < 2 else "no fold was searched"
        return f"That is too high for new patients, and there is no honest AUC because {cause}."
    splits, scored = len(search.fold_auc), estimate(search.fold_auc).size
    return (
        f"On new patients expect about {mean:.3f} (standard error roughly {error:.3f}). That "
        f"honest AUC repeats the whole search inside each of {splits} folds "
        f"({splits // search.folds} x {search.folds}-fold cross-validation)"
        + ("." if scored == splits else f", of which {splits - scored} had no fit.")
    )


def _failures(search: "Search") -> list[str]:
    notes = []
    if separated := search.counts[Status.SEPARATED]:
        notes.append(
            f"The classes are separated by {counted(separated, 'subset')}. Such a subset is ranked "
            "by the limits of its AUC and BIC, but its coefficients need Firth's penalty. Check "
            "that no feature is derived from the outcome."
        )
    if unranked := search.counts[1:].sum() - separated:
        notes.append(
            f"Constant or dependent columns leave {counted(unranked, 'subset')} without a rank. "
            "`jaxstrijov diagnose` names such columns."
        )
    return notes


def plot(search: "Search", ax: "Axes | None") -> "list[Axes]":
    from matplotlib.ticker import MaxNLocator

    curves, growth, shares = axes = panels(ax, 1, 3, size=(13, 4.4))
    sizes = search.to_frame("sizes")
    _reports.plot_roc(search.roc, curves, "apparent AUC")
    growth.plot(sizes["size"], sizes["apparent_auc"], "o-", color=COLOURS[0], label="apparent")
    if not np.isnan(search.honest_auc):
        rates = np.linspace(0, 1, len(search.honest_sensitivity))
        points = np.append(0, rates), np.append(0, search.honest_sensitivity)
        curves.plot(*points, color=COLOURS[1], label=f"honest AUC {search.honest_auc:.3f}")
        curves.legend(frameon=False, loc="lower right")
        honest = sizes["size"], sizes["honest_auc"], sizes["honest_auc_error"]
        growth.errorbar(*honest, fmt="o-", color=COLOURS[1], label="honest, ± standard error")
    curves.set_title(f"The best subset for {plot_label(search.roc.event)}")
    growth.set(xlabel="Features", ylabel="AUC", title="The best subset of each size")
    growth.xaxis.set_major_locator(MaxNLocator(integer=True))
    growth.legend(frameon=False)
    features = search.to_frame("features").head(_FEATURES_SHOWN).iloc[::-1]
    position = np.arange(len(features))
    columns = _shares(search) or {"share_of_top": "all subsets"}
    height = 0.8 / len(columns)
    for place, (column, label) in enumerate(columns.items()):
        middle, colour = position + 0.4 - (place + 0.5) * height, COLOURS[column != "share_of_top"]
        shares.barh(middle, features[column], height, color=colour, label=label)
    # The legend gets a strip of its own, because bars may fill the whole width.
    shares.set_ylim(-0.5 - len(features) / 10, len(features) - 0.5)
    shares.legend(frameon=False, loc="lower center", ncols=2, fontsize="small")
    shares.set_yticks(position, map(plot_label, features["feature"]))
    shares.set(xlim=(0, 1), xlabel="Share with the feature")
    shares.set_title("Which features recur")
    return axes
