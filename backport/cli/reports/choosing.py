"""The text of `audit`, `status`, `where`, `suggest` and `dashboard`, which help to choose changes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from backport.cli.reports.parts import (
    next_line,
    notice_lines,
    release_heading,
    unavailable_release,
    write_lines,
)
from backport.commands.status import StatusReport, standing
from backport.history.landings import DAY
from backport.picking.report import describe_forecast
from backport.text.command_line import backport_command, for_release
from backport.text.layout import MAX_UNFOLDED, fitted_table, fitted_title, wrapped
from backport.text.terminal import FEW, MAX_LISTED, WIDTH, count, link, short_list, style, text

if TYPE_CHECKING:
    from backport.commands.audit import AuditReport, ReleaseAudit
    from backport.commands.dashboard import DashboardReport, ReleaseDashboard
    from backport.commands.where import Place, WhereReport
    from backport.model import Finding, Item
    from backport.options import Options
    from backport.picking.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport


_STATUS_COLOURS = {
    "conflict": "red",
    "broken": "red",
    "present": "green",
    "queued": "cyan",
    "missing": "red",
    "waiting": "yellow",
    "skipped": "dim",
}
_WORST_FIRST = ("conflict", "broken", "missing", "waiting", "queued", "skipped", "present")

_PLACE_COLOURS = {
    "present": "green",
    "queued": "cyan",
    "partial": "yellow",
    "reverted": "red",
    "conflict": "red",
}
_PLACE_COLUMNS = ("Branch", "Status", "Commit", "Evidence", "First tag")

_APPLIES = {True: style("applies", "green"), False: style("conflicts", "red"), None: "not tried"}


def show_audit(report: AuditReport, *, verbose: bool = False) -> str:
    blocks = []
    for release in report.releases:
        blocks += _audit_blocks(release, verbose=verbose)
    if report.offline:
        blocks.append("Labels and pull request bodies were not read, because of --offline.")
    if any(map(_has_dismissible_finding, report.releases)):
        label = text(report.dismiss_label)
        blocks.append(
            wrapped(
                f"To dismiss a finding, label its PR {label}, or add it to `dismiss` in [backport.audit]."
            )
        )
    return "\n\n".join(blocks) or "No label names a release."


def _has_dismissible_finding(release: ReleaseAudit) -> bool:
    return any(finding.can_be_dismissed for finding in release.findings)


def _audit_blocks(release: ReleaseAudit, *, verbose: bool) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [unavailable_release(target)]
    heading = release_heading(target.release, target.branch)
    outcome = count(len(release.findings), "finding") if release.findings else "no findings"
    if release.dismissed:
        outcome += f", {len(release.dismissed)} dismissed"
    queued = [finding for finding in release.findings if finding.backport_pr]
    folds_queued = not verbose and len({finding.backport_pr for finding in queued}) > FEW
    by_command: dict[str | None, list[Finding]] = {}
    for finding in release.findings:
        if not (folds_queued and finding.backport_pr):
            by_command.setdefault(finding.command, []).append(finding)
    blocks = [f"{heading}: {outcome}"]
    blocks += [_findings_block(findings, verbose=verbose) for findings in by_command.values()]
    if folds_queued:
        blocks.append(_queued_block(queued))
    if release.advice:
        blocks.append(_advice_block(release.advice, verbose=verbose))
    return blocks


def _queued_block(findings: Sequence[Finding]) -> str:
    """The changes that wait in many open PRs, with the command for the first."""
    names = short_list([each.change.name for each in findings], MAX_UNFOLDED)
    pulls = list(dict.fromkeys(f"#{each.backport_pr}" for each in findings))
    lines = [
        f"{style(findings[0].kind, 'yellow')}  {names}",
        f"  They are waiting in {short_list(pulls, MAX_UNFOLDED)}. --verbose has the command for each.",
    ]
    run = f"  {style('Run:', 'bold')} {findings[0].command}"
    return "\n".join([*(wrapped(line, "    ") for line in lines), run])


def _advice_block(advice: Sequence[Finding], *, verbose: bool) -> str:
    lines = [
        f"{style('Advice:', 'bold')} these changes may be worth a look. The release can ship without them."
    ]
    listed = advice if verbose else advice[-FEW:]
    for finding in listed:
        lines.append(_titled(f"  {finding.change.name} ", finding.change.title))
        lines.append(f"    It {text(finding.reason)}")
        if finding.doubt:
            lines.append(f"    But it {finding.doubt}.")
    if len(listed) < len(advice):
        lines.append(f"  and {len(advice) - len(listed)} more, which --verbose lists")
    return "\n".join(wrapped(line, "    ") for line in lines)


def _findings_block(findings: Sequence[Finding], *, verbose: bool) -> str:
    """The findings that one command resolves, and that command."""
    first = findings[0]
    are_alike = all((each.kind, each.reason) == (first.kind, first.reason) for each in findings)
    if are_alike and len(findings) > 1 and not verbose:
        names = short_list([each.change.name for each in findings], MAX_UNFOLDED)
        lines = [f"{style(first.kind, 'yellow')}  {names}", f"  Each {text(first.reason)}"]
    else:
        lines = []
        for finding in findings:
            lines += [_finding_heading(finding), f"  It {text(finding.reason)}"]
    return "\n".join(
        [*(wrapped(line, "    ") for line in lines), f"  {style('Run:', 'bold')} {first.command}"]
    )


def _finding_heading(finding: Finding) -> str:
    change = finding.change
    name = change.name
    if change.pr and change.commit:
        name += f" {change.commit[:10]}"
    return _titled(f"{style(finding.kind, 'yellow')}  {name}  ", change.title)


def _titled(start: str, title: str) -> str:
    """One line, in which the title is cut to fit. The title is not escaped yet."""
    return start + fitted_title(text(title), beside=start)


def show_status(report: StatusReport, *, verbose: bool = False) -> str:
    releases = [target.release for target in report.targets if target.branch and not target.error]
    listed = sorted(report.grid, key=lambda number: _urgency(report.grid[number]))
    for status in ("present", "skipped", "queued"):
        if not verbose and len(listed) > MAX_UNFOLDED:
            listed = [
                number for number in listed if _urgency(report.grid[number]) < _WORST_FIRST.index(status)
            ]
    blocks = [] if report.grid else ["No pull request is labelled for a release."]
    if listed:
        rows = [_status_row(number, report.grid[number], releases) for number in listed]
        blocks.append(fitted_table(["PR", "Title", *map(text, releases)], rows, cut="Title"))
    blocks += _forecast_conflicts(report)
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


def _forecast_conflicts(report: StatusReport) -> list[str]:
    """One block with a line for each open pull request and release that will conflict, if any will."""
    lines = []
    for row in report.grid.values():
        for release, item in row.items():
            if item.forecast and item.forecast.status == "conflict":
                lines.append(wrapped(text(f"{item.name} for {release} {describe_forecast(item.forecast)}.")))
    return ["\n".join(lines)] if lines else []


def _urgency(items: Mapping[str, Item]) -> int:
    """The position of a pull request's worst status in `_WORST_FIRST`."""
    return min(0 if item.needs_person else _WORST_FIRST.index(standing(item)) for item in items.values())


