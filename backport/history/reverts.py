"""Which commits say that they revert which."""

import re
from collections.abc import Iterable

from backport import marks
from backport.history.claims import title_key
from backport.history.references import SEVERAL, Project, Reference
from backport.model import Commit, CommitId

_SAYS = re.compile(
    r"(?:^[*\s-]{0,4}(?:\[[^\]\n]{0,60}\] ?)?Revert(?:s|ed|ing)?|\bThis\s(?:\w{1,12}\s){0,2}reverts)"
    rf"(?:[\s:]{{1,4}}(?:commits?|PRs?|the|changes?|from|in|of)\b){{0,4}}[\s:(`]{{1,4}}({SEVERAL})"
    rf"|^{marks.DROP_TRAILER}: ([0-9a-f]{{7,64}})",
    re.I | re.M,
)
_GIT_REVERT_LINE = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.M)
_QUOTES = re.compile(r'revert:? ["“\'](.+)["”\']', re.I)
_NUMBER = re.compile(r"\(#(\d{1,9})\)\"")


def reverted_commits(message: str) -> list[CommitId]:
    """The commits that a message names in the line that `git revert` writes."""
    return _GIT_REVERT_LINE.findall(message)


def may_revert(message: str) -> bool:
    return "evert" in message or marks.DROP_TRAILER in message


def reverted_references(message: str, project: Project) -> list[Reference]:
    """The commits and pull requests that a message says it reverts."""
    named = [ref for match in _SAYS.finditer(message) for ref in project.references(match[1] or match[2])]
    subject = message.partition("\n")[0]
    if not named and (title := reverted_title(subject)) and not reverted_title(title):
        named += [Reference(number=int(number)) for number in _NUMBER.findall(subject)]
    return named


def reverted_title(subject: str) -> str | None:
    """The title in `Revert "Title"`, as a key."""
    found = _QUOTES.fullmatch(title_key(subject))
    return title_key(found[1]) if found else None


class Reverts:
    """The reverts among some commits, by what they name."""

    def __init__(self, commits: Iterable[Commit], project: Project) -> None:
        self._named: dict[str | int, list[str]] = {}
        for commit in commits:
            if may_revert(commit.message):
                named = reverted_references(commit.message, project)
                keys: list[str | int | None] = [ref.sha[:7] or ref.number for ref in named]
                for key in filter(None, [*keys, reverted_title(commit.subject)]):
                    self._named.setdefault(key, []).append(commit.sha)

    def __bool__(self) -> bool:
        return bool(self._named)

    def naming(self, commit: Commit, number: int | None) -> list[str]:
        """Those that name the commit by its SHA, title or pull request. Titles repeat, so check the diff."""
        if not self._named:
            return []
        keys = (commit.sha[:7], title_key(commit.subject), number or 0)
        return list(dict.fromkeys(sha for key in keys for sha in self._named.get(key, ())))
