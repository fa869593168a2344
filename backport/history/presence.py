"""Answers "does this branch have this change?", with evidence, for every command.

`carrying` finds the commits that brought the change, and `timeline` what became of it after each. The last
of those arrivals that still stands is the evidence. One of our own PRs that was squashed is read from its
original commits, so that every method of merging gives the same answer.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeVar

from backport.errors import GitError
from backport.git.tree_builder import FailedPick, TreeBuilder, TreeState
from backport.history.carrying import (
    FEW_LINES,
    SUBSTANTIAL,
    Carried,
    Carrying,
    Contents,
    earliest_backport_time,
)
from backport.history.claim_index import ClaimIndex
from backport.history.landings import CommitRange, Landing
from backport.history.lines import Diffs, Effect
from backport.history.messages.references import Project
from backport.history.messages.titles import mentions_picking
from backport.history.picks import PickedCommit, read_picks
from backport.history.rounds import MergedPulls, Rounds
from backport.history.timeline import Timeline
from backport.history.undoing import (
    Extent,
    Removal,
    combine_removals,
    restores_a_line,
    reverts,
    turned_on,
    undone_share,
)
from backport.model import Commit, CommitId, Evidence
from backport.text import marks

__all__ = ["Extent", "Match", "MergedPulls", "PickedCommit", "Presence", "Removal", "State", "Verdict"]
__all__ += ["read_picks"]

L = TypeVar("L", bound=Landing)


class State(Enum):
    """How much of a change a branch has."""

    PRESENT = auto()
    INCOMPLETE = auto()  # some of its commits
    REVERTED = auto()  # it had some or all of them, and took one out again
    UNCLEAR = auto()  # a part of it was taken out, or a merge lost it
    ABSENT = auto()


class Match(NamedTuple):
    """How a branch got a commit."""

    evidence: Evidence
    removal: Removal | None = None  # set if the branch took it out again


class Verdict(NamedTuple):
    """The answer for a whole change."""

    state: State
    evidence: Evidence | None = None  # for every state but ABSENT
    commits: frozenset[CommitId] = frozenset()  # those of its commits that the branch has now
    removal: Removal | None = None


class Presence:
    """Which changes of `source` the branch at `tip` has.

    It looks at the commits that the branch made since it was cut, or with `since`, only at those after it.
    `keeps` tells the paths in which the branch takes no changes.
    """

    def __init__(
        self,
        source: CommitRange,
        tip: CommitId,
        project: Project,
        merged: MergedPulls,
        since: CommitId | None = None,
        diffs: Diffs | None = None,
        *,
        is_work_branch: bool = False,
        keeps: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self.source = source
        self.tip = tip
        self.project = project
        self.diffs = diffs or Diffs(source.repo)
        self.descriptions = {pull.merge_commit: pull.body for pull in merged.all if pull.merge_commit}
        self._repo = source.repo
        self._merged = merged
        self._since = since
        self._keeps = keeps
        self._is_work_branch = is_work_branch
        self._added: dict[tuple[CommitId, CommitId], Presence] = {}
        self._is_ancestor: dict[CommitId, bool] = {}
        self._index: _Index | None = None

    @cached_property
    def own(self) -> CommitRange:
        """The commits of the branch that are looked at."""
        base = self._since or self.source.branch_point or self.source.tip
        return CommitRange(self._repo, self.tip, base, Project(self.project.slug))

    @cached_property
    def rounds(self) -> Rounds:
        return Rounds(self.own, self.source, self._merged)

    @property
    def claims(self) -> ClaimIndex:
        """What the branch's messages say. That reads no diff, and proves nothing."""
        return self._current.carrying.claims

    def added_by(self, head: CommitId, *, is_ours: bool = True, base: CommitId | None = None) -> "Presence":
        """What a branch on top of this one adds, such as an open pull request."""
        key = head, base or self.tip
        if key not in self._added:
            merged = MergedPulls(self._merged.remote)
            self._added[key] = Presence(
                self.source,
                head,
                self.project,
                merged,
                key[1],
                self.diffs,
                is_work_branch=is_ours,
                keeps=self._keeps,
            )
        return self._added[key]

    def of_range(self, source: CommitRange, tip: CommitId, since: CommitId | None = None) -> "Presence":
        """The same questions about another branch or range. The two share the diffs that they have read."""
        return Presence(source, tip, self.project, self._merged, since, self.diffs)

    # Whole changes

    def check(self, changes: Sequence[L]) -> dict[L, Verdict]:
        """The verdict on each change, from the branch's history. Asking about many at once is faster."""
        matches = self.find(sha for change in changes for sha in change.commits)
        return {change: self._verdict(change.commits, change.all_commits, matches) for change in changes}

    def commits_present(self, change: Landing) -> frozenset[CommitId]:
        """Those of a change's commits that the branch has now, and that a pick should skip."""
        return self.check([change])[change].commits

    def is_complete(self, change: Landing, commits: Collection[CommitId]) -> bool:
        """Whether some of a change's commits are among `commits`, and the branch has all the others."""
        if change.all_commits.isdisjoint(commits):
            return False
        missing = set() if change.merge_commit in commits else self._missing(change.commits, commits)
        return not missing or missing <= self.commits_present(change)

    def check_by_picking(self, change: Landing, after: Sequence[Landing] = ()) -> Evidence | None:
        """Evidence that picking a change onto the tip would change nothing, whatever the history says.

        This costs a merge, so it is asked last. The same must be true `after` these other picks, one of which
        may be a revert of the change.
        """
        state = TreeState.at(self._repo.tree_of(self.tip))
        if self.effect(change, state) is not Effect.EMPTY:
            return None
        paths = self._repo.changed_paths(change.commits)
        for other in after:
            if not paths.isdisjoint(self._repo.changed_paths(other.commits)):
                state = self._pick(state, other) or state
        if state.steps and self.effect(change, state) is not Effect.EMPTY:
            return None
        return Evidence("empty", self.tip)

    def effect(self, change: Landing, state: TreeState | None = None) -> Effect:
        """What a trial pick does, by default onto the tip."""
        state = state or TreeState.at(self._repo.tree_of(self.tip))
        result = self._pick(state, change)
        if not result:
            return Effect.CONFLICTS
        return Effect.EMPTY if result.tree == state.tree else Effect.APPLIES

    def ended_before(self, change: Landing) -> bool:
        """Whether the branch's last commit is so much older than a change that it cannot have it."""
        earliest = min(earliest_backport_time(self._repo.commit(sha)) for sha in change.all_commits)
        return self._repo.commit(self.tip).time < earliest

    # Single commits

    def find(self, shas: Iterable[CommitId]) -> dict[CommitId, Match]:
        """Those of these source commits that the branch has, or had and took out."""
        matches = self._current.matches
        wanted = list(dict.fromkeys(shas))
        new = [sha for sha in wanted if sha not in matches]
        if new:
            self._prepare(new)
            matches.update({sha: self._match(sha) for sha in new})
        return {sha: match for sha in wanted if (match := matches[sha])}

    def left_out(self, sha: CommitId, arrival: CommitId) -> list[str]:
        """The files with much of a commit's code that its pick left out, and that would still apply."""
        diffs = self.diffs
        files = diffs.main_files(sha)
        missing = {}
        for file in files:
            at_tip = diffs.entry(self.tip, file.path)
            lines = set(diffs.unmade(file, diffs.entry(arrival, file.path)))
            lines = lines and lines.intersection(diffs.unmade(file, at_tip))
            if lines and not self._keeps(file.path) and diffs.effect(file, at_tip) is Effect.APPLIES:
                missing[file.path] = len(lines)
        return list(missing) if missing and sum(missing.values()) >= SUBSTANTIAL * diffs.size(files) else []

    def counts(self, sha: CommitId) -> bool:
        """False for a commit that has only the tests or docs of a PR with code."""
        return self._current.timeline.counts(sha)

    def find_present(self, shas: Iterable[CommitId]) -> dict[CommitId, Match]:
        """Those of these source commits that the branch has now."""
        return {sha: match for sha, match in self.find(shas).items() if not match.removal}

    # The reverse question: what is inside a commit of the branch?

    def contents(self, sha: CommitId) -> dict[CommitId, Match]:
        """The source commits that a commit of the branch brought, each with what became of it."""
        carried = self._current.carrying.contents(sha)
        shas = list(carried)
        listed = self.rounds.listed_in(sha) if sha in self.rounds.squashes else []
        if not all(each in carried and self._is_whole_in(each, sha) for each in listed):
            self.rounds.fetch([sha])
            if original := self._before_squash(sha):
                shas += [pick.source for pick in original.picks() if pick.source in self.source.commits]
        matches = {each: self._match_at(each, sha, carried.get(each)) for each in dict.fromkeys(shas)}
        return {each: match for each, match in matches.items() if match}

    def carried_by(self, sha: CommitId) -> dict[CommitId, str]:
        """The same commits, each with its kind of evidence. This does not ask what became of them."""
        found = self.contents(sha) if sha in self.rounds.squashes else self._current.carrying.contents(sha)
        return {each: match.evidence.kind for each, match in found.items()}

    def prepare_contents(self, shas: Collection[CommitId] | None = None) -> None:
        """Ask git at once for what `contents` will need for these commits of the branch, or for all."""
        named = [
            each for sha in (self.own.commits if shas is None else shas) for each in self.claims.named_by(sha)
        ]
        self.diffs.load([*(self.own.ordinary_commits if shas is None else shas), *named])

    def is_backport(self, sha: CommitId) -> bool:
        """Whether a commit consists of its `contents`, and is not other work that happens to include them."""
        kinds = self.carried_by(sha).values()
        if set(kinds) != {"content"} or mentions_picking(self._repo.commit(sha).subject):
            return bool(kinds)
        return self._current.carrying.own_share(sha) <= 1 / 2

    def finishes_draft(self, sha: CommitId) -> bool:
        """Whether a commit changes only files that have a conflict draft's markers, or came with them."""
        commit = self._repo.commit(sha)
        earlier = [each for each in self._drafts if self.own.position(each) < self.own.position(sha)]
        paths = self._repo.changed_paths(earlier)
        if marks.picked_from(commit.message) or not paths or not paths.issuperset(self.diffs.files(sha)):
            return False
        before = self._repo.parent_tree(commit)
        return any(marks.marked_conflicts(self._repo.objects.file(before, path) or b"") for path in paths)

    def taken_out_by(self, sha: CommitId) -> list[CommitId]:
        """The earlier commits, also from before the branch was cut, that a commit of the branch undoes.

        For a backport, it is enough that it puts back one line in place of the one that was picked.
        """
        commit = self._repo.commit(sha)
        lines = self.diffs.lines(self.diffs.main_files(sha))
        telling = sorted(lines, key=lambda key: (lines[key] > 0, -len(key[1])))  # removed, and long
        earlier: list[CommitId] = []
        for path, line in telling[:FEW_LINES]:
            earlier += self._repo.last_changing(line, path, commit.parents[0])
        undoing = list(self.diffs.files(sha).values())
        self.diffs.load(earlier)
        taken_out = []
        for other in dict.fromkeys(earlier):
            share = undone_share(self.diffs, self.diffs.main_files(other), undoing)
            is_revert = share >= SUBSTANTIAL and reverts(self.own, self.diffs, [sha], [other])
            restores = restores_a_line(self.diffs, self.diffs.main_files(other), undoing)
            if is_revert or (restores and other in self.own.commits and self.carried_by(other)):
                taken_out.append(other)
            elif share and other in self.own.commits:  # one of several changes in a squash
                removals = [
                    self.removal_of_own(other),
                    *(each.removal for each in self.contents(other).values()),
                ]
                if any(removal and removal.commit == sha for removal in removals):
                    taken_out.append(other)
        return taken_out

    def removal_of_own(self, sha: CommitId) -> Removal | None:
        """What took out a commit that the branch descends from."""
        return self._current.timeline.removal(sha, Carried(Evidence("ancestry", sha)))

    def picks(self) -> list[PickedCommit]:
        """The picks on a work branch, oldest first. A pick of the source's own revert is one more pick."""
        picks: list[PickedCommit] = []
        for sha in self.own.ordinary_commits:
            contents: Contents = self._current.carrying.contents(sha)
            undone = any(pick.reverted_by == sha for pick in picks)
            for source_sha, carried in contents.items():
                is_guess = carried.evidence.kind != "trailer"  # a drop has the title of the source's revert
                if carried.merge or not carried.is_certain or (is_guess and undone):
                    continue
                timeline = self._current.timeline
                removal = timeline.removal(source_sha, carried, until=self._next(source_sha, sha))
                if not removal and (until := self._before_reapplication(sha)):
                    removal = timeline.removal(source_sha, carried, until=until)
                if removal and removal.source_revert and self._is_pick_of_revert(removal, sha):
                    removal = None
                picks.append(PickedCommit(source_sha, self.own.commits[sha], removal))
        lost = [
            pick
            for pick in read_picks(list(self.own.commits.values()))
            if not self._repo.resolve(pick.source)
        ]
        return sorted([*picks, *lost], key=lambda pick: self.own.position(pick.commit.sha))

    def picks_in(self, commits: Sequence[Commit]) -> list[PickedCommit]:
        """The picks among the `commits` of a work branch on top of this one, oldest first."""
        return self.added_by(commits[-1].sha).picks() if commits else []

    def completed_by(self, head: CommitId, changes: Sequence[L]) -> dict[L, Evidence]:
        """Those of these changes that someone's open pull request would complete, if it were merged."""
        matches = self.added_by(head, is_ours=False).find_present(
            sha for each in changes for sha in each.commits
        )
        found = {sha: match.evidence for sha, match in matches.items() if not match.evidence.partial}
        complete = [change for change in changes if self.is_complete(change, found)]
        return {change: [found[sha] for sha in change.commits if sha in found][-1] for change in complete}

    # How the answers are found

    def _next(self, source_sha: CommitId, sha: CommitId) -> CommitId | None:
        """The commit before the next one that picks the same change."""
        for later in self.claims.claimants(source_sha):
            is_later = self.own.position(later) > self.own.position(sha)
            if is_later and source_sha in self.claims.picked_in(later):
                return self.own.commits[later].parents[0]
        return None

    def _before_reapplication(self, sha: CommitId) -> CommitId | None:
        """The commit before a pick that makes the same lines again. That restores no earlier pick."""
        index = self.diffs.index_of(self.own)
        for file in self.diffs.main_files(sha):
            for later in index[file.path][index[file.path].index(sha) + 1 :]:
                edit = self.diffs.files(later)[file.path]
                if self.claims.picked_in(later) and turned_on(self.diffs, file, edit):
                    return self.own.commits[later].parents[0]
        return None

    def _is_pick_of_revert(self, removal: Removal, arrival: CommitId) -> bool:
        return removal.commit == arrival or removal.source_revert in self.claims.named_by(removal.commit)

    def _prepare(self, shas: list[CommitId]) -> None:
        """Ask git at once for what these commits need."""
        shas = [each for sha in shas for each in (sha, *self.source.parts(sha))]
        outside = [sha for sha in shas if sha not in self._is_ancestor]
        if self.own.tip == self.source.base:  # then no commit of the source's range is an ancestor
            outside = [sha for sha in outside if sha not in self.source.commits]
        if outside and not self._since:
            lacking = self._repo.reachable(outside, exclude=self.tip)
            self._is_ancestor.update({sha: sha not in lacking for sha in outside})
        if self.own.commits:
            self._current.carrying.prepare([*shas, *map(self.source.landing, shas)])
        else:
            self.diffs.load(filter(self._is_ancestor.get, shas))

    def _match(self, sha: CommitId) -> Match | None:
        """The last arrival that still stands, or else the last of all. A topic's merge is its commits."""
        parts = self.source.parts(sha)
        if parts:
            verdict = self._verdict(parts, frozenset(parts), self.find(parts))
            is_partial = verdict.state is State.INCOMPLETE
            return Match(verdict.evidence, verdict.removal) if verdict.evidence and not is_partial else None
        arrivals: dict[CommitId, Carried | None] = {}
        if self._is_ancestor.get(sha) or sha in self.own.commits:
            arrivals[sha] = Carried(Evidence("ancestry", sha))
            if not self.removal_of_own(sha):
                return Match(Evidence("ancestry", sha))
        if not self.own.commits:
            return self._last_standing(sha, arrivals)
        carrying = self._current.carrying
        named = self._last_standing(sha, arrivals | carrying.carriers(sha, named_only=True))
        if named and not named.removal:  # that spares the search by content
            return named
        return self._last_standing(sha, arrivals | carrying.carriers(sha, named_only=False))

    def _last_standing(self, sha: CommitId, arrivals: dict[CommitId, Carried | None]) -> Match | None:
        if all(each in self.rounds.squashes and not self._is_whole_in(sha, each) for each in arrivals):
            hidden = self.rounds.may_have(sha) if sha in self.source.commits else []
            self.rounds.fetch(hidden)
            arrivals = dict.fromkeys(hidden) | arrivals
        last = None
        for arrival in sorted(arrivals, key=self.own.position, reverse=True):
            match = self._match_at(sha, arrival, arrivals[arrival])
            if match and not match.removal:
                return match
            last = last or match
        return last

    def _match_at(self, sha: CommitId, arrival: CommitId, carried: Carried | None) -> Match | None:
        """What became of a change after one commit. `carried` is what that commit's own diff shows."""
        timeline = self._current.timeline
        is_shown = carried and self._is_whole_in(sha, arrival)
        original = self._before_squash(arrival) if arrival in self.rounds.squashes and not is_shown else None
        inner = original.find([sha]).get(sha) if original else None
        if not inner and carried:
            is_partial = carried.evidence.partial or (carried.is_copy and self.left_out(sha, arrival))
            return Match(replace(carried.evidence, partial=bool(is_partial)), timeline.removal(sha, carried))
        if not inner:
            return None
        evidence = carried.evidence if carried else Evidence("table", arrival)
        if inner.removal:
            return Match(evidence, inner.removal._replace(commit=arrival))
        is_copy = original and original.claims.picked_in(inner.evidence.commit) == [sha]
        as_picked = inner.evidence.commit if is_copy else None
        return Match(evidence, timeline.removal(sha, Carried(evidence), as_picked=as_picked))

    def _before_squash(self, squash: CommitId) -> "Presence | None":
        """One of our PRs as it was before it was squashed."""
        self.rounds.fetch([squash])
        head = self._repo.resolve(self.rounds.squashes[squash].head_sha)
        return self.added_by(head, base=self.own.commits[squash].parents[0]) if head else None

    def _is_whole_in(self, sha: CommitId, arrival: CommitId) -> bool:
        if arrival not in self.rounds.squashes:
            return True
        files = self.diffs.main_files(sha)
        return not any(self.diffs.unmade(file, self.diffs.entry(arrival, file.path)) for file in files)

    def _verdict(
        self, shas: Sequence[CommitId], names: frozenset[CommitId], all_matches: dict[CommitId, Match]
    ) -> Verdict:
        """Combine the matches of a change's commits. `names` are those and its merge commit."""
        matches = {sha: all_matches[sha] for sha in shas if sha in all_matches}
        if not matches:
            return Verdict(State.ABSENT)
        kept = frozenset(sha for sha, match in matches.items() if not match.removal)
        removals = [match.removal for match in matches.values() if match.removal]
        last = max((match.evidence for match in matches.values()), key=lambda e: self.own.position(e.commit))
        if removals:
            counted = [sha for sha in kept if self.counts(sha)]
            removal = combine_removals(removals, is_part_kept=bool(counted))
            return Verdict(State.UNCLEAR if removal.is_unclear else State.REVERTED, last, kept, removal)
        if self._missing(shas, kept):
            return Verdict(State.INCOMPLETE, last, kept)
        partial = any(match.evidence.partial for match in matches.values())
        return Verdict(State.PRESENT, replace(matches[list(matches)[-1]].evidence, partial=partial), names)

    def _missing(self, shas: Sequence[CommitId], found: Collection[CommitId]) -> set[CommitId]:
        """A commit is never missed if its pick would be empty, because a rebase drops such a pick."""
        return {sha for sha in shas if sha not in found and not all(map(self._keeps, self.diffs.files(sha)))}

    def _pick(self, state: TreeState, change: Landing) -> TreeState | None:
        """A trial pick. None if it conflicts."""
        skip = self.commits_present(change)
        try:
            result = self._builder.pick_change(state, change.commits, change.merge_commit, skip)
        except GitError:  # a partial clone lacks a blob
            return None
        return None if isinstance(result, FailedPick) else result

    @property
    def _current(self) -> "_Index":
        """What is known of the branch. It is worked out again once GitHub has told us of further PRs."""
        if not self._index or self._index.learned != len(self.source.learned):
            claims = ClaimIndex(self.own, self.source, self.project, self.descriptions)
            ours = self.own.commits if self._is_work_branch else self.rounds.commits()
            carrying = Carrying(self.own, self.source, self.project, self.diffs, claims, ours)
            timeline = Timeline(self.own, self.source, self.diffs, carrying)
            self._index = _Index(len(self.source.learned), carrying, timeline, {})
        return self._index

    @cached_property
    def _drafts(self) -> list[CommitId]:
        return [sha for sha, commit in self.own.commits.items() if marks.IN_DRAFT in commit.message]

    @cached_property
    def _builder(self) -> TreeBuilder:
        return TreeBuilder(self._repo.scratch)


class _Index(NamedTuple):
    """What was worked out while the source knew so many commits from GitHub."""

    learned: int
    carrying: Carrying
    timeline: Timeline
    matches: dict[CommitId, Match | None]
