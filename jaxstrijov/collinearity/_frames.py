"""A diagnosis and a redundancy as tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxstrijov._base.inputs import Names, labels
from jaxstrijov._base.text import listed
from jaxstrijov.collinearity import _words

if TYPE_CHECKING:
    from jaxstrijov.collinearity._diagnosis import Diagnosis
    from jaxstrijov.collinearity._redundancy import Redundancy

# A column's main partners: at most this many, each with this share of the first one's part.
_PARTNERS = 3
_PARTNER_SHARE = 0.2


def names_of(found: "Diagnosis") -> Names:
    """What to call the columns."""
    return labels(found.names, len(found.vif))


def belsley_names(found: "Diagnosis") -> Names:
    """The same, after the constant if Belsley's table has one."""
    return ("(constant)",) * (len(found.condition_indices) - len(found.vif)) + names_of(found)


def columns(found: "Diagnosis") -> pd.DataFrame:
    """A row for each column."""
    names = np.array(names_of(found), dtype=object)
    varying, closest, correlation = _closest(found.correlation)
    related = correlation != 0
    frame = pd.DataFrame(
        {
            "column": names,
            "vif": found.vif,
            "depends_most_on": _partners(found, varying),
            "closest": np.where(related, names[closest], np.nan),
            "correlation": np.where(related, correlation, np.nan),
        }
    )
    if found.target_correlation is not None:
        frame["target_correlation"] = np.where(varying, found.target_correlation, np.nan)
    if found.removal_order is not None:
        frame["removal_step"] = np.argsort(found.removal_order) + 1
    return frame


def _closest(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each column varies, the other column nearest to it, and their correlation."""
    varying = np.diagonal(correlation) > 0
    np.fill_diagonal(correlation, 0)
    closest = np.array([np.abs(row).argmax() for row in correlation])
    return varying, closest, correlation[np.arange(len(closest)), closest]


def _partners(found: "Diagnosis", varying: np.ndarray) -> list[str | None]:
    """For each multicollinear column, those that it depends on most."""
    names, regression = names_of(found), found.regression
    errors = np.sqrt(np.where(varying, found.variance, 1))

    def partners(column: int) -> str | None:
        sizes = np.abs(regression[column])
        if np.isfinite(found.vif[column]):
            # As in a t statistic: partners that are collinear among themselves get large
            # coefficients by chance.
            sizes = sizes / errors
        large = np.flatnonzero(sizes > _PARTNER_SHARE * sizes.max())
        main = large[np.argsort(-sizes[large], kind="stable")[:_PARTNERS]]
        return listed([names[j] for j in main]) or None

    return [partners(j) if high else None for j, high in enumerate(found.multicollinear())]


def components(found: "Diagnosis") -> tuple[np.ndarray, np.ndarray]:
    """Condition indices and proportions, with the infinite components summed into one.

    Each of those alone depends on an arbitrary basis.
    """
    rank, proportions = found.rank, found._proportions
    merged = np.vstack([proportions[:rank], proportions[rank:].sum(axis=0)])
    indices = found.condition_indices[: rank + 1]
    return indices, merged[: len(indices)]


def belsley(found: "Diagnosis") -> pd.DataFrame:
    """A row for each component."""
    indices, proportions = components(found)
    frame = pd.DataFrame(proportions, columns=list(belsley_names(found)))
    frame.insert(0, "(condition index)", indices, allow_duplicates=True)
    return frame


def groups(found: "Diagnosis") -> pd.DataFrame:
    """Groups in which every pair of columns is correlated, the largest first."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    names, closeness = names_of(found), found.correlation
    distances = squareform(np.abs(closeness, out=closeness), checks=False)
    distances *= -2
    distances += 2
    if not (distances < _words.DELTA).any():
        return pd.DataFrame()
    # Linking by the nearest pair would chain a whole spectrum into one group.
    tree = linkage(distances, "complete")
    label = fcluster(tree, _words.DELTA, "distance")
    members = [np.flatnonzero(label == group) for group in dict.fromkeys(label)]
    rows = []
    for group in sorted((group for group in members if len(group) > 1), key=len, reverse=True):
        row = {
            "columns": _words.spans(group, names, most=4),
            "count": len(group),
            "least |r|": closeness[np.ix_(group, group)].min(),
        }
        if found.target_correlation is not None:
            best = group[np.abs(found.target_correlation[group]).argmax()]
            row |= {"nearest the target": names[best], "its r": found.target_correlation[best]}
        rows.append(row)
    return pd.DataFrame(rows)


def redundancy(found: "Redundancy") -> pd.DataFrame:
    """A row for each model and threshold."""
    s0, models = np.ravel(found.s0), np.arange(np.size(found.status))
    return pd.DataFrame(
        {
            "model": models.repeat(len(s0)),
            "s0": np.tile(s0, len(models)),
            "removable": np.ravel(found.removable),
            "max_vif": np.repeat(found.max_vif, len(s0)),
            "stability": np.repeat(found.stability, len(s0)),
        }
    )
