"""From text to the terms that are counted."""

import dataclasses
import functools
from collections.abc import Iterable

import Stemmer

from jaxstrijov._base import inputs
from jaxstrijov._base.tokens import tokenise

# The closed word classes of English, and what an apostrophe leaves behind.
_ENGLISH = """
    a an the this that these those each every either neither some any no all both few many much
    more most less least several such other others another same own enough i me my mine myself we
    us our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves one anybody anyone anything everybody
    everyone everything nobody none nothing somebody someone something who whom whose which what
    when where why how whoever whatever whichever whenever wherever about above across after
    against along among amongst around as at before behind below beneath beside besides between
    beyond by despite down during except for from in inside into of off on onto out outside over
    per since than through throughout to toward towards under until up upon via with within
    without and but or nor so yet although because if though unless whereas whereby wherein
    whether while am is are was were be been being have has had having do does did doing done can
    cannot could may might must shall should will would again almost already also always anywhere
    else elsewhere even ever furthermore hence here however indeed just moreover namely never
    nevertheless not now often once only otherwise perhaps please quite rather sometimes somewhere
    still then there thereby therefore therein thus together too very eg etc ie s t ll ve
"""

_stemmer = functools.cache(Stemmer.Stemmer)


@dataclasses.dataclass(frozen=True, init=False)
class Analyzer:
    """Splits text into lower-case words, drops stop words, and stems the rest.

    Args:
        language: One of Snowball's stemmers, or None for no stemming.
        stop_words: By default, function words for English and none for other languages.

    >>> from jaxstrijov import ranking
    >>> ranking.Analyzer()("The wings of supersonic aircraft")
    ['wing', 'superson', 'aircraft']
    >>> ranking.Analyzer("german", stop_words=["die"])("Die Häuser")
    ['haus']
    """

    language: str | None
    stop_words: frozenset[str] = dataclasses.field(repr=False)

    def __init__(
        self, language: str | None = "english", stop_words: Iterable[str] | None = None
    ) -> None:
        if language is not None:
            inputs.choice(language, "language", Stemmer.algorithms())
        if stop_words is None:
            stop_words = _ENGLISH if language in ("english", "porter") else ""
        text = stop_words if isinstance(stop_words, str) else " ".join(stop_words)
        object.__setattr__(self, "language", language)
        object.__setattr__(self, "stop_words", frozenset(tokenise(text)))

    def __call__(self, text: str) -> list[str]:
        """The terms of a text, in order."""
        stop_words = self.stop_words
        words = [word for word in tokenise(text) if word not in stop_words]
        return _stemmer(self.language).stemWords(words) if self.language else words
