"""scikit-learn's arguments as the library takes them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from jaxstrijov._base import inputs


def seed_of(random_state: Any) -> int:
    """An integer as it is, so that an adapter equals the plain call; otherwise a draw."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def training_table(estimator: Any, X: Any, y: Any, **checks: Any) -> tuple[Any, np.ndarray]:
    """X and y after scikit-learn's checks. A DataFrame keeps its names, in errors too."""
    if isinstance(X, pd.DataFrame):
        inputs.numeric(X, "X")
    X, y = validate_data(estimator, X, y, **checks)
    names = getattr(estimator, "feature_names_in_", None)
    return X if names is None else pd.DataFrame(X, columns=names), y
