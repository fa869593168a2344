"""The text of `cut`, `ready`, `ship`, `prepare` and `notes`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from backport.cli.reports.parts import (
    error_lines,
    listed,
    next_line,
    notice_lines,
    quoted,
    release_heading,
    write_lines,
)
from backport.cli.reports.picks import footer
from backport.text.command_line import backport_command, for_release
from backport.text.layout import MAX_UNFOLDED, wrapped
from backport.text.terminal import MAX_LISTED, WIDTH, count, lines, short_list, style, text

if TYPE_CHECKING:
    from backport.commands.notes import NotesReport, Written
    from backport.commands.release.reports import (
        CutReport,
        Preparation,
        PrepareReport,
        Readiness,
        ReadyReport,
        ShipReport,
    )
    from backport.options import Options


_DETAIL_INDENT = " " * 11
_COLOURS = {"passed": "green", "failed": "red", "unknown": "red", "skipped": "yellow"}

_DONE = {"create": "Created", "update": "Updated", "keep": "Already up to date:"}
_PLACE_PREFIXES = {"changelog": "", "draft-release": "the draft release "}


def show_cut(report: CutReport) -> str:
    heading = release_heading(report.release, report.branch)
    state = f"starts from {text(report.start)}" if report.start else "the branch exists"
    output = [f"{heading}: {state}, at {report.commit[:10]}"]
    if report.label:
        output.append(f"Request picks with the label {text(report.label)}.")
    if report.carried:
        output.append(f"{count(len(report.carried), 'request')} missed the previous release:")
        output += listed([f"#{pull.number} {text(pull.title)}" for pull in report.carried], MAX_LISTED)
    output += _footer(report.notices, report.writes, report.options)
    if report.error:
        return "\n".join([*output, *error_lines(report.error)])
    if not report.options.dry_run:
        name = "pick" if report.carried else "suggest"
        output.append(next_line(backport_command(name, options=for_release(report.options, report.release))))
    return "\n".join(output)


def show_ready(report: ReadyReport) -> str:
    blocks = []
    for readiness in report.releases:
        output = _verdict(readiness)
        options = replace(for_release(report.options, readiness.release), offline=False)
        flags = {"--version": report.request.version, "--skip": report.request.skip}
        if readiness.is_ready and not readiness.is_tagged and not readiness.pending:
            output.append(next_line(backport_command("ship", options=options, flags=flags)))
        elif readiness.unmerged and not readiness.is_tagged and not report.request.pending:
            names = short_list([f"#{number}" for number in readiness.unmerged])
            pending = backport_command("ready", options=options, flags={**flags, "--pending": True})
            output += ["", f"This is the branch without {names}. To judge it as merged: {pending}"]
        blocks.append("\n".join(output))
    return "\n\n".join(blocks) or "No label names a release."


def show_ship(report: ShipReport) -> str:
    output = _verdict(report.readiness)
    if not report.readiness.is_ready or report.is_declined:
        return "\n".join([*output, "Nothing was tagged or published.", *notice_lines(report.notices)])
    if report.options.dry_run and report.notes:
        output += ["", *quoted(report.notes), ""]
    output += _footer(report.notices, report.writes, report.options)
    if report.url:
        output.append(f"{'Draft' if report.is_draft else 'Release'}: {text(report.url)}")
    if report.is_draft and not report.error:
        again = backport_command("ship", options=replace(report.options, dry_run=False))
        output.append(f"When its assets are attached, publish it: {again}")
    output += [f"Pull request: {text(pull.url)}" for pull in report.pull_requests]
    if report.next_command:
        output.append(next_line(report.next_command))
    if report.error:
        output += error_lines(report.error)
    return "\n".join(output)


def describe_shipment(report: ShipReport) -> str:
    """What a person is shown before they confirm."""
    readiness = report.readiness
    output = [*_verdict(readiness), *notice_lines(report.notices)]
    if report.notes:
        latest = "as the latest release" if report.is_latest else "but not as the latest release"
        action = "drafts {}." if report.is_draft else f"publishes {{}}, {latest}."
        output += ["", *quoted(report.notes), "", "This " + action.format(text(readiness.tag))]
    output += [f"This tags {readiness.commit[:10]} as {text(name)}." for name in report.new_tags]
    return "\n".join(output)


def _verdict(readiness: Readiness) -> list[str]:
    heading = release_heading(readiness.release, readiness.branch)
    tag = text(readiness.tag)
    if readiness.is_tagged:
        return [f"{heading}: {readiness.commit[:10]} is already tagged as {tag}"]
    verdict = style("ready", "green") if readiness.is_ready else style("not ready", "red")
    merged = "".join(f" with #{number}" for number in readiness.pending)
    output = [f"{heading}: {readiness.commit[:10]}{merged} is {verdict} for {tag}"]
    for check in readiness.checks:
        state = style(f"{check.state:7}", _COLOURS[check.state])
        output.append(wrapped(f"  {state}  {check.name}: {text(check.detail)}", _DETAIL_INDENT))
        if check.fix:
            output.append(f"{_DETAIL_INDENT}Fix: {text(check.fix)}")
    return output


def _footer(notices: Sequence[str], writes: Sequence[str], options: Options) -> list[str]:
    return notice_lines(notices) + write_lines(writes, dry_run=options.dry_run)


def show_prepare(report: PrepareReport, *, verbose: bool = False) -> str:
    [release] = report.releases
    prepared = report.preparation
    heading = release_heading(release.release, release.branch)
    if not prepared:
        return "\n".join([heading, *footer(report, release)])
    blocks = [f"{heading}: version {text(prepared.version)}"]
    if prepared.edits:
        blocks.append("\n".join(_version_lines(prepared, verbose=verbose)))
    if prepared.changelog_diff:
        blocks.append("\n".join(_changelog_lines(prepared.changelog_diff, verbose=verbose)))
    if not prepared.edits and not prepared.changelog_diff:
        blocks.append("There was nothing to change.")
    blocks.append("\n".join(footer(report, release, verbose=verbose)))
    return "\n\n".join(blocks)


def _version_lines(prepared: Preparation, *, verbose: bool) -> list[str]:
    size = count(len(prepared.edits), "line")
    heading = wrapped(f"The version changes on {size}, known from {text(prepared.basis)}:", "  ")
    output = []
    for edit in prepared.edits:
        output.append(f"  {text(edit.path)}:{edit.line}")
        output.append(style(f"    - {text(edit.old.strip(), WIDTH)}", "red"))
        output.append(style(f"    + {text(edit.new.strip(), WIDTH)}", "green"))
    if verbose or len(output) <= MAX_UNFOLDED:
        return [heading, *output]
    return [heading, *_line_counts(Counter(edit.path for edit in prepared.edits))]


def _changelog_lines(diff: str, *, verbose: bool) -> list[str]:
    """The changed lines of each file, without context. If they are many, only their number."""
    output = []
    changed: Counter[str] = Counter()
    path = ""
    is_in_hunk = False
    for line in lines(diff).split("\n"):
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
            output.append(f"{path}:")
            is_in_hunk = False
        elif line.startswith("@@"):
            is_in_hunk = True
        elif is_in_hunk and line.startswith(("+", "-")):
            changed[path] += 1
            output.append(style(f"  {line[0]} {line[1:]}".rstrip(), "green" if line[0] == "+" else "red"))
    if verbose or len(output) <= MAX_UNFOLDED:
        return output
    return [f"The changelog changes on {count(changed.total(), 'line')}:", *_line_counts(changed)]


def _line_counts(by_path: Counter[str]) -> list[str]:
    entries = [f"{text(path)}: {count(number, 'line')}" for path, number in by_path.most_common()]
    return [*listed(entries, MAX_LISTED), "  --verbose shows the lines."]


def show_notes(report: NotesReport) -> str:
    if not report.writes:
        return report.text
    lines = [report.text, ""] if report.dry_run else []
    changes = count(len(report.notes.entries), "change")
    lines.append(text(f"{changes} in {report.span.tag} since {report.span.start_name}."))
    for write in report.writes:
        lines.append(text(_describe_written(write, report.dry_run)))
    return "\n".join(lines)


def _describe_written(write: Written, dry_run: bool) -> str:
    place = _PLACE_PREFIXES[write.kind] + write.place
    if dry_run and write.action != "keep":
        return f"Would {write.action} {place}"
    return f"{_DONE[write.action]} {place}"
