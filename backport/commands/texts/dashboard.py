"""The issue that shows a release on one page. It has no time in it, so the same state gives the same text.

Each of our lines ends in a hidden checksum. A line that a person adds or edits has none that fits.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from backport.model import Change, Finding, Item
from backport.picking.suggest.suggestion import Suggestion
from backport.text import markdown, marks
from backport.text.document import BODY_LIMIT, Document, size_of
from backport.text.terminal import FEW, WIDTH, count, short_list

_KIND = "dashboard"
_INTRODUCTION = "`backport dashboard` keeps this part up to date. Tick a suggestion to accept it."
_CHECKSUM = re.compile(r" <!-- [0-9a-f]{4} -->")
_TICKED = re.compile(r"- \[[xX]\] #(\d{1,9})\b")


class Section(NamedTuple):
    """A heading and its list."""

    heading: str
    lines: Sequence[str]


class PullState(NamedTuple):
    """An open backport PR, and the state of its CI in words."""

    number: int
    state: str


class ReleaseState(NamedTuple):
    """All that the dashboard shows."""

    items: Sequence[Item]
    pulls: Sequence[PullState]
    findings: Sequence[Finding]
    advice: Sequence[Finding]
    suggestions: Sequence[Suggestion]


def sections(state: ReleaseState) -> list[Section]:
    """The sections that have something in them, the most urgent first."""
    stuck = [item for item in state.items if item.status == "conflict" or item.needs_person]
    others = [item for item in state.items if item not in stuck]

    def items_with(*statuses: str) -> list[str]:
        return [_item_line(item) for item in others if item.status in statuses]

    everything = [
        Section("Needs a person", [_item_line(item) for item in stuck]),
        Section("Audit findings", [_finding_line(finding) for finding in state.findings]),
        Section("Backport pull requests", [f"- #{pull.number}: CI {pull.state}" for pull in state.pulls]),
        Section("Suggestions", [_suggestion_line(suggestion) for suggestion in state.suggestions]),
        Section("Audit advice", [_finding_line(finding) for finding in state.advice]),
        Section("Queued", items_with("queued")),
        Section("To be picked", items_with("clean")),
        Section("Left out", items_with("waiting", "skipped")),
        Section("In the release", items_with("present")[::-1]),
    ]
    return [section for section in everything if section.lines]


def _item_line(item: Item) -> str:
    return f"- {_named(item.change)}{_remark(_why(item))}"


def _why(item: Item) -> str:
    if item.blocked_by:
        return f"blocked by {short_list([change.name for change in item.blocked_by])}"
    if item.status != "conflict":
        return "; ".join(filter(None, [item.reason, *item.warnings]))
    why = f"conflicts in {short_list([conflict.path for conflict in item.conflicts], FEW)}"
    if item.remedy == "prerequisites" and item.prerequisites:
        why += f"; needs {short_list([change.name for change in item.prerequisites.changes])}"
    elif item.remedy == "proposal":
        why += "; has a proposal"
    return why


def _finding_line(finding: Finding) -> str:
    return f"- {_named(finding.change)}{_remark(finding.reason)}"


def _suggestion_line(suggestion: Suggestion) -> str:
    """Only a PR can be labelled, so only that gets a box."""
    facts = [count(suggestion.change.lines or 0, "line"), *suggestion.reasons[:FEW]]
    if suggestion.applies is False:
        facts.insert(1, "conflicts")
    box = "[ ] " if suggestion.change.pr else ""
    return f"- {box}{_named(suggestion.change)}{_remark('; '.join(facts))}"


def _named(change: Change) -> str:
    return f"{change.name} {markdown.text(change.title, WIDTH)}".rstrip()


def _remark(text: str) -> str:
    return f": {markdown.text(text, WIDTH)}" if text else ""


# The description


def mark_for(branch: str) -> str:
    """The mark that starts our part of a release's issue."""
    return marks.named_mark(_KIND, branch)


def ticked_pulls(body: str, branch: str) -> list[int]:
    """The suggestions whose boxes are ticked, even if a person has also written on the line."""
    document, block = _read(body, branch)
    lines = filter(_CHECKSUM.search, document.lines[block.start : block.stop])
    return list(dict.fromkeys(int(ticked[1]) for ticked in map(_TICKED.match, lines) if ticked))


def compose(body: str, branch: str, page: Sequence[Section]) -> str:
    """Put these sections into a description. The longest lists are shortened until they fit."""
    document, _ = _read(body, branch)
    longest = max((len(section.lines) for section in page), default=0)
    while longest and size_of(_render(branch, page, longest)) > document.room:
        longest = longest * 3 // 4
    return document.update([_render(branch, page, longest)])


def _read(body: str, branch: str) -> tuple[Document, range]:
    """The description with our lines claimed, and the positions of our block."""
    document = Document(marks.on_own_lines(body, mark_for(branch)), "The dashboard", BODY_LIMIT)
    block = next(iter(document.blocks(_KIND)), range(0))
    return document.claim(position for position in block if _is_ours(document.lines[position])), block


def _render(branch: str, page: Sequence[Section], longest: int) -> list[str]:
    lines = ["", _INTRODUCTION]
    for section in page:
        lines += ["", f"### {section.heading} ({len(section.lines)})", "", *section.lines[:longest]]
        if len(section.lines) > longest:
            lines.append(f"- And {len(section.lines) - longest} more.")
    return [mark_for(branch), *(line and _with_checksum(line) for line in lines), "", marks.mark("end")]


def _is_ours(line: str) -> bool:
    text = line.rpartition(" <!-- ")[0]
    return marks.kind_of(line) in (_KIND, "end") or line.rstrip() == _with_checksum(text)


def _with_checksum(text: str) -> str:
    """A tick does not change the checksum."""
    unticked = re.sub(r"^- \[[xX]\]", "- [ ]", text)
    return f"{text} <!-- {hashlib.sha256(unticked.encode(errors='replace')).hexdigest()[:4]} -->"
