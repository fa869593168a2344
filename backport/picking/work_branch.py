"""Finds, names and reads the work branches, which carry picks to a release through a pull request."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import count

from backport.errors import UsageError
from backport.git.refs import RefStore
from backport.history.landings import Landing
from backport.history.releases.naming import Naming
from backport.history.releases.release import Release
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.history.undoing import Extent
from backport.model import CommitId, Pull
from backport.picking.todo import TodoList

UNPUSHED_REFS = "refs/backport-unpushed/"  # where --no-push or --offline left each local work branch


class BranchKind(Enum):
    """What a work branch is for. Its name shows it."""

    ROUND = auto()  # all changes, until it is merged
    SINGLE = auto()  # one change, in `each` mode
    DRAFT = auto()  # one conflict with its markers. It is pushed once, and then belongs to people.


@dataclass(frozen=True)
class WorkBranch(TodoList):
    """A work branch as it stands before this run. It may not exist yet."""

    name: str
    kind: BranchKind
    round: int  # or 0, if it is no round
    pull: Pull | None
    tip: CommitId  # new picks go on this
    base: CommitId  # the newest commit of the release that it has
    remote_tip: CommitId | None
    local_tip: CommitId | None
    unpushed: bool  # the local branch has picks of ours that the remote's lacks

    @property
    def display_name(self) -> str:
        """How messages refer to it."""
        return f"#{self.pull.number}" if self.pull else self.name

    def ready_to_drop(self, sources: Collection[CommitId]) -> "WorkBranch":
        """The same branch, on which what is left of these partly undone picks counts as a pick to revert."""
        latest = {pick.source: pick for pick in self.picks}
        picks = []
        for pick in self.picks:
            is_partly_there = pick.removal and pick.removal.extent is Extent.PARTLY_UNDONE
            if is_partly_there and pick.source in sources and pick is latest[pick.source]:
                pick = replace(pick, removal=None)
            picks.append(pick)
        return replace(self, picks=tuple(picks))


def change_key(release: Release, change: Landing) -> int | str:
    """What stands for a change in a branch's name: its PR number if it is a whole PR, or its short SHA."""
    is_whole_pull = change.pull or release.source.pulls.get(change.pr or 0) == change.commit
    return change.pr if change.pr and is_whole_pull else (change.commit or "")[:10]


def open_drafts(release: Release) -> list[Pull]:
    """Our open conflict drafts, whether or not a person has finished them."""
    return list(filter(release.work_branch_names.is_conflict_draft, release.pulls.our_open))


def without_drafts(release: Release, pulls: Iterable[Pull]) -> list[Pull]:
    names = release.work_branch_names
    return [pull for pull in pulls if not (names.is_ours(pull) and names.is_conflict_draft(pull))]


