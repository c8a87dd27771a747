import jax
import numpy as np
import pandas as pd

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
