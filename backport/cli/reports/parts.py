"""The parts that several reports share: headings, notes, errors, and the details of one change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from backport.picking.report import describe_forecast
from backport.text.layout import wrapped
from backport.text.terminal import FEW, MAX_LISTED, WIDTH, count, lines, short_list, style, text

if TYPE_CHECKING:
    from backport.errors import BackportError
    from backport.history.releases.branches import Target
    from backport.model import Breakage, Change, Item, Prerequisites, Proposal, Verification
    from backport.picking.report import NextPick


_VERIFICATION_STATES = {
    "passed": "passed",
    "failed": "some changes fail",
    "base-failed": "it fails without the picks too, so no pick is blamed",
}
_DOUBTS = {  # what the failure of each check says about a proposal
    "complete": "it leaves out a part of the change",
    "tokens": "it differs from the source commit",
    "names": "it uses names that the release lacks",
    "duplicates": "both sides add the same thing",
    "leftovers": "it keeps what the source commit removes",
    "independent-merge": "no second method gives this result",
}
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
    """The message and the hint. Further lines of the message are a command's output, and stay as they are."""
    message, _, output = error.message.partition("\n")
    return [
        wrapped(f"{style('error:', 'red')} {text(message)}", "  "),
        *quoted(output),
        wrapped(f"{style('hint:', 'cyan')} {text(error.hint)}", "  "),
    ]


def unavailable_release(target: Target) -> str:
    """One line about a release that has an error, or no branch."""
    heading = style(text(f"Release {target.release}"), "bold")
    if not target.error:
        return f"{heading} has no branch yet."
    return f"{heading}: {style('error:', 'red')} {text(target.error.message)} {text(target.error.hint)}"


def shown_status(item: Item) -> str:
    """The status for people. The JSON calls every pick `clean`, even if it had a conflict."""
    if item.status != "clean" or not item.reason:
        return item.status
    return "unsure" if item.proposal and item.proposal.confidence == "low" else "resolved"


def remark(item: Item) -> str:
    """The reason for an item's status, in a few words. It is not escaped."""
    if item.blocked_by:
        return f"blocked by {' '.join(change.name for change in item.blocked_by)}"
    if item.remedy == "prerequisites" and item.prerequisites:
        return f"needs {' '.join(change.name for change in item.prerequisites.changes)}"
    if item.remedy == "proposal" and item.proposal:
        return f"has a proposal ({item.proposal.confidence})"
    if item.status == "conflict":
        return item.reason or count(len(item.conflicts), "file")
    if item.status == "clean" and item.proposal:
        return f"by a proposal ({item.proposal.confidence})"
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


def details(item: Item, *, verbose: bool = True) -> list[str]:
    """The lines about an item's conflict, proposal and warnings. Empty if it has none."""
    if item.status == "conflict" and (item.needs_rebuild or not item.blocked_by):
        heading = style("conflicts in", "red")
        body = _conflict_lines(item, verbose=verbose) + quoted(item.diff)
    elif item.verification:
        heading = style("fails the verify command", "red")
        body = _breakage_lines(item.verification)
    elif item.status == "clean" and item.proposal and (verbose or item.proposal.confidence == "low"):
        heading = style("needs a review of its resolution", "yellow")
        body = proposal_lines(item.proposal, verbose=verbose)
    else:
        heading = style("warning", "yellow")
        body = []
    body += _warning_lines(item)
    return [f"{item.name} {heading}:", *body] if body else []


def _line(sentence: str, depth: int = 1) -> str:
    return wrapped("  " * depth + sentence, "  " * (depth + 1))


def listed(entries: Sequence[str], limit: int | None, depth: int = 1) -> list[str]:
    """An indented line for each of the first escaped entries, and one that counts the rest."""
    if limit is not None and len(entries) > limit + 1:
        entries = [*entries[:limit], f"and {len(entries) - limit} more"]
    return [_line(entry, depth) for entry in entries]


def verification_lines(verification: Verification) -> list[str]:
    """The result of --verify for a release, with the output of a failure that is no item's."""
    runs = count(verification.runs, "run") if verification.runs else "unchanged since it was verified"
    line = f"{style('Verify:', 'bold')} {_VERIFICATION_STATES[verification.state]} ({runs})"
    return [line, *quoted(verification.output)]


