"""The checklist of `pick --interactive`."""

import logging
import sys
from collections.abc import Callable, Collection, Mapping

import typer

from backport.cli.output import emit
from backport.errors import UsageError
from backport.model import Item
from backport.views.text import terminal

_PROMPT = "Rows to toggle, Enter to continue, q to quit"


def checklist() -> Callable[[str, list[Item]], set[str]]:
    """The function for `Request.choose`. Raises at once if there is no terminal to ask on."""
    require_terminal("Leave it out, or name the PRs to pick.")
    return _ask


def require_terminal(hint: str) -> None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("--interactive needs a terminal.", hint)


def stopped() -> UsageError:
    """The error for a person who quits."""
    return UsageError("Stopped.", "Nothing was written.")


def _ask(release: str, items: list[Item]) -> set[str]:
    """Let the user untick items, and return the commits of those."""
    logging.getLogger("backport").info("")  # hides the spinner
    pickable = [item for item in items if item.status in ("clean", "conflict")]
    if not pickable:
        return set()
    rows = {str(number): item for number, item in enumerate(pickable, 1)}
    unticked: set[str] = set()
    while True:
        _show(release, rows, unticked)
        answer = typer.prompt(_PROMPT, "", show_default=False, err=True)
        toggled = set(answer.replace(",", " ").split())
        if not toggled:
            return {rows[number].commit or "" for number in unticked}
        if toggled == {"q"}:
            raise stopped()
        unknown = toggled - rows.keys()
        if unknown:
            emit(f"There is no row {terminal.text(min(unknown))}.", err=True)
        unticked ^= toggled - unknown


def _show(release: str, rows: Mapping[str, Item], unticked: Collection[str]) -> None:
    from backport.views.text.layout import fitted_table

    cells = []
    for number, item in rows.items():
        box = "[ ]" if number in unticked else "[x]"
        cells.append([number, box, item.name, item.status, terminal.text(item.title)])
    table = fitted_table(["Row", "Pick", "PR", "Status", "Title"], cells, cut="Title")
    emit(f"\nRelease {terminal.text(release)}\n{table}", err=True)
