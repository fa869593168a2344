"""Work branches: their names, their pull requests, and the picks that they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from backport import marks
from backport.config.template import fill, pattern
from backport.errors import UsageError
from backport.github import pulls
from backport.model import Commit, Item, Pull
from backport.releases.release import Release

_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.M)
_NOT_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(?=/|$)|^[-./]|[./]$")
BY_HAND = "by hand"
UNPUSHED = "refs/backport-unpushed/"  # where --no-push left each local work branch


@dataclass
class Held:
    """A pick on a work branch."""

    source: str
    commit: Commit
    reverted_by: str | None = None

    @property
    def needed_for(self) -> str:
        return "".join(marks.trailers(self.commit.message, marks.NEEDED_TRAILER)[:1])

    @property
    def resolved(self) -> list[str]:
        return marks.trailers(self.commit.message, marks.RESOLVED_TRAILER)


@dataclass
class Lane:
    """A work branch, which may not exist yet. New picks go on `tip`."""

    branch: str
    round: int
    pull: Pull | None
    tip: str
    remote_tip: str | None
    local_tip: str | None
    commits: list[Commit] = field(default_factory=list)  # past the release, oldest first
    held: list[Held] = field(default_factory=list)
    unpushed: bool = False  # the local branch has work of ours that the remote's lacks

    @property
    def live(self) -> list[Held]:
        return [held for held in self.held if not held.reverted_by]

    @property
    def name(self) -> str:
        return f"#{self.pull.number}" if self.pull else self.branch


def read_picks(commits: list[Commit]) -> list[Held]:
    """The picks among a work branch's commits, and which of them were reverted there."""
    picks: list[Held] = []
    about: dict[str, Held] = {}
    for commit in commits:
        undone = [about[sha] for sha in _REVERTS.findall(commit.message) if sha in about]
        undone = undone or _undone_before_a_rebase(commit, picks)
        for held in undone:  # the revert of a revert brings it back
            held.reverted_by = None if held.reverted_by else commit.sha
            about[commit.sha] = held
        if not undone and (source := marks.picked_from(commit.message)):
            picks.append(about.setdefault(commit.sha, Held(source, commit)))
    return picks


def _undone_before_a_rebase(commit: Commit, picks: list[Held]) -> list[Held]:
    """A person's rebase leaves a revert naming a SHA that is gone. Our trailer or its subject still tells."""
    if not _REVERTS.search(commit.message) or marks.picked_from(commit.message):
        return []
    sources = marks.trailers(commit.message, marks.DROP_TRAILER)
    return [
        held
        for held in picks
        if not held.reverted_by
        and (held.source in sources if sources else commit.subject == f'Revert "{held.commit.subject}"')
    ][-1:]


