"""Reads config and list files, in the encodings and line ends that editors save them with."""

import math
import sys
from pathlib import Path

from backport.errors import UsageError

MAX_BYTES = 1 << 20
# In order of preference. Latin-1 stands in for Windows-1252 where that leaves a byte undefined.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_UTF_16_WITHOUT_BOM = ["utf_16_le", "utf_16_be"]
_BOM = "\ufeff"
_BOM_READ_AS_CP1252 = "ï»¿"  # from a UTF-8 file that an older editor changed
_CTRL_Z = "\x1a"  # DOS tools end a file with it


def read_text(path: Path) -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input")
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the file's name.") from None


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, and turn every line end into `\\n`."""
    from charset_normalizer import from_bytes  # slow to import, and many runs read no file

    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of 1 MiB.", "Check that it is the right file.")
    encodings = _ENCODINGS + _UTF_16_WITHOUT_BOM if _may_be_utf_16(data) else _ENCODINGS
    # The library expects prose. With a threshold it rejects our files for their punctuation,
    # and its `best()` takes a file as short as "#12\n" for UTF-16.
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    preferred_first = sorted(matches, key=lambda match: encodings.index(match.encoding))
    readings = [str(match) for match in preferred_first if "\0" not in str(match)]
    if not readings:
        raise UsageError(f"{name} is not a text file.", "Save it as plain text or CSV, in UTF-8.")
    return _normalize(max(readings, key=_ascii_share))


def _may_be_utf_16(data: bytes) -> bool:
    """Whether data starts like ASCII in UTF-16. Without this check, any even number of bytes is UTF-16."""
    has_one_stray_nul = data.count(0) == 1 and len(data) > 2
    return 0 in data[:2] and not has_one_stray_nul


def _ascii_share(text: str) -> float:
    """The part of a text that is ASCII, as most of a config or a list of pull requests is."""
    return len(text.encode("ascii", "ignore")) / max(len(text), 1)


def _normalize(text: str) -> str:
    text = text.removeprefix(_BOM_READ_AS_CP1252).replace(_BOM, "").rstrip(_CTRL_Z)
    return text.replace("\r\n", "\n").replace("\r", "\n")
