"""The commits that one branch has and another lacks, with the pull request and merge of each."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport.git import Repository
from backport.history.landing_lines import read_landing_lines
from backport.history.pushed_pulls import PushedPulls, lands_by_closing_line
from backport.history.references import Project
from backport.history.subjects import pull_number, title_of
from backport.history.titles import title_key
from backport.model import Change, Commit, CommitId

__all__ = ["CommitRange", "pull_number", "title_of"]

_RECENT_COMMITS = 200  # so many show how a project lands its PRs
_MAX_NUMBERS_SEARCHED = 50  # for more, reading every commit is faster


class _Walk(NamedTuple):
    """The commits of a range in order, and the landing of each."""

    commits: dict[CommitId, Commit]
    landings: dict[CommitId, CommitId]


class CommitRange:
    """The commits that `tip` has and `base` lacks. All of it is read on first use.

    Most often `tip` is the source branch and `base` a release branch. A commit's *landing* is the commit
    on the first-parent line of `tip` that brought it in: its merge commit, or else itself.

    With a `project`, lines such as `PR-URL: <URL>` also show a commit's pull request.
    """

    def __init__(
        self, repo: Repository, tip: CommitId, base: CommitId, project: Project | None = None
    ) -> None:
        self.project = project
        self.repo = repo
        self.tip = tip
        self.base = base

    @property
    def commits(self) -> dict[CommitId, Commit]:
        """In the order they landed, oldest first. A merge follows the commits that it brought in."""
        return self._walk.commits

    @cached_property
    def positions(self) -> dict[CommitId, int]:
        """Each commit's index in `commits`."""
        return {sha: position for position, sha in enumerate(self.commits)}

    def position(self, sha: CommitId) -> int:
        """A commit's index in `commits`. A commit outside the range counts as older than all."""
        return self.positions.get(sha, -1)

    @cached_property
    def ordinary_commits(self) -> list[CommitId]:
        """Those of `commits` that have exactly one parent."""
        return [sha for sha, commit in self.commits.items() if len(commit.parents) == 1]

    @cached_property
    def branch_point(self) -> CommitId | None:
        """The newest commit on the first-parent line of `tip` that `base` descends from.

        It is the merge base, except after the release was merged back into the source.
        """
        if not self.commits:
            return self.tip
        oldest = self.commits[self.landing(next(iter(self.commits)))]
        return oldest.parents[0] if oldest.parents else None

    def expand(self, prefix: str) -> CommitId | None:
        """The one of `commits` whose SHA starts with these seven or more characters."""
        for sha in self._by_prefix.get(prefix[:7], ()):
            if sha.startswith(prefix):
                return sha
        return None

    def landing(self, sha: CommitId) -> CommitId:
        """The merge commit that brought a commit to the branch, or else the commit itself."""
        return self._walk.landings.get(sha, sha)

    def brought_by(self, landing: CommitId) -> list[CommitId]:
        """The commits that came with a landing, oldest first, itself last."""
        return self._by_landing.get(landing, [landing])

    def parts(self, merge: CommitId) -> list[CommitId]:
        """The commits that a merge brought in, except other merges and empty commits."""
        inner = [self.commits[sha] for sha in self.brought_by(merge)[:-1]]
        return [commit.sha for commit in inner if not commit.is_merge and not self.repo.is_empty(commit)]

    def whole_change(self, sha: CommitId) -> Change:
        """A commit's pull request. A merge of a whole branch, such as of a release back, is none."""
        landing = self.landing(sha)
        change = self.change(landing)
        is_untitled = self.repo.commit(landing).is_merge and change.title == self.repo.commit(landing).subject
        if is_untitled and change.pr:
            return replace(change, title=self.change(sha).title)
        if landing != sha and change.title.lower().startswith("merge "):
            return Change(None, sha, self.change(sha).title)
        return change

    def touching(self, paths: Iterable[str]) -> list[CommitId]:
        """The commits, merges aside, that change any of these paths."""
        return self.repo.commits_touching(paths, self.tip, self.base)

    def number(self, sha: CommitId) -> int | None:
        """A commit's pull request, as far as messages tell."""
        landing = self.landing(sha)
        number = pull_number(self.repo.commit(landing).subject) or pull_number(self.repo.commit(sha).subject)
        return number or self._pushed_number(sha) or self._pushed_number(landing)

    def has_landing_line(self, sha: CommitId) -> bool:
        """A cheap test that is false for most commits that GitHub merged."""
        return bool(self.project and read_landing_lines(self.repo.commit(sha).message))

    def named_pulls(self, sha: CommitId) -> list[int]:
        """The numbers in a commit's subject and landing lines. Each may be an issue or another PR."""
        commit = self.repo.commit(sha)
        numbers = [pull_number(commit.subject), *(line.number for line in read_landing_lines(commit.message))]
        return [number for number in dict.fromkeys(numbers) if number]

    def _pushed_number(self, sha: CommitId) -> int | None:
        if not self.has_landing_line(sha):
            return None
        if sha in self.commits:
            return self.pushed.numbers.get(sha)
        return self._read_pushed([self.repo.commit(sha)]).numbers.get(sha)

    @cached_property
    def pushed(self) -> PushedPulls:
        """The PRs that were landed in this range by a push."""
        return self._read_pushed(self.commits.values())

    def pushed_before(self, numbers: Collection[int], since: CommitId | None = None) -> PushedPulls:
        """The same for these PRs, before the range. Commits that `since` descends from are not searched."""
        if not self.branch_point or not numbers:
            return self._read_pushed([])
        texts = []
        if len(numbers) <= _MAX_NUMBERS_SEARCHED:
            texts.append("evert")
            for number in numbers:
                texts += [f"#{number}", f"/pull/{number}", f"gh-{number}", f"GH-{number}"]
        exclude = [since] if since else []
        return self._read_pushed(
            self.repo.log(self.branch_point, exclude=exclude, oldest_first=True, containing=texts)
        )

    def _read_pushed(self, commits: Iterable[Commit]) -> PushedPulls:
        by_sha = {commit.sha: commit for commit in commits} if self.project else {}
        return PushedPulls(by_sha, self.project or Project(), lambda: self._lands_by_closing_line)

    @cached_property
    def _lands_by_closing_line(self) -> bool:
        return lands_by_closing_line(self._recent_commits)

    @cached_property
    def _recent_commits(self) -> list[Commit]:
        return self.repo.log(self.tip, first_parent=True, limit=_RECENT_COMMITS)

    def change(self, sha: CommitId) -> Change:
        """A commit as reports name it."""
        return Change(self.number(sha), sha, title_of(self.repo.commit(sha)))

    @cached_property
    def titles(self) -> dict[str, list[CommitId]]:
        """The commits with each title, by `title_key`."""
        titles: dict[str, list[CommitId]] = {}
        for sha, commit in self.commits.items():
            title = title_of(commit) if commit.message.startswith("Merge") else commit.subject
            titles.setdefault(title_key(title), []).append(sha)
        return titles

    def is_generic(self, title: str) -> bool:
        """Whether several commits have this title, as with `Update dependencies`."""
        return sum(not self.commits[sha].is_merge for sha in self.titles.get(title, ())) > 1

    @cached_property
    def pulls(self) -> dict[int, CommitId]:
        """The squash, merge or last pushed commit of each PR. A landing wins over other commits."""
        landings = [sha for sha in self.commits if self.landing(sha) == sha]
        others = [sha for sha in self.commits if self.landing(sha) != sha]
        pulls: dict[int, CommitId] = {}
        for sha in (*landings, *others):
            number = pull_number(self.commits[sha].subject)
            if number:
                pulls.setdefault(number, sha)
        pulls.update(self.pushed.last_commits)
        return pulls

    def find_pull(self, number: int) -> CommitId | None:
        """A PR's squash, merge or last pushed commit, even if it is older than the range."""
        return self.pulls.get(number) or self._older_pulls.get(number) or self._older_pushed.get(number)

    @cached_property
    def _older_pushed(self) -> dict[int, CommitId]:
        """This reads every message, so it is done only in a project that lands PRs by pushing."""
        recent = self._read_pushed(reversed(self._recent_commits))
        if not self.branch_point or not recent.numbers:
            return {}
        return self._read_pushed(self.repo.log(self.branch_point, oldest_first=True)).last_commits

    @cached_property
    def older_subjects(self) -> dict[CommitId, str]:
        """The subject of each commit before the range, newest first."""
        return self.repo.subjects(self.branch_point) if self.branch_point else {}

    @cached_property
    def _older_pulls(self) -> dict[int, CommitId]:
        pulls = {}
        for sha, subject in self.older_subjects.items():
            number = pull_number(subject)
            if number:
                pulls[number] = sha
        return pulls

    @cached_property
    def _by_prefix(self) -> dict[str, list[CommitId]]:
        by_prefix: dict[str, list[CommitId]] = {}
        for sha in self.commits:
            by_prefix.setdefault(sha[:7], []).append(sha)
        return by_prefix

    @cached_property
    def _by_landing(self) -> dict[CommitId, list[CommitId]]:
        by_landing: dict[CommitId, list[CommitId]] = {}
        for sha in self.commits:
            by_landing.setdefault(self.landing(sha), []).append(sha)
        return by_landing

    @cached_property
    def _walk(self) -> _Walk:
        unordered = {commit.sha: commit for commit in self.repo.log(self.tip, exclude=[self.base])}
        walk = _Walk({}, {})
        for landing in _first_parent_line(unordered, self.tip):
            # Depth first, with each commit after its parents. A stack, since histories are deep.
            stack = [(landing, False)]
            while stack:
                sha, parents_done = stack.pop()
                if parents_done:
                    walk.commits[sha] = unordered[sha]
                elif sha in unordered and sha not in walk.landings:
                    walk.landings[sha] = landing
                    stack.append((sha, True))
                    stack += [(parent, False) for parent in reversed(unordered[sha].parents)]
        return walk


def _first_parent_line(commits: dict[CommitId, Commit], tip: CommitId) -> list[CommitId]:
    """Those of `commits` that first parents lead to from `tip`, oldest first."""
    line = []
    sha: CommitId | None = tip
    while sha and sha in commits:
        line.append(sha)
        parents = commits[sha].parents
        sha = parents[0] if parents else None
    return line[::-1]
