"""The text of `cut`, `ready` and `ship`."""

from collections.abc import Sequence
from dataclasses import replace

from backport.options import Options
from backport.shipping.reports import CutReport, Readiness, ReadyReport, ShipReport
from backport.views.reports.failure import error_lines
from backport.views.text.command_line import backport_command, for_release
from backport.views.text.layout import wrapped
from backport.views.text.terminal import count, lines, style, text

_DETAIL_INDENT = " " * 11
_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}


def show_cut(report: CutReport) -> str:
    heading = style(text(f"Release {report.release} ({report.branch})"), "bold")
    state = f"starts from {text(report.start)}" if report.start else "the branch exists"
    output = [f"{heading}: {state}, at {report.commit[:10]}"]
    if report.label:
        output.append(f"Request picks with the label {text(report.label)}.")
    if report.carried:
        output.append(f"{count(len(report.carried), 'request')} missed the previous release:")
        output += [f"  #{pull.number} {text(pull.title)}" for pull in report.carried]
    output += _footer(report.notices, report.writes, report.options)
    if report.error:
        return "\n".join([*output, *error_lines(report.error)])
    if not report.options.dry_run:
        name = "pick" if report.carried else "suggest"
        output.append(_next(backport_command(name, options=for_release(report.options, report.release))))
    return "\n".join(output)


def show_ready(report: ReadyReport) -> str:
    blocks = []
    for readiness in report.releases:
        output = _verdict(readiness)
        if readiness.is_ready and not readiness.is_tagged:
            options = replace(for_release(report.options, readiness.release), offline=False)
            flags = {"--version": report.request.version, "--skip": report.request.skip}
            output.append(_next(backport_command("ship", options=options, flags=flags)))
        blocks.append("\n".join(output))
    return "\n\n".join(blocks) or "No label names a release."


def show_ship(report: ShipReport) -> str:
    output = _verdict(report.readiness)
    if not report.readiness.is_ready or report.is_declined:
        return "\n".join(
            [*output, "Nothing was tagged or published.", *_footer(report.notices, [], report.options)]
        )
    if report.options.dry_run and report.notes:
        output += _quoted_notes(report)
    output += _footer(report.notices, report.writes, report.options)
    if report.url:
        output.append(f"Release: {text(report.url)}")
    output += [f"Pull request: {text(pull.url)}" for pull in report.pull_requests]
    if report.error:
        output += error_lines(report.error)
    return "\n".join(output)


def describe_shipment(report: ShipReport) -> str:
    """What a person is shown before they confirm."""
    readiness = report.readiness
    output = [*_verdict(readiness), *_footer(report.notices, [], report.options)]
    if report.notes:
        latest = "as the latest release" if report.is_latest else "but not as the latest release"
        output += [*_quoted_notes(report), f"This publishes {text(readiness.tag)}, {latest}."]
    output += [f"This tags {readiness.commit[:10]} as {text(name)}." for name in report.new_tags]
    return "\n".join(output)


def _verdict(readiness: Readiness) -> list[str]:
    heading = style(text(f"Release {readiness.release} ({readiness.branch})"), "bold")
    tag = text(readiness.tag)
    if readiness.is_tagged:
        return [f"{heading}: {readiness.commit[:10]} is already tagged as {tag}"]
    verdict = style("ready", "green") if readiness.is_ready else style("not ready", "red")
    output = [f"{heading}: {readiness.commit[:10]} is {verdict} for {tag}"]
    for check in readiness.checks:
        state = style(f"{check.state:7}", _COLOURS[check.state])
        output.append(wrapped(f"  {state}  {check.name}: {text(check.detail)}", _DETAIL_INDENT))
        if check.fix:
            output.append(f"{_DETAIL_INDENT}Fix: {text(check.fix)}")
    return output


def _quoted_notes(report: ShipReport) -> list[str]:
    return ["", *(f"  | {line}".rstrip() for line in lines(report.notes).split("\n")), ""]


def _footer(notices: Sequence[str], writes: Sequence[str], options: Options) -> list[str]:
    verb = "Would" if options.dry_run else "Done"
    output = [wrapped(f"{style('Note:', 'yellow')} {text(notice)}", "  ") for notice in notices]
    return output + [f"{verb}: {text(write)}" for write in writes]


def _next(command: str) -> str:
    return f"{style('Next:', 'bold')} {command}"
