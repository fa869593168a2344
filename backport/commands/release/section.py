"""The changelog section of an upcoming version: what it says, and what it should say.

What people have added to an "Unreleased" section is told apart from what always stands there.
"""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from backport.commands.release.prepared import prepared_versions
from backport.commands.release.upcoming import Upcoming, only
from backport.model import Commit, CommitId
from backport.shipping.find_changelog import read_changelog
from backport.shipping.notes.changelog import ChangelogFile
from backport.shipping.notes.changelog_update import (
    bullets_in,
    checksums,
    missing_entries,
    refresh,
    with_entry,
    withdrawn_entries,
)
from backport.shipping.notes.entry import Entry
from backport.shipping.version.places import as_line
from backport.text import marks
from backport.text.headings import markdown_headings, rst_headings

_TOP_BULLET = re.compile(r" ?[-*+] ")
_LABEL = re.compile(r"\*\*[^*]+\*\*:?|[A-Z][A-Z ]+:")  # `**Fixes**`, `BUG FIXES:`


class Block(NamedTuple):
    """An entry or a paragraph, with the empty lines after it."""

    heading: tuple[str, ...]  # the lines of the sub-heading above it, in the same way
    lines: list[str]


class Split(NamedTuple):
    """An "Unreleased" section in two parts."""

    new: list[Block]
    rest: str


class Section:
    """The section in the changelog `path`, at the upcoming version's commit."""

    def __init__(self, upcoming: Upcoming, path: str) -> None:
        self._upcoming = upcoming
        self._repo = upcoming.release.repo
        self._path = path
        self._version = str(upcoming.version)
        self._file = read_changelog(self._repo, upcoming.tree, path)
        self.current = self._file.section(self._version)

    @cached_property
    def generated(self) -> str:
        return self._file.render(self._upcoming.notes)

    @property
    def standalone(self) -> str:
        """The section, with the targets of its links, which the file may define further down."""
        text = (self.current or "").strip("\n")
        targets = "\n".join(self._file.link_targets(text))
        return f"{text}\n\n{targets}".strip("\n") if text.strip() else ""

    @property
    def is_undated(self) -> bool:
        """Whether its heading still says that the version is not out."""
        return self._file.is_undated(self._version)

    @property
    def has_unreleased_text(self) -> bool:
        """Whether something that this version ships is listed under "Unreleased"."""
        return bool(self._unreleased.new)

    def updated_file(self, day: date) -> bytes | None:
        """The changelog with this section written or refreshed. None if it is up to date."""
        file = self._file
        if self._earlier_name:
            file = self._parse(file.renamed(self._earlier_name, self._version))
        if file.is_undated(self._version):
            file = self._parse(file.dated(self._version, day))
        if self._unreleased.new:
            file = self._parse(file.with_unreleased(self._unreleased.rest))
        current = file.section(self._version) or ""
        written = self._with_unreleased_text(current)
        body = refresh(written, self.generated, self._known) if written.strip() else self.generated
        if body.strip() != current.strip():
            return file.with_section(self._version, body, day)
        return None if file is self._file else file.data

    def missing_picks(self) -> list[str]:
        """The entries of backports that arrived after the section was written."""
        notes = self._upcoming.notes
        picks = only(notes, [entry for entry in notes.entries if entry.evidence])
        return missing_entries(self.current or "", self._file.render(picks), self._known)

    def withdrawn_entries(self) -> list[str]:
        """Our entries for changes that the release no longer has, as after a revert."""
        return withdrawn_entries(self.current or "", self.generated, self._known)

    def _parse(self, data: bytes) -> ChangelogFile:
        return ChangelogFile(data, self._path)

    @cached_property
    def _earlier_name(self) -> str | None:
        """The version that this section was prepared as before, if that was never tagged."""
        if self.current is not None:
            return None
        for version in prepared_versions(self._upcoming.prepare_commits):
            if not self._upcoming.family.find(version) and self._file.section(version) is not None:
                return version
        return None

    @cached_property
    def _unreleased(self) -> Split:
        current = self._file.unreleased
        previous = self._upcoming.span.previous
        before = ""
        if current and previous:
            before = read_changelog(self._repo, self._repo.tree_of(previous.commit), self._path).unreleased
        return split_unreleased(current, before, rst=self._file.is_rst)

    def _with_unreleased_text(self, section: str) -> str:
        if not section.strip():
            return as_text(self._unreleased.new)
        for block in self._unreleased.new:
            section = with_entry(section, block.heading, block.lines)
        return section

    @cached_property
    def _known(self) -> list[str]:
        """The checksums of the generated lines that need not be added, since someone has seen to them."""
        described = [entry for entry in self._upcoming.notes.entries if self._brought_its_own_text(entry)]
        return list(dict.fromkeys([*self._seen_by_writer(), *self._checksums(described)]))

    def _seen_by_writer(self) -> list[str]:
        """The checksums of the lines that the section's writer had before them."""
        for commit in self._upcoming.prepare_commits:
            recorded = marks.changelog_checksums(commit.message)
            if recorded and marks.prepared_version(commit.message) == (self._earlier_name or self._version):
                return recorded
        if self.is_undated:  # nobody has finished it yet
            return []
        # A person wrote it. What it leaves out of the earlier changes stays out.
        span = self._upcoming.span
        commits = self._repo.log(span.end, exclude=[span.start], oldest_first=True)
        touching = set(self._repo.commits_touching([self._path], span.end, span.start))
        first = next((each for each in commits if each.sha in touching and self._has_section(each)), None)
        if not first:
            return []
        later = self._repo.reachable([span.end], exclude=first.sha)
        entries = self._upcoming.notes.entries
        return self._checksums([entry for entry in entries if entry.release_commit not in later])

    def _checksums(self, entries: list[Entry]) -> list[str]:
        return checksums(self._file.render(only(self._upcoming.notes, entries))) if entries else []

    def _has_section(self, commit: Commit) -> bool:
        section = read_changelog(self._repo, commit.tree, self._path).section(self._version)
        return bool(section and section.strip())

    def _brought_its_own_text(self, entry: Entry) -> bool:
        """Whether a change added an entry to the changelog, which is among the text for this version."""
        if not self._written_entries:
            return False
        for sha in entry.commits:
            if not self._written_entries.isdisjoint(self._added_lines.get(sha, ())):
                return True
        return False

    @cached_property
    def _written_entries(self) -> set[str]:
        text = self._with_unreleased_text(self._file.section(self._earlier_name or self._version) or "")
        return set(bullets_in(text)) - set(bullets_in(self.generated))

    @cached_property
    def _added_lines(self) -> dict[CommitId, list[str]]:
        """What each commit of the notes added to the changelog."""
        commits: list[CommitId] = []
        for entry in self._upcoming.notes.entries:
            commits += entry.commits
        added = {}
        for sha, patches in self._repo.patches(commits).items():
            for patch in patches:
                if patch.change.path == self._path:
                    added[sha] = [as_line(line) for line in patch.added]
        return added


