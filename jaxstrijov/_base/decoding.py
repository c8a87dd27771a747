"""From a path to bytes, and from bytes to text, for every reader."""

import gzip
import math
import zlib
from pathlib import Path

# Far above any table or collection that these models suit, and still within a laptop's memory.
MAX_BYTES = 2**30
# Room for a book in one record, or for a million columns.
MAX_LINE = 2**24

# In order of preference. Guessing by language fails on tables, which hold too few letters: it takes
# valid UTF-8 for Japanese, and "Größe" for Cyrillic.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

_GZIP_MAGIC = b"\x1f\x8b"


def check_size(size: int, path: Path) -> None:
    """Refuse content beyond the limit."""
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} holds more than {MAX_BYTES / 2**20:,.0f} MiB once unpacked, which is the "
            "limit. Take a part of it, or load it yourself and call the library."
        )


def read_bytes(path: str | Path) -> bytes:
    """A file's content, unpacked if it is gzip, up to `MAX_BYTES`. A pipe will do."""
    path = Path(path)
    check_size(path.stat().st_size, path)
    content = bytearray()
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        try:
            while block := stream.read(2**24):
                content += block
                check_size(len(content), path)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file ({error}). Pack it again.") from None
    return bytes(content)


def decode(content: bytes, path: str | Path) -> str:
    r"""Text without its byte-order mark; line ends stay as they are. `path` is for the message.

    >>> decode("dose;µg\r\n".encode("utf-16"), "doses.csv")
    'dose;µg\r\n'
    """
    from charset_normalizer import from_bytes

    # With no threshold on noise, the matches are the encodings in which the bytes are valid.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, steps=1)
    if not matches:
        raise ValueError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(min(matches, key=lambda m: _ENCODINGS.index(m.encoding))).removeprefix("\ufeff")


def plain_lines(text: str, path: str | Path) -> str:
    """The text with line feeds for the line ends of Windows and old Macs, and no overlong line."""
    # Looking for one character is many times faster than looking for two.
    text, start = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text, 0
    while len(text) - start > MAX_LINE:
        if (end := text.rfind("\n", start, start + MAX_LINE + 1)) < 0:
            line = text.count("\n", 0, start) + 1
            raise ValueError(
                f"{path}, line {line}: the line exceeds the limit of {MAX_LINE:,} characters. "
                "Check that each row or record has a line of its own."
            )
        start = end + 1
    return text


def read_text(path: str | Path) -> str:
    """A text file, plain or gzip, in UTF-8, UTF-16 or Windows-1252."""
    return decode(read_bytes(path), path)
