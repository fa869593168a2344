"""`backport dashboard`: keeps one issue for each release up to date.

The issue has no time in it, so the same state gives the same text. Each of our lines ends in a hidden
checksum. A line that a person adds or edits has none that fits.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from backport.commands.workspace.find_targets import find_targets, keeping_error
from backport.commands.workspace.findings import audit_release
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release
from backport.commands.workspace.run_picks import plan_requests
from backport.commands.workspace.suggest_wiring import rank_release, record_decisions, whole_changes
from backport.commands.workspace.wiring import load_poller
from backport.errors import Exit, HubError, UsageError, worst
from backport.github import trust
from backport.github.client import GitHubClient
from backport.github.pulls import Issue, labelled_issues
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import Change, Finding, Item, Json, Pull
from backport.options import Options
from backport.picking.report import describe_forecast, to_item
from backport.picking.suggest.suggestion import Suggestion, SuggestRequest
from backport.recorder import MAX_ATTEMPTS, WriteRecorder
from backport.text import markdown, marks
from backport.text.document import BODY_LIMIT, Document, size_of
from backport.text.marks import DASHBOARD_LABEL
from backport.text.terminal import FEW, WIDTH, count, short_list

_KIND = "dashboard"
_INTRODUCTION = "`backport dashboard` keeps this part up to date. Tick a suggestion to accept it."
_TICKED = re.compile(r"- \[[xX]\] #(\d{1,9})\b")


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


Sections = Mapping[str, Sequence[str]]  # the lines below each heading


def dashboard(options: Options, *, limit: int = 10) -> DashboardReport:
    """Label the ticked suggestions, and update each issue. `limit` is the number of suggestions."""
    with open_workspace(options) as workspace:
        workspace.require_connection()
        results = [ReleaseDashboard(target) for target in find_targets(workspace)]
        for result in results:
            recorder = WriteRecorder(dry_run=options.dry_run)
            if result.target.branch and not result.target.error:
                with keeping_error(result.target, is_only=False):
                    _update(workspace, result, limit, recorder)
            result.writes = recorder.writes
        return DashboardReport(results, options.dry_run)


def _update(workspace: Workspace, result: ReleaseDashboard, limit: int, recorder: WriteRecorder) -> None:
    """The issues are read again before the write, since a person may edit one or tick a box meanwhile.

    Two first runs may each open an issue. The ticks of all count, and all but the oldest are closed.
    """
    github = workspace.require_connection().github
    writer = GitHubWriter(github, recorder)
    target = result.target
    found = _find_issues(github, target.branch)
    for _ in range(MAX_ATTEMPTS):
        result.issue = issue = next(iter(found), None)
        if issue and not issue.is_open:
            result.notices.append(f"#{issue.number} is closed, so it is not updated. Reopen it to go on.")
            return
        selection = find_selection_if_any(workspace, target)
        release = load_release(workspace, target, selection)
        ticks = _trusted_ticks(github, found, result)
        accepted, waiting = _accept_ticks(workspace, release, selection, ticks, result, recorder)
        page = _read_sections(workspace, _with_requests(release, accepted), limit, waiting)
        latest = _find_issues(github, target.branch)
        if _decisions_in(latest, target.branch) == _decisions_in(found, target.branch):
            _write(writer, result, latest, page)
            return
        found = latest
    raise HubError("The dashboard kept changing while this run was working.", "Run the command again.")


def _write(writer: GitHubWriter, result: ReleaseDashboard, found: Sequence[Issue], page: Sections) -> None:
    target = result.target
    if not found:
        text = compose("", target.branch, page)
        result.issue = writer.open_issue(f"Release {target.release}: backports", text, DASHBOARD_LABEL)
        return
    issue, *duplicates = found
    text = compose(issue.body, target.branch, page)
    if text != issue.body:
        writer.set_issue_body(issue.number, text)
    for duplicate in duplicates:
        document, _ = _read(duplicate.body, target.branch)
        writer.close_issue(duplicate.number, document.update([[f"This continues in #{issue.number}."]]))


def _decisions_in(found: Sequence[Issue], branch: str) -> list[tuple[int, bool, list[int]]]:
    """What must not change during a run: which issues there are, whether each is open, and its ticks."""
    return [(issue.number, issue.is_open, ticked_pulls(issue.body, branch)) for issue in found]


def _find_issues(github: GitHubClient, branch: str) -> list[Issue]:
    """The open issues with our mark, oldest first, or else a closed one. A stranger's does not count."""
    labelled = labelled_issues(github, DASHBOARD_LABEL)
    marked = [issue for issue in labelled if mark_for(branch) in issue.body]
    ours = [issue for issue in marked if issue.trusted or trust.surely_can_write(github, issue.author)]
    return [issue for issue in ours if issue.is_open] or ours[:1]


