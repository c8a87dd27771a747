"""From a path to bytes, and from bytes to text, for every reader."""

import gzip
import zlib
from pathlib import Path

# Far above any table or collection that these models suit, and still within a laptop's memory.
MAX_BYTES = 2**30

# Unicode, and the Windows code pages of Western Europe, Cyrillic, China, Japan and Korea. Each
# further single-byte page would be mistaken for the first in files with few accents.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "gb18030", "cp932", "cp949"]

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

    # Tables are mostly punctuation and digits, which the default threshold takes for noise.
    match = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise ValueError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(match)


def read_text(path: str | Path) -> str:
    """A text file, plain or gzip, in whichever encoding it was saved."""
    return decode(read_bytes(path), path)
