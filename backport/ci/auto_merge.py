"""Keeps auto-merge on only while GitHub could not merge a pull request that is not green.

GitHub waits only for what it requires. So auto-merge goes on when every other check has passed, and off when
one no longer has. A mark in the description holds the time of our last switch. Any other switch is a
person's, even with the same account, and is left alone.
"""

from backport.ci.contents import PullContents, failed_verification
from backport.ci.report import PullReport
from backport.ci.request import ANY_METHOD, CiRequest
from backport.errors import NeedsPerson
from backport.github import rules
from backport.github.checks import Snapshot
from backport.github.client import GitHubClient
from backport.github.snapshot import read_merge_switch
from backport.github.writer import GitHubWriter
from backport.model import Pull
from backport.text import marks

_MARK = "auto-merge"


def note_last_switch(report: PullReport, snapshot: Snapshot) -> None:
    """Put in a report who last turned auto-merge on or off."""
    time = snapshot.merge_switched_at
    report.merge_is_ours = time in marks.first_values(snapshot.pull.body, _MARK)
    report.merge_was_stopped = bool(time) and not report.merge_is_ours and not snapshot.pull.merging


class AutoMerge:
    """Switches auto-merge during one command."""

    def __init__(
        self, github: GitHubClient, writer: GitHubWriter, request: CiRequest, contents: PullContents
    ) -> None:
        self._github = github
        self._writer = writer
        self._request = request
        self._contents = contents
        self._seen_on: set[int] = set()

    def update(self, report: PullReport) -> None:
        """Switch it as the checks, the request and the config demand. What keeps it off becomes a note."""
        pull = report.pull
        if pull.state != "OPEN":
            return
        if pull.merging:
            self.disable_if_unsafe(report)
        elif self._request.auto_merge:
            self._enable(report, self._request.auto_merge)
        else:
            self._enable_as_configured(report)
        if pull.merging:
            self._seen_on.add(pull.number)

    def disable_if_unsafe(self, report: PullReport) -> None:
        """Turn off an auto-merge of ours, if GitHub could merge past something that has not passed."""
        pull = report.pull
        reason = _unfit_content(report) or _unguarded_check(report)
        if not reason or not pull.merging or not report.merge_is_ours:
            return
        self._writer.disable_auto_merge(pull)
        if self._writer.dry_run:
            report.notes.append(f"Would turn off auto-merge {reason}.")
            return
        pull.merging = False
        self._seen_on.discard(pull.number)
        report.notes.append(f"Auto-merge was turned off {reason}.")
        self._mark_switch(pull)

    def _enable_as_configured(self, report: PullReport) -> None:
        contents = self._contents
        method = contents.config.auto_merge
        if not method or not contents.is_ours(report.pull) or report.unresolved:
            return
        reason = "it was turned off" if report.merge_was_stopped else contents.why_review_first(report.pull)
        if reason:
            report.notes.append(f"Auto-merge stays off, because {reason}. `ci --auto-merge` turns it on.")
            return
        try:
            self._enable(report, method)
        except NeedsPerson as refusal:
            report.notes.append(f"{refusal.message} {refusal.hint}")

    def _enable(self, report: PullReport, method: str) -> None:
        pull = report.pull
        if pull.number in self._seen_on:
            report.notes.append("Auto-merge stays off, because it was turned off during this watch.")
            return
        self._check_is_possible(report)
        obstacle = _obstacle(report, is_probe=self._request.probe is not None)
        if obstacle:
            report.notes.append(f"Auto-merge stays off {obstacle}.")
            return
        if self._contents.is_forward_merge(pull):  # any other method would not record the release as merged
            method = "merge"
        elif method == ANY_METHOD:
            method = rules.preferred_merge_method(self._github)
        if self._writer.enable_auto_merge(pull, method):
            pull.merging = True
            self._mark_switch(pull)
        else:
            report.notes.append(f"Would turn on auto-merge ({method}).")

    def _check_is_possible(self, report: PullReport) -> None:
        """Raise if waiting would not help."""
        pull = report.pull
        if report.unresolved:
            hint = "Resolve them on its branch."
            raise NeedsPerson(f"#{pull.number} has conflict markers, so auto-merge stays off.", hint)
        if pull.draft:
            hint = "Review it, and mark it ready."
            raise NeedsPerson(f"#{pull.number} is a draft, so auto-merge stays off.", hint)
        if self._github.viewer == "github-actions" and rules.has_merge_queue(self._github, pull.base):
            raise NeedsPerson(
                "The workflow's own token starts no CI in a merge queue, so auto-merge stays off.",
                "Use a personal access token or a GitHub App's token, as the secret BACKPORT_TOKEN.",
            )

    def _mark_switch(self, pull: Pull) -> None:
        time, body = read_merge_switch(self._github, pull.number)
        if time:
            self._writer.set_body(pull.number, marks.with_mark(body, _MARK, time), listed=False)


def _obstacle(report: PullReport, *, is_probe: bool) -> str:
    """The end of the sentence "Auto-merge stays off ...". Empty if it may be turned on."""
    if report.error:
        return "because a request was refused or could not be sent"
    if is_probe:
        return "with --probe, because a partial run never counts"
    if any(check.stuck for check in report.checks):
        return "while a check needs a person"
    if not any(check.counts and check.has_run for check in report.checks):
        return "while no check has run"
    if report.incomplete:
        return "while the checks are incomplete"
    return _unfit_content(report) or _unguarded_check(report)


def _unfit_content(report: PullReport) -> str:
    """The same, for a fault that we know of and GitHub does not."""
    if report.unresolved:
        return "while it has conflict markers"
    return "until `pick --verify` has passed" if failed_verification(report.pull) else ""


def _unguarded_check(report: PullReport) -> str:
    """The same, for a check that must pass and that GitHub would merge past."""
    for check in report.checks:
        if check.counts and check.state != "passed" and not check.required:
            return f"until {check.name} has passed, because GitHub would not wait for it"
    return ""
