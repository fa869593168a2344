"""`backport dashboard`: keeps one issue for each release up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from backport.ci.poller import CiPoller
from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.dashboard import body
from backport.dashboard.page import PullState, ReleaseState, sections
from backport.errors import BackportError, Exit, HubError, worst
from backport.github import issues, trust
from backport.github.client import GitHubClient
from backport.github.issues import Issue
from backport.github.writer import GitHubWriter
from backport.model import Json, Pull
from backport.options import Options
from backport.picking.build_report import to_item
from backport.picking.plan.decision import Candidate
from backport.picking.project_commands import ProjectCommands
from backport.picking.request import Request
from backport.picking.wiring import make_planner
from backport.recorder import WriteRecorder
from backport.releases.release import Release
from backport.releases.targets import Target
from backport.suggest.suggestion import SuggestRequest
from backport.suggest.wiring import rank_release, record_decisions
from backport.workspace.find_targets import find_targets
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import find_selection_if_any, load_release

LABEL = "backport-dashboard"

_MAX_ATTEMPTS = 3
_SHOWN_AS_ITEMS = ("not-picked", "not-merged")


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
    for _ in range(_MAX_ATTEMPTS):
        result.issue = issue
        if issue and not issue.is_open:
            result.notices.append(f"#{issue.number} is closed, so it is not updated. Reopen it to go on.")
            return
        release = load_release(workspace, target, find_selection_if_any(workspace, target))
        accepted = record_decisions(workspace, release, _accepted_refs(github, issue, result), (), recorder)
        page = sections(_read_state(workspace, release, accepted, limit))
        latest = _find_issue(github, target.branch)
        if latest and issue and body.ticked_pulls(latest.body) != body.ticked_pulls(issue.body):
            issue = latest
            continue
        text = body.compose(latest.body if latest else "", target.branch, page)
        if not latest:
            result.issue = writer.open_issue(f"Release {target.release}: backports", text, LABEL)
        elif text != latest.body:
            writer.set_issue_body(latest.number, text)
        return
    raise HubError("The dashboard kept changing while this run was working.", "Run the command again.")


def _find_issue(github: GitHubClient, branch: str) -> Issue | None:
    """The oldest open issue with our mark, or else a closed one. A stranger's does not count."""
    marked = [issue for issue in issues.labelled(github, LABEL) if body.mark_for(branch) in issue.body]
    ours = [issue for issue in marked if issue.trusted or trust.can_write(github, issue.author)]
    return min(ours, key=lambda issue: not issue.is_open, default=None)


def _accepted_refs(github: GitHubClient, issue: Issue | None, result: ReleaseDashboard) -> list[str]:
    ticked = body.ticked_pulls(issue.body) if issue else []
    if issue and ticked and issue.editor and not trust.can_write(github, issue.editor):
        result.notices.append(f"The ticks were ignored, because {issue.editor} has no write access.")
        return []
    return [f"#{number}" for number in ticked]


def _read_state(
    workspace: Workspace, release: Release, accepted: Sequence[Candidate], limit: int
) -> ReleaseState:
    """`accepted` are the changes that this run has labelled, after the release was loaded."""
    request = Request(refs=[f"#{candidate.pr}" for candidate in accepted], also_labels=True)
    plan = make_planner(workspace, release, request, ProjectCommands()).plan({})
    one_release = replace(
        workspace.options, releases=[release.name], branch=release.branch, all_releases=False, fork=False
    )
    [audited] = audit(one_release).releases
    just_labelled = {candidate.pr for candidate in accepted}
    findings = [each for each in audited.findings if each.kind not in _SHOWN_AS_ITEMS]
    suggestions = []
    if limit:
        suggestions = rank_release(workspace, release, SuggestRequest(limit=limit), accepted).suggestions
    return ReleaseState(
        items=[to_item(decision) for decision in plan.decisions],
        pulls=[PullState(pull.number, _ci_state(workspace, pull)) for pull in release.pulls.our_open],
        findings=findings,
        advice=[each for each in audited.advice if each.change.pr not in just_labelled],
        suggestions=suggestions,
    )


def _ci_state(workspace: Workspace, pull: Pull) -> str:
    """What `ci --dry-run` says. Nothing is started."""
    connection = workspace.require_connection()
    as_app = connection.overview.permission is None
    no_writes = WriteRecorder(dry_run=True)
    poller = CiPoller(connection.github, workspace.config.ci, CiRequest(), no_writes, as_app=as_app)
    try:
        [report] = poller.poll([pull.number])
    except HubError as error:
        if not error.final:
            raise
        return "cannot be read with this token"
    failed = sum(check.counts and check.state == "failed" for check in report.checks)
    return f"is {report.state}, with {failed} failed" if failed else f"is {report.state}"
