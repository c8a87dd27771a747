"""Text to words, in any script."""

import string
import unicodedata

import regex

# Chinese and Japanese put no spaces between words, so each of these characters stands alone.
_UNSPACED = r"[\p{script=Han}\p{script=Hiragana}]"

WORD = rf"{_UNSPACED}\p{{M}}*|(?:(?!{_UNSPACED})[\p{{L}}\p{{N}}]\p{{M}}*)+"
"""Letters and digits with their combining marks, in a syntax that Java reads too."""

_WORD = regex.compile(WORD)
_ASCII_SEPARATORS = bytes(
    code if chr(code) in string.ascii_lowercase + string.digits else ord(" ") for code in range(256)
)


def tokenise(text: str) -> list[str]:
    """Lower-case words, with composed accents. The vowel signs of Indic scripts stay in them.

    >>> tokenise("Größe: 12cm, CAFE\u0301_bar")
    ['größe', '12cm', 'café', 'bar']
    >>> tokenise("हिन्दी भाषा 検索")
    ['हिन्दी', 'भाषा', '検', '索']
    """
    if text.isascii():
        # The same words as below, ten times sooner.
        return text.lower().encode().translate(_ASCII_SEPARATORS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())
