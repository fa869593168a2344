"""Bytes to text, for every file that people save: UTF-8 or UTF-16, with or without a byte order mark.

No other encoding is guessed. In a file that is written back, the bytes of another encoding stay as they are.
"""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

from backport.errors import UsageError

MAX_BYTES = 1 << 20  # far above any config or list, so that the wrong file is refused quickly
MAX_LINE_LENGTH = 2000  # characters. A longer line was not written by hand, and would make patterns slow.
BOM = "\ufeff"
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
_SAVE_AS_UTF_8 = "Save it as plain text or CSV, in UTF-8."
_INVALID = re.compile(r"[\ud800-\udfff]")


class TextFile(NamedTuple):
    """The text of a file, and how to write it back byte for byte."""

    text: str  # with its own line ends
    encoding: str
    bom: str

    @classmethod
    def decode(cls, data: bytes, name: str) -> "TextFile":
        """Raises if the data is not text. `name` is for that error."""
        encoding = json.detect_encoding(data).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):  # name the byte order, or Python writes the machine's own
            encoding += "-le" if data.startswith(b"\xff") else "-be"
        not_text = UsageError(f"{name} is not a text file.", _SAVE_AS_UTF_8)
        try:
            text = data.decode(encoding, _lossless(encoding))
        except UnicodeDecodeError:
            raise not_text from None
        if "\0" in text:
            raise not_text
        return cls(text.removeprefix(BOM), encoding, BOM if text.startswith(BOM) else "")

    @property
    def is_valid(self) -> bool:
        """False if some of its bytes are in another encoding."""
        return not _INVALID.search(self.text)

    def encode(self, text: str) -> bytes:
        """Another text, saved as this file is."""
        return (self.bom + text).encode(self.encoding, _lossless(self.encoding))


def _lossless(encoding: str) -> str:
    """The error handler that turns invalid bytes into surrogates, and back."""
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def read_text(path: Path, *, strict: bool = True) -> str:
    """The text of a file, or of standard input for `-`. See `decode`."""
    try:
        if str(path) == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input", strict=strict)
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), str(path), strict=strict)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the file's name.") from None


def decode(data: bytes, name: str, *, strict: bool = True) -> str:
    """The text of a file that is only read, with `\\n` for every line end.

    A character in another encoding is an error or, without `strict`, becomes `UNREADABLE`.
    """
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of 1 MiB.", "Check that it is the right file.")
    text = TextFile.decode(data, name).text.replace(BOM, "")  # joined files have several marks
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    invalid = _INVALID.search(text)
    if invalid and strict:
        line = text.count("\n", 0, invalid.start()) + 1
        raise UsageError(f"{name}, line {line}: a character is not in UTF-8.", _SAVE_AS_UTF_8)
    return _INVALID.sub(UNREADABLE, text)
