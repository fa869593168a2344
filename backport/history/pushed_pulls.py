"""Finds the commits of pull requests that a bot or a maintainer landed by pushing."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from backport.history.landing_lines import LandingLine, read_landing_lines
from backport.history.references import Project, names_repository
from backport.history.reverts import RevertIndex
from backport.history.subjects import pull_number
from backport.model import Commit, CommitId

_PICK_TRAILER = "(cherry picked from commit "
_FEWEST_CLOSING_COMMITS = 5


class _Index(NamedTuple):
    """Commits by the number that they name, oldest first."""

    certain: dict[int, list[CommitId]]  # a merge tool named it as the commit's own PR
    closing: dict[int, list[CommitId]]  # it is the highest number that a commit with no other PR closes
    possible: dict[int, list[CommitId]]  # any landing line, or the subject, names it


class PushedPulls:
    """The pull requests that these commits name in landing lines. `commits` are oldest first.

    `by_closing_line` says whether a plain `Closes #12` counts as a landing line too.
    """

    def __init__(
        self, commits: Mapping[CommitId, Commit], project: Project, by_closing_line: Callable[[], bool]
    ) -> None:
        self._commits = commits
        self._project = project
        self._by_closing_line = by_closing_line

    def certain(self, number: int) -> list[CommitId]:
        """A PR's commits, if a merge tool's lines name it."""
        shas = set(self._index.certain.get(number, ()))
        if not shas:
            return []
        for sha in self._index.possible[number]:
            if self._belongs_too(self._commits[sha], number, shas):
                shas.add(sha)
        return self.last_landing(number, shas)

    def commits_of(self, number: int) -> list[CommitId]:
        """A PR's commits, as far as git alone can tell."""
        certain = self.certain(number)
        if certain or number not in self._index.closing or not self._by_closing_line():
            return certain
        return self.last_landing(number, self._index.closing[number])

    def possible(self, number: int) -> list[CommitId]:
        """The commits that may have landed a PR. They may also only close it, or be another PR's."""
        return self.last_landing(number, self._index.possible.get(number, ()))

    @cached_property
    def numbers(self) -> dict[CommitId, int]:
        """The PR of each commit, also of one that was reverted later."""
        landed = dict(self._index.certain)
        if self._index.closing and self._by_closing_line():
            landed = {**self._index.closing, **landed}
        numbers: dict[CommitId, int] = {}
        for number, shas in landed.items():
            numbers.update(dict.fromkeys(self._without_reverts(number, shas), number))
        return numbers

    @cached_property
    def last_commits(self) -> dict[int, CommitId]:
        """The last commit of each PR."""
        last_commits = {}
        for number in set(self.numbers.values()):
            shas = self.commits_of(number)
            if shas:
                last_commits[number] = shas[-1]
        return last_commits

    def last_landing(self, number: int, shas: Collection[CommitId]) -> list[CommitId]:
        """These commits of a PR in order, without its reverts and what was reverted and landed again."""
        landed = self._without_reverts(number, sorted(shas, key=self._position))
        if len(landed) < 2:
            return landed
        last = self._position(landed[-1])
        return [sha for sha in landed if not self._is_reverted(sha, number, before=last)]

    def _belongs_too(self, commit: Commit, number: int, certain: Collection[CommitId]) -> bool:
        """Whether a commit has the PR's number in its subject, or picks a reverted commit of it again."""
        if _PICK_TRAILER not in commit.message:
            return pull_number(commit.subject) == number
        if pull_number(commit.subject) not in (None, number):
            return False
        originals = [sha for sha in certain if _PICK_TRAILER + sha in commit.message]
        return any(self._is_reverted(sha, number, before=self._position(commit.sha)) for sha in originals)

    def _without_reverts(self, number: int, shas: Iterable[CommitId]) -> list[CommitId]:
        """A revert may quote the landing line of the commit that it reverts."""
        landed: list[CommitId] = []
        for sha in shas:
            if not any(sha in self._reverts_of(earlier, number) for earlier in landed):
                landed.append(sha)
        return [sha for sha in landed if not _reverts_pull(self._commits[sha], number)]

    def _is_reverted(self, sha: CommitId, number: int, *, before: int) -> bool:
        """Whether a commit was taken out before this position, and that revert was not itself reverted."""
        for revert in self._reverts_of(sha, number):
            restorers = self._reverts_of(revert, None)
            # A commit that restores it and names the PR is the new landing.
            is_restored = any(each not in self._index.possible.get(number, ()) for each in restorers)
            if self._position(revert) < before and not is_restored:
                return True
        return False

    def _reverts_of(self, sha: CommitId, number: int | None) -> list[CommitId]:
        """The later commits that say they revert this one."""
        reverts = self._reverts.naming(self._commits[sha], number)
        return [revert for revert in reverts if self._position(revert) > self._position(sha)]

    def _position(self, sha: CommitId) -> int:
        return self._positions[sha]

    @cached_property
    def _positions(self) -> dict[CommitId, int]:
        return {sha: position for position, sha in enumerate(self._commits)}

    @cached_property
    def _reverts(self) -> RevertIndex:
        return RevertIndex(self._commits.values(), self._project)

    @cached_property
    def _index(self) -> _Index:
        lines_of = {sha: read_landing_lines(commit.message) for sha, commit in self._commits.items()}
        slug = self._project.upstream or self._project.slug or _most_named(lines_of.values())
        index = _Index({}, {}, {})
        for sha, all_lines in lines_of.items():
            commit = self._commits[sha]
            lines = [line for line in all_lines if names_repository(line.repository or slug, slug)]
            for number in {pull_number(commit.subject), *(line.number for line in lines)}:
                if number:
                    index.possible.setdefault(number, []).append(sha)
            own = _own_line(commit, all_lines)
            if own and own in lines:
                by_number = index.certain if own.is_certain else index.closing
                by_number.setdefault(own.number, []).append(sha)
        return index


def lands_by_closing_line(recent: Collection[Commit]) -> bool:
    """Whether most of a branch's recent commits have only `Closes #12` to name their PR."""
    closing = 0
    for commit in recent:
        own = _own_line(commit, read_landing_lines(commit.message))
        if own and not own.is_certain and not pull_number(commit.subject):
            closing += 1
    return closing >= _FEWEST_CLOSING_COMMITS and 2 * closing > len(recent)


def _reverts_pull(commit: Commit, number: int) -> bool:
    """Whether the subject is `Revert "Title (#12)"`."""
    subject = commit.subject
    return subject.startswith('Revert "') and subject.endswith(f'(#{number})"')


def _own_line(commit: Commit, lines: list[LandingLine]) -> LandingLine | None:
    """The line that names the commit's own PR. Tools add theirs last, below any that the message quotes."""
    if not lines:
        return None
    picked_at = commit.message.rfind(_PICK_TRAILER)
    own_lines = [line for line in lines if line.offset > picked_at]
    certain = [line for line in own_lines if line.is_certain]
    in_subject = pull_number(commit.subject)
    if certain:
        return certain[-1] if in_subject in (None, certain[-1].number) else None
    if in_subject:
        return None
    return max(own_lines, key=lambda line: line.number, default=None)  # a PR is newer than its issues


def _most_named(lines_by_commit: Iterable[list[LandingLine]]) -> str:
    """The repository that most lines name, for a clone whose own name is not known."""
    counts: Counter[str] = Counter()
    for lines in lines_by_commit:
        counts.update(line.repository for line in lines if line.repository)
    return max(counts, key=counts.__getitem__, default="")
