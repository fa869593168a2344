"""The questions that `pick`, `resolve` and `suggest` ask with `--interactive`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from backport.cli.output import emit, hide_spinner, page
from backport.cli.reports.choosing import describe_suggestion
from backport.cli.reports.parts import details
from backport.cli.reports.picks import show_without_advice
from backport.errors import UsageError
from backport.text import terminal
from backport.text.layout import fitted_table
from backport.text.terminal import SCREEN

if TYPE_CHECKING:
    from backport.commands.resolve import Choice, ConflictView
    from backport.commands.suggest import Ask, Verdict
    from backport.model import Item
    from backport.picking.report import PickReport
    from backport.picking.suggest.suggestion import Suggestion


_PROMPT = "Rows to toggle, Enter to continue, q to quit"

_CHOICES: dict[str, tuple[Choice, str]] = {
    "p": ("proposal", "take the proposal"),
    "r": ("prerequisites", "pick its prerequisites too"),
    "h": ("by-hand", "resolve it by hand, after the others"),
    "l": ("later", "leave it for later"),
}

_VERDICTS: dict[str, Verdict] = {"a": "accept", "r": "reject", "l": "later", "q": "stop"}


_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def checklist() -> Callable[[str, list[Item]], set[str]]:
    """The function for `Request.choose`. Raises at once if there is no terminal to ask on."""
    _require_terminal("Leave it out, or name the PRs to pick.")
    return _ask_which_to_pick


def _require_terminal(hint: str) -> None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("--interactive needs a terminal.", hint)


def _stopped() -> UsageError:
    """The error for a person who quits."""
    return UsageError("Stopped.", "Nothing was written.")


def _ask_which_to_pick(release: str, items: list[Item]) -> set[str]:
    """Let the user untick items, and return the commits of those."""
    hide_spinner()
    pickable = [item for item in items if item.status in ("clean", "conflict")]
    if not pickable:
        return set()
    rows = {str(number): item for number, item in enumerate(pickable, 1)}
    unticked: set[str] = set()
    while True:
        _show_checklist(release, rows, unticked)
        answer = typer.prompt(_PROMPT, "", show_default=False, err=True)
        toggled = set(answer.replace(",", " ").split())
        if not toggled:
            return {rows[number].commit or "" for number in unticked}
        if toggled == {"q"}:
            raise _stopped()
        unknown = toggled - rows.keys()
        if unknown:
            emit(f"There is no row {terminal.text(min(unknown))}.", err=True)
        unticked ^= toggled - unknown


def _show_checklist(release: str, rows: Mapping[str, Item], unticked: Collection[str]) -> None:
    cells = []
    for number, item in rows.items():
        box = "[ ]" if number in unticked else "[x]"
        cells.append([number, box, item.name, item.status, terminal.text(item.title)])
    table = fitted_table(["Row", "Pick", "PR", "Status", "Title"], cells, cut="Title")
    emit(f"\nRelease {terminal.text(release)}\n{table}", err=True)


class TerminalDialog:
    """Asks on the terminal. Raises at once if there is none."""

    def __init__(self) -> None:
        _require_terminal("Leave it out, and use `pick` with --proposal-for or --prerequisites-for.")

    def choose(self, conflict: ConflictView) -> Choice:
        hide_spinner()
        item = conflict.item
        emit("\n" + terminal.style(terminal.text(f"{item.name} {item.title}"), "bold"), err=True)
        emit("\n".join(details(replace(item, diff=None), verbose=False)), err=True)
        available = {key: choice for key, (choice, _) in _CHOICES.items() if _is_available(choice, item)}
        default = next((key for key, choice in available.items() if choice == _default_choice(item)), "l")
        menu = [f"  {key}  {_CHOICES[key][1]}" for key in available]
        while True:
            emit("\n".join(["", *menu, "  d  show the details and the diffs", "  q  quit"]), err=True)
            answer = typer.prompt("Your choice", default, err=True).strip().lower()
            if answer in available:
                return available[answer]
            if answer == "q":
                raise _stopped()
            if answer == "d":
                page(_whole_conflict(conflict))

    def confirm(self, to_pick: Sequence[Item]) -> None:
        hide_spinner()
        names = " ".join(item.name for item in to_pick)
        if not typer.confirm(f"\nPick {names}?", default=True, err=True):
            raise _stopped()

    def show(self, picked: PickReport) -> None:
        hide_spinner()
        emit(f"\n{show_without_advice(picked)}\n", err=True)


def _default_choice(item: Item) -> str | None:
    """The recommended remedy, but Enter alone never commits a `low` proposal."""
    if item.remedy == "proposal" and item.proposal and item.proposal.confidence == "low":
        return "by-hand"
    return item.remedy


def _is_available(choice: Choice, item: Item) -> bool:
    if choice == "proposal":
        return item.proposal is not None
    if choice == "prerequisites":
        return item.prerequisites is not None
    return True


def _whole_conflict(conflict: ConflictView) -> str:
    lines = details(replace(conflict.item, diff=None))
    lines += _diff_lines("The proposal", conflict.item.diff)
    lines += _diff_lines("The change on the source branch", conflict.diff)
    lines += _diff_lines("Its prerequisites", conflict.prerequisites_diff)
    return "\n".join(lines)


def terminal_question() -> Ask:
    """The function that asks about a suggestion. Raises at once if there is no terminal."""
    _require_terminal("Leave it out, and use --accept or --reject.")
    return _ask_about_suggestion


def _ask_about_suggestion(suggestion: Suggestion, diff: str) -> Verdict:
    hide_spinner()
    diff_lines = _diff_lines(suggestion.change.name, diff)
    is_short = len(diff_lines) <= SCREEN
    emit("\n".join([*(diff_lines if is_short else []), "", *describe_suggestion(suggestion)]), err=True)
    verdicts = dict(_VERDICTS)
    if not suggestion.change.pr:
        del verdicts["a"]
        emit(f"It has no pull request to label. To take it, run `backport pick {suggestion.ref}`.", err=True)
    prompt = f"{'[a]ccept, ' if 'a' in verdicts else ''}[r]eject, [l]ater, [d]iff, [q]uit"
    while True:
        try:
            answer = typer.prompt(prompt, "l", err=True).strip().lower()[:1]
        except typer.Abort:  # Ctrl-C or Ctrl-D. The report must still list what was written.
            emit("", err=True)
            return "stop"
        if answer in verdicts:
            return verdicts[answer]
        if answer == "d":
            page("\n".join(diff_lines))


def _diff_lines(heading: str, diff: str | None) -> list[str]:
    if not diff:
        return []
    shown = ["", terminal.style(f"{heading}:", "bold")]
    for line in terminal.lines(diff.rstrip("\n")).split("\n"):
        colour = _COLOURS.get(line[:1])
        shown.append(f"    {terminal.style(line, colour) if colour else line}")
    return shown
