import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def bumps():
    """Noise with a bump that points up or down, somewhere in 30 points."""

    def draw(count, seed):
        rng = np.random.default_rng(seed)
        y, time = np.arange(count) % 2, np.arange(30)
        bump = np.exp(-(((time - rng.uniform(5, 25, (count, 1))) / 2) ** 2))
        X = 0.4 * rng.normal(size=(count, 30)) + 3 * bump * (2 * y[:, None] - 1)
        return (X - X.mean(axis=1, keepdims=True))[:, None], y

    return draw


@pytest.fixture(scope="session")
def applications():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "id": [f"c{j}" for j in range(400)],
            "age": rng.integers(18, 70, 400).astype(float),
            "home": rng.choice(["own", "rent", "free"], 400),
        }
    )
    X.loc[::8, "age"] = np.nan
    logits = 2 * (X["home"] == "rent") + 2 * X["age"].isna() - 1
    y = pd.Series(np.where(rng.random(400) < 1 / (1 + np.exp(-logits)), "yes", "no"))
    X.loc[y.index[y == "yes"][:5], "home"] = "boat"
    return X, y


@pytest.fixture(scope="session")
def messages():
    rng = np.random.default_rng(0)
    common = ["the", "a", "to", "you", "and", "is", "now", "for", "it", "on"]
    topics = {
        "spam": ["win", "prize", "cash", "£100", "claim"],
        "ham": ["home", "soon", "lunch", "love", "mum"],
    }
    y = rng.choice(list(topics), 120)
    texts = [" ".join([*rng.choice(common, 5), *rng.choice(topics[topic], 2)]) for topic in y]
    return texts, y
