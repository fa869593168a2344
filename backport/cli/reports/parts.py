"""The parts that several reports share: headings, notes, errors, and the details of one change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from backport.picking.report import describe_forecast
from backport.text.layout import wrapped
from backport.text.terminal import MAX_LISTED, WIDTH, count, lines, short_list, style, text

if TYPE_CHECKING:
    from backport.errors import BackportError
    from backport.history.releases.branches import Target
    from backport.model import Breakage, Change, Item, Prerequisites, Proposal, ProposalCheck, Verification
    from backport.picking.report import NextPick


_VERIFICATION_STATES = {
    "passed": "passed",
    "failed": "some changes fail",
    "base-failed": "it fails without the picks too, so no pick is blamed",
}
_PROPOSAL_VERIFIED = {None: "", True: ", passes the verify command", False: ", fails the verify command"}
_TRIED_CHANGES = {
    True: "It passes after these changes:",
    False: "It also fails after these changes:",
    None: "It may need these changes, but they do not apply:",
}


def release_heading(release: str, branch: str | None) -> str:
    return style(text(f"Release {release} ({branch})"), "bold")


def notice_lines(notices: Iterable[str]) -> list[str]:
    return [wrapped(f"{style('Note:', 'yellow')} {text(notice)}", "  ") for notice in notices]


def write_lines(writes: Iterable[str], *, dry_run: bool) -> list[str]:
    verb = "Would" if dry_run else "Done"
    return [wrapped(f"{verb}: {text(write)}", "  ") for write in writes]


def next_line(command: str) -> str:
    return f"{style('Next:', 'bold')} {command}"


def error_lines(error: BackportError) -> list[str]:
    """The message and the hint, on a line each."""
    return [
        wrapped(f"{style('error:', 'red')} {text(error.message)}", "  "),
        wrapped(f"{style('hint:', 'cyan')} {text(error.hint)}", "  "),
    ]


def unavailable_release(target: Target) -> str:
    """One line about a release that has an error, or no branch."""
    heading = style(text(f"Release {target.release}"), "bold")
    if not target.error:
        return f"{heading} has no branch yet."
    return f"{heading}: {style('error:', 'red')} {text(target.error.message)} {text(target.error.hint)}"


def remark(item: Item) -> str:
    """The reason for an item's status, in a few words. It is not escaped."""
    if item.blocked_by:
        return f"blocked by {' '.join(change.name for change in item.blocked_by)}"
    if item.remedy == "prerequisites" and item.prerequisites:
        return f"needs {' '.join(change.name for change in item.prerequisites.changes)}"
    if item.remedy == "proposal" and item.proposal:
        return f"has a proposal ({item.proposal.confidence})"
    if item.status == "conflict":
        return count(len(item.conflicts), "file")
    if item.status == "present" and item.evidence:
        if item.evidence.kind == "empty":
            return "nothing left to pick"
        return f"{item.evidence.kind} in {item.evidence.commit[:10]}"
    if item.forecast:
        return f"{item.reason}; {describe_forecast(item.forecast)}"
    if item.reason:
        return item.reason
    if item.needed_for:
        return f"needed for {item.needed_for.name}"
    return ""


def details(item: Item, *, with_diff: bool = True) -> list[str]:
    """The lines about an item's conflict and warnings. Empty if it has neither."""
    if item.status == "conflict" and (item.needs_rebuild or not item.blocked_by):
        heading = style("conflicts in", "red")
        body = _conflict_lines(item)
        if item.diff and with_diff:
            body += quoted(item.diff)
        body += _warning_lines(item)
    elif item.verification:
        heading = style("fails the verify command", "red")
        body = _breakage_lines(item.verification) + _warning_lines(item)
    else:
        heading = style("warning", "yellow")
        body = _warning_lines(item)
    if not body:
        return []
    return [f"{item.name} {heading}:", *map(_indented, body)]


def _indented(line: str) -> str:
    """Quoted output stays as it is."""
    if line.startswith("  |"):
        return f"  {line}"
    depth = len(line) - len(line.lstrip())
    return wrapped(f"  {line}", " " * (depth + 4))


def verification_lines(verification: Verification) -> list[str]:
    """The result of --verify for a release, with the output of a failure that is no item's."""
    runs = count(verification.runs, "run") if verification.runs else "unchanged since it was verified"
    line = f"{style('Verify:', 'bold')} {_VERIFICATION_STATES[verification.state]} ({runs})"
    return [line, *quoted(verification.output)] if verification.output else [line]


