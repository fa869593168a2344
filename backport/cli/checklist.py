"""The checklist of `pick --interactive`."""

import logging
import sys
from collections.abc import Callable

import typer

from backport.cli.output import emit
from backport.errors import UsageError
from backport.model import Item
from backport.views.text import terminal


def checklist() -> Callable[[str, list[Item]], set[str]]:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("--interactive needs a terminal.", "Leave it out, or name the PRs to pick.")
    return _ask


def _ask(release: str, items: list[Item]) -> set[str]:
    """The commits that the person unticked."""
    logging.getLogger("backport").info("")
    offered = {
        str(n): item for n, item in enumerate((i for i in items if i.status in ("clean", "conflict")), 1)
    }
    off: set[str] = set()
    while offered:
        rows = [
            [key, "[ ]" if key in off else "[x]", item.name, item.status, terminal.text(item.title, 70)]
            for key, item in offered.items()
        ]
        table = terminal.table(["Row", "Pick", "PR", "Status", "Title"], rows)
        emit(f"\nRelease {terminal.text(release)}\n{table}", err=True)
        answer = typer.prompt("Rows to toggle, Enter to go on, q to quit", "", show_default=False, err=True)
        if not (keys := set(answer.replace(",", " ").split())):
            break
        if keys == {"q"}:
            raise UsageError("Stopped.", "Nothing was written.")
        if unknown := keys - offered.keys():
            emit(f"There is no row {terminal.text(min(unknown))}.", err=True)
        off ^= keys - unknown
    return {offered[key].commit or "" for key in off}