def next_pick_lines(next_pick: NextPick) -> list[str]:
    """What the suggested `pick` takes and leaves."""
    prerequisites = [item for item in next_pick.takes if item.needed_for]
    by_proposal = [item for item in next_pick.takes if item.proposal]
    takes = f"The next command takes {count(len(next_pick.takes), 'change')}"
    if prerequisites:
        takes += f"; as prerequisites {_names(prerequisites)}"
    if by_proposal:
        takes += f"; by proposal {_names(by_proposal)}"
    leaves = short_list([item.name for item in next_pick.leaves], FEW)
    leaves = f"{leaves} to you" if leaves else "no conflict"
    return [wrapped(f"{takes}.", "  "), wrapped(f"It leaves {leaves}.", "  ")]


def _names(items: Iterable[Item]) -> str:
    return short_list([item.name for item in items])


def _conflict_lines(item: Item, *, verbose: bool) -> list[str]:
    limit = MAX_LISTED if verbose else FEW
    body = listed([f"{text(conflict.path)} ({conflict.kind})" for conflict in item.conflicts], limit)
    if item.reason:
        body.append(_line(text(item.reason)))
    if item.prerequisites:
        body += _prerequisite_lines(item.prerequisites, limit)
    elif item.needs:
        body.append(_line("Applies cleanly after these commits, but their whole PRs cannot be taken:"))
        body += listed(list(map(_describe, item.needs)), limit, depth=2)
    elif item.suspects and (verbose or not item.proposal):
        body.append(_line("The latest commits that changed the conflicting lines (not verified):"))
        body += listed(list(map(_describe, item.suspects)), limit, depth=2)
    return body + (proposal_lines(item.proposal, verbose=verbose) if item.proposal else [])


def proposal_lines(proposal: Proposal, *, verbose: bool = False) -> list[str]:
    """One line with how sure it is, and why not more. `verbose` adds its rules and checks."""
    failed = [check for check in proposal.checks if check.state == "failed"]
    if proposal.verified is False:
        why = "it fails the verify command"
    elif failed:
        why = _DOUBTS[failed[0].name]
    else:
        why = "it passes every check" if proposal.confidence == "high" else "it could not be checked"
    if proposal.verified:
        why += "; the verify command passes"
    body = [_line(f"Proposal, {proposal.confidence} confidence: {why}")]
    if verbose:
        passed = [check.name for check in proposal.checks if check.state == "passed"]
        entries = [text(f"{path}: {rule}") for path, rule in proposal.rules.items()]
        entries += [f"Checks passed: {', '.join(passed)}"] if passed else []
        entries += [f"Check failed, {check.name}: {text(check.detail)}" for check in failed]
        body += listed(entries, None, depth=2)
    return body + quoted(proposal.verify_output)


def _prerequisite_lines(prerequisites: Prerequisites, limit: int) -> list[str]:
    size = f"{count(prerequisites.lines, 'line')} in {count(prerequisites.files, 'file')}"
    entries = []
    for change in prerequisites.changes:
        note = ", which looks like a feature" if change in prerequisites.features else ""
        entries.append(f"{_describe(change)}{note}")
    return [
        _line(f"Applies cleanly after these changes (verified; {size}):"),
        *listed(entries, limit, depth=2),
    ]


def _breakage_lines(breakage: Breakage) -> list[str]:
    body = quoted(breakage.output)
    if breakage.tried:
        body.append(_line(_TRIED_CHANGES[breakage.helps]))
        body += listed(list(map(_describe, breakage.tried)), None, depth=2)
    return body


def quoted(output: str | None) -> list[str]:
    """Text from outside, such as a traceback. It is only indented, so that it can be pasted."""
    return [f"    {line}".rstrip() for line in lines(output).split("\n")] if output else []


def _warning_lines(item: Item) -> list[str]:
    """The missing names that one change introduced share a line."""
    by_origin: dict[Change | None, list[str]] = {}
    for symbol in item.missing_symbols:
        by_origin.setdefault(symbol.introduced_by, []).append(f"`{text(symbol.name)}`")
    missing = []
    for origin, names in by_origin.items():
        source = f", from {_describe(origin)}" if origin else ""
        missing.append(f"uses {short_list(names)}, which the release lacks{source}")
    return listed(missing, MAX_LISTED) + listed(list(map(text, item.warnings)), None)


def _describe(change: Change) -> str:
    """Such as `#3 9752efc999 Expire cache entries (4 lines)`."""
    words = [change.commit[:10], text(change.title, WIDTH)]
    if change.pr:
        words.insert(0, change.name)
    if change.lines is not None:
        words.append(f"({count(change.lines, 'line')})")
    return " ".join(filter(None, words))
