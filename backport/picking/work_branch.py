"""Work branches, which carry picks to a release branch through a pull request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from backport.errors import UsageError
from backport.git.refs import RefStore
from backport.history.landings import Landing
from backport.history.presence import Extent, PickedCommit
from backport.history.releases.naming import Naming
from backport.history.releases.release import Release
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.model import Commit, CommitId, Pull

UNPUSHED_REFS = "refs/backport-unpushed/"  # where --no-push or --offline left each local work branch


@dataclass(frozen=True)
class WorkBranch:
    """A work branch as it stands before this run. It may not exist yet."""

    name: str
    round: int  # in `each` mode, the attempt
    pull: Pull | None
    tip: CommitId  # new picks go on this
    base: CommitId  # the newest commit of the release that it has
    remote_tip: CommitId | None
    local_tip: CommitId | None
    unpushed: bool  # the local branch has picks of ours that the remote's lacks
    commits: tuple[Commit, ...]  # those that the release lacks, oldest first
    picks: tuple[PickedCommit, ...]

    @property
    def display_name(self) -> str:
        """How messages refer to it."""
        return f"#{self.pull.number}" if self.pull else self.name

    @cached_property
    def unreverted_picks(self) -> list[PickedCommit]:
        """The picks that were not reverted."""
        return [pick for pick in self.picks if not pick.reverted_by]

    def unreverted_picks_of(self, change: Landing) -> list[PickedCommit]:
        commits = change.all_commits
        return [pick for pick in self.unreverted_picks if pick.source in commits]

    def sources_in(self, commit: Commit) -> list[CommitId]:
        """The source commits that one of the branch's commits was picked from. A squash has several."""
        return [pick.source for pick in self.unreverted_picks if pick.commit.sha == commit.sha]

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


class WorkBranches:
    """Finds and reads the work branches of a release. `remote` is the one that they are pushed to."""

    def __init__(self, release: Release, remote: RefStore, naming: Naming, source_name: str) -> None:
        self._release = release
        self._repo = release.repo
        self._names = release.work_branch_names
        self._remote = remote
        self._naming = naming
        self._source_name = source_name

    def fetch_open(self) -> None:
        """Fetch the branches of all our open PRs at once."""
        self._remote.fetch(pull.head for pull in self._release.pulls.our_open)

    def for_batch(self) -> WorkBranch:
        """The branch of the open round, or else of the next one."""
        pulls = self._release.pulls
        open_rounds = self._by_round(pulls.our_open)
        if open_rounds:
            number = max(open_rounds)
            return self._read(open_rounds[number].head, number, open_rounds[number])
        number = max(self._by_round([*pulls.our_closed, *pulls.our_merged]), default=0) + 1
        while self._is_retargeted(self._names.for_round(number)):
            number += 1
        return self._read(self._names.for_round(number), number, None)

    def for_change(self, change: Landing) -> WorkBranch:
        """The branch of one change, in `each` mode. A name is never used for a second PR."""
        number = change_key(self._release, change)
        pulls = self._release.pulls
        by_name = {pull.head: pull for pull in (*pulls.our_closed, *pulls.our_merged, *pulls.our_open)}
        for attempt in count(1):
            name = self._names.for_change(number, attempt)
            pull = by_name.get(name)
            if pull and pull.state == "OPEN":
                break
            if not pull and not self._is_retargeted(name):
                break
        return self._read(name, attempt, pull)

    def for_conflict(self, change: Landing, attempt: int, used: Collection[str]) -> WorkBranch | None:
        """The branch for a change's conflict draft. None if a PR has used that name."""
        name = self._names.for_conflict(change_key(self._release, change), attempt)
        if name in used or self._is_retargeted(name):
            return None
        branch = self._read(name, attempt, None)
        return None if branch.remote_tip and not branch.commits else branch

    def others_with(self, sources: Collection[CommitId], known: Sequence[WorkBranch]) -> list[WorkBranch]:
        """The branches of our open PRs, other than `known`, that have a pick of one of these commits."""
        if not sources:
            return []
        known_names = {branch.name for branch in known}
        found = []
        for pull in self._release.pulls.our_open:
            if pull.head in known_names or self._names.is_conflict_draft(pull):
                continue
            branch = self._read(pull.head, self._names.round_of(pull.head) or 0, pull).ready_to_drop(sources)
            if any(pick.source in sources for pick in branch.unreverted_picks):
                found.append(branch)
        return found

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
        return self._remote.pushed_branches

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

    def _is_retargeted(self, name: str) -> bool:
        """Whether a branch that has no PR against this release has one against another branch."""
        if name not in self._remote.pushed_branches:
            return False
        return any(pull.base != self._release.branch for pull in self._release.pulls.read_ours_from(name))

    def _read(self, name: str, round_number: int, pull: Pull | None) -> WorkBranch:
        """Fetch a work branch, and read its commits and picks."""
        repo = self._repo
        release_tip = self._release.tip
        if pull and name not in self._remote.pushed_branches:
            self._remote.refresh()  # another run pushed it after we listed the branches
        self._remote.fetch([name])
        remote_tip = self._remote.pushed_branches.get(name)
        local_tip = self._local_branches.get(name)
        unpushed = bool(local_tip) and self._has_unpushed_picks(name, remote_tip)
        tip = self._choose_tip(remote_tip, local_tip, unpushed=unpushed) or release_tip
        commits = repo.log(tip, exclude=[release_tip], oldest_first=True) if tip != release_tip else []
        base = repo.merge_base(tip, release_tip) if commits else None
        return WorkBranch(
            name=name,
            round=round_number,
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
        names = (*self._local_branches, *self._remote.pushed_branches)
        last = max((self._names.round_of(name) or 0 for name in names), default=0)
        if last:
            branch = self._read(self._names.for_round(last), last, None)
            if branch.commits and not self._is_merged(branch):
                return branch
        return self._read(self._names.for_round(last + 1), last + 1, None)

    def _is_merged(self, branch: WorkBranch) -> bool:
        sources = {pick.source for pick in branch.unreverted_picks if self._repo.resolve(pick.source)}
        return bool(sources) and sources <= self._release.presence.find(sources).keys()

    def _neighbouring_branches(self) -> Collection[str]:
        return self._local_branches

    def _trusts_local_branch(self, *, unpushed: bool) -> bool:
        return True
