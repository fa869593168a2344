"""Fits tables and sentences to the terminal's width. Output to a file or a pipe has no width."""

import shutil
import textwrap
from collections.abc import Collection, Sequence

from rich.cells import cell_len, set_cell_size

from backport.text.terminal import WIDTH, table, unstyled

MAX_UNFOLDED = 12  # more rows than this that need no attention become a count

_GAP = 2  # the columns that tabulate leaves free, between cells and after a header
_NARROWEST_TITLE = 15  # columns: about three words


def _terminal_width() -> int | None:
    """The columns of the terminal that gets stdout, or what `COLUMNS` says."""
    return shutil.get_terminal_size((0, 0)).columns or None


def wrapped(line: str, indent: str = "") -> str:
    """A sentence, broken between words. Further lines start with `indent`. It is not for commands."""
    width = _terminal_width()
    if not width or cell_len(unstyled(line)) <= width:
        return line
    # Colour codes count as letters here, which only makes a line a little shorter.
    return "\n".join(_wrap(line, width, indent))


def fitted_title(title: str, *, beside: str) -> str:
    """An escaped title, shortened so that it fits on one line with the text `beside` it."""
    width = _terminal_width()
    room = width - cell_len(unstyled(beside)) if width else WIDTH
    return _shortened(title, min(max(room, _NARROWEST_TITLE), WIDTH))


def fitted_table(
    headers: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    cut: str = "",
    wrap: str = "",
    optional: Collection[str] = (),
) -> str:
    """A table that fits the terminal. Empty columns are left out. The cells must already be escaped.

    To save room, the `optional` columns go first. Then the column `wrap` is broken between words, and the
    column `cut` is shortened. Those two must have no styles.
    """
    columns = {header: [row[index] for row in rows] for index, header in enumerate(headers)}
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    widths = {header: _width(header, cells) for header, cells in columns.items()}
    if cut in widths:
        widths[cut] = min(widths[cut], WIDTH)
    limit = _terminal_width()
    if limit:
        for header in optional:
            if _total(widths) > limit:
                widths.pop(header, None)
        longest_word = max(map(cell_len, " ".join(columns.get(wrap, [])).split()), default=0)
        _shrink(widths, cut, limit, least=limit // 2)
        _shrink(widths, wrap, limit, least=max(longest_word, limit // 4))
        _shrink(widths, cut, limit, least=_NARROWEST_TITLE)
    if cut in widths:
        columns[cut] = [_shortened(cell, widths[cut]) for cell in columns[cut]]
    if wrap in widths:
        columns[wrap] = ["\n".join(_wrap(cell, widths[wrap], "")) for cell in columns[wrap]]
    fitted_rows = list(zip(*(columns[header] for header in widths), strict=True))
    return table(list(widths), fitted_rows)


def _width(header: str, cells: Sequence[str]) -> int:
    return max(cell_len(header) + _GAP, *(cell_len(unstyled(cell)) for cell in cells))


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def _shrink(widths: dict[str, int], header: str, limit: int, *, least: int) -> None:
    """Narrow one column as far as the table needs, but not below `least`."""
    excess = _total(widths) - limit
    if header in widths and excess > 0:
        widths[header] = max(widths[header] - excess, min(widths[header], least))


def _shortened(cell: str, width: int) -> str:
    return cell if cell_len(cell) <= width else set_cell_size(cell, width - 1).rstrip() + "…"


def _wrap(sentence: str, width: int, indent: str) -> list[str]:
    return textwrap.wrap(
        sentence,
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
