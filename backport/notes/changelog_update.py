"""Updates the changelog on disk, and refuses to lose what a person wrote."""

import re
import shutil
from pathlib import Path

from backport.errors import UsageError
from backport.notes.changelog import NO_CHANGES
from backport.notes.kinds import USUAL_SECTIONS

_BULLET = re.compile(r"^[-*+] +")
_DECORATION = "#=-~^+*': \t"  # of a heading, or its rule


def read(path: Path) -> bytes:
    """A file that does not exist yet is empty, provided that its directory exists."""
    if not path.exists() and path.parent.is_dir():
        return b""
    try:
        return path.read_bytes()
    except OSError as error:
        hint = "Check the name after --changelog."
        raise UsageError(f"Cannot read {path}: {error.strerror}.", hint) from None


def write(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that a full disk cannot cost the old text."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.backport")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def lost_lines(old: str, new: str) -> list[str]:
    """The lines of a section that its new text lacks, apart from those that only `notes` would write."""
    kept = {"", NO_CHANGES, *USUAL_SECTIONS, *map(_wording, new.split("\n"))}
    return [line for line in old.split("\n") if _wording(line) not in kept]


def _wording(line: str) -> str:
    """What a line says, without its bullet, its heading marks or our remark that it is pending."""
    return _BULLET.sub("", line.strip()).strip(_DECORATION).removesuffix(" (pending)")
