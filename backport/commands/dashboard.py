"""`backport dashboard`: keeps one issue for each release up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.commands.texts.dashboard import (
    PullState,
    ReleaseState,
    compose,
    mark_for,
    sections,
    ticked_pulls,
)
from backport.commands.workspace.ci_wiring import load_poller
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release
from backport.commands.workspace.suggest_wiring import rank_release, record_decisions, whole_changes
from backport.commands.workspace.wiring import make_planner
from backport.errors import BackportError, Exit, HubError, UsageError, worst
from backport.github import issues, trust
from backport.github.client import GitHubClient
from backport.github.issues import Issue
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import Json, Pull
from backport.options import Options
from backport.picking.report import to_item
from backport.picking.request import ProjectCommands, Request
from backport.picking.suggest.suggestion import SuggestRequest
from backport.recorder import MAX_ATTEMPTS, WriteRecorder
from backport.text.marks import DASHBOARD_LABEL


@dataclass
class ReleaseDashboard:
    """The outcome for one release."""

    target: Target
    issue: Issue | None = None  # None if a dry run would open it
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)  # made, or with --dry-run, only listed

    def to_json(self) -> Json:
        return {
            "release": self.target.release,
            "branch": self.target.branch or None,
            "issue": self.issue and {"number": self.issue.number, "url": self.issue.url},
            "notices": self.notices,
            "writes": self.writes,
            "error": self.target.error and self.target.error.to_json(),
        }


@dataclass
class DashboardReport:
    """The outcome for every release that was asked for."""

    releases: list[ReleaseDashboard]
    dry_run: bool

    @property
    def exit_code(self) -> Exit:
        return worst(release.target.error.code for release in self.releases if release.target.error)

    def to_json(self) -> Json:
        return {"releases": [release.to_json() for release in self.releases]}


def dashboard(options: Options, *, limit: int = 10) -> DashboardReport:
    """Label the ticked suggestions, and update each issue. `limit` is the number of suggestions."""
    with open_workspace(options) as workspace:
        workspace.require_connection()
        results = [ReleaseDashboard(target) for target in find_targets(workspace)]
        for result in results:
            recorder = WriteRecorder(dry_run=options.dry_run)
            try:
                if result.target.branch and not result.target.error:
                    _update(workspace, result, limit, recorder)
            except BackportError as error:
                result.target = replace(result.target, error=error)
            result.writes = recorder.writes
        return DashboardReport(results, options.dry_run)


def _update(workspace: Workspace, result: ReleaseDashboard, limit: int, recorder: WriteRecorder) -> None:
    """The issue is read again before it is written, since a person may edit it or tick a box meanwhile."""
    github = workspace.require_connection().github
    writer = GitHubWriter(github, recorder)
    target = result.target
    issue = _find_issue(github, target.branch)
    for _ in range(MAX_ATTEMPTS):
        result.issue = issue
        if issue and not issue.is_open:
            result.notices.append(f"#{issue.number} is closed, so it is not updated. Reopen it to go on.")
            return
        selection = find_selection_if_any(workspace, target)
        release = load_release(workspace, target, selection)
        accepted = _accept_ticks(workspace, release, selection, result, recorder)
        page = sections(_read_state(workspace, _with_requests(release, accepted), limit))
        latest = _find_issue(github, target.branch)
        if latest and _needs_another_look(issue, latest, target.branch):
            issue = latest
            continue
        text = compose(latest.body if latest else "", target.branch, page)
        if not latest:
            result.issue = writer.open_issue(f"Release {target.release}: backports", text, DASHBOARD_LABEL)
        elif text != latest.body:
            writer.set_issue_body(latest.number, text)
        return
    raise HubError("The dashboard kept changing while this run was working.", "Run the command again.")


def _needs_another_look(first_read: Issue | None, latest: Issue, branch: str) -> bool:
    """Whether the issue was opened, closed or ticked during the run."""
    if not first_read or not latest.is_open:
        return True
    return ticked_pulls(latest.body, branch) != ticked_pulls(first_read.body, branch)


def _find_issue(github: GitHubClient, branch: str) -> Issue | None:
    """The oldest open issue with our mark, or else a closed one. A stranger's does not count."""
    labelled = issues.labelled(github, DASHBOARD_LABEL)
    marked = [issue for issue in labelled if mark_for(branch) in issue.body]
    ours = [issue for issue in marked if issue.trusted or trust.can_write(github, issue.author)]
    return min(ours, key=lambda issue: not issue.is_open, default=None)


def _accept_ticks(
    workspace: Workspace,
    release: Release,
    selection: Selection | None,
    result: ReleaseDashboard,
    recorder: WriteRecorder,
) -> list[Pull]:
    """Request the ticked PRs for the release. A tick that cannot be followed gets a notice."""
    accepted = []
    for number in _trusted_ticks(workspace.require_connection().github, result):
        try:
            changes = whole_changes(workspace, release, [f"#{number}"])
            pulls = [change.pull for change in changes if change.pull]
            if any(map(release.labels.skip_labels_on, pulls)):
                result.notices.append(f"The tick on #{number} was ignored, because it has the skip label.")
                continue
            record_decisions(workspace, release, selection, recorder, accepted=changes)
            accepted += pulls
        except UsageError as error:
            result.notices.append(f"The tick on #{number} was ignored. {error.message} {error.hint}")
    return accepted


def _trusted_ticks(github: GitHubClient, result: ReleaseDashboard) -> list[int]:
    issue = result.issue
    ticked = ticked_pulls(issue.body, result.target.branch) if issue else []
    if issue and ticked and issue.editor and not trust.can_write(github, issue.editor):
        result.notices.append(f"The ticks were ignored, because {issue.editor} has no write access.")
        return []
    return ticked


def _with_requests(release: Release, accepted: Sequence[Pull]) -> Release:
    """The release as the next run will load it, now that these PRs ask for it."""
    pulls = {pull.number: pull for pull in (*release.requests.pulls, *accepted)}
    return replace(release, requests=replace(release.requests, pulls=tuple(pulls.values())))


def _read_state(workspace: Workspace, release: Release, limit: int) -> ReleaseState:
    plan = make_planner(workspace, release, Request(), ProjectCommands()).plan({})
    one_release = replace(
        workspace.options, releases=[release.name], branch=release.branch, all_releases=False, fork=False
    )
    [audited] = audit(one_release).releases
    requested = {pull.number for pull in release.requests.pulls}
    findings = [each for each in audited.findings if not each.is_about_a_request]
    suggestions = []
    if limit:
        suggestions = rank_release(workspace, release, SuggestRequest(limit=limit)).suggestions
    return ReleaseState(
        items=[to_item(decision) for decision in plan.decisions],
        pulls=[PullState(pull.number, _ci_state(workspace, pull)) for pull in release.pulls.our_open],
        findings=findings,
        advice=[each for each in audited.advice if each.change.pr not in requested],
        suggestions=suggestions,
    )


def _ci_state(workspace: Workspace, pull: Pull) -> str:
    """What `ci --dry-run` says. Nothing is started."""
    poller = load_poller(workspace, CiRequest(), WriteRecorder(dry_run=True))
    try:
        report = poller.read(pull.number)
    except HubError as error:
        if not error.final:
            raise
        return "cannot be read with this token"
    failed = sum(check.counts and check.state == "failed" for check in report.checks)
    return f"is {report.state}, with {failed} failed" if failed else f"is {report.state}"
