"""Everything that we write into commits, pull requests and comments, and later read back.

A later release must still read all of it: see docs/marks.md before changing a shape.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from backport import table_syntax
from backport.model import CommitId, TreeId

FORMAT = 1

DASHBOARD_LABEL = "backport-dashboard"  # by which a release's issue is found again

# In commit messages

DROP_TRAILER = "Backport-Drop"  # on our revert commit: the source commit that was taken out
RESOLVED_TRAILER = "Backport-Resolved"  # how a conflict was resolved
NEEDED_TRAILER = "Backport-Needed-For"  # on a prerequisite: the change that it was taken for
NUDGE_TRAILER = "Backport-Nudge"  # on the empty commit that keeps a `[skip ci]` off the branch's tip
PREPARE_TRAILER = "Backport-Prepare"  # on the commit that sets the version and writes the changelog
CHANGELOG_TRAILER = "Backport-Changelog"  # beside it: a checksum of each changelog line that we generated
TOOL_TRAILER = "Backport-Changelog-Tool"  # beside it: the project's own command wrote the changelog
BY_HAND = "by hand"  # the value of RESOLVED_TRAILER for a person's resolution
IN_DRAFT = "by hand, in a draft pull request"  # its value on a pick that was committed with markers

_CHECKSUMS_PER_LINE = 7  # so that GitHub does not wrap the line in a squash commit
_UNCHANGED = "proposal accepted unchanged"
_PICKED_LINE = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)\r?$", re.M)


def picked_line(sha: CommitId) -> str:
    """The line that `git cherry-pick -x` adds."""
    return f"(cherry picked from commit {sha})"


def picked_from(message: str) -> CommitId | None:
    """The commit that this one was picked from. Earlier such lines came along with the message."""
    sources = _PICKED_LINE.findall(message)
    return CommitId(sources[-1]) if sources else None


def picked_sections(message: str) -> list[tuple[CommitId, str]]:
    """Each commit that a cherry-pick line names, with the text from there to the next such line."""
    parts = _PICKED_LINE.split(message)
    return [(CommitId(sha), text) for sha, text in zip(parts[1::2], parts[2::2], strict=True)]


def trailers(message: str, key: str) -> list[str]:
    """The values of a trailer that we added: those after the last cherry-pick line, if there is one."""
    start = max(message.rfind("(cherry picked from commit "), 0)
    return [value.strip() for value in re.findall(rf"^{key}: (.*)$", message[start:], re.M)]


def proposal_resolutions(
    rules: Mapping[str, str], confidence: str, *, by_person: bool = False
) -> tuple[str, ...]:
    """The values of RESOLVED_TRAILER for a proposal. `by_person` is for one that `continue` committed."""
    note = f"{confidence} confidence"
    if by_person:
        note += f", {_UNCHANGED}"
    return tuple(f"{path}: {rule} ({note})" for path, rule in rules.items())


def is_unchanged_proposal(resolution: str) -> bool:
    """Whether a value of RESOLVED_TRAILER records a proposal that a person took without editing it."""
    return resolution.endswith(f" confidence, {_UNCHANGED})")


def is_by_proposal(resolution: str) -> bool:
    """Whether a value of RESOLVED_TRAILER records a proposal that was accepted with a flag."""
    return resolution.endswith(" confidence)")


def prepare_trailers(version: str, checksums: Sequence[str] = ()) -> list[str]:
    """The trailers of a commit that prepares a version."""
    lines = [f"{PREPARE_TRAILER}: {version}"]
    for start in range(0, len(checksums), _CHECKSUMS_PER_LINE):
        lines.append(f"{CHANGELOG_TRAILER}: {' '.join(checksums[start : start + _CHECKSUMS_PER_LINE])}")
    return lines


def prepared_version(message: str) -> str | None:
    """The version that a commit prepares. In a squash of several commits, the last one counts."""
    versions = re.findall(rf"^{PREPARE_TRAILER}: (\S+)\s*$", message, re.M)
    return versions[-1] if versions else None


def changelog_checksums(message: str) -> list[str]:
    """The checksums that a commit records. In a squash of several commits, the last record counts."""
    records = re.findall(rf"(?:^{CHANGELOG_TRAILER}: [0-9a-f ]+\r?(?:\n|\Z))+", message, re.M)
    return records[-1].replace(f"{CHANGELOG_TRAILER}:", "").split() if records else []


# In files: the conflict markers of a draft

_CONFLICT_MARKER = re.compile(rb"^(?:<{7,} release, before the|>{7,}) backport of ([0-9a-f]{10})\r?$", re.M)


def conflict_labels(sha: CommitId) -> tuple[str, str]:
    """The labels of the two sides of a conflict, for the change whose last source commit is `sha`."""
    return f"release, before the backport of {sha[:10]}", f"backport of {sha[:10]}"


def marked_conflicts(content: bytes) -> set[str]:
    """The short SHAs that our conflict markers in a file name."""
    if b" backport of " not in content:  # much faster than the regex
        return set()
    return {sha.decode() for sha in _CONFLICT_MARKER.findall(content)}


# In descriptions and comments: hidden marks

RESOLVED_NOTE = "- Resolved: "  # starts the note on a pick that had a conflict
VERIFIED_TREE_LENGTH = 16  # short enough for the mark to survive GitHub's wrapping at 72 columns

_MARK = re.compile(r"^<!-- backport:\d+ ([a-z-]+)((?: [\w./%:+-]+)*) -->\r?$", re.M)


def mark(kind: str, *values: object) -> str:
    """A hidden line for a description or comment."""
    return " ".join([f"<!-- backport:{FORMAT}", kind, *map(str, values), "-->"])


def read(text: str, kind: str) -> list[list[str]]:
    """The values of each mark of this kind. A mark counts only on a line of its own."""
    return [values.split() for found_kind, values in _MARK.findall(text) if found_kind == kind]


def verified_mark(tree: TreeId, command: str, state: str) -> str:
    """The mark that records the result of a verify command on a tree."""
    digest = hashlib.sha256(command.encode(errors="replace")).hexdigest()
    return mark("verified", tree[:VERIFIED_TREE_LENGTH], digest[:8], state)


def kind_of(line: str) -> str | None:
    """The kind of mark that a line is, if it is one."""
    match = _MARK.fullmatch(line)
    return match[1] if match else None


QUOTE_KINDS = ("quote", "unquote")  # they enclose text from the source PRs, and stay where they are
EMPTY_QUOTE = "0"  # in place of the checksum
QUOTE = re.compile(
    r"^<!-- backport:\d+ quote (?P<name>\w+) (?P<checksum>\w+) -->\r?$"
    r"(?P<text>(?:(?!<!-- backport:).)*)^<!-- backport:\d+ unquote -->(?=\r?$)",
    re.M | re.S,
)


def quote(name: str, text: str = "", checksum: str = EMPTY_QUOTE) -> str:
    """The value of a template's placeholder, between the marks by which it is found again."""
    return "\n\n".join(filter(None, [mark("quote", name, checksum), text, mark("unquote")]))