def _status_row(number: int, items: Mapping[str, Item], releases: Sequence[str]) -> list[str]:
    """The row of one pull request. `items` has its item for each release that it is labelled for."""
    item = next(iter(items.values()))
    cells = [_cell(items.get(release)) for release in releases]
    return [link(f"#{number}", item.pull.url if item.pull else None), text(item.title), *cells]


def _cell(item: Item | None) -> str:
    if not item:
        return ""
    status = standing(item)
    cell = style(status, _STATUS_COLOURS[status])
    if item.backport_pr:
        cell += f" #{item.backport_pr}"
    if item.forecast:
        cell += ", will apply" if item.forecast.status == "clean" else ", will conflict"
    return cell


def show_where(report: WhereReport) -> str:
    item = report.item
    blocks = [style(fitted_title(text(f"{item.name} {item.title}"), beside=""), "bold")]
    if not report.places:
        blocks.append(f"It cannot be in any release: {text(item.reason)}.")
    rows = [_place_row(place) for place in report.places if place.status != "absent"]
    if rows:
        blocks.append(fitted_table(_PLACE_COLUMNS, rows, wrap="First tag", optional=["Evidence"]))
    absent = [place.branch for place in report.places if place.status == "absent"]
    if absent:
        older = f", or on {len(absent) - MAX_LISTED} older branches" if len(absent) > MAX_LISTED + 1 else ""
        named = absent[-MAX_LISTED:] if older else absent
        blocks.append(wrapped(text(f"Not on {', '.join(named)}{older}.")))
    return "\n\n".join(blocks)


