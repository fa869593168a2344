"""What `ci` found and did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from backport.errors import BackportError, Exit, worst
from backport.github.checks import Run, Workflow
from backport.model import Json, Pull

CheckState = Literal["passed", "failed", "running", "missing"]
PullState = Literal["green", "red", "pending"]


@dataclass
class Check:
    """`pipeline` is what gets started: the check itself, or the pipeline or workflow whose job it is."""

    name: str
    pipeline: str
    provider: str | None
    runs: list[Run]  # on this head, oldest first
    workflow: Workflow | None = None
    counts: bool = True  # it must pass
    fails_on_base: bool = False
    stale: bool = False
    stuck: bool = False  # a person is needed
    note: str = ""

    @property
    def state(self) -> CheckState:
        return "failed" if self.stale else self.runs[-1].state if self.runs else "missing"

    @property
    def flaky(self) -> bool:
        return self.state == "passed" and any(run.state == "failed" for run in self.runs)

    @property
    def url(self) -> str:
        return self.runs[-1].url if self.runs else self.workflow.url if self.workflow else ""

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
            "fails_on_base": self.fails_on_base,
            "note": self.note or None,
        }


def hold(checks: Iterable[Check], reason: str) -> None:
    """Leave these to a person."""
    for check in checks:
        check.stuck, check.note = True, reason


class Trigger(NamedTuple):
    """A comment; or, with `workflow`, a rerun of its failed jobs."""

    provider: str
    text: str
    workflow: Workflow | None = None


@dataclass
class PullReport:
    pull: Pull
    checks: list[Check]
    state: PullState = "pending"
    triggered: list[Trigger] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: BackportError | None = None

    @property
    def exit_code(self) -> Exit:
        by_state = {"green": Exit.DONE, "red": Exit.PERSON, "pending": Exit.PENDING}[self.state]
        return worst([by_state, self.error.code]) if self.error else by_state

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
    pulls: list[PullReport]
    dry_run: bool = False
    timed_out: bool = False

    @property
    def exit_code(self) -> Exit:
        return worst(pull.exit_code for pull in self.pulls)

    def to_json(self) -> Json:
        reports = [pull.to_json() for pull in self.pulls]
        return {"pull_requests": reports, "dry_run": self.dry_run, "timed_out": self.timed_out}
