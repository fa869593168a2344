"""Shows a diff to a person who is being asked about it."""

from backport.cli.output import emit
from backport.views.text import terminal

FIRST_LINES = 60  # shown until the person asks for all

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show_diff(heading: str, diff: str | None, limit: int | None) -> None:
    """Print at most `limit` lines to stderr."""
    if not diff:
        return
    lines = terminal.lines(diff.rstrip("\n")).split("\n")
    shown = [terminal.style(f"{heading}:", "bold")]
    for line in lines[:limit]:
        colour = _COLOURS.get(line[:1])
        shown.append(f"  | {terminal.style(line, colour) if colour else line}")
    if limit and len(lines) > limit:
        shown.append(f"  and {terminal.count(len(lines) - limit, 'more line')}")
    emit("\n".join(["", *shown, ""]) + "\n", err=True)
