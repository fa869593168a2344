"""Everything that is known about one release before a command decides anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from backport.git import Repository
from backport.git.refs import RefStore
from backport.github import pulls, trust
from backport.github.client import GitHubClient
from backport.github.release_pulls import BranchPulls
from backport.history.landings import CommitRange
from backport.history.messages.titles import PICK_WORD
from backport.history.presence import Presence
from backport.history.releases.labels import StatusLabels
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.text import marks

_MAX_AUTHORS_TO_ASK = 50  # more is a development branch, where few PRs are ports
_PICK_WORD = re.compile(PICK_WORD, re.I)


class BackportPulls:
    """The PRs against one release branch, newest first: ours, and other people's. Offline there are none.

    The attributes are plain lists. The methods may ask GitHub.
    """

    def __init__(self, github: GitHubClient | None, names: WorkBranchNames, found: BranchPulls) -> None:
        self._github = github
        self._names = names
        self.open = self._with_trust(found.open)
        self.merged = self._with_trust(found.merged)
        self.our_open = list(filter(names.is_ours, self.open))
        self.closed = self._with_trust(found.closed)
        self.our_closed = list(filter(names.is_ours, self.closed))
        self.our_merged = list(filter(names.is_ours, self.merged))
        self.complete = found.complete  # false if the oldest ones were not read

    @property
    def ours(self) -> list[Pull]:
        return [*self.our_open, *self.our_closed, *self.our_merged]

    def author_may_push(self, pull: Pull) -> bool:
        """Whether a PR is by someone with write access."""
        if not self._github:
            return False
        if self._names.is_ours(pull) or (pull.trusted and not pull.head_repo):
            return True
        return trust.can_write(self._github, pull.author)

    def read_ours_from(self, branch: str) -> list[Pull]:
        """Every PR that this work branch ever had, against any base."""
        found = pulls.from_head(self._github, branch) if self._github else []
        return list(filter(self._names.is_ours, found))

    def read_table(self, pull: Pull) -> list[marks.TableRow]:
        """The changes that a PR lists, including those that did not fit in its description."""
        texts = [pull.body]
        if self._github and marks.read(pull.body, "continued"):
            comments = pulls.comments_of(self._github, [pull.number])[pull.number]
            texts += [comment.body for comment in comments if comment.trusted]
        return marks.listed_changes("\n".join(texts))

    def fetch_ready(self, remote: RefStore) -> list[Pull]:
        """Fetch and return the open backports, oldest first: ours, and ready ones by people who may push."""
        finished = []
        for pull in reversed(self.open):
            is_ours = pull in self.our_open and not self.is_unfinished_draft(pull)
            if is_ours or (not pull.draft and self.author_may_push(pull)):
                finished.append(pull)
        remote.fetch(commits=[pull.head_sha for pull in finished])
        return finished

    def is_unfinished_draft(self, pull: Pull) -> bool:
        """Whether a PR is a conflict draft that nobody has marked ready."""
        return pull.draft and self._names.is_conflict_draft(pull)

    def _with_trust(self, found: Sequence[Pull]) -> list[Pull]:
        """To a workflow's token, a member whose membership is private looks like a stranger. So ask."""
        if not self._github:
            return list(found)
        to_ask = self._authors_to_ask(self._github, found)
        checked = []
        for pull in found:
            if not pull.trusted and pull.author in to_ask:
                pull = replace(pull, trusted=trust.can_write(self._github, pull.author))
            checked.append(pull)
        return checked

    def _authors_to_ask(self, github: GitHubClient, found: Sequence[Pull]) -> set[str]:
        """The authors whose write access could change a result. Each costs a request."""
        ours = [pull for pull in found if self._names.is_ours(pull) and not pull.trusted]
        others = []
        for pull in found:
            counts = pull.state == "OPEN" or (pull.state == "MERGED" and pull.body)
            if counts and trust.may_be_private_member(github, pull):
                others.append(pull)
        if len({pull.author for pull in others}) > _MAX_AUTHORS_TO_ASK:
            others = [pull for pull in others if _looks_like_port(pull)]
        return {pull.author for pull in (*ours, *others)}


def _looks_like_port(pull: Pull) -> bool:
    return bool(_PICK_WORD.search(f"{pull.title}\n{pull.body}") or marks.listed_changes(pull.body))


@dataclass(frozen=True)
class Requests:
    """The source PRs that ask for a release, in every state, and the labels with which they ask."""

    labels: tuple[str, ...] = ()  # without those that other releases need too
    pulls: tuple[Pull, ...] = ()
    withdrawn: tuple[Pull, ...] = ()  # these were told of a conflict while open, and no longer ask


@dataclass(frozen=True)
class Release:
    """A release branch with its history and pull requests. `commands/workspace/` loads it."""

    name: str  # as the user asked for it, such as `1.24.3`
    line: str  # as the branch is named, such as `1.24`
    has_own_branch: bool  # the branch is named for exactly this release
    branch: str
    tip: CommitId
    source: CommitRange  # the source branch's commits that the release does not descend from
    presence: Presence
    pulls: BackportPulls
    requests: Requests  # empty unless the command asked for them
    labels: StatusLabels
    work_branch_names: WorkBranchNames

    @property
    def repo(self) -> Repository:
        return self.source.repo
