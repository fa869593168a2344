"""Everything that is known about one release before a command decides anything."""

from dataclasses import dataclass

from backport.git import Repository
from backport.history.landings import CommitRange
from backport.history.presence import Presence
from backport.history.releases.backport_pulls import BackportPulls
from backport.history.releases.labels import StatusLabels
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull


@dataclass(frozen=True)
class Requests:
    """The source PRs that ask for a release, in every state, and the labels with which they ask."""

    labels: tuple[str, ...] = ()  # without those that other releases need too
    pulls: tuple[Pull, ...] = ()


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
