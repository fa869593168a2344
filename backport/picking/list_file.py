"""Reads the REFs of `--from-file`. The whole file is understood, or one line is refused by name.

A file with a column headed `PR`, `Commit` or the like is a table, and only such columns count. Any other
file is a list, whose lines have REFs and then perhaps a title. Comments and headings are ignored in both.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from backport.errors import UsageError
from backport.history.messages.references import is_number_or_url, parse_ref

# A rule, Excel's `sep=`, a code fence or a comment. `#l2` and `#N/A` are broken numbers, not comments.
_IGNORED = re.compile(r"[\s|,;:=+\"-]*|sep=.|```.*|<!--.*-->|//.*|(?!# \d+, #)#+[a-z]*(?: .*)?", re.I)
_VERSION = re.compile(r"(?<!\d)\d\d?(?:\.(?:\d\d?|x))+(?:-?[a-z]+\.?\d?)?")
_DATE = re.compile(r"\d{1,4}([-/])\d\d?\1\d{1,4}|\d\d?:\d\d(?::\d\d)?")
_BULLET = re.compile(r"^(?:[-*+•]|\d{1,4}[.)])\s+(?:\[[ xX]\]\s+)?")
_COMMENT = re.compile(r"\s(?:#|//) (?!\d).*")
_WORD = re.compile(r"(?:\b(?:PR|pr) (?=#?\d))?[^\s,;|]+")
_MARKDOWN_LINK = re.compile(r"^\[[^\]]*\]\((\S+)\)$")
_MARKUP = "`*\"'<>():=!?."
_SHA = re.compile(r"(?![a-f]{7}$)[0-9a-f]{7,64}", re.I)  # seven letters may be a word, such as `effaced`
_RANGE = re.compile(r"[\w/.~^-]{1,200}[\w~^]\.\.\w[\w/.~^-]{0,200}")
_ISSUE_PREFIX = re.compile(r"gh-\d+:", re.I)  # it starts a title
_SQUASH_SUFFIX = re.compile(r" \((#\d{1,9})\)$")  # as in `Fix the parser (#12)`
_THOUSANDS = re.compile(r"\W*\d{1,2}[,\s]\d{3}\W*")
# In a title: the end of a range, `and 13`, `#13/#14`, or `(#13), ...`.
_MORE_NUMBERS = re.compile(
    r"^\W*(?:to |through )?\d+(?![\w./:-])|\b(?:and|also) \d+$|\d[-/+&]#\d|\(#\d+\)(?:[,;]| and)"
)
_TITLE_START = re.compile(r"[-\u2013\u2014 ]*(?:[A-Z\[\"`]|\S+: )")  # `Fix`, `[ci]` or `fix: `
_LIST_GOES_ON = re.compile(r"(?:[,;|\t&+/]|\b(?:and|or|also|plus)) *$", re.I)

_REF_HEADINGS = (  # the best first
    r"(?:source )?(?:prs?|pulls?(?: requests?)?)(?: ?(?:number|num|no\.?|id|#|url|link))?",
    r"(?:source |merge )?(?:commits?|sha|hash)(?: (?:id|sha|hash))?",
    r"refs?|url|link",
)


class _Line(NamedTuple):
    """A line of the file, and the ways to refuse it."""

    place: str
    text: str

    def refused(self, problem: str, hint: str) -> UsageError:
        return UsageError(f"{self.place}: `{self.text.strip():.80}` {problem}.", hint)

    def without_ref(self) -> UsageError:
        hint = "Start the line with 123, #123, a URL or a SHA, or with `# ` to make it a comment."
        return self.refused("names no pull request or commit", hint)

    def unclear(self) -> UsageError:
        hint = "Write each PR first, as #123, and put `# ` before any remark. Or head their column `PR`."
        return self.refused("does not say clearly which changes to pick", hint)


class _Entry(NamedTuple):
    """The REFs that a line asks for, and the text beside them."""

    line: _Line
    refs: list[str]
    rest: str


def read_list(text: str, name: str) -> list[str]:
    """All REFs in the file `name`."""
    lines = [_Line(f"{name}, line {number}", line) for number, line in enumerate(text.split("\n"), 1)]
    top = takewhile(lambda line: not _leading_refs(line.text)[0], lines)
    header = next((index for index, line in enumerate(top) if _is_header(line)), None)
    entries = list(_read_plain(lines) if header is None else _read_table(lines[:header], lines[header:]))
    if not entries:
        hint = "Put one on each line: 123, #123, a URL or a SHA."
        raise UsageError(f"{name} names no pull request or commit.", hint)
    _check_plain_numbers(entries)
    return [ref for entry in entries for ref in entry.refs]


def _check_plain_numbers(entries: Sequence[_Entry]) -> None:
    """Refuse leading numbers that only the whole file shows to be something other than PRs."""
    plain = [entry for entry in entries if _is_plain(entry.refs[0])]
    counts_rows = [int(entry.refs[0]) for entry in plain] == list(range(1, len(plain) + 1))
    has_marked_pulls = any(entry.refs[0].startswith("#") for entry in entries)
    for entry in plain:
        has_rival = len(entry.refs) == 2 or any(map(_as_ref, _WORD.findall(entry.rest)))  # as in `1,1201`
        is_prose = has_marked_pulls and entry.rest[:1].islower()  # as in `3 more fixes`
        if (counts_rows and has_rival) or is_prose:
            raise entry.line.unclear()


# Lists


def _read_plain(lines: Sequence[_Line]) -> Iterator[_Entry]:
    is_at_top = True
    for line in lines:
        text = line.text.strip()
        if _IGNORED.fullmatch(text) or ((is_at_top or text.endswith(":")) and _is_heading(text)):
            continue
        is_at_top = False
        yield _read_entry(line, text)


def _read_entry(line: _Line, text: str) -> _Entry:
    """Read `#12, #13: a title`, or `A title (#12)`."""
    text = _COMMENT.sub("", text).strip()
    if _THOUSANDS.fullmatch(text):
        raise line.refused("may be one number or two", "Write each PR as #1234.")
    refs, title = _leading_refs(text)
    if suffix := _SQUASH_SUFFIX.search(title):
        if refs and _is_plain(refs[0]) and suffix[1] != f"#{refs[0]}":
            raise line.unclear()
        refs, title = refs or [suffix[1]], title[: suffix.start()]
    if not refs:
        raise line.without_ref()
    # Several REFs may be the cells of a row, as in `1 #1201` or `1 1201 Fix`.
    plain = list(filter(_is_plain, refs))
    is_row = plain and len(refs) > 1 and (title or plain != refs)
    if is_row or _asks_for_more(title):
        raise line.unclear()
    return _Entry(line, refs, title)


def _asks_for_more(title: str) -> bool:
    """Whether a title may continue the list, as `also #13` does. `Revert #13` only mentions a change."""
    if _MORE_NUMBERS.search(title):
        return True
    for word in _WORD.finditer(title):
        ref = _as_ref(word[0])
        if ref and not ref.isdigit():
            return not _TITLE_START.match(title) or bool(_LIST_GOES_ON.search(title, 0, word.start()))
    return False


def _is_heading(text: str) -> bool:
    """Whether a line has nothing that could be a mistyped REF. It may have a version or a date."""
    if _BULLET.match(text) and not text.endswith(":"):
        return False
    rest = _VERSION.sub("", _DATE.sub("", text))
    return any(map(str.isalpha, rest)) and not re.search(r"\d|#\w|\b[a-f]{7,}\b", rest)


def _leading_refs(text: str) -> tuple[list[str], str]:
    """The REFs that come before any other word, and the text after them."""
    text = _BULLET.sub("", text.strip())
    refs = []
    for word in _WORD.finditer(text):
        if ref := _as_ref(word[0]):
            refs.append(ref)
        elif word[0].lower() not in ("and", "&", "+"):
            return refs, text[word.start() :]
    return refs, ""


def _as_ref(word: str) -> str | None:
    """The REF that a word is, without its markup. Of revisions, only SHAs and ranges count."""
    text = _MARKDOWN_LINK.sub(r"\1", word).lstrip(_MARKUP.rstrip(".")).rstrip(_MARKUP)
    text = re.sub(r"^PR #?", "#", text, flags=re.I)
    is_ref = is_number_or_url(text) or _SHA.fullmatch(text) or _RANGE.fullmatch(text)
    return text if is_ref and not _ISSUE_PREFIX.fullmatch(word) else None


def _is_plain(ref: str) -> bool:
    """Whether a REF is a short number without `#`, which may also be a row number, a count or a year."""
    return ref.isdigit() and not parse_ref(ref).revision


# Tables


def _is_header(line: _Line) -> bool:
    if _IGNORED.fullmatch(line.text) and not line.text.startswith("# |"):
        return False
    delimiter = _delimiter(line)
    return delimiter in line.text and bool(_ref_columns(line.text.split(delimiter)))


def _read_table(above: Sequence[_Line], lines: Sequence[_Line]) -> Iterator[_Entry]:
    for line in above:
        if not _IGNORED.fullmatch(line.text.strip()) and not _is_heading(line.text.strip()):
            raise line.refused("is above the table, but has a number", "Start it with `# `, or remove it.")
    (_, header), *rows = _rows(lines)
    columns = _ref_columns(header)
    for line, cells in rows:
        is_prose = _delimiter(lines[0]) == "|" and len(cells) == 1 and _is_heading(cells[0])
        if is_prose or cells == header or _IGNORED.fullmatch(line.text.strip()):
            continue
        if columns[0] and any(cells[len(header) :]):  # the cells before the REF may have shifted it
            raise line.refused("has more cells than the header", "Put its title in quotes.")
        filled = [cells[column] for column in columns if column < len(cells) and not _is_empty(cells[column])]
        if not filled or cells[0].lower() == "total":
            raise line.without_ref()
        entry = _read_entry(line, re.sub(r"^(\d+)[.,]00?$", r"\1", filled[0]))  # a spreadsheet's 1234.0
        if _is_plain(entry.refs[0]) and (entry.rest or len(entry.refs) > 1):
            raise line.unclear()
        may_count_rows = header[columns[0]].lower() == "number"
        others = [cell for cell in cells if may_count_rows and cell != filled[0] and _as_ref(cell)]
        yield entry._replace(rest=" ".join(others))


def _rows(lines: Sequence[_Line]) -> Iterator[tuple[_Line, list[str]]]:
    """The cells of each row, and the line on which it starts."""
    delimiter = _delimiter(lines[0])
    texts = [line.text.strip(" ").replace("\\|", "").removeprefix("|") for line in lines]
    quote = '"' if delimiter in ",;" else None  # pasted text has no quoting
    reader = csv.reader(texts, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    start = 0
    try:
        for cells in reader:
            yield lines[start], [cell.strip() for cell in cells]
            start = reader.line_num
    except csv.Error as error:
        raise lines[start].refused(f"is not a valid row: {error}", "Check its quotes.") from None


def _delimiter(header: _Line) -> str:
    return max("|\t;,", key=header.text.count)


def _ref_columns(header: Sequence[str]) -> list[int]:
    """The columns that have REFs, the best first. `Number` may count the rows, and is the last resort."""
    headings = [re.sub(r"[\s_*`\"]+", " ", cell).strip().lower() for cell in header]
    columns = []
    for pattern in _REF_HEADINGS:
        columns += [index for index, heading in enumerate(headings) if re.fullmatch(pattern, heading)]
    return columns or [index for index, heading in enumerate(headings) if heading == "number"]


def _is_empty(cell: str) -> bool:
    return cell.strip('-\u2013\u2014"').lower() in ("", "n/a", "none")
