"""Tf-idf of word and character n-grams, as sparse matrices."""

import array
import collections
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from jaxstrijov._base import inputs
from jaxstrijov._base.tokens import tokenise
from jaxstrijov.features._frame import Learnt, Primitive, Vocabulary, picklable

# With more texts than this, a term that occurs in only one is noise and is dropped.
_FEW_TEXTS = 100
_LONGEST_GRAM = 16


@picklable
def words(shortest: int = 1, longest: int = 2, most: int = 200_000) -> Primitive:
    """Tf-idf of runs of words, in lower case and any script.

    A term that occurs tf times, and in df of the m training texts, has the weight
    `(1 + ln tf) * (1 + ln((1 + m) / (1 + df)))`. Each row is then scaled to length 1. With over 100
    training texts, a term needs to occur in two.

    Args:
        shortest: The fewest words in a term.
        longest: The most words in a term.
        most: Keep only this many terms, those in the most texts.
    """
    return _tf_idf("words", shortest, longest, most)


@picklable
def characters(shortest: int = 2, longest: int = 4, most: int = 200_000) -> Primitive:
    """Tf-idf of runs of characters, which see spelling, digits and punctuation. See `words`.

    A run does not cross white space, but includes the space before or after a word.
    """
    return _tf_idf("characters", shortest, longest, most)


def _tf_idf(unit: str, shortest: int, longest: int, most: int) -> Primitive:
    shortest = inputs.count(shortest, "shortest", high=_LONGEST_GRAM)
    sizes = tuple(range(shortest, inputs.count(longest, "longest", shortest, _LONGEST_GRAM) + 1))
    most = inputs.count(most, "most")

    def learn(generator: np.random.Generator, texts: list[str], target: Any) -> Learnt:
        index = _numbering()
        found = np.bincount(_counts(texts, unit, sizes, index).indices, minlength=len(index))
        terms = list(index)
        frequent = np.flatnonzero(found > (len(texts) > _FEW_TEXTS))
        # The alphabet breaks ties, so that the order of the texts does not matter.
        kept = np.array(sorted(frequent, key=terms.__getitem__), int)
        kept = kept[np.sort(np.argsort(-found[kept], kind="stable")[:most])]
        terms = [terms[j] for j in kept]
        idf = 1 + np.log((1 + len(texts)) / (1 + found[kept]))
        vocabulary = {"unit": unit, "sizes": sizes, "terms": terms, "idf": idf}
        return Learnt([f'{unit} "{term}"' for term in terms], vocabulary, standardise=False)

    return Primitive(unit, learn, encode=_encode, takes="text")


def _encode(texts: list[str], vocabulary: Vocabulary) -> scipy.sparse.csr_array:
    index = dict(zip(vocabulary["terms"], itertools.count()))
    matrix = _counts(texts, vocabulary["unit"], vocabulary["sizes"], index)
    matrix.sort_indices()
    matrix.data = (1 + np.log(matrix.data, dtype=np.float64)) * vocabulary["idf"][matrix.indices]
    filled = np.diff(matrix.indptr)
    squares = np.add.reduceat(matrix.data**2, matrix.indptr[:-1][filled > 0])
    matrix.data /= np.repeat(np.sqrt(squares), filled[filled > 0])
    return matrix


def _numbering() -> dict[str, int]:
    """An index that gives each new term the next number."""
    return collections.defaultdict(itertools.count().__next__)


def _counts(texts: list[str], unit: str, sizes: Sequence[int], index: dict[str, int]) -> Any:
    """[text, term]."""
    if unit == "words":
        return _tally((map(" ".join, _runs(tokenise(text), sizes)) for text in texts), index)
    # Each different word is cut into runs only once.
    seen = _numbering()
    in_texts = _tally((unicodedata.normalize("NFC", text).lower().split() for text in texts), seen)
    return in_texts @ _tally((_runs(f" {word} ", sizes) for word in seen), index)


def _runs(items: Any, sizes: Sequence[int]) -> Iterator[Any]:
    return (items[at : at + size] for size in sizes for at in range(len(items) - size + 1))


def _tally(rows: Iterable[Iterable[str]], index: dict[str, int]) -> scipy.sparse.csr_array:
    """How often each row holds each term. Only a `_numbering` takes in new terms."""
    columns, ends = array.array("i"), array.array("i", [0])
    grows = isinstance(index, collections.defaultdict)
    for terms in rows:
        columns.extend(
            map(index.__getitem__, terms if grows else filter(index.__contains__, terms))
        )
        ends.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.array(columns), np.array(ends)
    matrix = scipy.sparse.csr_array(entries, shape=(len(ends) - 1, len(index)))
    matrix.sum_duplicates()
    return matrix
