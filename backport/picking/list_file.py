"""Reads the REFs of `--from-file`: a list, a CSV file or a pasted table."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from backport.errors import UsageError
from backport.history.references import is_number_or_url

_MAX_LINE_LENGTH = 2000
_MAX_LINES_BEFORE_HEADER = 20
_DELIMITERS = "|\t;,"
_RULE_CHARACTERS = " :-="  # of the line under a table's header

# A SHA with at least one digit, which no English word has, or a range A..B.
_REVISION = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,64}|[\w/.~^-]{1,200}[\w~^]\.\.\w[\w/.~^-]{0,200}", re.I)
# The headings of columns that have REFs, the best first.
_REF_COLUMNS = (
    re.compile(r"(?:source )?(?:prs?|pulls?(?: requests?)?)(?: ?(?:number|num|no\.?|id|#|url|link))?"),
    re.compile(r"(?:source |merge )?(?:commits?|sha|hash)(?: (?:id|sha|hash))?"),
    re.compile(r"number|refs?|url|link|id|#"),
)
# A rule, Excel's `sep=`, a heading, a comment or a code fence.
_IGNORED_LINE = re.compile(r"[\s|,;:=+\"-]*|sep=.|#+\s[^|,;\t]*|#[^\W\d].*|//.*|```.*")
_BULLET = re.compile(r"^(?:[-*+•]|\d{1,4}[.)])\s+(?:\[[ xX]\]\s+)?")
_PR_WORD = re.compile(r"\b(?:PR|pr) ?#?(?=\d)")
_NUMBER_AFTER_TITLE = re.compile(r"\((#\d+)\)\W*$")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")


class _Header(NamedTuple):
    """The header of a table."""

    line_number: int
    delimiter: str
    headings: list[str]
    ref_columns: list[int]  # the best first


def read_list(text: str, name: str) -> list[str]:
    """The REFs in the file `name`. A line with none is an error, unless it is a title, heading or comment."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header = _find_header(lines)
    refs = _read_table(lines, header, name) if header else _read_lines(lines, name)
    if not refs:
        hint = "Put one on each line: 123, #123, a URL or a SHA."
        raise UsageError(f"{name} names no pull request or commit.", hint)
    return refs


# Tables


def _find_header(lines: Sequence[str]) -> _Header | None:
    """The first line that has a column headed `PR`, `Commit` or the like."""
    for number, line in enumerate(lines[:_MAX_LINES_BEFORE_HEADER], 1):
        delimiter = max(_DELIMITERS, key=line.count)
        if delimiter not in line:
            continue
        cells: list[str] = next(_csv_reader([line[:_MAX_LINE_LENGTH]], delimiter), [])
        headings = [re.sub(r"[\s_*`]+", " ", cell).strip().lower() for cell in cells]
        columns = []
        for regex in _REF_COLUMNS:
            columns += [index for index, heading in enumerate(headings) if regex.fullmatch(heading)]
        if columns and not any(map(_as_ref, headings)):
            return _Header(number, delimiter, headings, columns)
    return None


def _read_table(lines: Sequence[str], header: _Header, name: str) -> list[str]:
    refs = []
    reader = _csv_reader(lines[header.line_number :], header.delimiter)
    try:
        for cells in reader:
            ref = _ref_in_row(cells, header)
            if ref:
                refs.append(ref)
            elif _is_data_row(cells, header):
                raise _unreadable(name, header.line_number + reader.line_num, header.delimiter.join(cells))
    except csv.Error as error:
        raise UsageError(f"{name} is not a valid table: {error}.", "Check its quotes.") from None
    return refs


def _csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == "|":  # Markdown has no quoting
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter)


def _ref_in_row(cells: Sequence[str], header: _Header) -> str | None:
    for column in header.ref_columns:
        if column < len(cells):
            ref = _as_ref(_plain_number(cells[column].strip()))
            if ref:
                return ref
    return None


def _is_data_row(cells: Sequence[str], header: _Header) -> bool:
    """False for rules, repeated headers, and the prose around a pasted table."""
    if header.delimiter == "|" and len(cells) < len(header.headings) - 1:
        return False
    filled = [cell.strip().lower() for cell in cells if cell.strip(_RULE_CHARACTERS)]
    if not filled or filled[0].startswith(("# ", "```")):
        return False
    return filled != [heading for heading in header.headings if heading]


def _plain_number(cell: str) -> str:
    """A spreadsheet shows 1234 as `1,234` or `1234.0`."""
    if re.fullmatch(r"\d{1,3}[,. '\u00a0\u202f]\d{3}", cell):
        return re.sub(r"\D", "", cell)
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)


# Lists


def _read_lines(lines: Sequence[str], name: str) -> list[str]:
    refs: list[str] = []
    for number, raw_line in enumerate(lines, 1):
        line = raw_line.strip()
        if _IGNORED_LINE.fullmatch(line):
            continue
        found = _refs_in_line(line)
        is_title = not refs or line.endswith(":")
        if not found and not is_title:
            raise _unreadable(name, number, line)
        refs += found
    return refs


def _refs_in_line(line: str) -> list[str]:
    """A line is all REFs, or starts with one, or has exactly one that cannot be an ordinary number."""
    line = _PR_WORD.sub("#", _BULLET.sub("", line[:_MAX_LINE_LENGTH]))
    words = [word for word in re.split(r"[\s,;|]+", line) if word.strip('"')]
    refs = [ref for ref in map(_as_ref, words) if ref]
    if len(refs) == len(words):
        return refs
    if _as_ref(words[0]):
        return refs[:1]
    unmistakable = _NUMBER_AFTER_TITLE.findall(line) or [ref for ref in refs if "#" in ref or "/" in ref]
    return unmistakable if len(unmistakable) == 1 else []


def _as_ref(cell: str) -> str | None:
    """The REF that a word or cell is, without the markup around it."""
    cell = cell[:_MAX_LINE_LENGTH]
    link = _MARKDOWN_LINK.fullmatch(cell)
    word = (link[1] if link else cell).strip("`*\"'<>():= \u00a0").rstrip(".")
    return word if is_number_or_url(word) or _REVISION.fullmatch(word) else None


def _unreadable(name: str, line_number: int, line: str) -> UsageError:
    return UsageError(
        f"{name}, line {line_number}: `{line[:80]}` names no pull request or commit.",
        "Start the line with 123, #123, a URL or a SHA, or with `# ` to make it a comment.",
    )