def _accept_ticks(
    workspace: Workspace,
    release: Release,
    selection: Selection | None,
    ticks: Sequence[int],
    result: ReleaseDashboard,
    recorder: WriteRecorder,
) -> tuple[list[Pull], dict[int, str]]:
    """Request the ticked PRs for the release. Returns those, and why each of the others has to wait."""
    accepted = []
    waiting = {}
    for number in ticks:
        try:
            changes = whole_changes(workspace, release, [f"#{number}"])
            pulls = [change.pull for change in changes if change.pull]
            if any(map(release.labels.skip_labels_on, pulls)):
                result.notices.append(f"The tick on #{number} was ignored, because it has the skip label.")
                continue
            record_decisions(workspace, release, selection, recorder, accepted=changes)
            accepted += pulls
        except UsageError as error:
            waiting[number] = f"{error.message} {error.hint}"
            result.notices.append(f"The tick on #{number} is kept for a later run. {waiting[number]}")
    return accepted, waiting


def _trusted_ticks(github: GitHubClient, found: Sequence[Issue], result: ReleaseDashboard) -> list[int]:
    ticks = []
    for issue in found:
        ticked = ticked_pulls(issue.body, result.target.branch)
        # Earlier editors are not checked: only the issue's author and people with write access can edit it.
        if ticked and issue.editor and not trust.surely_can_write(github, issue.editor):
            result.notices.append(f"The ticks were ignored, because {issue.editor} has no write access.")
        else:
            ticks += ticked
    return list(dict.fromkeys(ticks))


def _with_requests(release: Release, accepted: Sequence[Pull]) -> Release:
    """The release as the next run will load it, now that these PRs ask for it."""
    pulls = {pull.number: pull for pull in (*release.requests.pulls, *accepted)}
    return replace(release, requests=replace(release.requests, pulls=tuple(pulls.values())))


def _read_sections(
    workspace: Workspace, release: Release, limit: int, waiting: Mapping[int, str]
) -> Sections:
    """The sections that have something in them, the most urgent first."""
    items = [to_item(decision) for decision in plan_requests(workspace, release).decisions]
    stuck = [item for item in items if item.status == "conflict" or item.needs_person]
    audited = audit_release(workspace, release)
    requested = {pull.number for pull in release.requests.pulls}
    findings = [each for each in audited.findings if not each.is_about_a_request]
    advice = [each for each in audited.advice if each.change.pr not in requested]
    suggestions = []
    if limit:
        suggestions = rank_release(workspace, release, SuggestRequest(limit=limit)).suggestions
    pulls = [f"- #{pull.number}: CI {_ci_state(workspace, pull)}" for pull in release.pulls.our_open]

    def items_with(*statuses: str) -> list[str]:
        return [_item_line(item) for item in items if item.status in statuses and item not in stuck]

    everything = {
        "Needs a person": [_item_line(item) for item in stuck],
        "Ticked, and not yet accepted": [f"- [x] #{number}{_remark(why)}" for number, why in waiting.items()],
        "Audit findings": [_finding_line(finding) for finding in findings],
        "Backport pull requests": pulls,
        "Suggestions": [_suggestion_line(each) for each in suggestions if each.change.pr not in waiting],
        "Audit advice": [_finding_line(finding) for finding in advice],
        "Queued": items_with("queued"),
        "To be picked": items_with("clean"),
        "Left out": items_with("waiting", "skipped"),
        "In the release": items_with("present")[::-1],
    }
    return {heading: lines for heading, lines in everything.items() if lines}


