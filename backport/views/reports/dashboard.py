"""The text of `dashboard`: each release's issue, and what was written."""

from backport.commands.dashboard import DashboardReport, ReleaseDashboard
from backport.views.reports.failure import unavailable_release
from backport.views.text.terminal import style, text


def show(report: DashboardReport) -> str:
    blocks = ["\n".join(_lines(release, dry_run=report.dry_run)) for release in report.releases]
    return "\n\n".join(blocks) or "No label names a release."


def _lines(release: ReleaseDashboard, *, dry_run: bool) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        lines = [unavailable_release(target)]
    else:
        heading = style(text(f"Release {target.release} ({target.branch})"), "bold")
        lines = [heading if release.writes else f"{heading}: nothing was changed"]
    lines += [f"{style('Note:', 'yellow')} {text(notice)}" for notice in release.notices]
    lines += [f"{'Would' if dry_run else 'Done'}: {text(write)}" for write in release.writes]
    if release.issue:
        lines.append(f"Issue: {text(release.issue.url)}")
    return lines
