"""One poll of a pull request: read, decide, write."""

import time
from collections.abc import Sequence

from backport.ci.asking import Limits
from backport.ci.decide import decide
from backport.ci.report import PullReport
from backport.ci.request import ANY_METHOD, CiRequest
from backport.ci.survey import Wanted
from backport.errors import BackportError, NeedsPerson
from backport.github import checks, reruns, writes
from backport.github.checks import Snapshot
from backport.github.client import GitHubClient
from backport.workspace.session import Workspace


class Tender:
    def __init__(self, workspace: Workspace, github: GitHubClient, request: CiRequest) -> None:
        self._workspace, self._github, self._request, self._config = (
            workspace,
            github,
            request,
            workspace.config.ci,
        )
        self._required: dict[str, list[str]] = {}
        self._files: dict[str, list[str]] = {}

    def start(self, numbers: Sequence[int]) -> list[PullReport]:
        """All are read before any is written to, so that a wrong number leaves no trace."""
        looks = [self._look(number) for number in numbers]
        return [self._act(*look) for look in looks]

    def again(self, last: PullReport) -> PullReport:
        """The next poll. Its report keeps what was triggered so far."""
        try:
            report = self._act(*self._look(last.pull.number))
        except BackportError as error:
            last.error = error
            return last
        report.triggered[:0] = last.triggered
        return report

    def _look(self, number: int) -> tuple[Snapshot, PullReport]:
        config, request = self._config, self._request
        snapshot = checks.read_snapshot(self._github, number)
        limits = Limits(
            now=time.time(),
            retries=config.retries if request.retries is None else request.retries,
            answer_minutes=config.answer_minutes,
            stale_minutes=config.stale_minutes,
            as_app=self._workspace.overview.permission is None,
            force=request.force,
        )
        return snapshot, decide(snapshot, config, self._wanted(snapshot), limits, request.probe)

    def _wanted(self, snapshot: Snapshot) -> Wanted:
        config, request, pull = self._config, self._request, snapshot.pull
        if pull.base not in self._required:
            self._required[pull.base] = checks.required_by_rules(self._github, pull.base)
        if config.rules and not request.pipelines and pull.head_sha not in self._files:
            self._files[pull.head_sha] = checks.changed_files(self._github, pull.number)
        return Wanted(
            providers=request.providers or config.providers,
            pipelines=request.pipelines or config.pipelines_for(self._files.get(pull.head_sha, ())),
            only=bool(request.pipelines or config.pipelines),
            required=[*snapshot.required, *self._required[pull.base]],
        )

    def _act(self, snapshot: Snapshot, report: PullReport) -> PullReport:
        planned, report.triggered = report.triggered, []
        last_comment = max((comment.id for comment in snapshot.comments), default=0)
        try:
            for trigger in planned:
                if self._workspace.options.dry_run:
                    pass
                elif trigger.workflow:
                    reruns.rerun_failed_jobs(self._github, trigger.workflow)
                else:
                    writes.post_comment(self._github, report.pull.number, trigger.text, last_comment)
                report.triggered.append(trigger)
            if self._request.auto_merge:
                self._auto_merge(report, self._request.auto_merge)
        except BackportError as error:
            report.error = error
        return report

    def _auto_merge(self, report: PullReport, method: str) -> None:
        pull = report.pull
        if pull.merging or pull.state != "OPEN":
            return
        if pull.draft:
            raise NeedsPerson(
                f"#{pull.number} is a draft, so auto-merge stays off.", "Review it, and mark it ready."
            )
        if report.state == "red" or report.error or not any(check.runs for check in report.checks):
            why = "a check needs a person" if report.state == "red" and report.checks else "no check has run"
            report.notes.append(f"Auto-merge stays off while {why}.")
            return
        method = reruns.allowed_method(self._github) if method == ANY_METHOD else method
        if self._workspace.options.dry_run:
            report.notes.append(f"Would turn on auto-merge ({method}).")
            return
        reruns.enable_auto_merge(self._github, pull, method)
        pull.merging = True
