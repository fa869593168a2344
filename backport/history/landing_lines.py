"""Finds the PRs that a bot or a maintainer landed by pushing, from lines such as `PR-URL: <URL>`.

A merge tool's line is certain. `Closes #12` is certain only where most commits name their PR in that way.
If a PR was reverted and landed again, the last landing counts.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from backport.history.messages.references import Project, names_repository
from backport.history.messages.reverts import RevertIndex
from backport.history.messages.titles import pull_number
from backport.model import Commit, CommitId
from backport.text import marks

_NAME = r"[\w.-]{1,100}"
_PULL = (
    rf"(?:https?://[^/\s]{{1,100}}/(?P<site>{_NAME}/{_NAME})/pull/|(?P<slug>{_NAME}/{_NAME})?#|gh-)"
    r"(?P<number>[1-9]\d{0,8})/?"
)
# Only merge tools write these. An indented line is a quotation, so each must start in the first column.
_TOOL_WORDS = (
    r"(?:Summary: )?Pull[ -]Request[ -]resolved:|PR-URL:|(?:GitHub-)?Pull-Request:|PR Close|Merges:?"
    r"|COPYBARA_INTEGRATE_REVIEW="
)
# People write these too, for an issue or for a PR that they reject.
_CLOSING_WORDS = r"(?:This )?Close[sd]?:?"
_LINE = re.compile(
    rf"^(?:(?P<tool>{_TOOL_WORDS})|{_CLOSING_WORDS})\s{{0,4}}{_PULL}"
    r"(?:(?P<branch> from [^\s/:]{1,100}[/:]\S{1,300})(?: and squashes .{0,40})?)?\.?[ \t\r]*$",
    re.I | re.M,
)
_FIRST_WORDS = ("close", "pr-url", "pull request resolved", "pull-request", "merges", "copybara")


class LandingLine(NamedTuple):
    """A line that names a pull request."""

    number: int
    repository: str  # `owner/name` in lower case, or nothing for a plain `#12`
    is_certain: bool  # a merge tool wrote it; `Closes #12` alone may mean an issue or a rejected PR
    offset: int  # in the message


def read_landing_lines(message: str) -> list[LandingLine]:
    """The landing lines of a commit message, in order. Those in a code block are left out."""
    lowered = message.lower()
    if not any(word in lowered for word in _FIRST_WORDS):
        return []
    lines = []
    fences = 0
    position = 0
    for match in _LINE.finditer(message):
        fences += message.count("\n```", position, match.start())
        position = match.start()
        if fences % 2 and "\n```" in message[position:]:
            continue
        repository = (match["site"] or match["slug"] or "").lower()
        is_certain = bool(match["tool"] or match["branch"])
        lines.append(LandingLine(int(match["number"]), repository, is_certain, position))
    return lines


class PushedPulls:
    """The pull requests that these commits name in landing lines. `commits` are oldest first.

    `trusts_closing_lines` says whether a plain `Closes #12` counts as a landing line too.
    """

    def __init__(
        self, commits: Mapping[CommitId, Commit], project: Project, trusts_closing_lines: Callable[[], bool]
    ) -> None:
        self._commits = commits
        self._project = project
        self._trusts_closing_lines = trusts_closing_lines
        self.number = cache(self._read_number)

    def commits_of(self, number: int) -> list[CommitId]:
        """A PR's commits, as far as git alone can tell."""
        return self.last_landing(number, [sha for sha in self._naming(number) if self.number(sha) == number])

    def certain(self, number: int) -> list[CommitId]:
        """A PR's commits, if a merge tool's lines name it."""
        shas = self.commits_of(number)
        lines = filter(None, map(self._own_line, shas))
        return shas if any(line.is_certain for line in lines) else []

    def possible(self, number: int) -> list[CommitId]:
        """The commits that may have landed a PR. They may also only close it, or be another PR's."""
        return self.last_landing(number, self._naming(number))

    def _read_number(self, sha: CommitId) -> int | None:
        """The PR that a commit's landing line names as its own."""
        line = self._own_line(sha) if sha in self._commits else None
        if line and (line.is_certain or self._trusts_closing_lines()):
            is_revert = self._is_revert_in(sha, line.number)
            return None if is_revert else line.number
        return None

    def named_by(self, commit: Commit) -> list[int]:
        """The numbers in a commit's subject and landing lines. Each may be an issue or another PR."""
        lines = read_landing_lines(commit.message)
        numbers = [
            line.number for line in lines if names_repository(line.repository or self._slug, self._slug)
        ]
        return list(filter(None, dict.fromkeys([pull_number(commit.subject), *numbers])))

    def last_landing(self, number: int, shas: Collection[CommitId]) -> list[CommitId]:
        """These commits of a PR in order, without its reverts and what was reverted and landed again."""
        landed = [sha for sha in sorted(shas, key=self._position) if not self._is_revert_in(sha, number)]
        return [sha for sha in landed if not self._is_reverted(sha, number, before=landed[-1])]

    def _own_line(self, sha: CommitId) -> LandingLine | None:
        """A pick only quotes the line of its original, unless it lands that again after a revert."""
        commit = self._commits[sha]
        original = marks.picked_from(commit.message)
        line = _last_line(commit)
        if not line or not names_repository(line.repository or self._slug, self._slug):
            return None
        if not original or line.offset > commit.message.rfind(original):
            return line
        is_landed_again = original in self._commits and self._is_reverted(original, line.number, before=sha)
        return line if is_landed_again else None

    def _is_revert_in(self, sha: CommitId, number: int) -> bool:
        """A revert may quote the landing line of the commit that it reverts."""
        return any(sha in self._reverts_of(earlier, number) for earlier in self._naming(number))

    def _is_reverted(self, sha: CommitId, number: int, *, before: CommitId) -> bool:
        return any(self._position(each) < self._position(before) for each in self._reverts_of(sha, number))

    def _reverts_of(self, sha: CommitId, number: int) -> list[CommitId]:
        reverts = self._reverts.naming(self._commits[sha], number)
        return [revert for revert in reverts if self._position(revert) > self._position(sha)]

    def _naming(self, number: int) -> list[CommitId]:
        return self._by_number.get(number, [])

    def _position(self, sha: CommitId) -> int:
        return self._positions[sha]

    @cached_property
    def _by_number(self) -> dict[int, list[CommitId]]:
        index: dict[int, list[CommitId]] = {}
        for sha, commit in self._commits.items():
            for number in self.named_by(commit):
                index.setdefault(number, []).append(sha)
        return index

    @cached_property
    def _slug(self) -> str:
        """For a clone whose own name is not known, the repository that most lines name."""
        if self._project.upstream or self._project.slug:
            return self._project.upstream or self._project.slug or ""
        counts: Counter[str] = Counter()
        for commit in self._commits.values():
            counts.update(line.repository for line in read_landing_lines(commit.message) if line.repository)
        return max(counts, key=counts.__getitem__, default="")

    @cached_property
    def _positions(self) -> dict[CommitId, int]:
        return {sha: position for position, sha in enumerate(self._commits)}

    @cached_property
    def _reverts(self) -> RevertIndex:
        return RevertIndex(self._commits.values(), self._project)


def lands_by_closing_line(recent: Iterable[Commit]) -> bool:
    """Whether most of a branch's recent commits have only `Closes #12` to name their PR."""
    lines = [_last_line(commit) for commit in recent]
    closing = [line for line in lines if line and not line.is_certain]
    return 2 * len(closing) > len(lines)


def _last_line(commit: Commit) -> LandingLine | None:
    """The line that names the commit's own PR. Tools add theirs last, below any that the message quotes."""
    lines = read_landing_lines(commit.message)
    certain = [line for line in lines if line.is_certain]
    in_subject = pull_number(commit.subject)
    if certain:
        return certain[-1] if in_subject in (None, certain[-1].number) else None
    if in_subject:
        return None
    return max(lines, key=lambda line: line.number, default=None)  # a PR is newer than its issues