class WorkBranches:
    """Finds and reads the work branches of a release. `remote` is the one that they are pushed to."""

    def __init__(self, release: Release, remote: RefStore, naming: Naming, source_name: str) -> None:
        self._release = release
        self._repo = release.repo
        self._names = release.work_branch_names
        self.remote = remote
        self._naming = naming
        self._source_name = source_name

    def fetch_open(self) -> None:
        """Fetch the branches of all our open PRs at once."""
        self.remote.fetch(pull.head for pull in self._release.pulls.our_open)

    def for_batch(self) -> WorkBranch:
        """The branch of the open round, or else of the next one."""
        pulls = self._release.pulls
        open_rounds = self._by_round(pulls.our_open)
        if open_rounds:
            newest = open_rounds[max(open_rounds)]
            return self._read(newest.head, newest)
        last = max(self._by_round(pulls.ours), default=0)
        return self._read(next(self._unused(map(self._names.for_round, count(last + 1)))))

    def for_change(self, change: Landing) -> WorkBranch:
        """The branch of one change, in `each` mode: that of its open PR, or else a new one."""
        key = change_key(self._release, change)
        open_pulls = {pull.head: pull for pull in self._release.pulls.our_open}
        names = (self._names.for_change(key, attempt) for attempt in count(1))
        name = next(name for name in names if name in open_pulls or not self._is_used(name))
        return self._read(name, open_pulls.get(name))

    def for_conflict(self, change: Landing) -> WorkBranch:
        """The branch for a new conflict draft. A run that died may have pushed it already."""
        key = change_key(self._release, change)
        names = self._unused(self._names.for_conflict(key, attempt) for attempt in count(1))
        return next(branch for branch in map(self._read, names) if branch.commits or not branch.remote_tip)

    def others_with(self, sources: Collection[CommitId], known: Sequence[WorkBranch]) -> list[WorkBranch]:
        """The branches of our open PRs, other than `known`, that have a pick of one of these commits."""
        if not sources:
            return []
        known_names = {branch.name for branch in known}
        pulls = without_drafts(self._release, self._release.pulls.our_open)
        others = [self._read(pull.head, pull) for pull in pulls if pull.head not in known_names]
        branches = [branch.ready_to_drop(sources) for branch in others]
        return [branch for branch in branches if any(sha in sources for sha in branch.sources)]

    def check_can_create(self, name: str) -> None:
        """Raise unless git can create a work branch of this name, and no PR has used the name."""
        hint = "Set other names with `branch` and `each_branch` in [backport.pull_request]."
        parts = name.split("/")
        for length in range(1, len(parts)):
            folder = "/".join(parts[:length])
            if folder in self._neighbouring_branches():
                raise UsageError(f"The branch `{folder}` prevents git from creating {name}.", hint)
        if not is_valid_branch_name(name):
            raise UsageError(f"`{name}` cannot be a branch's name.", hint)
        if name in (self._release.branch, self._source_name) or self._naming.of_branch(name):
            raise UsageError(f"The work branch {name} is named like a release branch.", hint)
        pulls = self._release.pulls
        if not pulls.complete and any(pull.state != "OPEN" for pull in pulls.read_ours_from(name)):
            raise UsageError(f"An old pull request already used the branch {name}.", hint)

    def _neighbouring_branches(self) -> Collection[str]:
        """The branches of the repository in which a new work branch has to fit."""
        return self.remote.pushed_branches

    def _trusts_local_branch(self, *, unpushed: bool) -> bool:
        """Whether a local branch that is ahead of the remote's is the work branch.

        Unless we left it there, it may be a person's unfinished work, or have what they removed remotely.
        """
        return unpushed

    @cached_property
    def _local_branches(self) -> dict[str, CommitId]:
        return self._repo.refs("refs/heads/")

    def _by_round(self, pulls: Sequence[Pull]) -> dict[int, Pull]:
        by_round: dict[int, Pull] = {}
        for pull in pulls:
            number = self._names.round_of(pull.head)
            if number is not None:
                by_round.setdefault(number, pull)
        return by_round

    def _unused(self, names: Iterable[str]) -> Iterator[str]:
        return (name for name in names if not self._is_used(name))

    def _is_used(self, name: str) -> bool:
        """A name is never used for a second PR. A person may have given the first another base."""
        pulls = self._release.pulls
        if any(pull.head == name for pull in pulls.ours):
            return True
        if name not in self.remote.pushed_branches:
            return False
        return any(pull.base != self._release.branch for pull in pulls.read_ours_from(name))

    def _kind_of(self, name: str) -> BranchKind:
        if self._names.round_of(name) is not None:
            return BranchKind.ROUND
        return BranchKind.DRAFT if self._names.drafted_change(name) else BranchKind.SINGLE

    def _read(self, name: str, pull: Pull | None = None) -> WorkBranch:
        """Fetch a work branch, and read its commits and picks."""
        repo = self._repo
        release_tip = self._release.tip
        if pull and name not in self.remote.pushed_branches:
            self.remote.refresh()  # another run pushed it after we listed the branches
        self.remote.fetch([name])
        remote_tip = self.remote.pushed_branches.get(name)
        local_tip = self._local_branches.get(name)
        unpushed = bool(local_tip) and self._has_unpushed_picks(name, remote_tip)
        tip = self._choose_tip(remote_tip, local_tip, unpushed=unpushed) or release_tip
        commits = repo.log(tip, exclude=[release_tip], oldest_first=True) if tip != release_tip else []
        base = repo.merge_base(tip, release_tip) if commits else None
        return WorkBranch(
            name=name,
            kind=self._kind_of(name),
            round=self._names.round_of(name) or 0,
            pull=pull,
            tip=tip if commits else release_tip,
            base=base or release_tip,
            remote_tip=remote_tip,
            local_tip=local_tip,
            unpushed=unpushed,
            commits=tuple(commits),
            picks=tuple(self._release.presence.picks_in(commits)),
        )

    def _choose_tip(
        self, remote_tip: CommitId | None, local_tip: CommitId | None, *, unpushed: bool
    ) -> CommitId | None:
        """The remote's tip, unless there is none, or the local branch is trusted and ahead of it."""
        if not remote_tip or not local_tip:
            return remote_tip or local_tip
        if self._trusts_local_branch(unpushed=unpushed) and self._repo.is_ancestor(remote_tip, local_tip):
            return local_tip
        return remote_tip

    def _has_unpushed_picks(self, name: str, remote_tip: CommitId | None) -> bool:
        left_at = self._repo.resolve(UNPUSHED_REFS + name)
        if not left_at:
            return False
        return not remote_tip or not self._repo.is_ancestor(left_at, remote_tip)


class OfflineWorkBranches(WorkBranches):
    """Work branches when there are no pull requests to ask, and the local branch is the one that counts."""

    def for_batch(self) -> WorkBranch:
        """The branch of the last round, or of the next one if the release has all its picks."""
        names = (*self._local_branches, *self.remote.pushed_branches)
        last = max((self._names.round_of(name) or 0 for name in names), default=0)
        if last:
            branch = self._read(self._names.for_round(last))
            if branch.commits and not self._is_merged(branch):
                return branch
        return self._read(self._names.for_round(last + 1))

    def _is_merged(self, branch: WorkBranch) -> bool:
        sources = set(filter(self._repo.resolve, branch.sources))
        return bool(sources) and sources <= self._release.presence.find(sources).keys()

    def _neighbouring_branches(self) -> Collection[str]:
        return self._local_branches

    def _trusts_local_branch(self, *, unpushed: bool) -> bool:
        return True