class Block(NamedTuple):
    """A run of lines in a text. One of ours starts with its mark; any other text has no `mark`."""

    mark: str | None
    lines: list[str]

    @property
    def is_closed(self) -> bool:
        """Whether it ends with an `end` mark."""
        return kind_of(self.lines[-1]) == "end"


def split_blocks(text: str, kind: str) -> list[Block]:
    """Split a text into our blocks of one kind and the text between them. No line is lost.

    A block runs from its mark to an `end` mark, the next block, or the end of the text.
    """
    blocks: list[Block] = []
    for line in text.split("\n"):
        if kind_of(line) == kind:
            blocks.append(Block(line.rstrip("\r"), []))
        elif not blocks or (blocks[-1].mark and blocks[-1].is_closed):
            blocks.append(Block(None, []))
        blocks[-1].lines.append(line)
    return blocks


def without_notes(text: str) -> str:
    """The text without our marks, notes and quotes. Those name other changes, and must not read as picks."""
    kept = []
    for block in split_blocks(QUOTE.sub("", text), "notes"):
        if not block.mark:
            kept += [line for line in block.lines if not kind_of(line)]
    return "\n".join(kept)


# In descriptions and comments: the table

TABLE_COLUMNS = ("Commit ID", "PR Number", "Commit Title")
TABLE_HEADER = re.compile(r"\| *Commit ID *\| *PR Number *\| *Commit Title *\|")
_ROW = re.compile(r"^\| *`?([0-9a-f]{7,64})`? *\| *(?:[\w./-]*#(\d{1,9}))? *\|", re.M)
_BLANK_LINE = re.compile(r"(\n[ \t\r]*\n)")


