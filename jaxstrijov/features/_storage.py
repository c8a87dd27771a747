"""A saved model is one .npz file: arrays of numbers, and a JSON description in the array "model".

Every later release must read version 1, and give the same rows for it. So a built-in primitive
never changes its meaning: a better one gets a new name. The names of the targets are optional.
"""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxstrijov._base import decoding, files
from jaxstrijov.features import _defaults
from jaxstrijov.features._blocks import Block
from jaxstrijov.features._extractor import Extractor
from jaxstrijov.features._forecast import Forecaster
from jaxstrijov.features._frame import Learnt, Primitive
from jaxstrijov.features._model import Model
from jaxstrijov.features._objects import Field

_FORMAT, _VERSION = "jaxstrijov.features", 1
_ARRAYS = ("coef", "intercept", "spread", "baseline", "penalty", "losses")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def save(saved: Model | Forecaster, path: Path) -> None:
    """Write a model atomically."""
    model = saved.model if isinstance(saved, Forecaster) else saved
    arrays: dict[str, Any] = {name: np.asarray(getattr(model, name)) for name in _ARRAYS}
    description = {
        "format": _FORMAT,
        "version": _VERSION,
        "classes": model.classes,
        "method": model.method,
        "objects": model.objects,
        "targets": model.targets,
        "blocks": [_described(*pair, arrays) for pair in enumerate(model.extractor.blocks)],
    }
    if isinstance(saved, Forecaster):
        description["forecast"] = {"length": saved.length, "period": saved.period}
        description["series"] = saved.name
        arrays["recent"] = saved.recent
    arrays["model"] = np.frombuffer(json.dumps(description, default=_plain).encode(), np.uint8)
    if sum(array.nbytes for array in arrays.values()) > decoding.MAX_BYTES:
        raise ValueError("The model is past the limit of 1 GiB for a file. Use fewer features.")
    with files.atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise ValueError(
        f"A model cannot be saved with {value!r} in it. Classes and vocabularies may hold numbers, "
        "text, lists, tuples and arrays of numbers. For such classes, fit again to y.astype(str)."
    )


def _described(number: int, block: Block, arrays: dict[str, Any]) -> dict[str, Any]:
    """A block's description. Its arrays are added to `arrays`."""
    learnt, primitive = block.learnt, block.primitive
    for part, entries in (("parameters", learnt.parameters), ("vocabulary", learnt.vocabulary)):
        for key, value in entries.items():
            if isinstance(value, np.ndarray):
                arrays[f"{number}/{part}/{key}"] = (
                    value if value.dtype.kind != "O" else _plain(value)
                )
    ours, entries = _defaults.built_in().get(primitive.name), learnt.vocabulary
    return {
        "primitive": primitive.name,
        "built_in": bool(ours and (ours.apply, ours.encode) == (primitive.apply, primitive.encode)),
        "fields": [field._asdict() for field in block.fields],
        "columns": learnt.columns,
        "least_length": learnt.least_length,
        "standardise": learnt.standardise,
        "cross_fitted": learnt.training is not None,
        "settings": {k: v for k, v in entries.items() if not isinstance(v, np.ndarray | list)},
        "words": {key: value for key, value in entries.items() if isinstance(value, list)},
    }


def load(path: str | Path, primitives: Sequence[Primitive] = ()) -> Any:
    """Read the `Model` or `Forecaster` that `save` wrote. Nothing in the file is run.

    Args:
        path: The file.
        primitives: Any of your own that the model uses. The file holds what they learnt and their
            names, but not their code.

    Raises:
        ValueError: If the file is damaged or from a newer release, or a primitive is missing.
    """
    path = Path(path)
    content = decoding.read_bytes(path)
    damaged = ValueError(
        f"{path} is damaged, or is no saved features model. Copy it again, or fit and save anew."
    )
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        size = sum(member.file_size for member in archive.infolist())
        # NumPy trusts an array's header, and may stop reading before the checksum.
        if size > decoding.MAX_BYTES or archive.testzip() is not None:
            raise damaged
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
        description = json.loads(arrays["model"].tobytes())
        if description["format"] != _FORMAT:
            raise damaged
        newer = description["version"] > _VERSION
        own = {primitive.name: primitive for primitive in primitives}
        blocks = () if newer else description["blocks"]
        sources = [_defaults.built_in() if block["built_in"] else own for block in blocks]
        absent = [
            b for b, known in zip(blocks, sources, strict=True) if b["primitive"] not in known
        ]
        if not newer and not absent:
            return _assembled(description, arrays, sources)
    except _DAMAGE:
        raise damaged from None
    if newer or absent[0]["built_in"]:
        needs = f"format {description['version']}" if newer else repr(absent[0]["primitive"])
        raise ValueError(
            f"{path} comes from a newer jaxstrijov: it uses {needs}, which this release does not "
            "know. Upgrade jaxstrijov."
        )
    raise ValueError(
        f"{path} uses the primitive {absent[0]['primitive']!r}, which is not built in. Load it in "
        "Python with features.load(path, primitives=[...])."
    )


def _assembled(
    description: dict[str, Any], arrays: dict[str, np.ndarray], sources: list[dict[str, Primitive]]
) -> Model | Forecaster:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    blocks = []
    for number, (entry, known) in enumerate(zip(description["blocks"], sources, strict=True)):
        settings = {key: _frozen(value) for key, value in entry["settings"].items()}
        learnt = Learnt(
            tuple(entry["columns"]),
            settings | entry["words"] | under(f"{number}/vocabulary/"),
            under(f"{number}/parameters/"),
            entry["least_length"],
            entry["standardise"],
            np.zeros(0) if entry["cross_fitted"] else None,
        )
        fields = tuple(Field(**field) for field in entry["fields"])
        primitive = known[entry["primitive"]]
        blocks.append(Block(primitive, fields, learnt))
    extractor, classes = Extractor(tuple(blocks)), _frozen(description["classes"])
    numbers: dict[str, Any] = {name: arrays[name][()] for name in _ARRAYS}
    if numbers["coef"].shape != (len(numbers["intercept"]), len(extractor.columns)):
        raise ValueError("The coefficients do not match the columns.")
    facts = {key: description[key] for key in ("method", "objects")}
    targets = tuple(description.get("targets", ()))
    model = Model(**numbers, **facts, extractor=extractor, classes=classes, targets=targets)
    if "forecast" in description:
        name = description.get("series", "")
        return Forecaster(model, arrays["recent"], **description["forecast"], name=name)
    return model


def _frozen(value: Any) -> Any:
    """JSON writes a tuple as a list."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
