"""The answer to a comment that steers a backport PR."""

from collections.abc import Sequence

from backport.model import Item
from backport.options import Options
from backport.picking.report import ReleaseReport
from backport.views.text import markdown
from backport.views.text.command_line import backport_command
from backport.views.text.terminal import short_list

IGNORED_LINES = "Nothing was done about the commands on later lines. Write another comment for each."
_MAX_PATHS = 5


def describe_run(report: ReleaseReport, *, is_rebuild: bool) -> str:
    """A line for each change that the comment named, or that needs a person."""
    if report.error:
        return markdown.text(f"{report.error.message} {report.error.hint}")
    lines = []
    if is_rebuild:
        lines.append("Rebuilt on the release's tip." if report.writes else "There was nothing to rebuild.")
    for item in report.items:
        if item.named or (is_rebuild and item.status == "conflict"):
            lines.append(f"- {item.name}: {_outcome(item, report.branch)}")
    return "\n\n".join(["\n".join(lines), *map(markdown.text, report.notices)])


def describe_ignored(words: Sequence[str]) -> str:
    listed = ", ".join(map(markdown.code, words))
    return f"Nothing was done about {listed}, since other words come first. Write another comment for that."


def _outcome(item: Item, branch: str | None) -> str:
    if item.status == "conflict":
        paths = short_list([markdown.code(each.path) for each in item.conflicts], _MAX_PATHS)
        if item.backport_pr:
            return f"conflicts in {paths}. Remove the markers in #{item.backport_pr}."
        resolve = backport_command("resolve", [item.ref], options=Options(branch=branch))
        return f"conflicts in {paths}. Run {markdown.code(resolve)}."
    if item.needs_person and item.warnings:
        return markdown.text("; ".join(item.warnings)) + "."
    if item.status == "clean":
        return "added."
    if item.status == "present":
        return "the release already has it."
    return markdown.text(item.reason or item.status) + "."
