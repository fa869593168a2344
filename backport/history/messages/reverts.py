"""Reads what a commit message says that it reverts."""

import re
from collections.abc import Iterable

from backport.history.messages.references import SEVERAL, Project, Reference
from backport.history.messages.titles import title_key, title_of
from backport.model import Commit, CommitId
from backport.text import marks

# Such as "Reverts #12", "This partly reverts commit 1234abc", or the trailer that `drop` writes.
# It is slow to compile, so it stays a string, and `re` compiles it on first use.
_REVERT_SENTENCE = (
    r"(?:^[*\s-]{0,4}(?:\[[^\]\n]{0,60}\] ?)?Revert(?:s|ed|ing)?|\bThis\s(?:\w{1,12}\s){0,2}reverts)"
    rf"(?:[\s:]{{1,4}}(?:commits?|PRs?|the|changes?|from|in|of)\b){{0,4}}[\s:(`]{{1,4}}(?P<named>{SEVERAL})"
    rf"|^{marks.DROP_TRAILER}: (?P<dropped>[0-9a-f]{{7,64}})"
)
_GIT_REVERT_LINE = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.M)
_QUOTED_TITLE = re.compile(r'revert:? ["“\'](.+)["”\']', re.I)
_NUMBER_IN_QUOTES = re.compile(r"\(#(\d{1,9})\)\"")


def may_revert(message: str) -> bool:
    """A quick test that is false for most messages that revert nothing."""
    return "evert" in message or marks.DROP_TRAILER in message


def reverted_commits(message: str) -> list[CommitId]:
    """The commits that a message names in the line that `git revert` writes."""
    return _GIT_REVERT_LINE.findall(message)


def reverted_references(message: str, project: Project) -> list[Reference]:
    """The commits and pull requests that a message says it reverts, in any words."""
    references = []
    for match in re.finditer(_REVERT_SENTENCE, message, re.I | re.M):
        references += project.references(match["named"] or match["dropped"])
    if references:
        return references
    subject = message.partition("\n")[0]
    title = reverted_title(subject)
    if not title or reverted_title(title):  # the revert of a revert restores the PR that it names
        return []
    return [Reference(number=int(number)) for number in _NUMBER_IN_QUOTES.findall(subject)]


def reverted_title(subject: str) -> str | None:
    """The title in `Revert "Title"`, as a `title_key`."""
    match = _QUOTED_TITLE.fullmatch(title_key(subject))
    return title_key(match[1]) if match else None


def is_revert(commit: Commit, project: Project) -> bool:
    """Whether a commit says that it reverts something."""
    if not may_revert(commit.message):
        return False
    return bool(reverted_title(commit.subject) or reverted_references(commit.message, project))


class RevertIndex:
    """The reverts among some commits, by the short SHA, PR number or title that they name."""

    def __init__(self, commits: Iterable[Commit], project: Project) -> None:
        self._reverts: dict[str | int, list[CommitId]] = {}
        for commit in commits:
            if not may_revert(commit.message):
                continue
            for reference in reverted_references(commit.message, project):
                self._add(reference.sha[:7] or reference.number, commit.sha)
            self._add(reverted_title(commit.subject), commit.sha)

    def naming(self, commit: Commit, number: int | None) -> list[CommitId]:
        """The reverts that name a commit or its PR. Titles repeat, so the caller must check the diff."""
        if not self._reverts:
            return []
        reverts: list[CommitId] = []
        for key in (commit.sha[:7], title_key(title_of(commit)), number):
            if key:
                reverts += self._reverts.get(key, ())
        return list(dict.fromkeys(reverts))

    def _add(self, key: str | int | None, revert: CommitId) -> None:
        if key:
            self._reverts.setdefault(key, []).append(revert)
