"""The questions of `resolve --interactive`."""

import logging
from collections.abc import Sequence

import typer

from backport.cli.checklist import require_terminal, stopped
from backport.cli.diff_view import FIRST_LINES, show_diff
from backport.cli.output import emit
from backport.commands.walk import Choice, ConflictView
from backport.model import Item
from backport.views.reports import item_details
from backport.views.text import terminal

_CHOICES: dict[str, tuple[Choice, str]] = {
    "p": ("proposal", "take the proposal"),
    "r": ("prerequisites", "pick its prerequisites too"),
    "h": ("by-hand", "resolve it by hand, after the others"),
    "l": ("later", "leave it for later"),
}


class TerminalDialog:
    """Asks on the terminal. Raises at once if there is none."""

    def __init__(self) -> None:
        require_terminal("Leave it out, and use `pick` with --proposal-for or --prerequisites-for.")

    def choose(self, conflict: ConflictView) -> Choice:
        logging.getLogger("backport").info("")  # hides the spinner
        item = conflict.item
        emit("\n" + terminal.style(terminal.text(f"{item.name} {item.title}"), "bold"), err=True)
        _show_diffs(conflict, FIRST_LINES)
        emit("\n".join(item_details.details(item, with_diff=False)), err=True)
        available = {key: choice for key, (choice, _) in _CHOICES.items() if _is_available(choice, item)}
        default = next((key for key, choice in available.items() if choice == _default(item)), "l")
        menu = [f"  {key}  {_CHOICES[key][1]}" for key in available]
        while True:
            emit("\n".join(["", *menu, "  d  show the whole diffs", "  q  quit"]), err=True)
            answer = typer.prompt("Your choice", default, err=True).strip().lower()
            if answer in available:
                return available[answer]
            if answer == "q":
                raise stopped()
            if answer == "d":
                _show_diffs(conflict, None)

    def confirm(self, to_pick: Sequence[Item]) -> None:
        logging.getLogger("backport").info("")
        names = " ".join(item.name for item in to_pick)
        if not typer.confirm(f"\nPick {names}?", default=True, err=True):
            raise stopped()


def _default(item: Item) -> str | None:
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


def _show_diffs(conflict: ConflictView, limit: int | None) -> None:
    show_diff("The change on the source branch", conflict.diff, limit)
    show_diff("The proposal", conflict.item.diff, limit)
    show_diff("Its prerequisites", conflict.prerequisites_diff, limit)
