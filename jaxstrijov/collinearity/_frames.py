"""A diagnosis as tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxstrijov._base.inputs import Names, labels
from jaxstrijov._base.text import listed
from jaxstrijov.collinearity import _words

if TYPE_CHECKING:
    from jaxstrijov.collinearity._diagnosis import Diagnosis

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
    varying = np.diagonal(found.correlation) > 0
    closeness = np.abs(found.correlation)
    np.fill_diagonal(closeness, 0)
    closest, related = closeness.argmax(axis=1), closeness.any(axis=1)

    def partners(column: int) -> str | None:
        sizes = np.abs(found.regression[column])
        if np.isfinite(found.vif[column]):
            # As in a t statistic: partners that are collinear among themselves get large
            # coefficients by chance.
            sizes = sizes / np.sqrt(np.where(varying, found.variance, 1))
        main = np.argsort(-sizes, kind="stable")[:_PARTNERS]
        return listed([names[j] for j in main if sizes[j] > _PARTNER_SHARE * sizes.max()]) or None

    frame = pd.DataFrame(
        {
            "column": names,
            "vif": found.vif,
            "depends_most_on": [
                partners(j) if high else None for j, high in enumerate(found.multicollinear())
            ],
            "closest": np.where(related, names[closest], np.nan),
            "correlation": np.where(
                related, found.correlation[np.arange(len(names)), closest], np.nan
            ),
        }
    )
    if found.target_correlation is not None:
        frame["target_correlation"] = np.where(varying, found.target_correlation, np.nan)
    if found.removal_order is not None:
        frame["removal_step"] = np.argsort(found.removal_order) + 1
    return frame


def components(found: "Diagnosis") -> tuple[np.ndarray, np.ndarray]:
    """Condition indices and proportions, with the infinite components summed into one.

    Each of those alone depends on an arbitrary basis.
    """
    rank, proportions = found.rank, found.variance_proportions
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

    if not found.correlated().any():
        return pd.DataFrame()
    names, closeness = names_of(found), np.abs(found.correlation)
    # Linking by the nearest pair would chain a whole spectrum into one group.
    tree = linkage(squareform(2 * (1 - closeness), checks=False), "complete")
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
