"""The steps of `backport smoke-test`. Each runs a real command, checks its answer and says what it saw."""

import time
from collections.abc import Callable
from http import HTTPStatus

from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.commands.ci import ci
from backport.commands.notes import NotesRequest, notes
from backport.commands.pick import pick
from backport.errors import HubError, NeedsPerson
from backport.model import NO_COMMIT
from backport.options import Options
from backport.setup.scratch import Scratch

PAUSE = 5.0  # seconds between two looks at GitHub, which shows each change with a delay
_SETTLE_SECONDS = 60  # for a step that waits only for that delay
_REPORT_HINT = "Please report this, with the output of this command."


class _NotYet(Exception):
    """GitHub does not show the expected state. Its text says what it shows."""


class SmokeSteps:
    """One backport, from its label to its release notes. `timeout` is how long CI may take, in seconds."""

    def __init__(self, scratch: Scratch, options: Options, default_branch: str, timeout: float) -> None:
        self._scratch = scratch
        self._options = options
        self._default_branch = default_branch
        self._timeout = timeout
        self._start = NO_COMMIT
        self._source_pr = 0
        self._backport_pr = 0
        self._was_rerun = False

    def in_order(self) -> dict[str, Callable[[], str]]:
        return {
            "set up": self._set_up,
            "label": self._label,
            "pick": lambda: self._wait_for(self._pick),
            "rerun": self._wait_for_ci,
            "merge": self._merge,
            "audit": lambda: self._wait_for(self._audit),
            "notes": lambda: self._wait_for(self._notes),
        }

    def _set_up(self) -> str:
        self._start = self._scratch.create_branches(self._default_branch)
        self._source_pr = self._scratch.open_change(self._start).number
        self._wait_for(lambda: self._try_to_merge(self._source_pr))
        return f"merged #{self._source_pr} into {self._scratch.source_branch}"

    def _label(self) -> str:
        self._scratch.writer.add_labels(self._source_pr, [self._scratch.label])
        return f"gave #{self._source_pr} the new label {self._scratch.label}"

    def _pick(self) -> str:
        [release] = pick(self._options).releases
        if release.error:
            raise release.error
        statuses = {item.pr: item.status for item in release.items}
        if statuses != {self._source_pr: "clean"} or len(release.pull_requests) != 1:
            raise _NotYet(f"`pick` gave {statuses or 'no changes'}, and no single backport pull request.")
        self._backport_pr = release.pull_requests[0].number
        return f"opened #{self._backport_pr}"

    def _wait_for_ci(self) -> str:
        hint = "Turn on GitHub Actions in the repository, use a person's token, or raise --timeout."
        return _repeat(self._rerun, self._timeout, hint)

    def _rerun(self) -> str:
        [report] = ci(self._options, CiRequest(pulls=[str(self._backport_pr)], retries=1)).pulls
        if report.error:
            raise report.error
        if any(trigger.workflow for trigger in report.triggered):
            self._was_rerun = True
        if report.state != "green" or not self._was_rerun:
            rerun = "after the rerun" if self._was_rerun else "and nothing was rerun"
            raise _NotYet(f"#{self._backport_pr} is {report.state}, {rerun}.")
        return f"reran the failed job of #{self._backport_pr}, which then passed"

    def _merge(self) -> str:
        if not self._findings():
            raise NeedsPerson("`audit` has no finding, although the backport is not merged.", _REPORT_HINT)
        return self._wait_for(lambda: self._try_to_merge(self._backport_pr))

    def _try_to_merge(self, number: int) -> str:
        try:
            self._scratch.merge(number)
        except HubError as error:
            if error.status == HTTPStatus.METHOD_NOT_ALLOWED:  # also while GitHub tests the merge
                raise _NotYet(error.message) from None
            raise
        return f"merged #{number}"

    def _audit(self) -> str:
        findings = self._findings()
        if findings:
            raise _NotYet(f"`audit` still reports {', '.join(findings)} after the merge.")
        return "a finding before the merge, and none after it"

    def _findings(self) -> list[str]:
        [release] = audit(self._options).releases
        if release.target.error:
            raise release.target.error
        return [finding.kind for finding in release.findings]

    def _notes(self) -> str:
        report = notes(
            self._options, NotesRequest(start=self._start, tag=self._scratch.tag, draft_release=True)
        )
        listed = [entry["pr"] for entry in report.to_json()["entries"]]
        if listed != [self._source_pr]:
            raise _NotYet(f"`notes` lists {listed}, and not just #{self._source_pr}.")
        return f"put #{self._source_pr} in a draft release"

    def _wait_for(self, step: Callable[[], str]) -> str:
        return _repeat(step, min(_SETTLE_SECONDS, self._timeout), _REPORT_HINT)


def _repeat(step: Callable[[], str], seconds: float, hint: str) -> str:
    """Run a step until it passes, or the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return step()
        except _NotYet as state:
            if time.monotonic() >= deadline:
                raise NeedsPerson(str(state), hint) from None
        time.sleep(PAUSE)
