"""Refreshes notes that we generated, in a changelog or a draft release, and keeps what people wrote.

Lines that we generated earlier are known by their checksums. A known line that is gone was edited or deleted
by a person, so it does not come back. A known line that is still there is ours to remove.
"""

import hashlib
import re
from collections.abc import Collection

from backport.changelog.entries import BULLET, Body
from backport.shipping.notes.entry import USUAL_SECTIONS

NO_CHANGES = "No changes."
_DECORATION = "#=-~^+*': \t"  # of a heading, or its rule
# The pull request or commit of an entry. It is the last on the line, since a title may mention others.
_REFERENCE = re.compile(r"#\d+|/pull/\d+|\b[0-9a-f]{10}\b")
_CHECKSUM_LENGTH = 6  # a longer one would look like a commit


def lost_lines(old: str, new: str) -> list[str]:
    """The lines of a section that its new text lacks, apart from those that only `notes` would write."""
    kept = {"", NO_CHANGES, *USUAL_SECTIONS, *map(_wording, new.split("\n"))}
    return [line for line in old.split("\n") if _wording(line) not in kept]


def _wording(line: str) -> str:
    """What a line says, without its bullet, its heading marks or our remark that it is pending."""
    return line.strip(_DECORATION).removesuffix(" (pending)")


def checksum(line: str) -> str:
    return hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()[:_CHECKSUM_LENGTH]


def checksums(section: str) -> list[str]:
    return list(dict.fromkeys(checksum(line) for line in section.split("\n") if line.strip()))


def missing_entries(current: str, generated: str, known: Collection[str]) -> list[str]:
    """The generated entries that are new, and that the section does not mention in other words."""
    return [
        line for line in bullets_in(generated) if checksum(line) not in known and not _mentions(current, line)
    ]


def withdrawn_entries(current: str, generated: str, known: Collection[str]) -> list[str]:
    """The entries that we wrote, for a change that `generated` no longer mentions."""
    ours = [line for line in bullets_in(current) if checksum(line) in known and _REFERENCE.search(line)]
    return [line for line in ours if not _mentions(generated, line)]


def bullets_in(text: str) -> list[str]:
    """The first line of each entry."""
    return list(filter(BULLET.match, text.split("\n")))


def is_unedited(current: str, known: Collection[str]) -> bool:
    """Whether a text has exactly the lines that we generated, in their order."""
    return checksums(current) == list(known)


def refresh(current: str, generated: str, known: Collection[str], *, rst: bool = False) -> str:
    """The `current` section with the new entries of `generated`, and without our entries that it has lost."""
    if is_unedited(current, known):
        return generated
    outdated = set(known).difference(checksums(generated))
    body = Body.parse(current, rst=rst).only(
        lambda entry: not entry.is_ellipsis and not (entry.is_bullet and checksum(entry.text) in outdated)
    )
    new = missing_entries(str(body), generated, known)
    for group, entry in Body.parse(generated, rst=rst).items():
        if entry.text in new:
            body = body.with_entry(group, entry)
    return str(body)


def _mentions(text: str, bullet: str) -> bool:
    references = _REFERENCE.findall(bullet)
    if not references:
        return bullet in text.split("\n")
    key = references[-1].lstrip("#").removeprefix("/pull/")
    return bool(re.search(rf"(?:#|/pull/|/issues/|:pr:`|gh-){key}\b" if key.isdigit() else key[:7], text))
