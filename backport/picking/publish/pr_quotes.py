"""Quotes the source PRs in a backport PR's description: `{source_body}` and `{release_note}`.

The text is untrusted, and a squash merge copies it into a commit message. So it mentions nobody, closes
nothing, and has no mark, trailer, command or reference.
"""

import hashlib
import re
from collections.abc import Callable, Sequence

from backport import marks
from backport.model import Pull
from backport.views.text import markdown

# Both are far below GitHub's limit for a description, so that the table has room.
_MAX_BODIES = 20_000
_MAX_RELEASE_NOTES = 8_000
_LINE_WIDTH = 2_000
_CUT = "(The rest is left out.)"

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_RELEASE_NOTE = re.compile(r"^[ \t]*```release-notes?[ \t]*\n(.*?)```", re.S | re.M)
_NO_NOTE = re.compile(r"\W*(?:none|n/?a)?\W*", re.I)


def with_quotes(body: str, sources: Sequence[Pull]) -> str:
    """Fill in each of our quotes in a description. One that a person has edited stays as it is."""

    def refill(match: re.Match[str]) -> str:
        text = match["text"].replace("\r\n", "\n").strip("\n")
        quote = _QUOTERS.get(match["name"])
        is_untouched = match["checksum"] == (_checksum(text) if text else marks.EMPTY_QUOTE)
        if not quote or not is_untouched:
            return match[0]
        new = quote(sources)
        if new == text:
            return match[0]
        return marks.quote(match["name"], new, _checksum(new) if new else marks.EMPTY_QUOTE)

    return marks.QUOTE.sub(refill, body)


def quote_bodies(sources: Sequence[Pull]) -> str:
    """The descriptions as block quotes. If there are several, each starts with its title."""
    lines = []
    for pull in sources:
        text = _visible_text(pull)
        if text and len(sources) > 1:
            text = f"{pull.title}\n\n{text}"
        if text:
            lines += [_quoted(line) for line in text.split("\n")]
            lines.append("")
    return "\n".join(_what_fits(lines, _MAX_BODIES)).strip("\n")


def release_note(sources: Sequence[Pull]) -> str:
    """One `release-note` block with the notes of all the PRs, or with `NONE`."""
    notes = []
    for pull in sources:
        notes += [note.strip() for note in _RELEASE_NOTE.findall(_visible_text(pull))]
    text = "\n".join(note for note in dict.fromkeys(notes) if not _NO_NOTE.fullmatch(note)) or "NONE"
    lines = [markdown.fenced(line, _LINE_WIDTH) for line in text.split("\n")]
    return "\n".join(["```release-note", *_what_fits(lines, _MAX_RELEASE_NOTES), "```"])


_QUOTERS: dict[str, Callable[[Sequence[Pull]], str]] = {
    "source_body": quote_bodies,
    "release_note": release_note,
}


def _visible_text(pull: Pull) -> str:
    """A description without its HTML comments, such as the hints of a template."""
    return _HTML_COMMENT.sub("", pull.body.replace("\r\n", "\n")).strip()


def _quoted(line: str) -> str:
    return f"> {markdown.text(markdown.unlinked(line, _LINE_WIDTH))}".rstrip()


def _what_fits(lines: Sequence[str], room: int) -> list[str]:
    for index, line in enumerate(lines):
        room -= len(line.encode("utf-16-le", "replace")) // 2 + 2
        if room < 0:
            return [*lines[:index], _CUT]
    return list(lines)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
