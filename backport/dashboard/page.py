"""Writes the sections of the dashboard. They have no time in them, so the same state gives the same text."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.audit.finding import Finding
from backport.model import Change, Item
from backport.suggest.suggestion import Suggestion
from backport.views.text import markdown
from backport.views.text.terminal import count, short_list

_TITLE_WIDTH = 100
_REMARK_WIDTH = 240
_MAX_REASONS = 3
_MAX_PATHS = 3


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
    why = f"conflicts in {short_list([conflict.path for conflict in item.conflicts], _MAX_PATHS)}"
    if item.remedy == "prerequisites" and item.prerequisites:
        why += f"; needs {short_list([change.name for change in item.prerequisites.changes])}"
    elif item.remedy == "proposal":
        why += "; has a proposal"
    return why


def _finding_line(finding: Finding) -> str:
    return f"- {_named(finding.change)}{_remark(finding.reason)}"


def _suggestion_line(suggestion: Suggestion) -> str:
    """Only a PR can be labelled, so only that gets a box."""
    facts = [count(suggestion.change.lines or 0, "line"), *suggestion.reasons[:_MAX_REASONS]]
    if suggestion.applies is False:
        facts.insert(1, "conflicts")
    box = "[ ] " if suggestion.change.pr else ""
    return f"- {box}{_named(suggestion.change)}{_remark('; '.join(facts))}"


def _named(change: Change) -> str:
    return f"{change.name} {markdown.text(change.title, _TITLE_WIDTH)}".rstrip()


def _remark(text: str) -> str:
    return f": {markdown.text(text, _REMARK_WIDTH)}" if text else ""
