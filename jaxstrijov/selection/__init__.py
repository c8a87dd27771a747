"""Linear models and feature selectors, for one table or a batch of them."""

from jaxstrijov.selection._compare import Comparison, compare
from jaxstrijov.selection._criteria import Criteria, criteria
from jaxstrijov.selection._fit import Fit, squared_error
from jaxstrijov.selection._lasso import elastic_net, lasso
from jaxstrijov.selection._least_squares import least_squares
from jaxstrijov.selection._leave_one_out import LeaveOneOut, ridge_leave_one_out
from jaxstrijov.selection._paths import Path, elastic_net_path, lars_path, lasso_path
from jaxstrijov.selection._qpfs import qpfs_importance
from jaxstrijov.selection._ridge import ridge
from jaxstrijov.selection._selectors import SELECTORS, Selector, select, selector

__all__ = [
    "SELECTORS",
    "Comparison",
    "Criteria",
    "Fit",
    "LeaveOneOut",
    "Path",
    "Selector",
    "compare",
    "criteria",
    "elastic_net",
    "elastic_net_path",
    "lars_path",
    "lasso",
    "lasso_path",
    "least_squares",
    "qpfs_importance",
    "ridge",
    "ridge_leave_one_out",
    "select",
    "selector",
    "squared_error",
]
