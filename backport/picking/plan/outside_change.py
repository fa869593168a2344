"""A pull request whose own commits are not on the source branch, and what other commits have of it."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cached_property

from backport.git import FileChange, Merger
from backport.history.commit_range import CommitRange, title_of
from backport.history.diffs import compare
from backport.history.diffs.reader import DiffReader
from backport.history.titles import title_key
from backport.model import Commit, CommitId, Pull
from backport.picking.plan.decision import Candidate

Lines = set[tuple[bytes, bool]]  # each line, and whether it is added

_MAX_COMMITS_TRIED = 200


class Effect(Enum):
    """What applying a change to a commit would do."""

    NOTHING = auto()  # the commit has it
    CHANGES = auto()  # the commit lacks at least a part of it
    CONFLICT = auto()


class OutsideChange:
    """The change from `start` to `end` that `commits` make. They are oldest first, and have no merge."""

    def __init__(
        self,
        pull: Pull,
        commits: Sequence[Commit],
        start: CommitId,
        end: CommitId,
        diffs: DiffReader,
        merger: Merger,
    ) -> None:
        self.pull = pull
        self.commits = [commit for commit in commits if not diffs.repo.is_empty(commit)]
        self.end = end
        self._start = start
        self._diffs = diffs
        self._repo = diffs.repo
        self._merger = merger

    @property
    def candidate(self) -> Candidate:
        """The change with its own commits, which someone may have picked by hand."""
        shas = tuple(commit.sha for commit in self.commits)
        return Candidate(pr=self.pull.number, commit=shas[-1], title=self.pull.title, commits=shas)

    @cached_property
    def files(self) -> list[FileChange]:
        return self._repo.changes_between(self._repo.tree_of(self._start), self._repo.tree_of(self.end))

    @cached_property
    def lines(self) -> Lines:
        return self._lines_in(self.files)

    def lines_of(self, shas: Iterable[CommitId]) -> Lines:
        """The lines that other commits add and remove."""
        return self._lines_in(self._repo.all_changes(shas))

    def share_in(self, shas: Iterable[CommitId]) -> float:
        """How much of this change these commits make, from 0 to 1."""
        return share(self.lines, self.lines_of(shas))

    def is_added_by(self, shas: Iterable[CommitId]) -> bool:
        """Whether these commits add every line that this change adds."""
        return not any(is_added for _, is_added in self.lines - self.lines_of(shas))

    def effect_on(self, sha: CommitId) -> Effect:
        tree = self._repo.tree_of(sha)
        merge = self._merger.merge(self._repo.tree_of(self._start), tree, self._repo.tree_of(self.end))
        if not merge.clean:
            return Effect.CONFLICT
        return Effect.NOTHING if merge.tree == tree else Effect.CHANGES

    def copies_of(self, commit: Commit, others: Iterable[Commit]) -> list[CommitId]:
        """Those of `others` that a rebase or a cherry-pick made from one of this change's commits."""
        title = title_key(title_of(commit))
        copies = []
        for other in others:
            if other.is_merge or title_key(title_of(other)) != title:
                continue
            has_same_author = (other.author, other.author_date) == (commit.author, commit.author_date)
            is_adapted = has_same_author and bool(self.lines_of([commit.sha]) & self.lines_of([other.sha]))
            if is_adapted or compare.same_lines(self._diffs, commit.sha, other.sha):
                copies.append(other.sha)
        return copies

    def copies_on(self, source: CommitRange) -> dict[CommitId, CommitId]:
        """The newest copy on the source branch of each of this change's commits that has one."""
        copies = {}
        for commit in self.commits:
            same_title = source.titles.get(title_key(title_of(commit)), ())
            found = self.copies_of(commit, [source.commits[sha] for sha in same_title])
            if found:
                copies[commit.sha] = found[-1]
        return copies

    def arrival_on(self, source: CommitRange) -> CommitId | None:
        """The commit of the source branch that first had all of this change, whatever its message says."""
        if not self.lines or self.effect_on(source.tip) is Effect.CHANGES:
            return None
        landings = set(map(source.landing, source.touching(file.path for file in self.files)))
        started = self._repo.commit(self._start).time
        later = [sha for sha in landings if self._repo.commit(sha).time >= started]
        tried = sorted(later, key=source.position)[:_MAX_COMMITS_TRIED]
        self._diffs.load(tried)
        for sha in tried:
            if self._is_made_by(self._repo.commit(sha)):
                return sha
        return None

    def _is_made_by(self, commit: Commit) -> bool:
        paths = {file.path for file in self.files}
        same_files = [file for file in self._repo.all_changes([commit.sha]) if file.path in paths]
        if not commit.parents or self.lines.isdisjoint(self._lines_in(same_files)):
            return False
        if self.effect_on(commit.sha) is not Effect.NOTHING:
            return False
        return self.effect_on(commit.parents[0]) is not Effect.NOTHING

    def _lines_in(self, files: Iterable[FileChange]) -> Lines:
        lines: Lines = set()
        for file in files:
            lines.update((line.strip(), count > 0) for line, count in self._diffs.delta(file).items())
        return lines


def share(wanted: Lines, made: Lines) -> float:
    """The part of `wanted` that is in `made`.

    Only added lines count, if there are any: two different changes to one line remove the same line.
    """
    counted = {(line, is_added) for line, is_added in wanted if is_added} or wanted
    return len(counted & made) / len(counted) if counted else 0
