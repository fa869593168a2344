"""Reads a commit's title, number and co-authors from its message."""

import re
from functools import cache

from backport.kinds import MAX_TITLE_LENGTH
from backport.model import Commit, Person

# The words for taking a change to another branch. For use inside other patterns, with `re.I`.
PICK_WORD = r"(?:cherry[ -]?pick(?:ed|s|ing)?|back-?port(?:ed|s|ing)?|forward[ -]?port(?:ed|s)?)"

# Such as `[1.24] `, `Backport to 1.24: ` or `v1.24: `.
_LEADING_TAGS = re.compile(
    rf"(?:\[[^\]]{{0,60}}\]:?\s*|{PICK_WORD}(?: (?:from|to) \S{{1,30}})? ?[:-]\s*|v?\d+\.[\dx.]{{1,8}}: )*",
    re.I,
)
# Such as ` (#12) (#34)`.
_TRAILING_NUMBERS = re.compile(r"(?:\s*\((?:backport )?(?:[\w./-]{0,100}#|GH-)\d{1,9}\)){1,4}$")
_MERGE_SUBJECT = re.compile(r"Merge pull request #(\d{1,9})\b")
_SCRIPTED_SUBJECT = re.compile(r"merge #(\d{1,9}) into ")  # a maintainer's script; the message has no title
_SQUASH_SUFFIX = re.compile(r"\((?:#|GH-)(\d{1,9})\)$")
# The subject of every fix from a security advisory's private fork.
_ADVISORY_SUBJECT = re.compile(r"Merge (?:commit from fork|pull request from GHSA-[\w-]{1,30})")
_TRAILER = re.compile(r"[\w-]{1,40}-by: |\(cherry picked from ", re.I)

_CO_AUTHOR = re.compile(r"^co-authored-by:([^<>\n]{0,200})<([^<>\s]{0,200})>", re.I | re.M)


def pull_number(subject: str) -> int | None:
    """The number that GitHub wrote into the subject of a squash or merge commit."""
    if "#" not in subject and "GH-" not in subject:
        return None
    match = (
        _MERGE_SUBJECT.match(subject) or _SCRIPTED_SUBJECT.match(subject) or _SQUASH_SUFFIX.search(subject)
    )
    return int(match[1]) if match else None


def title_of(commit: Commit) -> str:
    """The subject without its PR number, or the PR's title where the body carries it."""
    subject = commit.subject
    if _MERGE_SUBJECT.match(subject):
        return _first_body_line(commit.message) or subject
    if _SQUASH_SUFFIX.search(subject):
        subject = subject[: subject.rindex("(")].rstrip() or subject
    return advisory_title(subject, commit.message) or subject


def is_from_advisory(subject: str) -> bool:
    """Whether GitHub made this commit from the private fork of a security advisory."""
    return bool(_ADVISORY_SUBJECT.match(subject))


def advisory_title(subject: str, message: str) -> str | None:
    """The real title of a commit with the subject `Merge commit from fork`."""
    if not _ADVISORY_SUBJECT.fullmatch(subject):
        return None
    title = _first_body_line(message).removeprefix("* ")
    return None if _TRAILER.match(title) else title or None


def _first_body_line(message: str) -> str:
    body = message.partition("\n")[2].strip()
    return body.partition("\n")[0].strip()


@cache
def title_key(subject: str) -> str:
    """The form in which titles are compared: `[1.24] Fix it. (#12)` gives `fix it`."""
    title = subject[:MAX_TITLE_LENGTH].rstrip()
    if title.endswith(")"):
        title = _TRAILING_NUMBERS.sub("", title)
    tags = _LEADING_TAGS.match(title)
    if tags:
        title = title[tags.end() :]
    return " ".join(title.casefold().split()).rstrip(".")


def mentions_picking(subject: str) -> bool:
    """Whether a subject has a word such as "backport" or "cherry-pick"."""
    return bool(re.search(PICK_WORD, subject, re.I))


def co_authors(text: str) -> list[Person]:
    """Everyone that a text credits."""
    return [Person(name.strip(), email) for name, email in _CO_AUTHOR.findall(text)]


def parse_co_author(line: str) -> Person | None:
    """The person that a line credits, if it says nothing else."""
    match = _CO_AUTHOR.fullmatch(line.rstrip())
    return Person(match[1].strip(), match[2]) if match else None
