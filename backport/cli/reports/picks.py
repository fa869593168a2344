"""The text of `plan`, `pick` and `drop`, and of `resolve`, `continue`, `skip` and `abort`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from backport.cli.reports import merges
from backport.cli.reports.next_command import next_command, rebuild_command
from backport.cli.reports.parts import (
    details,
    error_lines,
    listed,
    next_line,
    next_pick_lines,
    notice_lines,
    remark,
    shown_status,
    verification_lines,
    write_lines,
)
from backport.picking.report import PickReport, ReleaseReport
from backport.text import terminal
from backport.text.command_line import backport_command, for_release
from backport.text.layout import MAX_UNFOLDED, fitted_table, wrapped
from backport.text.terminal import FEW, MAX_LISTED, link, short_list, style, text

if TYPE_CHECKING:
    from backport.model import Item, Pull
    from backport.picking.resolve.state import ResolveReport


_COLOURS = {
    "clean": "green",
    "resolved": "green",
    "unsure": "yellow",
    "conflict": "red",
    "broken": "red",
    "queued": "cyan",
    "waiting": "yellow",
    "skipped": "yellow",
}
_COLUMNS = ("Status", "PR", "Commit", "Title", "Why")
_WORST_FIRST = (
    "conflict",
    "broken",
    "unsure",
    "resolved",
    "clean",
    "waiting",
    "skipped",
    "queued",
    "present",
)
_UNCHANGED = ("queued", "present")


def show(report: PickReport, *, verbose: bool = False) -> str:
    blocks = []
    has_several = len(report.releases) > 1
    for release in report.releases:
        if has_several and not verbose and _is_idle(release):
            continue
        blocks.append(_heading(release))
        if release.forward:
            blocks.append("\n".join(merges.path_lines(release.forward, verbose=verbose)))
        blocks += _item_blocks(report, release, verbose=verbose)
        blocks.append("\n".join(footer(report, release, verbose=verbose)))
    if has_several:
        blocks.append(_summary(report.releases, verbose=verbose))
    return "\n\n".join(filter(None, blocks)) or "No label names a release."


def show_without_advice(report: PickReport) -> str:
    """For a run that goes on by itself: what happened, and no next command."""
    [release] = report.releases
    blocks = [_heading(release), *_item_blocks(report, release, verbose=False)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(_outcome_lines(report, release, verbose=False))]))


def _item_blocks(report: PickReport, release: ReleaseReport, *, verbose: bool) -> list[str]:
    """The table, a line about what is left out, and the details of single changes."""
    has_several = len(report.releases) > 1
    shown = _listed_items(release.items, verbose=verbose, has_several=has_several)
    blocks = []
    if shown:
        rows = [_row(item) for item in shown]
        blocks.append(
            fitted_table(_COLUMNS, rows, cut="Title", wrap="Why", optional=_optional_columns(shown))
        )
    detailed = [item for item in shown if details(item, verbose=verbose)]
    explained = detailed if verbose or report.request.diff else _explained_items(report, release, detailed)
    hidden = _status_counts(release.items) - _status_counts(shown)
    not_listed = f"Not listed: {_describe_counts(hidden)}. " if hidden and not has_several else ""
    if len(explained) < len(detailed):
        blocks.append(wrapped(f"{not_listed}--verbose explains each change."))
    elif not_listed:
        blocks.append(wrapped(f"{not_listed}--verbose lists all."))
    return blocks + ["\n".join(details(item, verbose=verbose)) for item in explained]


def _explained_items(report: PickReport, release: ReleaseReport, items: Sequence[Item]) -> list[Item]:
    """Those that get their details without --verbose. The rest have only their row.

    Conflicts get them if they are few, and not when a `pick` finds everything as the last one left it.
    """
    conflicts = [item for item in items if item.status == "conflict"]
    others = [item for item in items if item.status != "conflict"]
    is_repeat = (
        report.published and not release.writes and any(item.status == "queued" for item in release.items)
    )
    if is_repeat or len(items) > FEW:
        conflicts = []
    return conflicts + others[:FEW]


def _has_warning(item: Item) -> bool:
    return bool(item.warnings or item.missing_symbols)


def _has_failed(item: Item) -> bool:
    return item.status in ("conflict", "broken") or item.needs_person


def _needs_attention(item: Item) -> bool:
    return bool(
        _has_failed(item) or item.verification or _has_warning(item) or shown_status(item) == "unsure"
    )


def _listed_items(items: Sequence[Item], *, verbose: bool, has_several: bool) -> list[Item]:
    """What needs attention, and then the rest, as far as it is short. Each part keeps its order."""
    urgent = [item for item in items if _needs_attention(item)]
    urgent.sort(key=lambda item: not _has_failed(item))
    rest = [item for item in items if not _needs_attention(item)]
    if verbose:
        return urgent + rest
    if has_several:
        return urgent
    if len(urgent) > MAX_UNFOLDED:
        return urgent[:MAX_LISTED]
    if len(rest) > MAX_UNFOLDED:
        rest = [item for item in rest if item.named or item.status not in _UNCHANGED]
    if len(rest) > MAX_UNFOLDED:
        rest = [item for item in rest if item.status not in ("clean", *_UNCHANGED)]
    if len(rest) > MAX_UNFOLDED:
        rest = []
    return urgent + rest


def _is_idle(release: ReleaseReport) -> bool:
    """Whether its line in the summary says everything."""
    has_news = release.error or release.notices or release.writes or release.verification or release.stale
    has_news = has_news or release.blocked
    return not has_news and not any(
        item.status == "clean" or _needs_attention(item) for item in release.items
    )


def _summary(releases: Sequence[ReleaseReport], *, verbose: bool) -> str:
    rows = []
    for release in releases:
        outcome = _outcome(release) or "nothing is requested"
        if release.error or not release.branch:
            outcome = "failed" if release.error else "no branch yet"
        pulls = release.pull_requests
        pull = link(f"#{pulls[0].number}", pulls[0].url) if len(pulls) == 1 else ""
        attention = style("needs a person", "red") if release.needs_person else ""
        rows.append([text(_short_name(release)), outcome, pull, attention])
    summary = fitted_table(("Release", "Changes", "PR", "State"), rows, wrap="Changes")
    return summary if verbose else f"{summary}\n\n--verbose lists every change."


def _outcome(release: ReleaseReport) -> str:
    if release.forward and release.forward.method == "merge":
        return merges.outcome(release, release.forward)
    return _describe_counts(_status_counts(release.items)) or ("nothing to pick" if release.forward else "")


def _short_name(release: ReleaseReport) -> str:
    if release.forward:
        return f"{release.branch} to {release.forward.into}"
    if release.forward_port:
        return f"{release.forward_port.options.source} to {release.branch}"
    return release.release


def _status_counts(items: Sequence[Item]) -> Counter[str]:
    return Counter(map(shown_status, items))


def _describe_counts(counts: Counter[str]) -> str:
    """Such as `1 conflict, 40 clean`: the worst first."""
    return ", ".join(f"{counts[status]} {status}" for status in _WORST_FIRST if counts[status])


def _optional_columns(items: Sequence[Item]) -> list[str]:
    """A change without a PR is known only by its commit."""
    return ["Commit"] if all(item.pr for item in items) else []


def _heading(release: ReleaseReport) -> str:
    name = f"Release {release.release}"
    if release.branch and release.branch != release.release:
        name += f" ({release.branch})"
    if release.forward or release.forward_port:
        name = f"Forward-port from {_short_name(release)}"
    heading = style(text(name), "bold")
    if release.error or not release.branch:
        return heading
    return f"{heading}: {_outcome(release) or 'no changes are requested'}"


def _row(item: Item) -> list[str]:
    status = shown_status(item)
    why = [remark(item), "has a warning" if _has_warning(item) and not _has_failed(item) else ""]
    return [
        style(status, _COLOURS.get(status, "dim")),
        link(f"#{item.pr}", item.pull.url if item.pull else None) if item.pr else "",
        (item.commit or "")[:10],
        text(item.title),
        text("; ".join(filter(None, why))),
    ]


def footer(report: PickReport, release: ReleaseReport, *, verbose: bool = True) -> list[str]:
    """The notices, the writes and the next command."""
    output = _outcome_lines(report, release, verbose=verbose)
    if release.error:
        return output + error_lines(release.error)
    if release.has_new_reverts and report.published and not report.options.dry_run:
        output.append(f"To clear the revert commits: {rebuild_command(report, release)}")
    return output + next_lines(report, release)


def _outcome_lines(report: PickReport, release: ReleaseReport, *, verbose: bool) -> list[str]:
    output = notice_lines(release.notices)
    if release.verification:
        output += verification_lines(release.verification)
    output += _folded_write_lines(release.writes, dry_run=report.options.dry_run, verbose=verbose)
    return output + _pull_lines(release.pull_requests, verbose=verbose)


def next_lines(report: PickReport, release: ReleaseReport) -> list[str]:
    """The next command, after what it will do about the conflicts."""
    command = next_command(report, release) if release.branch else None
    if not command:
        return []
    next_pick = release.next_pick
    if next_pick and command == report.pick_command(release, next_pick.request):
        return [*next_pick_lines(next_pick), next_line(command)]
    return [next_line(command)]


def _folded_write_lines(writes: Sequence[str], *, dry_run: bool, verbose: bool) -> list[str]:
    """A dry run lists them all, since that is its purpose."""
    if len(writes) > MAX_UNFOLDED and not verbose and not dry_run:
        return [f"Done: {len(writes)} writes. --verbose lists them."]
    return write_lines(writes, dry_run=dry_run)


def _pull_lines(pulls: Sequence[Pull], *, verbose: bool) -> list[str]:
    if len(pulls) > MAX_UNFOLDED and not verbose:
        names = short_list([f"#{pull.number}" for pull in pulls], MAX_UNFOLDED)
        return [wrapped(f"Pull requests: {names}", "  ")]
    return [f"Pull request: {text(pull.url)}" for pull in pulls]


def show_resolve(report: ResolveReport | PickReport, *, verbose: bool = False) -> str:
    if isinstance(report, PickReport):
        return show(report, verbose=verbose)
    session = report.sitting
    if report.state == "aborted":
        return f"Removed the worktree of {session.name}. Nothing else changed."
    heading = session.title if session.merge else f"{session.name} {session.title}, on {session.branch}"
    lines = [style(text(heading), "bold")]
    lines += _session_conflict_lines(report, verbose=verbose)
    lines.append("")
    lines += map(text, report.notices)
    if report.state != "planned":
        lines += _next_steps(report)
    elif not report.notices:
        lines.append(f"Would open it in {text(session.path)}.")
    return "\n".join(lines)


def _session_conflict_lines(report: ResolveReport, *, verbose: bool) -> list[str]:
    """The plan's details fit only the first conflict of a change. For a later one, list just the files."""
    session = report.sitting
    if report.item and report.item.status == "conflict" and not session.worked:
        return details(replace(report.item, reason=None, remedy=None, blocked_by=[]), verbose=verbose)
    files = [f"{text(path)} ({kind})" for path, kind in session.conflicts.items()]
    return listed(files, None if verbose else MAX_LISTED)


def _next_steps(report: ResolveReport) -> list[str]:
    session = report.sitting
    steps = []
    if session.proposal and not session.proposal.get("used"):
        options = for_release(session.restored_options(), session.branch)
        use = backport_command(
            "resolve",
            session.refs[:1],
            options=options,
            flags={"--into": session.merge and session.merge["into"], "--use-proposal": True},
        )
        steps.append(f"See the proposal, in the worktree:  git diff HEAD {session.proposal['tree'][:12]}")
        steps.append(f"Take it:  {use}")
    steps.append(f"Edit the files:  {terminal.command('cd', session.path)}")
    steps.append(next_line("backport continue"))
    return steps
