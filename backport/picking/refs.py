"""REFs: as arguments, and in a list, a CSV file or a pasted table."""

import csv
import re
from typing import NamedTuple

from backport.errors import UsageError

_PULL = re.compile(
    r"(?:([\w.-]{1,100}(?:/[\w.-]{1,100})?)?#|(?:PR|GH)[ #-]{0,2})?([1-9]\d{0,8})", re.I | re.A
)
_URL = re.compile(
    r"https?://[^/\s]+/([\w.-]+/[\w.-]+)/(?:(?:pull/\d+/)?commits?/([0-9a-f]{7,64})|pull/(\d{1,9}))(?:[/?#.]\S*)?",
    re.I,
)
_SHA = r"(?=[a-f]*\d)[0-9a-f]{7,64}"
_REVISION = re.compile(rf"{_SHA}|[\w/.~^-]{{1,200}}[\w~^]\.\.\w[\w/.~^-]{{0,200}}", re.I)
_COLUMNS = (
    re.compile(r"(?:source )?(?:prs?|pulls?(?: requests?)?)(?: ?(?:number|num|no\.?|id|#|url|link))?"),
    re.compile(r"(?:source |merge )?(?:commits?|sha|hash)(?: (?:id|sha|hash))?"),
    re.compile(r"number|refs?|url|link|id|#"),
)


class Ref(NamedTuple):
    """A PR's number, or else a revision or range. `place` is the `owner` or `owner/name` that it names."""

    number: int | None
    revision: str
    place: str = ""


def parse_ref(text: str) -> Ref:
    """Seven digits or more may be either, and come back as both."""
    text = text.strip()
    if found := _URL.fullmatch(text):
        return Ref(int(found[3]) if found[3] else None, found[2] or "", found[1])
    if found := _PULL.fullmatch(text):
        return Ref(int(found[2]), text if text.isdigit() and len(text) >= 7 else "", found[1] or "")
    return Ref(None, text)


def read_list(text: str, name: str) -> list[str]:
    """The REFs in a file. A line with none is an error, unless it is a title, heading or comment."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line]
    lines = [
        (n, line)
        for n, line in lines
        if not re.fullmatch(r"[\s|,;:=+\"-]*|sep=.|#+\s[^|,;\t]*|#[^\W\d].*|//.*|```.*", line)
    ]
    refs = _by_header(text, name)
    if refs is None:
        refs = []
        for number, line in lines:
            if found := _in_line(line):
                refs += found
            elif refs and not line.endswith(":"):
                raise _unreadable(name, number, line)
    if not refs:
        raise UsageError(
            f"{name} names no pull request or commit.", "Put one on each line: 123, #123, a URL or a SHA."
        )
    return refs


def _by_header(text: str, name: str) -> list[str] | None:
    """The REFs in a table with a column that is headed `PR`, `Commit` or the like."""
    lines = text.split("\n")
    for start in range(min(len(lines), 20)):
        line = lines[start]
        delimiter = max("|\t;,", key=line.count)
        heads = [
            re.sub(r"[\s_*`]+", " ", cell).strip().lower()
            for cell in next(_rows([line[:2000]], delimiter), [])
        ]
        columns = [at for column in _COLUMNS for at, head in enumerate(heads) if column.fullmatch(head)]
        if columns and delimiter in line and not any(map(_ref, heads)):
            break
    else:
        return None
    refs, reader = [], _rows(lines[start + 1 :], delimiter)
    try:
        for cells in reader:
            given = [cells[at].strip() for at in columns if at < len(cells) and cells[at].strip(" :-=")]
            if ref := next(filter(None, (_ref(_plain_number(cell)) for cell in given)), None):
                refs.append(ref)
            elif _is_row(cells, heads, delimiter):
                raise _unreadable(name, start + 1 + reader.line_num, delimiter.join(cells))
    except csv.Error as error:
        raise UsageError(f"{name} is not a valid table: {error}.", "Check its quotes.") from None
    return refs


def _rows(lines: list[str], delimiter: str) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(
        lines, delimiter=delimiter, quoting=csv.QUOTE_NONE if delimiter == "|" else csv.QUOTE_MINIMAL
    )


def _is_row(cells: list[str], heads: list[str], delimiter: str) -> bool:
    """False for rules, repeated headers, and the prose around a pasted table."""
    filled = [cell.strip().lower() for cell in cells if cell.strip(" :-=")]
    if delimiter == "|" and (len(cells) < len(heads) - 1):
        return False
    return (
        bool(filled)
        and not filled[0].startswith(("# ", "```"))
        and filled != [head for head in heads if head]
    )


def _plain_number(cell: str) -> str:
    """A spreadsheet shows 1234 as `1,234` or `1234.0`."""
    if re.fullmatch(r"\d{1,3}[,. '\u00a0\u202f]\d{3}", cell):
        return re.sub(r"\D", "", cell)
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)


def _in_line(line: str) -> list[str]:
    line = re.sub(r"^(?:[-*+•]|\d{1,4}[.)])\s+(?:\[[ xX]\]\s+)?", "", line[:2000])
    line = re.sub(r"\b(?:PR|pr) ?#?(?=\d)", "#", line)
    words = [word for word in re.split(r"[\s,;|]+", line) if word.strip('"')]
    refs = [_ref(word) for word in words]
    if all(refs):
        return list(filter(None, refs))
    if refs[0]:
        return [refs[0]]
    marked = re.findall(r"\((#\d+)\)\W*$", line) or [
        ref for ref in refs if ref and ("#" in ref or "/" in ref)
    ]
    return marked if len(marked) == 1 else []


def _ref(cell: str) -> str | None:
    link = re.fullmatch(r"\[[^\]]*\]\((\S+)\)", cell[:2000])
    word = (link[1] if link else cell[:2000]).strip("`*\"'<>():= \u00a0").rstrip(".")
    return word if _URL.fullmatch(word) or _PULL.fullmatch(word) or _REVISION.fullmatch(word) else None


def _unreadable(name: str, number: int, line: str) -> UsageError:
    return UsageError(
        f"{name}, line {number}: `{line[:80]}` names no pull request or commit.",
        "Start the line with 123, #123, a URL or a SHA, or with `# ` to make it a comment.",
    )
