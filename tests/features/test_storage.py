import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from jaxstrijov import features


def block(primitive, field, columns, settings=None, words=None, cross_fitted=False):
    return {
        "primitive": primitive,
        "built_in": True,
        "fields": [dict(zip(("name", "kind", "channels", "longest"), field, strict=True))],
        "columns": columns,
        "least_length": 1,
        "standardise": True,
        "cross_fitted": cross_fitted,
        "settings": settings or {},
        "words": words or {},
    }


# A model in format 1, which every release must open. Never edit it: add the next format beside it.
VERSION_1 = {
    "format": "jaxstrijov.features",
    "version": 1,
    "classes": ["no", "yes"],
    "method": "logistic",
    "objects": 9,
    "blocks": [
        block("shapelets", ("pulse", "series", 1, 4), ["distance"], {"softness": 0.001}),
        block(
            "words",
            ("note", "text", 0, 0),
            ["ache", "fine"],
            {"unit": "words", "sizes": [1]},
            {"terms": ["ache", "fine"]},
        ),
        block(
            "evidence",
            ("home", "category", 0, 0),
            ["home"],
            None,
            {"cuts": [{"levels": ["rent"]}]},
            True,
        ),
    ],
}
ARRAYS_1 = {
    "coef": [[1.0, 10.0, 100.0, 1000.0]],
    "intercept": [-0.5],
    "spread": [1.0, 1.0, 1.0, 1.0],
    "baseline": [0.4],
    "penalty": 0.1,
    "losses": [],
    "0/parameters/patterns": [[[0.0, 1.0]]],
    "0/vocabulary/centre": [[10.0]],
    "0/vocabulary/scale": [[2.0]],
    "1/vocabulary/idf": [3.0, 4.0],
    "2/vocabulary/weights": [[-0.25], [0.5], [0.0]],
    "2/vocabulary/rows": [3, 6, 0],
    "2/vocabulary/sums": [[1.0], [3.0], [0.0]],
}


def write(path, arrays=ARRAYS_1, **changes):
    text = json.dumps(VERSION_1 | changes).encode()
    np.savez(path, model=np.frombuffer(text, np.uint8), **arrays)
    return path


def test_a_model_of_format_1_opens(tmp_path):
    model = features.load(write(tmp_path / "model.npz"))
    objects = {"pulse": [[10, 16]], "note": ["Fine, no ache"], "home": ["rent"]}
    assert model.scores(objects).item() == pytest.approx(2 + 6 + 80 + 500 - 0.5)
    assert model.predict(objects).tolist() == ["yes"]
    assert model.evidence()["weight"].tolist() == [-0.25, 0.5]
    with pytest.raises(ValueError, match="holds no cross-fitted rows"):
        model.transform(objects, training=True)


def test_damage_gets_one_message(tmp_path):
    path = tmp_path / "model.npz"
    features.load(write(path)).save(path)
    whole = path.read_bytes()
    flipped = whole[:100] + bytes([whole[100] ^ 255]) + whole[101:]
    # The zip directory then names bzip2 or LZMA as the compression.
    at = whole.index(b"PK\x01\x02") + 10
    misnamed = [whole[:at] + bytes([method]) + whole[at + 1 :] for method in (12, 14)]
    for content in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2], flipped, *misnamed):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is damaged, or is no saved features model"):
            features.load(path)
    pickled = ARRAYS_1 | {"coef": np.array([print], object)}
    for arrays in ({}, ARRAYS_1 | {"coef": [[1.0]]}, pickled):
        with pytest.raises(ValueError, match="is damaged"):
            features.load(write(path, arrays))


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    unknown = [VERSION_1["blocks"][0] | {"primitive": "wavelets"}]
    for changes in ({"version": 2, "blocks": None}, {"blocks": unknown}):
        with pytest.raises(ValueError, match=r"newer jaxstrijov.*Upgrade"):
            features.load(write(tmp_path / "model.npz", **changes))


def test_a_primitive_of_your_own_must_be_given_again(messages, tmp_path):
    def learn(generator, texts, target):
        return features.Learnt(["length"], {"unit": np.float64(2), "marks": ["£"], "at": (1, (2,))})

    def encode(texts, vocabulary):
        return [[len(text) / vocabulary["unit"]] for text in texts]

    # It shares a name with a built-in primitive, which must not take its place.
    own, (texts, y) = features.Primitive("words", learn, encode=encode, takes="text"), messages
    model = features.fit(texts, y, [own], method="ridge")
    model.save(path := tmp_path / "model")
    with pytest.raises(ValueError, match=r"the primitive 'words', which is not built in"):
        features.load(path)
    loaded = features.load(path, [own])
    np.testing.assert_array_equal(loaded.scores(texts), model.scores(texts))
    assert loaded.extractor.blocks[0].learnt.vocabulary == {
        "unit": 2,
        "marks": ["£"],
        "at": (1, (2,)),
    }


@pytest.mark.slow
def test_every_primitive_predicts_the_same_in_a_new_process(
    bumps, messages, applications, tmp_path
):
    X, y = bumps(120, 0)
    objects = applications[0][:120].assign(pulse=list(X), note=messages[0], time=np.arange(120))
    primitives = [make() for make in features.PRIMITIVES.values()]
    primitives += [features.lags(2), features.rolling([3]), features.seasonal(7).on("time")]
    model = features.fit(objects, y, primitives)
    model.save(tmp_path / "model.npz")
    pd.to_pickle(objects, tmp_path / "objects")
    script = (
        "import numpy, pandas; from jaxstrijov import features; "
        "numpy.save('scores', features.load('model.npz').scores(pandas.read_pickle('objects')))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npy"), model.scores(objects))
