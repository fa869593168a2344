"""The notes themselves, or else what was done with them."""

from backport.commands.notes import NotesReport
from backport.views.text.terminal import count, text

_DONE = {"create": "Created", "update": "Updated", "keep": "Already up to date:"}
_PLACES = {"changelog": "", "draft-release": "the draft release "}


def show(report: NotesReport) -> str:
    if not report.writes:
        return report.text
    span = report.span
    said = [f"{count(len(report.notes.entries), 'change')} in {span.tag} since {span.start_name}."]
    for write in report.writes:
        verb = f"Would {write.action}" if report.dry_run and write.action != "keep" else _DONE[write.action]
        said.append(f"{verb} {_PLACES[write.kind]}{write.place}")
    return "\n".join([report.text, ""] * report.dry_run + list(map(text, said)))
