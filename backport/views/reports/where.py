"""The branches that hold a change."""

from backport.commands.where import Place, WhereReport
from backport.views.text.terminal import style, table, text

_COLOURS = {"present": "green", "queued": "cyan", "partial": "yellow", "reverted": "red"}


def show(report: WhereReport) -> str:
    item = report.item
    heading = style(text(f"{item.name} {item.title}", 110), "bold")
    if not report.places:
        return f"{heading}\n\nNo release can hold it: {text(item.reason)}."
    rows = [_row(place) for place in report.places if place.status != "absent"]
    absent = ", ".join(place.branch for place in report.places if place.status == "absent")
    grid = table(["Branch", "Status", "Commit", "Evidence", "First tag"], rows) if rows else ""
    return "\n\n".join(filter(None, [heading, grid, absent and text(f"Not on {absent}.")]))


def _row(place: Place) -> list[str]:
    status = style(place.status, _COLOURS[place.status])
    status += f" in #{place.backport_pr}" if place.backport_pr else ""
    status += f" by {place.reverted_by[:10]}" if place.reverted_by else ""
    tags = ", then ".join(dict.fromkeys(filter(None, (place.tag, place.final_tag))))
    kind, commit = (place.evidence.kind, place.evidence.commit[:10]) if place.evidence else ("", "")
    if kind == "empty":
        return [text(place.branch), status, "", "nothing left to pick", "unknown"]
    return [text(place.branch), status, commit, kind, text(tags) or "none"]
