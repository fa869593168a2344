"""Labelled pull requests against releases, as a grid."""

from backport.commands.status import StatusReport, standing
from backport.model import Item
from backport.views.reports.failure import failure
from backport.views.text.terminal import style, table, text

_COLOURS = {"present": "green", "queued": "cyan", "missing": "red", "waiting": "yellow", "skipped": "dim"}


def show(report: StatusReport) -> str:
    releases = [target.release for target in report.targets if target.branch and not target.error]
    rows = [
        [f"#{number}", text(next(iter(row.values())).title, 56), *(_cell(row.get(name)) for name in releases)]
        for number, row in report.grid.items()
    ]
    grid = (
        table(["PR", "Title", *map(text, releases)], rows)
        if rows
        else "No pull request is labelled for a release."
    )
    return "\n\n".join(
        [grid, *(failure(target) for target in report.targets if target.release not in releases)]
    )


def _cell(item: Item | None) -> str:
    if not item:
        return ""
    return style(standing(item), _COLOURS[standing(item)]) + (
        f" #{item.backport_pr}" if item.backport_pr else ""
    )
