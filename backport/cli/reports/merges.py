"""The text of `forward --method merge`."""

from backport.cli.reports.parts import proposal_lines
from backport.model import MergedPath
from backport.picking.report import Forward, PickReport, ReleaseReport
from backport.text.command_line import backport_command, for_release, for_repository, git_command
from backport.text.terminal import MAX_LISTED, count, text


def outcome(release: ReleaseReport, merge: Forward) -> str:
    if merge.unsettled:
        return count(len(merge.unsettled), "conflict")
    return "merges" if release.work_branch else "nothing to merge"


def path_lines(merge: Forward, *, verbose: bool) -> list[str]:
    """The conflicts, and then how the other paths were settled."""
    lines = []
    for paths in (merge.unsettled, [each for each in merge.paths if each.rule]):
        shown = paths if verbose else paths[:MAX_LISTED]
        lines += [_path_line(each, verbose=verbose) for each in shown]
        if len(paths) > len(shown):
            lines.append(f"  and {len(paths) - len(shown)} more; --verbose lists all")
    return lines + (proposal_lines(merge.proposal, verbose=verbose) if merge.proposal else [])


def _path_line(path: MergedPath, *, verbose: bool) -> str:
    rules = (path.rule or f"conflict ({path.kind})").split("; ")
    more = f", and {len(rules) - 1} more" if len(rules) > 1 else ""
    return text(f"  {path.path}: {path.rule if verbose and more else rules[0] + more}")


def next_command(report: PickReport, release: ReleaseReport, merge: Forward) -> str | None:
    options = for_release(report.options, release.release)
    request = report.request
    flags = {
        "--into": merge.into,
        "--no-push": request.no_push,
        "--signoff": request.signoff,
        "--verify": request.verify,
        "--verify-command": request.verify_command,
    }
    if merge.unsettled:
        is_sure = merge.proposal is not None and merge.proposal.confidence == "high"
        return backport_command("resolve", options=options, flags={**flags, "--use-proposal": is_sure})
    if release.blocked or not release.work_branch:
        return None
    if report.options.dry_run:
        more = {
            "--method": "merge",
            "--accept-proposals": request.accept_proposals,
            "--rebuild": request.rebuild,
        }
        return backport_command("forward", options=options, flags=flags | more) if release.writes else None
    if release.pull_requests and not request.no_push:
        return backport_command("ci", [release.pull_requests[0].number], options=for_repository(options))
    return git_command("show", "--first-parent", "--stat", release.work_branch, options=options)
