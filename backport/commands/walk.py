"""`backport resolve --interactive`: asks about each conflict in turn, then carries out the answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from backport.commands.resolve import ResolveReport, resolve
from backport.errors import UsageError
from backport.model import CommitId, Item
from backport.options import Options
from backport.picking.report import PickReport
from backport.picking.request import Request
from backport.picking.run import run
from backport.shipping.keep_current import keep_changelog_current
from backport.workspace.find_targets import infer_release
from backport.workspace.load import Workspace, open_workspace

Choice = Literal["proposal", "prerequisites", "by-hand", "later"]


class ConflictView(NamedTuple):
    """A conflict, with the diffs that help to decide about it. The proposal's is in the item."""

    item: Item
    diff: str  # of the change itself
    prerequisites_diff: str


class Dialog(Protocol):
    """The person who decides. A method may raise to stop with nothing written."""

    def choose(self, conflict: ConflictView) -> Choice:
        """What to do about one conflict."""

    def confirm(self, to_pick: Sequence[Item]) -> None:
        """Called before these changes are picked and published."""


def walk_through_conflicts(options: Options, request: Request, dialog: Dialog) -> PickReport | ResolveReport:
    """Pick with the chosen remedies. The first conflict that is chosen for `by-hand` is opened afterwards."""
    with open_workspace(options) as workspace:
        if request.refs:
            workspace = infer_release(workspace, request.refs[:1])
        request, report, by_hand = _ask_about_each(workspace, request, dialog)
        to_pick = [item for item in report.releases[0].items if item.status == "clean"]
        if to_pick:
            dialog.confirm(to_pick)
            report = run(workspace, request, publish=True, finish=keep_changelog_current)
    if not by_hand or report.releases[0].error:
        return report
    opened = resolve(options, [by_hand], replace(request, prerequisites_for=(), proposal_for=()))
    opened.notices += [f"The other picks are in {pull.url}" for pull in report.releases[0].pull_requests]
    return opened


def _ask_about_each(
    workspace: Workspace, request: Request, dialog: Dialog
) -> tuple[Request, PickReport, str | None]:
    """Plan again after each remedy, since it may resolve or change the conflicts that follow."""
    asked: set[CommitId | None] = set()
    by_hand = None
    report = _plan(workspace, request)
    while item := _next_conflict(report, asked):
        asked.add(item.commit)
        prerequisites = item.prerequisites.commits if item.prerequisites else ()
        view = ConflictView(
            item, workspace.repo.diff_of_commits(item.commits), workspace.repo.diff_of_commits(prerequisites)
        )
        choice = dialog.choose(view)
        if choice == "proposal":
            request = replace(request, proposal_for=[*request.proposal_for, item.ref])
        elif choice == "prerequisites":
            request = replace(request, prerequisites_for=[*request.prerequisites_for, item.ref])
        else:
            if choice == "by-hand":
                by_hand = by_hand or item.ref
            continue
        report = _plan(workspace, request)
    return request, report, by_hand


def _plan(workspace: Workspace, request: Request) -> PickReport:
    report = run(workspace, replace(request, diff=True), publish=False)
    if len(report.releases) != 1:
        raise UsageError("Conflicts are resolved for one release at a time.", "Give --release once.")
    return report


def _next_conflict(report: PickReport, asked: set[CommitId | None]) -> Item | None:
    for item in report.releases[0].items:
        if item.status == "conflict" and item.remedy != "blocked" and item.commit not in asked:
            return item
    return None
