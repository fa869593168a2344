"""Traces pull requests that GitHub did not merge into the source branch, but whose change may be there."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from backport.errors import GitError
from backport.git import Merger
from backport.git.refs import RefStore
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.model import CommitId, Pull
from backport.picking.plan import stacked_pulls
from backport.picking.plan.carried import inside
from backport.picking.plan.closed_pulls import find_landing
from backport.picking.plan.decision import Candidate, Carrier, Obstacle, Reason
from backport.picking.plan.outside_change import Effect, OutsideChange
from backport.picking.plan.select import landing_unclear, with_commits
from backport.picking.plan.stacked_pulls import Inside
from backport.releases.release import Release

# Makes candidates from what GitHub says about each merge.
AsMerged = Callable[[Collection[Pull]], list[Candidate]]


class Tracer:
    """Finds the PRs that were landed by a push, or that came inside another PR."""

    def __init__(
        self, release: Release, source_name: str, github: GitHubClient, remote: RefStore, as_merged: AsMerged
    ) -> None:
        self._release = release
        self._source = release.source
        self._repo = release.repo
        self._source_name = source_name
        self._github = github
        self._remote = remote
        self._as_merged = as_merged
        self._from_branch: dict[str, list[Pull]] = {}
        self._parents: dict[int, Candidate | None] = {}

    def trace(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates, with the commits or the carrier of those that reached the source another way."""
        candidates = [self._with_landing_lines(candidate) for candidate in candidates]
        untraced = {each: each.pull for each in candidates if each.pull and self._may_be_on_source(each)}
        self._fetch(untraced.values())
        traced = {}
        for candidate, pull in untraced.items():
            trace = self._trace_closed if pull.state == "CLOSED" else self._trace_stacked
            traced[candidate] = trace(candidate, pull)
        return [traced.get(candidate, candidate) for candidate in candidates]

    def _with_landing_lines(self, candidate: Candidate) -> Candidate:
        """GitHub may call a pushed PR closed, merged into another branch, or merged as its last commit."""
        pull = candidate.pull
        if not pull or pull.state == "OPEN":
            return candidate
        if candidate.commit and candidate.commits and not self._source.has_landing_line(candidate.commit):
            return candidate
        shas = self._source.pushed.certain(pull.number)
        if not shas or not set(shas).issuperset(candidate.commits):
            return candidate
        return with_commits(candidate, shas, self._source)

    def _may_be_on_source(self, candidate: Candidate) -> bool:
        if not candidate.obstacle or candidate.obstacle.reason not in (
            Reason.CLOSED,
            Reason.MERGED_ELSEWHERE,
        ):
            return False
        is_backport = candidate.pull and candidate.pull.base == self._release.branch
        return not is_backport or bool(self._release.presence.project.upstream)

    def _fetch(self, found: Iterable[Pull]) -> None:
        """Fetch these PRs' commits. GitHub may have lost some, and one such fails the whole fetch."""
        shas = []
        for pull in found:
            shas += [sha for sha in (pull.head_sha, pull.merge_commit) if sha]
        try:
            self._remote.fetch(commits=shas)
        except GitError:
            self._remote.refresh()  # raises if the remote is unreachable
            for sha in shas:
                try:
                    self._remote.fetch(commits=[sha])
                except GitError:
                    continue

    @cached_property
    def _merger(self) -> Merger:
        return Merger(self._repo.scratch, self._repo.empty_tree)

    # Closed pull requests

    def _trace_closed(self, candidate: Candidate, pull: Pull) -> Candidate:
        change = self._read_closed_change(pull)
        if not change:
            return self._trace_by_lines_alone(candidate, pull)
        landing = find_landing(change, self._source, self._github)
        if landing.is_certain:
            return with_commits(candidate, landing.commits, self._source)
        suspects = set(landing.commits)
        if suspects or pull.base == self._source_name:
            carrier = self._find_by_content(change)
            if carrier and carrier.outer.pr not in (None, pull.number):
                return inside(candidate, carrier, self._source_name)
            if carrier:
                suspects.update(carrier.outer.commits)
        return self._unclear(candidate, change, suspects) if suspects else candidate

    def _read_closed_change(self, pull: Pull) -> OutsideChange | None:
        """What a closed PR proposed. None if its commits are lost, or the source has those very commits."""
        head = self._repo.resolve(pull.head_sha) if pull.head_sha else None
        start = self._repo.merge_base(head, self._source.tip) if head else None
        if not head or not start:
            return None
        commits = self._repo.log(head, exclude=[self._source.tip], oldest_first=True, merges=False)
        change = OutsideChange(pull, commits, start, head, self._release.presence.diffs, self._merger)
        return change if change.commits else None

    def _trace_by_lines_alone(self, candidate: Candidate, pull: Pull) -> Candidate:
        """For a closed PR that has no diff to compare."""
        source = self._source
        if pull.commit_count and pull.head_sha in source.commits:  # it was closed, and then pushed as it is
            listed = set(pulls.commits_of(self._github, pull.number))
            own = [sha for sha in source.ordinary_commits if sha in listed]
            if own:
                return with_commits(candidate, own, source)
        pushed = source.pushed if source.pushed.possible(pull.number) else source.pushed_before([pull.number])
        certain = pushed.certain(pull.number)
        if certain:
            return with_commits(candidate, certain, source)
        possible = pushed.possible(pull.number)
        return landing_unclear(candidate, possible, source) if possible else candidate

    def _unclear(self, candidate: Candidate, change: OutsideChange, suspects: set[CommitId]) -> Candidate:
        """Nothing shows that these commits are the PR. Once a person has picked them, the diffs may."""
        shas = sorted({*suspects, *change.copies_on(self._source).values()}, key=self._source.position)
        unclear = landing_unclear(candidate, shas, self._source)
        assert unclear.carrier
        is_proven = change.effect_on(shas[-1]) is Effect.NOTHING and change.is_added_by(shas)
        return replace(unclear, carrier=Carrier(unclear.carrier.outer, change.candidate, is_proven))

    def _find_by_content(self, change: OutsideChange) -> Carrier | None:
        arrival = change.arrival_on(self._source)
        if not arrival:
            return None
        outer = self._change_around(arrival)
        return Carrier(outer, change.candidate, is_proven=change.is_added_by(outer.commits))

    def _change_around(self, sha: CommitId) -> Candidate:
        """The PR that brought a commit to the source, or else the commit alone."""
        numbers = pulls.of_commits(self._github, [sha]).get(sha, [])
        for merged in self._as_merged(pulls.by_number(self._github, numbers).values()):
            if sha in merged.all_commits:
                return merged
        number = self._source.pushed.numbers.get(sha)
        pushed = self._source.pushed.certain(number) if number else []
        title = self._source.change(sha).title
        if sha in pushed:
            return with_commits(Candidate(pr=number, commit=None, title=title), pushed, self._source)
        return with_commits(Candidate(pr=None, commit=None, title=title), [sha], self._source)

    # Stacked pull requests

    def _trace_stacked(self, candidate: Candidate, pull: Pull) -> Candidate:
        change = stacked_pulls.read_merged_change(pull, self._release.presence.diffs, self._merger)
        if not change:
            return self._trace_without_diff(candidate, pull)
        own = stacked_pulls.own_commits_on(self._source, change)
        if own:
            return with_commits(candidate, own, self._source)
        waiting = None
        for parent in self._pulls_from(pull.base):
            was_on_branch = stacked_pulls.is_on_branch_of(parent, change, self._source)
            traced = self._trace_parent(parent.number)
            carrier = self._carrier_of(change, traced, was_on_branch=was_on_branch) if traced else None
            if carrier:
                return inside(candidate, carrier, self._source_name)
            if traced and was_on_branch:
                waiting = waiting or _waiting_for(traced)
        if waiting:
            return replace(candidate, commit=None, obstacle=waiting)
        carrier = self._find_by_content(change)  # someone may have squashed the branch by hand
        merged_at = self._repo.commit(change.end).time
        if carrier and all(self._repo.commit(sha).time >= merged_at for sha in carrier.outer.commits[-1:]):
            return inside(candidate, carrier, self._source_name)
        older = self._source.pushed_before([pull.number], since=change.end).certain(pull.number)
        return with_commits(candidate, older, self._source) if older else candidate

    def _trace_without_diff(self, candidate: Candidate, pull: Pull) -> Candidate:
        """If the merge commit is lost, only a person can tell whether a parent brought it."""
        if pull.merge_commit and self._repo.resolve(pull.merge_commit):
            return candidate  # it changed nothing
        for parent in reversed(self._pulls_from(pull.base)):
            traced = self._trace_parent(parent.number)
            outer = _outermost(traced) if traced else None
            if outer:
                return inside(candidate, Carrier(outer), self._source_name)
        return candidate

    def _carrier_of(self, change: OutsideChange, parent: Candidate, *, was_on_branch: bool) -> Carrier | None:
        outer = _outermost(parent)
        if not outer:
            return None
        answer = stacked_pulls.check_inside(change, outer, self._repo, was_on_branch=was_on_branch)
        if answer is Inside.NO:
            return None
        return Carrier(outer, change.candidate, is_proven=answer is Inside.YES)

    def _pulls_from(self, branch: str) -> list[Pull]:
        if branch not in self._from_branch:
            parents = stacked_pulls.possible_parents(pulls.from_head(self._github, branch))
            self._fetch(parents)
            self._from_branch[branch] = parents
        return self._from_branch[branch]

    def _trace_parent(self, number: int) -> Candidate | None:
        if number not in self._parents:
            self._parents[number] = None  # ends the recursion if two branches were merged into each other
            found = list(pulls.by_number(self._github, [number]).values())
            for parent in self.trace(self._as_merged(found)):
                self._parents[number] = parent
        return self._parents[number]


def _outermost(candidate: Candidate) -> Candidate | None:
    """The change with which a PR reached the source: its own, or the one around it."""
    if candidate.carrier:
        return candidate.carrier.outer
    return candidate if candidate.commits else None


def _waiting_for(parent: Candidate) -> Obstacle | None:
    """Why a stacked PR waits, if its parent does."""
    obstacle = parent.obstacle
    if not obstacle or obstacle.reason.status != "waiting":
        return None
    if obstacle.reason is Reason.PARENT_NOT_MERGED:
        return obstacle
    return Obstacle(Reason.PARENT_NOT_MERGED, (parent.pr,))