class Lanes:
    def __init__(self, release: Release) -> None:
        self.release, self.workspace, self.repo = release, release.workspace, release.workspace.repo
        config, names = (
            self.workspace.config.pull_request,
            {"branch": release.branch, "release": release.line},
        )
        safe = {key: re.sub("[{}]", "-", _NOT_IN_A_REF.sub("-", name[:100])) for key, name in names.items()}
        self._batch, self._single = fill(config.branch, **safe), fill(config.each_branch, **safe)
        self._writers: dict[str, bool] = {}
        self._round = pattern(self._batch, {"round": r"\d{1,6}"})
        self._number = pattern(
            self._single + "{again}", {"number": "[0-9a-f]{1,10}", "again": r"(?:-\d{1,4})?"}
        )

    def is_ours(self, pull: Pull) -> bool:
        """Only someone who may push can give a PR such a branch."""
        same_place = pull.head_repo.lower().split("/")[0] == self.workspace.fork_slug.lower().split("/")[0]
        return same_place and self._is_work_branch(pull.head)

    def _is_work_branch(self, name: str) -> bool:
        return bool(self._round.fullmatch(name) or self._number.fullmatch(name))

    @property
    def exist(self) -> bool:
        return any(map(self._is_work_branch, (*self._remote, *self._local)))

    def ours(self, *states: str) -> list[Pull]:
        found = [pull for state in states for pull in self.release.pulls(state) if self.is_ours(pull)]
        for pull in found:
            pull.trusted = pull.trusted or self._can_write(pull.author)
        return found

    def may_push(self, pull: Pull) -> bool:
        """Whether a PR is by someone with write access. GitHub is asked only in doubt, and once a person."""
        return self.is_ours(pull) or (pull.trusted and not pull.head_repo) or self._can_write(pull.author)

    def _can_write(self, login: str) -> bool:
        """To a workflow's token, someone whose membership is private looks like a stranger."""
        if login not in self._writers:
            self._writers[login] = pulls.can_write(self.workspace.online, login)
        return self._writers[login]

    def others_holding(self, sources: set[str], known: Sequence[Lane]) -> list[Lane]:
        """Our further open PRs that have one of these picks, such as those made in the other mode."""
        names = {lane.branch for lane in known}
        others = (pull for pull in self.ours("OPEN") if pull.head not in names) if sources else ()
        lanes = (self._lane(pull.head, 0, pull) for pull in others)
        return [lane for lane in lanes if any(held.source in sources for held in lane.live)]

    def _retargeted(self, name: str) -> bool:
        """Whether a branch that has no PR against this release has one against another."""
        github = self.workspace.github
        found = pulls.from_head(github, name) if github and name in self._remote else ()
        return any(self.is_ours(pull) and pull.base != self.release.branch for pull in found)

    def batch(self) -> Lane:
        """The open round, or else the next one."""
        if not self.workspace.github:
            return self._offline_batch()
        rounds = [
            (int(found["round"]), pull)
            for pull in self.ours("OPEN")
            if (found := self._round.fullmatch(pull.head))
        ]
        if rounds:
            number, pull = max(rounds, key=lambda row: row[0])
            return self._lane(pull.head, number, pull)
        used = (self._round.fullmatch(pull.head) for pull in self.ours("CLOSED", "MERGED"))
        number = max((int(found["round"]) for found in used if found), default=0) + 1
        while self._retargeted(fill(self._batch, round=number)):
            number += 1
        return self._lane(fill(self._batch, round=number), number, None)

    def _offline_batch(self) -> Lane:
        """With no PR to ask, a round is over when the release holds all its picks."""
        used = (self._round.fullmatch(name) for name in (*self._local, *self._remote))
        number = max((int(found["round"]) for found in used if found), default=0)
        if number:
            lane = self._lane(fill(self._batch, round=number), number, None)
            sources = {held.source for held in lane.live if self.repo.resolve(held.source)}
            if lane.commits and not (sources and sources <= self.release.ledger.find(sources).keys()):
                return lane
        return self._lane(fill(self._batch, round=number + 1), number + 1, None)

    def single(self, item: Item) -> Lane:
        """The branch of one change. After a PR that ended, the name gets `-2`, and so on."""
        whole = item.pull or self.release.source.pulls.get(item.pr or 0) == item.commit
        first = fill(self._single, number=item.pr if whole else (item.commit or "")[:10])
        known = {pull.head: pull for pull in self.ours("CLOSED", "MERGED", "OPEN")}
        name, attempt = first, 1
        while known[name].state != "OPEN" if name in known else self._retargeted(name):
            attempt += 1
            name = f"{first}-{attempt}"
        return self._lane(name, attempt, known.get(name))

    def check_unused(self, lane: Lane) -> None:
        """Before a first push: git must be able to create the branch, and no PR may have had its name."""
        parts, hint = (
            lane.branch.split("/"),
            "Set other names with `branch` and `each_branch` in [backport.pull_request].",
        )
        folders = {"/".join(parts[:n]) for n in range(1, len(parts))}
        if blocking := folders & (self._remote if self.workspace.github else self._local).keys():
            raise UsageError(f"The branch `{blocking.pop()}` keeps git from creating {lane.branch}.", hint)
        if _NOT_IN_A_REF.search(lane.branch) or len(lane.branch.encode(errors="replace")) > 240:
            raise UsageError(f"`{lane.branch}` cannot be a branch's name.", hint)
        if lane.branch in (
            self.release.branch,
            self.workspace.source_name,
        ) or self.workspace.naming.of_branch(lane.branch):
            raise UsageError(f"The work branch {lane.branch} is named like a release branch.", hint)
        github = self.workspace.github
        older = pulls.from_head(github, lane.branch) if github and not self.release.all_read else ()
        if any(self.is_ours(pull) and pull.state != "OPEN" for pull in older):
            raise UsageError(f"An old pull request already used the branch {lane.branch}.", hint)

    @property
    def _remote(self) -> dict[str, str]:
        remote = self.workspace.remotes.push
        return remote.branches if self.workspace.github else self.workspace.local(remote.tracking)

    @cached_property
    def _local(self) -> dict[str, str]:
        return self.workspace.local("refs/heads/")

    def fetch_open(self) -> None:
        """One fetch for all work branches that are in use."""
        if self.workspace.github:
            self.workspace.remotes.push.fetch(
                pull.head for pull in self.ours("OPEN") if pull.head in self._remote
            )

    def _lane(self, name: str, number: int, pull: Pull | None) -> Lane:
        if self.workspace.github and pull and name not in self._remote:
            self.workspace.remotes.push.forget()  # another run pushed it after we listed the branches
        if self.workspace.github and name in self._remote:
            self.workspace.remotes.push.fetch([name])
        remote, local = self._remote.get(name), self._local.get(name)
        left = self.repo.resolve(UNPUSHED + name) if local else None
        unpushed = bool(left and not (remote and self.repo.is_ancestor(left, remote)))
        # Any other local branch may be a person's unfinished work, or have what they took off the remote's.
        ours = unpushed or not self.workspace.github
        ahead = local and (not remote or (ours and self.repo.is_ancestor(remote, local)))
        tip = (local if ahead else remote) or self.release.tip
        lane = Lane(name, number, pull, tip, remote, local, unpushed=unpushed)
        if lane.tip != self.release.tip:
            lane.commits = self.commits_past_release(lane.tip)
            lane.held = read_picks(lane.commits)
            lane.tip = lane.tip if lane.commits else self.release.tip
        return lane

    def start_of(self, lane: Lane) -> Commit:
        """The newest commit of the release that the work branch has."""
        return self.repo.commit(self.repo.merge_base(lane.tip, self.release.tip) or self.release.tip)

    def commits_past_release(self, tip: str) -> list[Commit]:
        return self.repo.log(tip, exclude=[self.release.tip], oldest_first=True)
