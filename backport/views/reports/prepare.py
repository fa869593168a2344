"""The text of `prepare`: the lines that it changed, and the next command."""

from itertools import groupby

from backport.shipping.reports import Preparation, PrepareReport
from backport.views.reports.picks import footer
from backport.views.text.terminal import count, lines, style, text

_EDITS_PER_FILE = 2
_LINE_WIDTH = 100


def show(report: PrepareReport) -> str:
    [release] = report.releases
    prepared = report.preparation
    heading = style(text(f"Release {release.release} ({release.branch})"), "bold")
    if not prepared:
        return "\n".join([heading, *footer(report, release)])
    blocks = [f"{heading}: version {text(prepared.version)}"]
    if prepared.edits:
        blocks.append("\n".join(_version_lines(prepared)))
    if prepared.changelog_diff:
        blocks.append("\n".join(_changelog_lines(prepared.changelog_diff)))
    if not prepared.edits and not prepared.changelog_diff:
        blocks.append("There was nothing to change.")
    blocks.append("\n".join(footer(report, release)))
    return "\n\n".join(blocks)


def _version_lines(prepared: Preparation) -> list[str]:
    output = [
        f"The version changes on {count(len(prepared.edits), 'line')}, known from {text(prepared.basis)}:"
    ]
    for path, group in groupby(prepared.edits, key=lambda edit: edit.path):
        edits = list(group)
        for edit in edits[:_EDITS_PER_FILE]:
            output.append(f"  {text(path)}:{edit.line}")
            output.append(style(f"    - {text(edit.old.strip(), _LINE_WIDTH)}", "red"))
            output.append(style(f"    + {text(edit.new.strip(), _LINE_WIDTH)}", "green"))
        if len(edits) > _EDITS_PER_FILE:
            output.append(f"  and {count(len(edits) - _EDITS_PER_FILE, 'more line')} of {text(path)}")
    return output


def _changelog_lines(diff: str) -> list[str]:
    """The changed lines of each file, without context."""
    output = []
    is_in_hunk = False
    for line in lines(diff).split("\n"):
        if line.startswith("diff --git "):
            output.append(f"{line.rpartition(' b/')[2]}:")
            is_in_hunk = False
        elif line.startswith("@@"):
            is_in_hunk = True
        elif is_in_hunk and line.startswith(("+", "-")):
            output.append(style(f"  {line[0]} {line[1:]}".rstrip(), "green" if line[0] == "+" else "red"))
    return output
