"""Everything that we write into commits, pull requests and comments, and later read back.

A later release must still read all of it: see docs/marks.md before changing a shape.
"""

import hashlib
import re
import textwrap
from collections.abc import Mapping, Sequence

from backport.model import CommitId, TreeId
from backport.text import table
from backport.text.table import TableRow as TableRow
from backport.text.table import table_rows as table_rows
from backport.text.table import with_plain_tables as with_plain_tables

FORMAT = 1
SQUASH_WIDTH = 72  # GitHub wraps the body of a squash commit at this column, so a mark must be no wider

DASHBOARD_LABEL = "backport-dashboard"  # by which a release's issue is found again

# In commit messages

DROP_TRAILER = "Backport-Drop"  # on our revert commit: the source commit that was taken out
RESOLVED_TRAILER = "Backport-Resolved"  # how a conflict was resolved
NEEDED_TRAILER = "Backport-Needed-For"  # on a prerequisite: the change that it was taken for
NUDGE_TRAILER = "Backport-Nudge"  # on the empty commit that keeps a `[skip ci]` off the branch's tip
PREPARE_TRAILER = "Backport-Prepare"  # on the commit that sets the version and writes the changelog
CHANGELOG_TRAILER = "Backport-Changelog"  # beside it: a checksum of each changelog line that we generated
TOOL_TRAILER = "Backport-Changelog-Tool"  # beside it: the project's own command wrote the changelog
FORWARD_TRAILER = "Backport-Forward"  # on a forward merge: the commit of the release that it merges
SHIP_TRAILER = "Backport-Ship"  # in the message of a tag that `ship` made
BY_HAND = "by hand"  # the value of RESOLVED_TRAILER for a person's resolution
BACKS_OUT = "reverts a change that the target has too"  # ends its value, in a forward merge
IN_DRAFT = "by hand, in a draft pull request"  # its value on a pick that was committed with markers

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


def forwarded(message: str) -> list[CommitId]:
    """The release commits that a forward merge, or the squash of its pull request, brought."""
    return re.findall(rf"^{FORWARD_TRAILER}: ([0-9a-f]{{40,64}})\s*$", message, re.M)


def resolved_paths(message: str) -> list[str]:
    """The paths of a forward merge that a person or a proposal resolved. A squash may have its PR's text."""
    start = rf"(?:{RESOLVED_TRAILER}: |{SETTLED_NOTE}`)"
    return re.findall(rf"^{start}(.+?): (?:{BY_HAND}|.* confidence\b.*)`?\r?$", message, re.M)


def prepare_trailers(version: str, checksums: Sequence[str] = ()) -> list[str]:
    """The trailers of a commit that prepares a version."""
    key = f"{CHANGELOG_TRAILER}: "
    lines = textwrap.wrap(" ".join(checksums), SQUASH_WIDTH, initial_indent=key, subsequent_indent=key)
    return [f"{PREPARE_TRAILER}: {version}", *lines]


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
SETTLED_NOTE = "- Settled: "  # starts the note on a path of a forward merge
VERIFIED_TREE_LENGTH = 16  # keeps the mark within `SQUASH_WIDTH`

_MARK = re.compile(r"^<!-- backport:\d+ ([a-z-]+)((?: [\w./%:+-]+)*) -->\r?$", re.M)


def mark(kind: str, *values: object) -> str:
    """A hidden line for a description or comment."""
    return " ".join([f"<!-- backport:{FORMAT}", kind, *map(str, values), "-->"])


def named_mark(kind: str, name: str) -> str:
    """The mark for a branch or a tag, whose name may have any character."""
    return mark(kind, name.encode(errors="replace").hex())


def read(text: str, kind: str) -> list[list[str]]:
    """The values of each mark of this kind. A mark counts only on a line of its own."""
    return [values.split() for found_kind, values in _MARK.findall(text) if found_kind == kind]


def first_values(text: str, kind: str) -> list[str]:
    """The first value of each mark of this kind."""
    return [values[0] for values in read(text, kind) if values]


def with_mark(text: str, kind: str, *values: object) -> str:
    """A description whose only mark of this kind has these values. Its credits stay last, as git needs."""
    text = re.sub(rf"(?:\r?\n)*^<!-- backport:\d+ {kind} .*-->\r?$", "", text, flags=re.M).rstrip()
    credits = re.search(r"(?:\r?\n\s*Co-authored-by:.*)+\Z", text, re.I)
    end = credits.start() if credits else len(text)
    return "\n\n".join(filter(None, [text[:end].rstrip(), mark(kind, *values), text[end:].strip()]))


def verified_mark(tree: TreeId, command: str, state: str) -> str:
    """The mark that records the result of a verify command on a tree."""
    digest = hashlib.sha256(command.encode(errors="replace")).hexdigest()
    return mark("verified", tree[:VERIFIED_TREE_LENGTH], digest[:8], state)


LINE_CHECKSUM = re.compile(r" <!-- [0-9a-f]{4} -->")


def with_checksum(text: str) -> str:
    """A line with a hidden checksum, which shows whether a person has edited it. A tick is no edit."""
    unticked = re.sub(r"^- \[[xX]\]", "- [ ]", text)
    return f"{text} <!-- {hashlib.sha256(unticked.encode(errors='replace')).hexdigest()[:4]} -->"


def fits_checksum(line: str) -> bool:
    return line.rstrip() == with_checksum(line.rpartition(" <!-- ")[0])


def kind_of(line: str) -> str | None:
    """The kind of mark that a line is, if it is one."""
    match = _MARK.fullmatch(line)
    return match[1] if match else None


QUOTE_KINDS = ("quote", "unquote")  # they enclose text from the source PRs, and stay where they are
QUOTE = re.compile(
    r"^<!-- backport:\d+ quote (?P<name>\w+) (?P<checksum>\w+) -->\r?$"
    r"(?P<text>(?:(?!<!-- backport:).)*)^<!-- backport:\d+ unquote -->(?=\r?$)",
    re.M | re.S,
)


def blocks(lines: Sequence[str], kind: str) -> list[range]:
    """The positions of each block of one kind: from its mark to an `end` mark, the next block or the end."""
    found: list[range] = []
    start = None
    for position, line in enumerate(lines):
        line_kind = kind_of(line)
        if start is not None and line_kind in (kind, "end"):
            found.append(range(start, position + 1 if line_kind == "end" else position))
            start = None
        if line_kind == kind:
            start = position
    return found if start is None else [*found, range(start, len(lines))]


def on_own_lines(text: str, start_mark: str) -> str:
    """The text with a block's two marks set apart from whatever a person typed on their lines."""
    for each in (start_mark, mark("end")):
        if each in text and each not in text.splitlines():
            before, _, after = text.partition(each)
            text = "\n".join(filter(None, [before.rstrip("\r\n"), each, after.lstrip("\r\n")]))
    return text


def without_marks(text: str) -> str:
    """The text that a reader sees."""
    return "\n".join(line for line in text.split("\n") if not kind_of(line))


def without_notes(text: str) -> str:
    """The text without our marks, notes and quotes. Those name other changes, and must not read as picks."""
    lines = QUOTE.sub("", text).split("\n")
    for block in reversed(blocks(lines, "notes")):
        del lines[block.start : block.stop]
    return without_marks("\n".join(lines))


# In descriptions and comments: the table

TABLE_COLUMNS = table.COLUMNS
TABLE_HEADER = table.HEADER


def listed_changes(text: str) -> list[TableRow]:
    """The changes that a description says it contains: its table's rows, outside our notes."""
    return table_rows(without_notes(text))
