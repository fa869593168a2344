"""The text of `audit`: each finding with its reason, and the command that fixes it."""

from collections.abc import Sequence

from backport.audit.finding import Finding
from backport.commands.audit import AuditReport, ReleaseAudit
from backport.views.reports.failure import unavailable_release
from backport.views.text.layout import MAX_UNFOLDED, wrapped
from backport.views.text.terminal import count, short_list, style, text

_MAX_ADVICE = 10
_MAX_MERGE_COMMANDS = 3
_TITLE_WIDTH = 200
_REASON_WIDTH = 400


def show(report: AuditReport, *, verbose: bool = False) -> str:
    blocks = []
    for release in report.releases:
        blocks += _release_blocks(release, verbose=verbose)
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


def _release_blocks(release: ReleaseAudit, *, verbose: bool) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [unavailable_release(target)]
    heading = style(text(f"Release {target.release} ({target.branch})"), "bold")
    outcome = count(len(release.findings), "finding") if release.findings else "no findings"
    if release.dismissed:
        outcome += f", {len(release.dismissed)} dismissed"
    queued = [finding for finding in release.findings if finding.backport_pr]
    folds_queued = not verbose and len({finding.backport_pr for finding in queued}) > _MAX_MERGE_COMMANDS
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
    listed = advice if verbose else advice[-_MAX_ADVICE:]
    for finding in listed:
        lines.append(f"  {finding.change.name} {text(finding.change.title, _TITLE_WIDTH)}")
        lines.append(f"    It {text(finding.reason, _REASON_WIDTH)}")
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
        lines = [f"{style(first.kind, 'yellow')}  {names}", f"  Each {text(first.reason, _REASON_WIDTH)}"]
    else:
        lines = []
        for finding in findings:
            lines += [_finding_heading(finding), f"  It {text(finding.reason, _REASON_WIDTH)}"]
    return "\n".join(
        [*(wrapped(line, "    ") for line in lines), f"  {style('Run:', 'bold')} {first.command}"]
    )


def _finding_heading(finding: Finding) -> str:
    change = finding.change
    name = change.name
    if change.pr and change.commit:
        name += f" {change.commit[:10]}"
    return f"{style(finding.kind, 'yellow')}  {name}  {text(change.title, _TITLE_WIDTH)}"
