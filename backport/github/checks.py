"""The values that describe a pull request's CI. `snapshot.py` reads them from GitHub.

All times are in seconds since the epoch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from backport.errors import HubError
from backport.model import Comment, Pull

RunState = Literal["passed", "failed", "running"]


class Run(NamedTuple):
    """One attempt of a check run or commit status. Its times are 0 while it is queued."""

    id: str
    name: str
    state: RunState
    started: float
    changed: float
    url: str = ""
    poster: str = ""  # the app or account that reported it, without "[bot]"
    workflow: int | None = None  # the id of its run on GitHub Actions
    required: bool = False
    needs_action: bool = False  # it waits for a person
    source: str = ""  # tells checks of one name apart: the app or account, and on Actions the workflow
    skipped: bool = False  # it ended without a verdict. It blocks nothing, and proves nothing.
    suite: int | None = None  # the id of its check suite
    app_id: int | None = None  # None for a commit status, or if GitHub hides the app


class Workflow(NamedTuple):
    """One run of a workflow on GitHub Actions."""

    id: int
    name: str
    event: str
    state: RunState
    needs_approval: bool
    changed: float
    url: str
    definition: int = 0  # the id of its workflow file, since two files may have the same name
    skipped: bool = False
    file_name: str = ""  # of its workflow file, without the directory


class RequiredCheck(NamedTuple):
    """A check that GitHub requires. With `app_id`, only that app's check counts."""

    name: str
    app_id: int | None = None


class BranchRequirements(NamedTuple):
    """What the rulesets of a branch require before a merge."""

    checks: Sequence[RequiredCheck] = ()
    workflows: Sequence[str] = ()  # file names
    refusal: HubError | None = None  # set if the token may not read the rulesets


@dataclass
class Snapshot:
    """The state of a pull request's CI at one moment."""

    pull: Pull
    pushed_at: float  # when its head commit was pushed, as nearly as GitHub tells
    conflicting: bool
    runs: list[Run]  # oldest first
    workflows: list[Workflow]
    base_runs: list[Run]  # on the tip of the base branch; complete only if a check of the PR fails
    required: list[str]  # the checks that classic branch protection requires
    comments: list[Comment]
    opened_at: float = 0
    merge_was_stopped: bool = False  # auto-merge was once turned off, or the PR left a merge queue
    head_lags: bool = False  # the PR still shows an older commit than its branch. `pull` has the newer one.
    hidden_checks: int = 0  # how many checks or suites GitHub listed without showing them

    @property
    def ready_at(self) -> float:
        """The earliest time at which CI could start by itself."""
        return max(self.pushed_at, self.opened_at)


def epoch_seconds(timestamp: str | None) -> float:
    """One of GitHub's timestamps as a number. 0 for none."""
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0
