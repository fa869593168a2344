"""The text of `where`: the branches and tags that have a change."""

from backport.commands.where import Place, WhereReport
from backport.views.text.layout import fitted_table, fitted_title, wrapped
from backport.views.text.terminal import style, text

_COLOURS = {"present": "green", "queued": "cyan", "partial": "yellow", "reverted": "red", "conflict": "red"}
_COLUMNS = ("Branch", "Status", "Commit", "Evidence", "First tag")


def show(report: WhereReport) -> str:
    item = report.item
    blocks = [style(fitted_title(text(f"{item.name} {item.title}"), beside=""), "bold")]
    if not report.places:
        blocks.append(f"It cannot be in any release: {text(item.reason)}.")
    rows = [_row(place) for place in report.places if place.status != "absent"]
    if rows:
        blocks.append(fitted_table(_COLUMNS, rows, wrap="First tag", optional=["Evidence"]))
    absent = [place.branch for place in report.places if place.status == "absent"]
    if absent:
        blocks.append(wrapped(text(f"Not on {', '.join(absent)}.")))
    return "\n\n".join(blocks)


def _row(place: Place) -> list[str]:
    branch = text(place.branch)
    status = _status(place)
    evidence = place.evidence
    if not evidence:
        return [branch, status, "", "", _tags(place)]
    if evidence.kind == "empty":
        return [branch, status, "", "nothing left to pick", "unknown"]
    return [branch, status, evidence.commit[:10], evidence.kind, _tags(place)]


def _status(place: Place) -> str:
    status = style(place.status, _COLOURS[place.status])
    if place.backport_pr:
        status += f" in #{place.backport_pr}"
    if place.reverted_by:
        status += f" by {place.reverted_by[:10]}"
    return status


def _tags(place: Place) -> str:
    """The first tag, and if that is a pre-release, the first final one too."""
    tags = dict.fromkeys(tag for tag in (place.tag, place.final_tag) if tag)
    return text(", then ".join(tags)) or "none"
