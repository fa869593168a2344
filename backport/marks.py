"""Everything that we write into commits, pull requests and comments, and later read back.

A later release must still read all of it: see docs/marks.md before changing a shape.
"""

import re

FORMAT = 1

TABLE_COLUMNS = ("Commit ID", "PR Number", "Commit Title")
TABLE_HEADER = re.compile(r"\| *Commit ID *\| *PR Number *\| *Commit Title *\|")
_ROW = re.compile(r"^\| *`?([0-9a-f]{7,64})`? *\| *(?:[\w./-]*#(\d{1,9}))? *\|", re.M)

DROP_TRAILER = "Backport-Drop"  # on our revert commit: the source commit that was taken out
RESOLVED_TRAILER = "Backport-Resolved"  # how a conflict was settled
NEEDED_TRAILER = "Backport-Needed-For"  # on a prerequisite: the change that it was taken for
NUDGE_TRAILER = "Backport-Nudge"  # on the empty commit that keeps a `[skip ci]` off the branch's tip

_PICKED = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)\r?$", re.M)
_MARK = re.compile(r"^<!-- backport:\d+ ([a-z]+)((?: [\w./%:+-]+)*) -->\r?$", re.M)


def picked_line(sha: str) -> str:
    return f"(cherry picked from commit {sha})"


def picked_from(message: str) -> str | None:
    """The commit that this one was picked from. Earlier such lines came along with the message."""
    found = _PICKED.findall(message)
    return str(found[-1]) if found else None


def trailers(message: str, key: str) -> list[str]:
    """The values of a trailer that we added: those after the last cherry-pick line, if there is one."""
    own = message[max(message.rfind("(cherry picked from commit "), 0) :]
    return [value.strip() for value in re.findall(rf"^{key}: (.*)$", own, re.M)]


def mark(kind: str, *values: object) -> str:
    """A hidden line for a body or comment."""
    return " ".join([f"<!-- backport:{FORMAT}", kind, *map(str, values), "-->"])


def read(text: str, kind: str) -> list[list[str]]:
    """The values of each mark of this kind. A mark counts only on a line of its own."""
    return [values.split() for found, values in _MARK.findall(text) if found == kind]


def kind_of(line: str) -> str | None:
    found = _MARK.fullmatch(line)
    return found[1] if found else None


def table_rows(text: str) -> list[tuple[str, int | None]]:
    """The short SHA and PR number of each row of our table."""
    return [(sha, int(number) if number else None) for sha, number in _ROW.findall(text)]


def without_notes(text: str) -> str:
    """The text less our notes, which name what was left out and so must never be read as picks."""
    kept, inside = [], False
    for line in text.split("\n"):
        kind = kind_of(line)
        inside = kind == "notes" or (inside and kind != "end")
        if not inside and not kind:
            kept.append(line)
    return "\n".join(kept)