class TableRow(NamedTuple):
    """The change that a row of our table names."""

    short_sha: str
    pr: int | None


class TableLayout(NamedTuple):
    """Where our columns are in a table to which people may have added their own."""

    headings: list[str]
    ours: list[int]  # the position of each of `TABLE_COLUMNS`

    @classmethod
    def from_header(cls, line: str) -> "TableLayout | None":
        """The layout that a line declares, if it is the header of our table."""
        headings = table_syntax.cells(line)
        names = [" ".join(heading.strip("*_`").lower().split()) for heading in headings]
        our_names = [column.lower() for column in TABLE_COLUMNS]
        if not set(our_names) <= set(names):
            return None
        return cls(headings, [names.index(name) for name in our_names])

    def read(self, line: str) -> list[str] | None:
        """A cell for each column, or None if the line names no change. It may have further cells."""
        cells = table_syntax.cells(line)
        if len(cells) == len(TABLE_COLUMNS) and _ROW.match(table_syntax.join(cells)):
            return self.place(cells)  # nobody has widened this row
        cells += [""] * (len(self.headings) - len(cells))
        return cells if _ROW.match(self.plain_row(cells)) else None

    def place(self, our_cells: Sequence[str], row: Sequence[str] = ()) -> list[str]:
        """A row with these cells in our columns. Its other cells are those of `row`, or else empty."""
        placed = list(row) or [""] * len(self.headings)
        for position, cell in zip(self.ours, our_cells, strict=True):
            placed[position] = cell
        return placed

    def plain_row(self, cells: Sequence[str]) -> str:
        """A row as we write it when the table has only our columns."""
        return table_syntax.join([cells[position] for position in self.ours])


def with_plain_tables(text: str) -> str:
    """The text with only our columns in our table, so that a person's cell is not read as a change."""
    if "|" not in text:
        return text
    return "".join(map(_with_plain_table, _BLANK_LINE.split(text)))


def _with_plain_table(paragraph: str) -> str:
    lines = paragraph.split("\n")
    rule = next((index for index, line in enumerate(lines) if table_syntax.is_rule(line)), 0)
    if not rule:
        return paragraph
    # A wrapped header starts at the first line with a pipe in front.
    start = next((index for index in range(rule) if lines[index].startswith("|")), rule - 1)
    header = " ".join(lines[start:rule])
    layout = TableLayout.from_header(header)
    if not layout or (TABLE_HEADER.fullmatch(header.strip()) and start == rule - 1):
        return paragraph
    plain = [*lines[:start], table_syntax.join(TABLE_COLUMNS), "|---|---|---|"]
    below = list(dropwhile(table_syntax.has_no_text, lines[rule:]))  # the rule may be wrapped too
    for line in table_syntax.unwrap(below, len(layout.headings), lambda line: bool(layout.read(line))):
        cells = layout.read(line)
        plain.append(layout.plain_row(cells) if cells else line)
    return "\n".join(plain)


def table_rows(text: str) -> list[TableRow]:
    """Every row of our table in a text."""
    found = _ROW.findall(with_plain_tables(text))
    return [TableRow(sha, int(number) if number else None) for sha, number in found]


def listed_changes(text: str) -> list[TableRow]:
    """The changes that a description says it contains: its table's rows, outside our notes."""
    return table_rows(without_notes(text))
