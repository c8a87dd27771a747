"""A caller's features and outcome, encoded and checked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.encoding import Encoding, encode
from jaxstrijov._base.outcomes import Outcome, two_classes

# A Newton step costs the cube of the columns: beyond this, many seconds each.
_MOST_COLUMNS = 5000


class Table(NamedTuple):
    """Numbers to fit, with the names of their columns and of the event."""

    data: inputs.Data
    encoding: Encoding
    event: str


def outcome(y: Any, event: Any = None, any_share: bool = False) -> Outcome:
    """The outcome as 0 and 1. JAX arrays pass as they are, as do shares of events if allowed."""
    if callers.from_jax(y):
        if event is not None and event != 1:
            raise ValueError("In a JAX array the event is 1. Pass y == event in place of y.")
        return Outcome(y, "y = 1")
    if any_share and (values := np.asarray(y)).dtype.kind in "biuf":  # noqa: SIM102
        if np.all((values >= 0) & (values <= 1)):
            return Outcome(values, "y = 1")
    return two_classes(y, event)


def read(
    X: Any,
    y: Any,
    weights: Any = None,
    *others: Any,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
    any_share: bool = False,
) -> Table:
    """Encode and check a table. `others` are the call's other arguments, which may be JAX's."""
    inputs.check_aligned(X=X, y=y, weights=weights)
    y, event = outcome(y, event, any_share)
    X, encoding = features(X, categorical)
    return Table(inputs.data(X, y, weights, *others), encoding, event)


def features(X: Any, categorical: Sequence[str | int] | None) -> tuple[Array, Encoding]:
    """The columns to fit, and how the features became them."""
    if not callers.from_jax(X):
        X, encoding = encode(X, categorical)
    elif categorical is not None and np.size(categorical):
        raise ValueError(
            "categorical needs a NumPy array or a DataFrame. Encode a JAX array first."
        )
    else:
        encoding = Encoding(None, (None,) * inputs.matrix(X).shape[1])
    if X.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"X has {X.shape[1]:,} columns, and a logistic fit takes {_MOST_COLUMNS:,} at most. "
            "Select some of them first."
        )
    return X, encoding