def _place_row(place: Place) -> list[str]:
    branch = text(place.branch)
    status = _place_status(place)
    evidence = place.evidence
    if not evidence:
        return [branch, status, "", "", _tags(place)]
    if evidence.kind == "empty":
        return [branch, status, "", "nothing left to pick", "unknown"]
    return [branch, status, evidence.commit[:10], evidence.kind, _tags(place)]


def _place_status(place: Place) -> str:
    status = style(place.status, _PLACE_COLOURS[place.status])
    if place.backport_pr:
        status += f" in #{place.backport_pr}"
    if place.reverted_by:
        status += f" by {place.reverted_by[:10]}"
    return status


def _tags(place: Place) -> str:
    """The first tag, and if that is a pre-release, the first final one too."""
    tags = dict.fromkeys(tag for tag in (place.tag, place.final_tag) if tag)
    return text(", then ".join(tags)) or "none"


def show_suggest(report: SuggestReport, *, verbose: bool = False) -> str:
    blocks = []
    for release in report.releases:
        blocks += _suggestion_blocks(release, report.options, verbose=verbose)
    return "\n\n".join(blocks) or "No label names a release."


def describe_suggestion(suggestion: Suggestion) -> list[str]:
    """The title, a line of facts, and one for each reason."""
    change = suggestion.change
    days = max(0, int(time.time() - suggestion.merged_at) // DAY)
    age = f"{count(days, 'day')} old" if days else "merged today"
    facts = f"{count(change.lines or 0, 'line')}, {age}, {_APPLIES[suggestion.applies]}"
    reasons = [wrapped(f"  - {text(reason)}", "    ") for reason in suggestion.reasons]
    return [
        wrapped(f"{style(change.name, 'bold')} {text(change.title, WIDTH)}", "  "),
        f"  {facts}",
        *reasons,
    ]


def _brief_suggestion(suggestion: Suggestion) -> list[str]:
    """The title, and one line with its size and its strongest reasons."""
    change = suggestion.change
    facts = f"  {count(change.lines or 0, 'line')}, {_APPLIES[suggestion.applies]}"
    return [
        _titled(f"{style(change.name, 'bold')} ", change.title),
        _titled(f"{facts}: ", "; ".join(suggestion.reasons)) if suggestion.reasons else facts,
    ]


def _suggestion_blocks(release: ReleaseSuggestions, options: Options, *, verbose: bool) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [unavailable_release(target)]
    heading = release_heading(target.release, target.branch)
    outcome = "nothing is left to decide"
    if release.suggestions:
        outcome = f"the best {len(release.suggestions)} of {count(release.undecided, 'undecided change')}"
    blocks = [f"{heading}: {outcome}"]
    footer = []
    if verbose:
        blocks += ["\n".join(describe_suggestion(each)) for each in release.suggestions]
    elif release.suggestions:
        blocks.append("\n".join(line for each in release.suggestions for line in _brief_suggestion(each)))
        footer.append("--verbose gives every reason.")
    footer += notice_lines(release.notices)
    footer += write_lines(release.writes, dry_run=options.dry_run)
    command = _command_after_suggest(release, for_release(options, target.release))
    if command:
        footer.append(next_line(command))
    return [*blocks, "\n".join(footer)] if footer else blocks


def _command_after_suggest(release: ReleaseSuggestions, options: Options) -> str | None:
    if release.writes:
        return backport_command("plan", options=options)
    if not release.suggestions:
        return None
    best = release.suggestions[0]
    if options.offline or options.source_repo or not best.change.pr:
        return backport_command("plan", [best.ref], options=options)
    return backport_command("suggest", options=options, flags={"--accept": best.ref})


def show_dashboard(report: DashboardReport) -> str:
    blocks = ["\n".join(_dashboard_lines(release, dry_run=report.dry_run)) for release in report.releases]
    return "\n\n".join(blocks) or "No label names a release."


def _dashboard_lines(release: ReleaseDashboard, *, dry_run: bool) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        lines = [unavailable_release(target)]
    else:
        heading = release_heading(target.release, target.branch)
        lines = [heading if release.writes else f"{heading}: nothing was changed"]
    lines += notice_lines(release.notices)
    lines += write_lines(release.writes, dry_run=dry_run)
    if release.issue:
        lines.append(f"Issue: {text(release.issue.url)}")
    return lines
