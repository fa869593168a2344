"""The text of `status`: a row for each labelled pull request, and a column for each release."""

from collections.abc import Mapping, Sequence

from backport.commands.status import StatusReport, standing
from backport.model import Item
from backport.views.reports.failure import unavailable_release
from backport.views.text.terminal import style, table, text

_COLOURS = {"present": "green", "queued": "cyan", "missing": "red", "waiting": "yellow", "skipped": "dim"}
_TITLE_WIDTH = 56


def show(report: StatusReport) -> str:
    releases = [target.release for target in report.targets if target.branch and not target.error]
    rows = [_row(number, items, releases) for number, items in report.grid.items()]
    if rows:
        blocks = [table(["PR", "Title", *map(text, releases)], rows)]
    else:
        blocks = ["No pull request is labelled for a release."]
    for target in report.targets:
        if target.release not in releases:
            blocks.append(unavailable_release(target))
    return "\n\n".join(blocks)


def _row(number: int, items: Mapping[str, Item], releases: Sequence[str]) -> list[str]:
    """The row of one pull request. `items` has its item for each release that it is labelled for."""
    title = next(iter(items.values())).title
    cells = [_cell(items.get(release)) for release in releases]
    return [f"#{number}", text(title, _TITLE_WIDTH), *cells]


def _cell(item: Item | None) -> str:
    if not item:
        return ""
    status = standing(item)
    cell = style(status, _COLOURS[status])
    if item.backport_pr:
        cell += f" #{item.backport_pr}"
    return cell
