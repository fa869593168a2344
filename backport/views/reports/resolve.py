"""The report of `resolve`, `continue`, `skip` and `abort`."""

import dataclasses

from backport.commands.resolve import ResolveReport
from backport.picking.report import PickReport
from backport.views.reports import picks
from backport.views.text.terminal import command, style, text


def show(report: ResolveReport | PickReport) -> str:
    if isinstance(report, PickReport):
        return picks.show(report)
    sitting = report.sitting
    if report.state == "aborted":
        return f"The worktree of {sitting.name} is removed. Nothing else changed."
    lines = [style(text(f"{sitting.name} {sitting.title}, on {sitting.branch}"), "bold")]
    if report.item and report.item.status == "conflict" and not sitting.worked:
        lines += picks.details(dataclasses.replace(report.item, reason=None))
    else:
        lines += [f"  {text(path)} ({kind})" for path, kind in sitting.conflicts.items()]
    lines += ["", *map(text, report.notices)]
    if report.state == "planned":
        return "\n".join([*lines, *([] if report.notices else [f"Would open it in {text(sitting.path)}."])])
    if sitting.proposal:
        tree = sitting.proposal["tree"][:12]
        same = picks.flags(sitting.restored_options(), sitting.branch)
        lines.append(f"See the proposal, there:  git diff HEAD {tree}")
        lines.append(f"Take it:  {command('backport', 'resolve', sitting.refs[0], *same, '--use-proposal')}")
    return "\n".join(
        [
            *lines,
            f"Edit the files:  {command('cd', sitting.path)}",
            f"{style('Next:', 'bold')} backport continue",
        ]
    )
