"""Answers "does this branch have this change?", with evidence, for every command.

There are three kinds of evidence, and nothing outside this package looks for any of them.
The first two count only if no later commit or merge took the change out again (`removal/`).

1. The branch's commits name the change or make its diff (`matching/`).
2. A merged backport PR picked it with a resolution, which a squash has hidden (`merged_rounds.py`).
3. Picking it again would change nothing (`check_by_picking`).
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeVar

from backport.errors import GitError
from backport.git.refs import RefStore
from backport.git.tree_builder import FailedPick, TreeBuilder, TreeState
from backport.history.change import SourceChange
from backport.history.commit_range import CommitRange
from backport.history.dates import earliest_backport_time
from backport.history.diffs.reader import DiffReader
from backport.history.matching.commit_matcher import CommitMatcher, Match
from backport.history.merged_rounds import MergedRounds, commits_of_rounds
from backport.history.origins import Contents, Inventory, Origins
from backport.history.picks import PickedCommit, read_picks
from backport.history.references import Project
from backport.history.removal.finder import Extent, Removal, combine_removals
from backport.history.revert_history import RevertHistory
from backport.history.work_picks import WorkPicks
from backport.model import Commit, CommitId, Evidence, Pull

__all__ = [
    "Contents",
    "Extent",
    "Inventory",
    "Match",
    "MergedPulls",
    "PickedCommit",
    "Presence",
    "Removal",
    "State",
    "Verdict",
    "combine_removals",
    "read_picks",
]

C = TypeVar("C", bound=SourceChange)


class State(Enum):
    """How much of a change a branch has."""

    PRESENT = auto()
    INCOMPLETE = auto()  # some of its commits
    REVERTED = auto()  # it had some or all of them, and took one out again
    UNCLEAR = auto()  # a part of it was taken out, or a merge lost it
    ABSENT = auto()


class Verdict(NamedTuple):
    """The answer for one change."""

    state: State
    evidence: Evidence | None = None  # for every state but ABSENT
    commits: frozenset[CommitId] = frozenset()  # those of its commits that the branch has now
    removal: Removal | None = None
    partial: bool = False  # a commit of the branch says that it took only a part


class MergedPulls(NamedTuple):
    """The trusted pull requests that were merged into a branch. There are none when offline."""

    remote: RefStore  # has their original commits
    all: Sequence[Pull] = ()
    rounds: Sequence[Pull] = ()  # those from our work branches


class Presence:
    """Which changes of `source` the branch at `tip` has.

    It looks at the commits that the branch made since it was cut, or with `since`, only at those after it.
    """

    def __init__(
        self,
        source: CommitRange,
        tip: CommitId,
        project: Project,
        merged: MergedPulls,
        since: CommitId | None = None,
        diffs: DiffReader | None = None,
    ) -> None:
        self.source = source
        self.tip = tip
        self.project = project
        self.diffs = diffs or DiffReader(source.repo)
        self.descriptions = {pull.merge_commit: pull.body for pull in merged.all if pull.merge_commit}
        self._repo = source.repo
        self._merged = merged
        self._since = since
        self._verdicts: dict[SourceChange, Verdict] = {}

    @cached_property
    def own(self) -> CommitRange:
        """The commits of the branch that are looked at."""
        return CommitRange(self._repo, self.tip, self._since or self.source.branch_point or self.source.tip)

    @cached_property
    def origins(self) -> Origins:
        """The reverse question: which source commits does a commit of the branch contain?"""
        return Origins(self._matcher, self._rounds, self.diffs, self.project)

    @cached_property
    def source_reverts(self) -> RevertHistory:
        """Which changes the source branch itself has reverted."""
        return RevertHistory(
            self.source, self._matcher.source_reverts, self.diffs, self._matcher.evidence.matcher
        )

    def added_by(self, head: CommitId) -> "Presence":
        """What a branch on top of this one adds, such as an open pull request."""
        return Presence(
            self.source, head, self.project, MergedPulls(self._merged.remote), self.tip, self.diffs
        )

    def of_range(self, source: CommitRange, tip: CommitId, since: CommitId | None = None) -> "Presence":
        """The same questions about another branch or range. The two share the diffs that they have read."""
        return Presence(source, tip, self.project, self._merged, since, self.diffs)

    # Whole changes

    def check(self, changes: Sequence[C]) -> dict[C, Verdict]:
        """The verdict on each change, from the branch's history. Asking about many at once is faster."""
        unknown = [change for change in changes if change not in self._verdicts]
        matches = self._find_commits_of(unknown)
        for change in unknown:
            self._verdicts[change] = self._decide(change, matches)
        return {change: self._verdicts[change] for change in changes}

    def commits_present(self, change: SourceChange) -> frozenset[CommitId]:
        """Those of a change's commits that the branch has now, and that a pick should skip."""
        return self.check([change])[change].commits

    def is_complete(self, change: SourceChange, commits: Collection[CommitId]) -> bool:
        """Whether some of a change's commits are among `commits`, and the branch has all the others."""
        if change.all_commits.isdisjoint(commits):
            return False
        missing = self._missing(change, commits)
        return not missing or missing <= self.commits_present(change)

    def check_by_picking(self, change: SourceChange, after: Sequence[SourceChange] = ()) -> Evidence | None:
        """Evidence that picking a change onto the tip would change nothing, whatever the history says.

        This costs a merge, so it is asked last. The same must be true `after` these other picks, one of which
        may be a revert of the change.
        """
        if self._certainly_changes_tip(change):
            return None
        state = TreeState.at(self._repo.tree_of(self.tip))
        result = self._pick(state, change)
        if not result or result.steps:
            return None
        paths = self._repo.changed_paths(change.commits)
        for other in after:
            if not paths.isdisjoint(self._repo.changed_paths(other.commits)):
                state = self._pick(state, other) or state
        result = self._pick(state, change) if state.steps else result
        if not result or result.tree != state.tree:
            return None
        return Evidence("empty", self.tip)

    def applies(self, change: SourceChange) -> bool:
        """Whether a change can be picked onto the tip without a conflict. This costs a merge."""
        return self._pick(TreeState.at(self._repo.tree_of(self.tip)), change) is not None

    def ended_before(self, change: SourceChange) -> bool:
        """Whether the branch's last commit is so much older than a change that it cannot have it."""
        earliest = min(earliest_backport_time(self._repo.commit(sha)) for sha in change.all_commits)
        return self._repo.commit(self.tip).time < earliest

    # Single commits

    def find(self, shas: Iterable[CommitId]) -> dict[CommitId, Match]:
        """Those of these source commits that the branch has, or had and reverted."""
        wanted = list(shas)
        matches = self._matcher.find(wanted)
        for sha in wanted:
            match = self._rounds.correct(sha, matches.get(sha))
            if match:
                matches[sha] = match
        return {sha: matches[sha] for sha in wanted if sha in matches}

    def find_present(self, shas: Iterable[CommitId]) -> dict[CommitId, Match]:
        """Those of these source commits that the branch has now."""
        return {sha: match for sha, match in self.find(shas).items() if not match.reverted_by}

    def prepare(self, shas: Iterable[CommitId]) -> None:
        """Read at once what later questions about these commits will need."""
        self._matcher.prepare(shas)

    def prepare_removals(self, pairs: Iterable[tuple[CommitId, CommitId]]) -> None:
        """Read at once what `removal` will need for these source commits and those that brought them."""
        self._matcher.silent_removals.prepare(pair for pair in pairs if pair[0] in self.source.commits)

    def removal(self, sha: CommitId, brought_by: CommitId) -> Removal | None:
        """What took out a change, after the branch's commit `brought_by` had made it."""
        if sha == brought_by and sha not in self.source.commits:  # work done only on the branch
            revert = self._matcher.reverted_by(sha, brought_by)
            return Removal(revert) if revert else None
        match = Match(Evidence("content", brought_by), self._matcher.removal(sha, brought_by))
        corrected = self._rounds.correct(sha, match)
        return corrected.removal if corrected and corrected.evidence.commit == brought_by else match.removal

    # Work branches

    def picks_in(self, commits: Sequence[Commit], changes: Sequence[SourceChange] = ()) -> list[PickedCommit]:
        """The picks among the `commits` of a branch on top of this one, oldest first.

        Trailers show most. A pick that lacks one is found only if it is among `changes`.
        """
        if not commits:
            return []
        branch = self.added_by(commits[-1].sha)
        reader = WorkPicks(commits, branch._matcher, self.diffs)
        picks = reader.with_trailers()
        picks += reader.without_trailers(branch._find_commits_of(changes), picks)
        return self.in_branch_order(picks, commits)

    def in_branch_order(self, picks: Iterable[PickedCommit], commits: Sequence[Commit]) -> list[PickedCommit]:
        """Picks in the order of their commits. Those that share a commit are in the source's order."""
        order = {commit.sha: index for index, commit in enumerate(commits)}
        positions = self.source.positions
        return sorted(picks, key=lambda pick: (order[pick.commit.sha], positions.get(pick.source, 0)))

    def completed_by(self, head: CommitId, changes: Sequence[C]) -> dict[C, Evidence]:
        """Those of these changes that someone's open pull request would complete, if it were merged."""
        found: dict[CommitId, Evidence] = {}
        for sha, match in self.added_by(head)._find_commits_of(changes).items():
            if not match.removal and not match.evidence.partial:
                found[sha] = match.evidence
        complete = [change for change in changes if self.is_complete(change, found)]
        return {change: found[_last_of(change, found)] for change in complete}

    # How the answers are found

    def _find_commits_of(self, changes: Sequence[SourceChange]) -> dict[CommitId, Match]:
        """The matches of their commits. The matcher is also told the PR numbers that only GitHub knows."""
        shas: list[CommitId] = []
        numbers: dict[CommitId, int] = {}
        for change in changes:
            shas += change.commits
            if change.commits and change.merge_commit:
                shas.append(change.merge_commit)
            if change.pull:
                numbers.update(dict.fromkeys(change.all_commits, change.pull.number))
        return self._matcher.find(shas, numbers) if shas else {}

    def _decide(self, change: SourceChange, all_matches: Mapping[CommitId, Match]) -> Verdict:
        """Combine the matches of a change's commits, and what the merged rounds know about them."""
        matches = {}
        for sha in filter(None, dict.fromkeys([change.commit, *change.commits])):
            match = self._rounds.correct(sha, all_matches.get(sha))
            if match:
                matches[sha] = match
        if not matches:
            return Verdict(State.ABSENT)
        kept = frozenset(sha for sha, match in matches.items() if not match.removal)
        removals = [match.removal for match in matches.values() if match.removal]
        is_whole = bool(kept) and not self._missing(change, kept)
        if is_whole and (not removals or self._is_picked_anew(change, matches, removals)):
            partial = any(match.evidence.partial for match in matches.values())
            last = matches[_last_of(change, kept)]
            return Verdict(State.PRESENT, last.evidence, change.all_commits, partial=partial)
        evidence = next(iter(matches.values())).evidence
        if not removals:
            return Verdict(State.INCOMPLETE, evidence, kept)
        kept -= {change.merge_commit}
        removal = combine_removals(removals, is_part_kept=bool(kept))
        return Verdict(State.UNCLEAR if removal.is_unclear else State.REVERTED, evidence, kept, removal)

    def _is_picked_anew(
        self, change: SourceChange, matches: Mapping[CommitId, Match], removals: Sequence[Removal]
    ) -> bool:
        """Whether a change's merge commit was picked as one, after its own commits were taken out."""
        match = matches.get(change.merge_commit) if change.merge_commit else None
        if not match or match.removal:
            return False
        last_removal = max(self.own.position(self.own.landing(removal.commit)) for removal in removals)
        return self.own.position(match.evidence.commit) > last_removal

    def _missing(self, change: SourceChange, commits: Collection[CommitId]) -> set[CommitId]:
        """The commits of a change that are not among `commits`. An empty commit is never missed."""
        if change.merge_commit in commits:
            return set()
        absent = [self._repo.commit(sha) for sha in change.commits if sha not in commits]
        return {commit.sha for commit in absent if not self._repo.is_empty(commit)}

    def _pick(self, state: TreeState, change: SourceChange) -> TreeState | None:
        """A trial pick. None if it conflicts."""
        skip = self.commits_present(change)
        try:
            result = self._builder.pick_change(state, change.commits, change.merge_commit, skip)
        except GitError:  # a partial clone lacks a blob
            return None
        return None if isinstance(result, FailedPick) else result

    def _certainly_changes_tip(self, change: SourceChange) -> bool:
        """A cheap test: does the tip still have a file exactly as it was before the change?"""
        if len(change.commits) != 1:
            return False
        tree = self._repo.tree_of(self.tip)
        for file in self._repo.all_changes(change.commits):
            entry = self._repo.objects.entry(tree, file.path)
            if entry == (file.old_mode, file.old):
                return True
        return False

    @cached_property
    def _matcher(self) -> CommitMatcher:
        return CommitMatcher(
            self.own,
            self.source,
            self.project,
            self.diffs,
            self.descriptions,
            with_ancestors=not self._since,
            our_commits=commits_of_rounds(self.own, self._merged.rounds, self._merged.all),
        )

    @cached_property
    def _rounds(self) -> MergedRounds:
        return MergedRounds(self._matcher, self._merged.rounds, self._merged.remote, self.picks_in)

    @cached_property
    def _builder(self) -> TreeBuilder:
        return TreeBuilder(self._repo.scratch)


def _last_of(change: SourceChange, shas: Collection[CommitId]) -> CommitId:
    """The newest of a change's commits among `shas`. Its merge commit is the newest of all."""
    newest_first = (change.commit, *reversed(change.commits))
    return next(sha for sha in newest_first if sha and sha in shas)
