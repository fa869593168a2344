"""The text of `audit`: each finding with its reason, and the command that fixes it."""

from collections.abc import Sequence

from backport.audit.finding import Finding
from backport.commands.audit import AuditReport, ReleaseAudit
from backport.views.reports.failure import unavailable_release
from backport.views.text.terminal import count, style, text

_MAX_ADVICE = 10
_TITLE_WIDTH = 80
_REASON_WIDTH = 400


def show(report: AuditReport) -> str:
    blocks = []
    for release in report.releases:
        blocks += _release_blocks(release)
    if report.offline:
        blocks.append("Labels and pull request bodies were not read, because of --offline.")
    if any(release.findings for release in report.releases):
        label = text(report.dismiss_label)
        blocks.append(
            f"To dismiss a finding, label its PR {label}, or add it to `dismiss` in [backport.audit]."
        )
    return "\n\n".join(blocks) or "No label names a release."


def _release_blocks(release: ReleaseAudit) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [unavailable_release(target)]
    heading = style(text(f"Release {target.release} ({target.branch})"), "bold")
    outcome = count(len(release.findings), "finding") if release.findings else "no findings"
    if release.dismissed:
        outcome += f", {len(release.dismissed)} dismissed"
    blocks = [f"{heading}: {outcome}", *map(_finding_block, release.findings)]
    if release.advice:
        blocks.append(_advice_block(release.advice))
    return blocks


def _advice_block(advice: Sequence[Finding]) -> str:
    lines = [
        f"{style('Advice:', 'bold')} these changes may be worth a look. The release can ship without them."
    ]
    for finding in advice[-_MAX_ADVICE:]:
        lines.append(f"  {finding.change.name} {text(finding.change.title, _TITLE_WIDTH)}")
        lines.append(f"    It {text(finding.reason, _REASON_WIDTH)}")
        if finding.doubt:
            lines.append(f"    But it {finding.doubt}.")
    if len(advice) > _MAX_ADVICE:
        lines.append(f"  and {len(advice) - _MAX_ADVICE} more, which --json lists")
    return "\n".join(lines)


def _finding_block(finding: Finding) -> str:
    change = finding.change
    name = change.name
    if change.pr and change.commit:
        name += f" {change.commit[:10]}"
    lines = [
        f"{style(finding.kind, 'yellow')}  {name}  {text(change.title, _TITLE_WIDTH)}",
        f"  It {text(finding.reason, _REASON_WIDTH)}",
        f"  {style('Run:', 'bold')} {finding.command}",
    ]
    return "\n".join(lines)
