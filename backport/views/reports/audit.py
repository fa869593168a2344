"""The findings of `audit`, each with its reason and the command that settles it."""

from backport.audit.finding import Finding
from backport.commands.audit import AuditReport, ReleaseAudit
from backport.views.reports.failure import failure
from backport.views.text.terminal import count, style, text


def show(report: AuditReport) -> str:
    blocks = [block for release in report.releases for block in _release(release)]
    if report.offline:
        blocks.append("Offline, labels and the bodies of pull requests were not read.")
    if any(release.findings for release in report.releases):
        label = text(report.dismiss_label)
        blocks.append(
            f"To dismiss a finding, label its PR {label}, or add it to `dismiss` in [backport.audit]."
        )
    return "\n\n".join(blocks) or "No label asks for a release."


def _release(release: ReleaseAudit) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [failure(target)]
    outcome = count(len(release.findings), "finding") if release.findings else "no findings"
    outcome += f", {len(release.dismissed)} dismissed" if release.dismissed else ""
    heading = style(text(f"Release {target.release} ({target.branch})"), "bold")
    return [f"{heading}: {outcome}", *map(_finding, release.findings)]


def _finding(finding: Finding) -> str:
    change = finding.change
    name = " ".join(dict.fromkeys(filter(None, (change.name, change.commit[:10]))))
    first = f"{style(finding.kind, 'yellow')}  {name}  {text(change.title, 80)}"
    return f"{first}\n  It {text(finding.reason, 400)}\n  {style('Run:', 'bold')} {finding.command}"