def next_pick_lines(next_pick: NextPick) -> list[str]:
    """What the suggested `pick` takes and leaves."""
    prerequisites = [item for item in next_pick.takes if item.needed_for]
    by_proposal = [item for item in next_pick.takes if item.proposal]
    takes = f"The next command takes {count(len(next_pick.takes), 'change')}"
    if prerequisites:
        takes += f"; as prerequisites {_names(prerequisites)}"
    if by_proposal:
        takes += f"; by proposal {_names(by_proposal)}"
    leaves = f"{_names(next_pick.leaves)} to you" if next_pick.leaves else "no conflict"
    return [wrapped(f"{takes}.", "  "), wrapped(f"It leaves {leaves}.", "  ")]


def _names(items: Iterable[Item]) -> str:
    return short_list([item.name for item in items])


def _conflict_lines(item: Item) -> list[str]:
    body = [f"{text(conflict.path)} ({conflict.kind})" for conflict in item.conflicts[:MAX_LISTED]]
    if len(item.conflicts) > MAX_LISTED:
        body.append(f"and {len(item.conflicts) - MAX_LISTED} more files")
    if item.reason:
        body.append(text(item.reason))
    if item.prerequisites:
        body += _prerequisite_lines(item.prerequisites)
    elif item.needs:
        body.append("Applies cleanly after these commits, but their whole pull requests cannot be taken:")
        body += [f"  {_describe(change)}" for change in item.needs]
    elif item.suspects:
        body.append("The latest commits that changed the conflicting lines (not verified):")
        body += [f"  {_describe(change)}" for change in item.suspects]
    return body + (proposal_lines(item.proposal) if item.proposal else [])


def proposal_lines(proposal: Proposal) -> list[str]:
    lines = [f"Proposal, {proposal.confidence} confidence{_PROPOSAL_VERIFIED[proposal.verified]}:"]
    lines += [f"  {text(path)}: {text(rule)}" for path, rule in proposal.rules.items()]
    lines += _check_lines(proposal.checks)
    return lines + (quoted(proposal.verify_output) if proposal.verify_output else [])


def _check_lines(checks: tuple[ProposalCheck, ...]) -> list[str]:
    passed = [check.name for check in checks if check.state == "passed"]
    body = [f"  Checks passed: {', '.join(passed)}"] if passed else []
    for check in checks:
        if check.state == "failed":
            body.append(f"  Check failed, {check.name}: {text(check.detail)}")
    return body


def _prerequisite_lines(prerequisites: Prerequisites) -> list[str]:
    size = f"{count(prerequisites.lines, 'line')} in {count(prerequisites.files, 'file')}"
    body = [f"Applies cleanly after these changes (verified; {size}):"]
    for change in prerequisites.changes:
        note = ", which looks like a feature" if change in prerequisites.features else ""
        body.append(f"  {_describe(change)}{note}")
    return body


def _breakage_lines(breakage: Breakage) -> list[str]:
    body = quoted(breakage.output)
    if breakage.tried:
        body.append(_TRIED_CHANGES[breakage.helps])
        body += [f"  {_describe(change)}" for change in breakage.tried]
    return body


def quoted(output: str) -> list[str]:
    """Text from outside, with a bar in front of each line."""
    return [f"  | {line}".rstrip() for line in lines(output).split("\n")]


def _warning_lines(item: Item) -> list[str]:
    body = []
    for symbol in item.missing_symbols[:MAX_LISTED]:
        line = f"uses `{text(symbol.name)}`, which the release lacks"
        if symbol.introduced_by:
            line += f", from {_describe(symbol.introduced_by)}"
        body.append(line)
    if len(item.missing_symbols) > MAX_LISTED:
        body.append(f"and {count(len(item.missing_symbols) - MAX_LISTED, 'more missing name')}")
    body += map(text, item.warnings)
    return body


def _describe(change: Change) -> str:
    """Such as `#3 9752efc999 Expire cache entries (4 lines)`."""
    words = [change.commit[:10], text(change.title, WIDTH)]
    if change.pr:
        words.insert(0, change.name)
    if change.lines is not None:
        words.append(f"({count(change.lines, 'line')})")
    return " ".join(filter(None, words))