def _ci_state(workspace: Workspace, pull: Pull) -> str:
    """What `ci --dry-run` says. Nothing is started."""
    try:
        report = load_poller(workspace).read(pull.number)
    except HubError as error:
        if not error.final:
            raise
        return "cannot be read with this token"
    failed = sum(check.counts and check.state == "failed" for check in report.checks)
    return f"is {report.state}, with {failed} failed" if failed else f"is {report.state}"


def _item_line(item: Item) -> str:
    return f"- {_named(item.change)}{_remark(_why(item))}"


def _why(item: Item) -> str:
    if item.blocked_by:
        return f"blocked by {short_list([change.name for change in item.blocked_by])}"
    if item.status != "conflict":
        forecast = describe_forecast(item.forecast) if item.forecast else None
        return "; ".join(filter(None, [item.reason, forecast, *item.warnings]))
    why = f"conflicts in {short_list([conflict.path for conflict in item.conflicts], FEW)}"
    if item.remedy == "prerequisites" and item.prerequisites:
        why += f"; needs {short_list([change.name for change in item.prerequisites.changes])}"
    elif item.remedy == "proposal":
        why += "; has a proposal"
    return why


def _finding_line(finding: Finding) -> str:
    return f"- {_named(finding.change)}{_remark(finding.reason)}"


def _suggestion_line(suggestion: Suggestion) -> str:
    """Only a PR can be labelled, so only that gets a box."""
    facts = [count(suggestion.change.lines or 0, "line"), *suggestion.reasons[:FEW]]
    if suggestion.applies is False:
        facts.insert(1, "conflicts")
    box = "[ ] " if suggestion.change.pr else ""
    return f"- {box}{_named(suggestion.change)}{_remark('; '.join(facts))}"


def _named(change: Change) -> str:
    return f"{change.name} {markdown.text(change.title, WIDTH)}".rstrip()


def _remark(text: str) -> str:
    return f": {markdown.text(text, WIDTH)}" if text else ""


# The description


def mark_for(branch: str) -> str:
    """The mark that starts our part of a release's issue."""
    return marks.named_mark(_KIND, branch)


def ticked_pulls(body: str, branch: str) -> list[int]:
    """The suggestions whose boxes are ticked, even if a person has also written on the line."""
    document, block = _read(body, branch)
    lines = filter(marks.LINE_CHECKSUM.search, document.lines[block.start : block.stop])
    return list(dict.fromkeys(int(ticked[1]) for ticked in map(_TICKED.match, lines) if ticked))


def compose(body: str, branch: str, page: Sections) -> str:
    """Put these sections into a description. The longest lists are shortened until they fit."""
    document, _ = _read(body, branch)
    longest = max(map(len, page.values()), default=0)
    while longest and size_of(_render(branch, page, longest)) > document.room:
        longest = longest * 3 // 4
    return document.update([_render(branch, page, longest)])


def _read(body: str, branch: str) -> tuple[Document, range]:
    """The description with our lines claimed, and the positions of our block."""
    document = Document(marks.on_own_lines(body, mark_for(branch)), "The dashboard", BODY_LIMIT)
    block = next(iter(document.blocks(_KIND)), range(0))
    return document.claim(position for position in block if _is_ours(document.lines[position])), block


def _render(branch: str, page: Sections, longest: int) -> list[str]:
    lines = ["", _INTRODUCTION]
    for heading, rows in page.items():
        lines += ["", f"### {heading} ({len(rows)})", "", *rows[:longest]]
        if len(rows) > longest:
            lines.append(f"- And {len(rows) - longest} more.")
    return [mark_for(branch), *(line and marks.with_checksum(line) for line in lines), "", marks.mark("end")]


def _is_ours(line: str) -> bool:
    return marks.kind_of(line) in (_KIND, "end") or marks.fits_checksum(line)
