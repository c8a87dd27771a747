"""A differentiable stand-in for average precision, and constants tuned on it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch, superposition
from jaxstrijov._base import callers, inputs, linalg
from jaxstrijov.ranking._candidates import QTF
from jaxstrijov.ranking._leaves import LEAVES
from jaxstrijov.ranking._measures import ranks_by_sorting
from jaxstrijov.ranking._scoring import Scorer
from jaxstrijov.superposition import Formula

# The stand-in costs the square of a list's length, so tuning sees the top of a sample of queries.
_LIST_LENGTH = 96
_QUERIES = 64
_STEPS = 25
_LEARNING_RATE = 0.15
# The pairs of one such list take two gigabytes.
_LONGEST_LIST = 2**14


def smooth_average_precision(
    scores: Any, relevant: Any, present: Any = None, temperature: float = 0.1
) -> callers.Array:
    """Average precision in which "j ranks above i" is `sigmoid((s_j - s_i) / temperature)`.

    This is Smooth-AP (Brown et al., 2020). It tends to the average precision of the list as the
    temperature falls. Its cost is the square of the list's length, which may be up to 16,384.

    Args:
        scores: [..., document].
        relevant: The same shape; a grade of 1 or more for a relevant document, and 0 for another.
        present: The same shape; 0 for padding. By default, all ones.
        temperature: The gap in score over which the order blurs.

    Returns:
        [...], which is 0 for a list with nothing relevant.

    >>> from jaxstrijov import ranking
    >>> print(ranking.smooth_average_precision([3, 2, 1], [0, 1, 0], temperature=0.01))
    0.5
    """
    temperature = inputs.number(temperature, "temperature", 0, strict=True)
    given = {"scores": scores, "relevant": relevant}
    inputs.check_aligned(**given, present=present)
    given["present"] = np.ones(np.shape(scores)) if present is None else present
    dtype = callers.float_dtype(given, temperature)
    arrays: list[callers.Array]
    if callers.from_jax(given, temperature):
        arrays = [jnp.asarray(value, dtype) for value in given.values()]
    else:
        arrays = [inputs.numeric(value, name) for name, value in given.items()]
    if len(shapes := {array.shape for array in arrays}) > 1 or () in shapes:
        raise ValueError(f"scores, relevant and present must be lists of one shape, not {shapes}.")
    *lists, length = arrays[0].shape
    if length > _LONGEST_LIST:
        raise ValueError(
            f"A list has {length:,} documents, and the limit is {_LONGEST_LIST:,}. Keep its top."
        )
    if callers.from_jax(arrays) or not arrays[0].size:
        return callers.call(_smooth, *arrays, temperature)
    padded = tuple(inputs.pad_rows(array.reshape(-1, length).T).T for array in arrays)
    item_bytes = 8 * padded[0].shape[1] ** 2
    values = batch.map(_of_list, padded, temperature, item_bytes=item_bytes, label="Lists")
    return values.reshape(lists)[()]


def _of_list(columns: tuple[jax.Array, ...], temperature: jax.Array) -> jax.Array:
    return _smooth(*columns, temperature)


@jax.jit
def _smooth(
    scores: jax.Array, relevant: jax.Array, present: jax.Array, temperature: Any
) -> jax.Array:
    scores = jnp.where(present > 0, scores, 0) / temperature
    relevant = jnp.clip(relevant, 0, 1) * present
    above = jax.nn.sigmoid(scores[..., None, :] - scores[..., :, None])
    # A document is half above itself, and counts wholly.
    counts = 0.5 + linalg.matmul(above, jnp.stack([relevant, present], axis=-1))
    return linalg.divide((relevant * counts[..., 0] / counts[..., 1]).sum(-1), relevant.sum(-1))


class _Lists(NamedTuple):
    """Short lists [query, place], and for each of their postings the place that it adds to."""

    relevant: jax.Array
    present: jax.Array
    place: jax.Array
    qtf: jax.Array


def tuned(
    formulas: Sequence[Formula], grammar: superposition.Grammar, scorer: Scorer, leader: Formula
) -> list[Formula]:
    """The formulas with constants tuned on the documents that the leader ranks highest."""
    candidates, judged = scorer.candidates, scorer.judged
    ranks = ranks_by_sorting(judged.starts, scorer.scores(leader))
    useful = np.unique(judged.hit_query[ranks[judged.hits] <= _LIST_LENGTH])
    chosen = useful[
        np.unique(np.linspace(0, len(useful) - 1, min(_QUERIES, len(useful)), dtype=int))
    ]
    row = np.full(len(judged.queries), -1)
    row[chosen] = np.arange(len(chosen))
    row = np.repeat(row, np.diff(judged.starts))
    place = np.where((row >= 0) & (ranks <= _LIST_LENGTH), row * _LIST_LENGTH + ranks - 1, -1)
    if not (listed := place >= 0).any():
        return list(formulas)

    relevant, present = np.zeros((2, _QUERIES, _LIST_LENGTH), np.float32)
    relevant.flat[place[listed]], present.flat[place[listed]] = judged.grades[listed] >= 1, 1
    postings = np.flatnonzero(listed[candidates.posting_candidate])
    # Padding repeats postings with a weight of zero, up to a power of two.
    padded = np.resize(postings, 1 << len(postings).bit_length())
    points = candidates.points[candidates.posting_point[padded]].astype(np.float32)
    weight = points[:, QTF] * (np.arange(len(padded)) < len(postings))
    places = place[candidates.posting_candidate[padded]].astype(np.int32)
    X = points[:, [list(LEAVES).index(leaf) for leaf in grammar.leaves]]
    with callers.float64():
        X, lists = jnp.asarray(X), _Lists(*map(jnp.asarray, (relevant, present, places, weight)))
        return superposition.tune(
            formulas, grammar, _loss, X, lists, steps=_STEPS, learning_rate=_LEARNING_RATE, digits=3
        )


def _loss(values: jax.Array, lists: _Lists) -> jax.Array:
    sums = jax.ops.segment_sum(values * lists.qtf, lists.place, lists.present.size)
    scores = sums.reshape(lists.present.shape)
    # In units of each list's spread, so that a formula gains nothing by its scale.
    share = linalg.divide(lists.present, lists.present.sum(axis=1, keepdims=True))
    centred = scores - (share * scores).sum(axis=1, keepdims=True)
    spread = linalg.root((share * centred**2).sum(axis=1, keepdims=True))
    return -smooth_average_precision(
        linalg.divide(centred, spread), lists.relevant, lists.present
    ).sum()
