"""The text of `resolve`, `continue`, `skip` and `abort`."""

import dataclasses

from backport.commands.resolve import ResolveReport
from backport.picking.report import PickReport
from backport.views.reports import item_details, picks
from backport.views.text.command_line import backport_command, for_release
from backport.views.text.terminal import command, style, text


def show(report: ResolveReport | PickReport, *, verbose: bool = False) -> str:
    if isinstance(report, PickReport):
        return picks.show(report, verbose=verbose)
    session = report.sitting
    if report.state == "aborted":
        return f"Removed the worktree of {session.name}. Nothing else changed."
    lines = [style(text(f"{session.name} {session.title}, on {session.branch}"), "bold")]
    lines += _conflict_lines(report)
    lines.append("")
    lines += map(text, report.notices)
    if report.state != "planned":
        lines += _next_steps(report)
    elif not report.notices:
        lines.append(f"Would open it in {text(session.path)}.")
    return "\n".join(lines)


def _conflict_lines(report: ResolveReport) -> list[str]:
    """The plan's details fit only the first conflict of a change. For a later one, list just the files."""
    session = report.sitting
    if report.item and report.item.status == "conflict" and not session.worked:
        return item_details.details(dataclasses.replace(report.item, reason=None, remedy=None, blocked_by=[]))
    return [f"  {text(path)} ({kind})" for path, kind in session.conflicts.items()]


def _next_steps(report: ResolveReport) -> list[str]:
    session = report.sitting
    steps = []
    if session.proposal:
        options = for_release(session.restored_options(), session.branch)
        use = backport_command("resolve", session.refs[:1], options=options, flags={"--use-proposal": True})
        steps.append(f"See the proposal, in the worktree:  git diff HEAD {session.proposal['tree'][:12]}")
        steps.append(f"Take it:  {use}")
    steps.append(f"Edit the files:  {command('cd', session.path)}")
    steps.append(f"{style('Next:', 'bold')} backport continue")
    return steps
