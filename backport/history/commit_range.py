"""The commits that one branch has and another lacks, with the pull request and merge of each."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from backport.git import Repository
from backport.history.titles import title_key
from backport.model import Change, Commit, CommitId

_MERGE_SUBJECT = re.compile(r"Merge pull request #(\d{1,9})\b")
_SCRIPTED_SUBJECT = re.compile(r"merge #(\d{1,9}) into ")  # a maintainer's script; the message has no title
_SQUASH_SUFFIX = re.compile(r"\((?:#|GH-)(\d{1,9})\)$")
_LONGEST_SUFFIX = 16


def pull_number(subject: str) -> int | None:
    """The number that GitHub wrote into the subject of a squash or merge commit."""
    if "#" not in subject and "GH-" not in subject:
        return None
    match = (
        _MERGE_SUBJECT.match(subject)
        or _SCRIPTED_SUBJECT.match(subject)
        or _SQUASH_SUFFIX.search(subject[-_LONGEST_SUFFIX:])
    )
    return int(match[1]) if match else None


def title_of(commit: Commit) -> str:
    """The subject without its PR number, or the PR's title where a merge commit carries it."""
    subject = commit.subject
    if _MERGE_SUBJECT.match(subject):
        body = commit.message.partition("\n")[2].strip()
        return body.partition("\n")[0].strip() or subject
    if _SQUASH_SUFFIX.search(subject[-_LONGEST_SUFFIX:]):
        return subject[: subject.rindex("(")].rstrip() or subject
    return subject


class _Walk(NamedTuple):
    """The commits of a range in order, and the landing of each."""

    commits: dict[CommitId, Commit]
    landings: dict[CommitId, CommitId]


class CommitRange:
    """The commits that `tip` has and `base` lacks. All of it is read on first use.

    Most often `tip` is the source branch and `base` a release branch. A commit's *landing* is the commit
    on the first-parent line of `tip` that brought it in: its merge commit, or else itself.
    """

    def __init__(self, repo: Repository, tip: CommitId, base: CommitId) -> None:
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

    def touching(self, paths: Iterable[str]) -> list[CommitId]:
        """The commits, merges aside, that change any of these paths."""
        return self.repo.commits_touching(paths, self.tip, self.base)

    def number(self, sha: CommitId) -> int | None:
        """A commit's pull request, as far as subjects tell."""
        landing = self.repo.commit(self.landing(sha))
        return pull_number(landing.subject) or pull_number(self.repo.commit(sha).subject)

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
        """The squash or merge commit of each PR that a subject names. A landing wins over other commits."""
        landings = [sha for sha in self.commits if self.landing(sha) == sha]
        others = [sha for sha in self.commits if self.landing(sha) != sha]
        pulls: dict[int, CommitId] = {}
        for sha in (*landings, *others):
            number = pull_number(self.commits[sha].subject)
            if number:
                pulls.setdefault(number, sha)
        return pulls

    def find_pull(self, number: int) -> CommitId | None:
        """A PR's squash or merge commit, even if it is older than the range."""
        return self.pulls.get(number) or self._older_pulls.get(number)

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
