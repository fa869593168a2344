"""The report of `backport ci`: what it found, and what it started."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from backport.errors import BackportError, Exit, worst
from backport.github.checks import Run, Workflow
from backport.model import Json, Pull

CheckState = Literal["passed", "failed", "running", "missing"]
PullState = Literal["green", "red", "pending"]

_EXIT_CODES = {"green": Exit.DONE, "red": Exit.PERSON, "pending": Exit.PENDING}


@dataclass
class Check:
    """One check on a pull request's head, with all its attempts."""

    name: str
    pipeline: str  # what gets started: the check itself, or the pipeline or workflow whose job it is
    provider: str | None  # None if nobody can start it
    runs: list[Run]  # on this head, oldest first
    workflow: Workflow | None = None
    counts: bool = True  # it must pass
    required: bool = False  # GitHub requires it, so auto-merge waits for it
    fails_on_base: bool = False  # it fails on the tip of the release branch too
    stale: bool = False  # it has been running for so long that it counts as failed
    stuck: bool = False  # a person is needed
    note: str = ""
    starts_itself: bool = False  # it is missing, and a push probably starts it without a trigger
    usual: bool = False  # it is missing, and must pass because recent pull requests had it

    @property
    def state(self) -> CheckState:
        if self.stale:
            return "failed"
        if not self.runs:
            return "missing"
        return self.runs[-1].state

    @property
    def flaky(self) -> bool:
        """Whether it failed, and then passed on the same commit."""
        has_failed = any(run.state == "failed" for run in self.runs)
        return self.state == "passed" and has_failed and not self.skipped

    @property
    def skipped(self) -> bool:
        """Whether it ended without a verdict. Its state is then "passed", as it is for GitHub."""
        return bool(self.runs) and self.runs[-1].skipped

    @property
    def has_run(self) -> bool:
        return bool(self.runs) and not self.skipped

    @property
    def poster(self) -> str:
        """The app or account that reported it, if that is known."""
        return self.runs[-1].poster if self.runs else ""

    @property
    def url(self) -> str:
        if self.runs:
            return self.runs[-1].url
        return self.workflow.url if self.workflow else ""

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "state": self.state,
            "provider": self.provider,
            "pipeline": self.pipeline,
            "attempts": len(self.runs),
            "url": self.url or None,
            "must_pass": self.counts,
            "flaky": self.flaky,
            "skipped": self.skipped,
            "posted_by": self.poster or None,
            "fails_on_base": self.fails_on_base,
            "note": self.note or None,
        }


def runs_of(checks: Iterable[Check]) -> list[Run]:
    return [run for check in checks for run in check.runs]


def set_note(checks: Iterable[Check], note: str) -> None:
    for check in checks:
        check.note = note


def leave_to_person(checks: Iterable[Check], reason: str) -> None:
    """Mark checks that will not pass until a person acts."""
    for check in checks:
        check.stuck = True
        check.note = reason


class Trigger(NamedTuple):
    """A request to start checks: a comment or, with `workflow`, a rerun of its failed jobs."""

    provider: str
    text: str
    workflow: Workflow | None = None


@dataclass
class PullReport:
    """The checks of one pull request, and what was started for it."""

    pull: Pull
    checks: list[Check]
    state: PullState = "pending"
    triggered: list[Trigger] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: BackportError | None = None
    incomplete: bool = False  # the checks do not tell the whole result. `notes` says why.
    unresolved: list[str] = field(default_factory=list)  # the files with the markers of a conflict draft
    merge_was_stopped: bool = False  # a person or a merge queue has turned auto-merge off
    merge_is_ours: bool = False  # it was we who last turned auto-merge on or off

    @property
    def exit_code(self) -> Exit:
        code = _EXIT_CODES[self.state]
        return worst([code, self.error.code]) if self.error else code

    def to_json(self) -> Json:
        return {
            "number": self.pull.number,
            "url": self.pull.url,
            "head": self.pull.head_sha,
            "state": self.state,
            "checks": [check.to_json() for check in self.checks],
            "triggered": [{"provider": each.provider, "text": each.text} for each in self.triggered],
            "auto_merge": self.pull.merging,
            "notes": self.notes,
            "error": self.error and self.error.to_json(),
        }


@dataclass
class CiReport:
    """The result of `backport ci`."""

    pulls: list[PullReport]
    dry_run: bool = False
    timed_out: bool = False

    @property
    def exit_code(self) -> Exit:
        return worst(pull.exit_code for pull in self.pulls)

    def to_json(self) -> Json:
        reports = [pull.to_json() for pull in self.pulls]
        return {"pull_requests": reports, "dry_run": self.dry_run, "timed_out": self.timed_out}
