import jax
import numpy as np
import pandas as pd
import pytest

from jaxstrijov import collinearity, logistic, selection
from jaxstrijov._base.results import Result, static


class Slopes(Result):
    coef: np.ndarray
    names: tuple[str, ...] = static()

    def to_frame(self):
        return pd.DataFrame({"column": self.names, "coef": self.coef})


def test_a_notebook_shows_the_table_with_names_as_text():
    html = Slopes(np.array([1.5, 2.5]), ("<b>age", "dose"))._repr_html_()
    assert all(cell in html for cell in ("<td>&lt;b&gt;age</td>", "<td>2.5</td>"))


def test_a_notebook_shows_the_fields_of_a_batch():
    batch = jax.vmap(lambda coef: Slopes(coef, ("a", "b")))(np.ones((9, 2), np.float32))
    assert "<td>float32[9, 2]</td>" in batch._repr_html_()


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: collinearity.diagnose(X),
        lambda X, y: collinearity.redundancy(X, y, np.ones(2)),
        selection.lasso_path,
        selection.ridge_leave_one_out,
        logistic.fit,
        lambda X, y: logistic.fit_many(X, y[None]),
        lambda X, y: logistic.roc(y, X[:, 0]),
        lambda X, y: logistic.bootstrap(X, y, 3),
        lambda X, y: logistic.cross_validate(X, y, 2, 1),
    ],
)
def test_a_batch_prints_as_its_fields_and_says_how_to_take_one(call):
    outline = jax.eval_shape(jax.vmap(call), np.ones((3, 20, 2)), np.ones((3, 20)))
    batch = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), outline)
    assert str(batch) == repr(batch)
    assert type(batch).__name__ in batch._repr_html_()
    for show in {"to_frame", "report", "plot"} & set(dir(batch)):
        with pytest.raises(ValueError, match="This is a batch"):
            getattr(batch, show)()
    assert not jax.tree.map(lambda a: a[0], batch)._is_batch()
