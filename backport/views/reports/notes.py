"""The text of `notes`: the release notes themselves, or where they were written."""

from backport.commands.notes import NotesReport, Written
from backport.views.text.terminal import count, text

_DONE = {"create": "Created", "update": "Updated", "keep": "Already up to date:"}
_PLACE_PREFIXES = {"changelog": "", "draft-release": "the draft release "}


def show(report: NotesReport) -> str:
    if not report.writes:
        return report.text
    lines = [report.text, ""] if report.dry_run else []
    changes = count(len(report.notes.entries), "change")
    lines.append(text(f"{changes} in {report.span.tag} since {report.span.start_name}."))
    for write in report.writes:
        lines.append(text(_describe(write, report.dry_run)))
    return "\n".join(lines)


def _describe(write: Written, dry_run: bool) -> str:
    place = _PLACE_PREFIXES[write.kind] + write.place
    if dry_run and write.action != "keep":
        return f"Would {write.action} {place}"
    return f"{_DONE[write.action]} {place}"