def split_unreleased(current: str, at_last_release: str, *, rst: bool) -> Split:
    """Split the section. What the last release left there, such as a placeholder, is not new."""
    old_lines = set(at_last_release.split("\n"))
    new = []
    rest = []
    for block in _blocks(current.split("\n"), rst=rst):
        first_line = (block.lines or block.heading)[0]
        if first_line in old_lines:
            rest.append(block)
        elif block.lines:
            new.append(block)
    return Split(new, as_text(rest))


def as_text(blocks: Sequence[Block]) -> str:
    """The blocks, each run of them below its heading."""
    lines: list[str] = []
    heading: tuple[str, ...] = ()
    for block in blocks:
        if block.heading != heading:
            heading = block.heading
            if lines and lines[-1].strip():
                lines.append("")
            lines += heading
        lines += block.lines
    return "\n".join(lines).strip("\n")


def _blocks(lines: Sequence[str], *, rst: bool) -> list[Block]:
    """Each heading also gives a block with no lines, so that an empty one is not overlooked."""
    headings = rst_headings(lines) if rst else markdown_headings(lines)
    ends = {heading.start: heading.end for heading in headings}
    ends.update((index, index + 1) for index, line in enumerate(lines) if _LABEL.fullmatch(line))
    blocks: list[Block] = []
    heading: tuple[str, ...] = ()
    index = 0
    while index < len(lines):
        line = lines[index]
        end = ends.get(index, index + 1)
        while end < len(lines) and not lines[end].strip():
            end += 1
        if index in ends:
            heading = tuple(lines[index:end])
            blocks.append(Block(heading, []))
        elif blocks and _continues(blocks[-1], line):
            blocks[-1].lines.extend(lines[index:end])
        elif line.strip():
            blocks.append(Block(heading, list(lines[index:end])))
        index = end
    return blocks


def _continues(block: Block, line: str) -> bool:
    if not block.lines or _TOP_BULLET.match(line):
        return False
    return line.startswith((" ", "\t")) or bool(block.lines[-1].strip())
