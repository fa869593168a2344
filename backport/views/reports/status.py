"""The text of `status`: a row for each labelled pull request, and a column for each release."""

from collections import Counter
from collections.abc import Mapping, Sequence

from backport.commands.status import StatusReport, standing
from backport.model import Item
from backport.views.reports.failure import unavailable_release
from backport.views.text.layout import MAX_UNFOLDED, fitted_table
from backport.views.text.terminal import link, style, text

_COLOURS = {
    "conflict": "red",
    "present": "green",
    "queued": "cyan",
    "missing": "red",
    "waiting": "yellow",
    "skipped": "dim",
}
_WORST_FIRST = ("conflict", "missing", "waiting", "queued", "skipped", "present")


def show(report: StatusReport, *, verbose: bool = False) -> str:
    releases = [target.release for target in report.targets if target.branch and not target.error]
    listed = sorted(report.grid, key=lambda number: _urgency(report.grid[number]))
    for status in ("present", "skipped", "queued"):
        if not verbose and len(listed) > MAX_UNFOLDED:
            listed = [
                number for number in listed if _urgency(report.grid[number]) < _WORST_FIRST.index(status)
            ]
    blocks = [] if report.grid else ["No pull request is labelled for a release."]
    if listed:
        rows = [_row(number, report.grid[number], releases) for number in listed]
        blocks.append(fitted_table(["PR", "Title", *map(text, releases)], rows, cut="Title"))
    hidden = Counter(
        _WORST_FIRST[_urgency(report.grid[number])] for number in report.grid if number not in listed
    )
    if hidden:
        counts = ", ".join(f"{number} {status}" for status, number in hidden.items())
        blocks.append(f"Not listed: {counts}. --verbose lists all.")
    for target in report.targets:
        if target.release not in releases:
            blocks.append(unavailable_release(target))
    return "\n\n".join(blocks)


def _urgency(items: Mapping[str, Item]) -> int:
    """The position of a pull request's worst status in `_WORST_FIRST`."""
    return min(0 if item.needs_person else _WORST_FIRST.index(standing(item)) for item in items.values())


def _row(number: int, items: Mapping[str, Item], releases: Sequence[str]) -> list[str]:
    """The row of one pull request. `items` has its item for each release that it is labelled for."""
    item = next(iter(items.values()))
    cells = [_cell(items.get(release)) for release in releases]
    return [link(f"#{number}", item.pull.url if item.pull else None), text(item.title), *cells]


def _cell(item: Item | None) -> str:
    if not item:
        return ""
    status = standing(item)
    cell = style(status, _COLOURS[status])
    if item.backport_pr:
        cell += f" #{item.backport_pr}"
    return cell
