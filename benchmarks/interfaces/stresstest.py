import jax
import numpy as np
from sklearn.linear_model import LassoLarsCV

from benchmarks.interfaces.cases import Call, Command, Table, regression, saved
from jaxstrijov import stresstest

KEY, REPLICATES = jax.random.key(0), 10
DESIGN = "adequate_correlated"
LOOP_SCRIPT = """
import numpy as np, pandas as pd
from sklearn.linear_model import LassoLarsCV
X, rng = pd.read_csv("table.csv").drop(columns="y").to_numpy(), np.random.default_rng(0)
for _ in range(50):
    y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
    print(LassoLarsCV().fit(X, y).coef_)
"""


def shape(X):
    return {"rows": len(X), "features": X.shape[1]}


def numpy_draw(X, y):
    return regression(*X.shape)


def lasso_loop(count):
    return lambda X, y: [LassoLarsCV().fit(*regression(*X.shape)) for _ in range(count)]


def planted_draw(X, y):
    standard = (X - X.mean(0)) / X.std(0)
    return standard[:, :5].sum(axis=1) + np.random.default_rng(0).normal(size=len(X))


CASES = [
    Call(
        "design, mixture",
        lambda X, y: stresstest.design(DESIGN, **shape(X))(KEY),
        "NumPy",
        numpy_draw,
        "and a draw",
    ),
    Call(
        "autoregressive",
        lambda X, y: stresstest.autoregressive(**shape(X))(KEY),
        "NumPy",
        numpy_draw,
        "and a draw",
    ),
    Call("planted", lambda X, y: stresstest.planted(X)(KEY), "NumPy", planted_draw, "and a draw"),
    Call(
        "replicate",
        lambda X, y: stresstest.replicate(KEY, stresstest.design(DESIGN, **shape(X)), "lasso"),
        "`LassoLarsCV`",
        lasso_loop(1),
    ),
    Call(
        "run",
        lambda X, y: stresstest.run("lasso", DESIGN, k=0.8, replicates=REPLICATES, **shape(X)),
        "a `LassoLarsCV` loop",
        lasso_loop(REPLICATES),
    ),
    Command(
        "stresstest",
        lambda *table: f"--like {saved(*table)} --selectors lasso",
        "a `LassoLarsCV` loop",
        LOOP_SCRIPT,
        "`--like`, with the lasso",
    ),
]
PAPER = Call("paper", lambda count: stresstest.paper("ridge", replicates=count), note="with ridge")
TABLES = [
    Table("{:,} x {}", [(50, 5), (1000, 50), (10_000, 50)], regression, CASES),
    Table("{} a design", [(1,), (2,), (20,)], lambda replicates: (replicates,), [PAPER]),
]
