"""The changelog section of an upcoming version: what it says, and what it should say."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from backport.changelog.entries import Body
from backport.changelog.headings import Markup
from backport.changelog.rst import as_markdown
from backport.changelog.sections import Changelog
from backport.commands.release.upcoming import Upcoming
from backport.kinds import is_product
from backport.model import Commit, CommitId, TreeId
from backport.shipping.notes.details import contributors
from backport.shipping.notes.entry import Entry
from backport.shipping.notes.formats import Notes, learn_style
from backport.shipping.notes.refresh import (
    NO_CHANGES,
    bullets_in,
    checksums,
    missing_entries,
    refresh,
    withdrawn_entries,
)
from backport.shipping.records import read_changelog
from backport.shipping.version.places import as_line
from backport.text import marks


class Section:
    """The section in the changelog, at the upcoming version's commit."""

    def __init__(self, upcoming: Upcoming) -> None:
        self.path = upcoming.files.records.changelog
        self._upcoming = upcoming
        self._repo = upcoming.release.repo
        self._version = str(upcoming.version)
        self.file = self._read(upcoming.tree)
        self.found = self.file.find(self._version)
        self.text = self.file.text(self.found)

    @cached_property
    def generated(self) -> str:
        return self._render(self._upcoming.notes.entries) or NO_CHANGES

    @property
    def as_markdown(self) -> str:
        """The section, with what only its candidates' sections say, and with the targets of its links."""
        own = self.found and self.found.version
        texts = [self.text]
        for other in self.file.releases if own and own.final else ():
            is_candidate = (
                own and other.version and other.version.number == own.number and other != self.found
            )
            if is_candidate and any(
                entry.text not in self.text for _, entry in self.file.body(other).items()
            ):
                texts.append("\n".join(self.file.lines[other.heading.start : other.end]))
        text = "\n\n".join(texts)
        if self.file.markup is Markup.RST:
            return as_markdown(text)
        return "\n".join([text, "", *self.file.link_targets(text)]).strip("\n")

    @property
    def is_by_people(self) -> bool:
        """Whether it was written without us. It then need not list every change."""
        return not self._recorded

    @cached_property
    def unreleased(self) -> Body:
        """The text under "Unreleased", without what the last release left there as a placeholder."""
        return self.file.body(self.file.unreleased).only(
            lambda entry: entry.text not in self._placeholder, ""
        )

    def updated_file(self, day: date) -> Changelog:
        """The changelog with this section written or refreshed."""
        file = self.file
        if self._earlier_name:
            file = file.renamed(self._earlier_name, self._version)
        if file.is_undated(self._version):
            file = file.dated(self._version, day)
        if file.unreleased and str(self.unreleased):
            rest = file.body(file.unreleased).only(
                lambda entry: entry.text in self._placeholder, self._placeholder
            )
            file = file.with_body(file.unreleased, str(rest))
        body = self.generated
        if self._written:
            body = refresh(self._written, body, self._known, rst=file.markup is Markup.RST)
        is_current = body == file.text(file.find(self._version))
        return file if is_current else file.with_section(self._version, body, day)

    def missing_changes(self) -> list[str]:
        """The entries of backports and hotfixes that arrived after the section was written."""
        rounds = self._upcoming.release.presence.rounds
        ours = {*rounds.squashes, *rounds.commits()}
        changes = [
            each for each in self._upcoming.notes.entries if each.evidence or self._is_hotfix(each, ours)
        ]
        return missing_entries(self.text, self._render(changes), self._known)

    def _is_hotfix(self, entry: Entry, from_rounds: set[CommitId]) -> bool:
        """Whether the branch's own work is a change to the product, and not a touch-up of a backport PR."""
        if entry.release_commit in from_rounds:
            return False
        return any(map(is_product, self._repo.changed_paths(entry.commits)))

    def left_out(self) -> list[str]:
        """The entries that people have left out of their section, and that are not added."""
        listed = checksums(self._render(self._with_own_text))
        return missing_entries(self._written, self._render(self._seen_by_writer), listed)

    def withdrawn_entries(self) -> list[str]:
        """The entries, ours or from fragments, for changes that the release no longer has."""
        entries = withdrawn_entries(self.text, self.generated, self._recorded)
        words = " ".join(self.text.split())
        for fragment in self._upcoming.withdrawn_fragments:
            lines = as_line(self._repo.objects.read(fragment.old) or b"").split("\n")
            sentences = [line.removeprefix("body:").strip(" -*\r") for line in lines if line[:1] != "#"]
            entries += [each for each in sentences if " " in each and each in words][:1]
        return entries

    def _read(self, tree: TreeId) -> Changelog:
        return read_changelog(self._repo, tree, self.path)

    def _render(self, entries: list[Entry]) -> str:
        return learn_style(self.file, self._version).render(_only(self._upcoming.notes, entries))

    @cached_property
    def _placeholder(self) -> str:
        previous = self._upcoming.span.previous
        if not previous or not self.file.unreleased:
            return ""
        before = self._read(self._repo.tree_of(previous.commit))
        return before.text(before.unreleased)

    @cached_property
    def _earlier_name(self) -> str | None:
        """The version that this section was prepared as before, if that was never tagged."""
        versions = [] if self.found else [each.version for each in self._upcoming.preparations]
        return next(
            (each for each in versions if not self._upcoming.family.find(each) and self.file.find(each)), None
        )

    @cached_property
    def _written(self) -> str:
        """The section, with the text under "Unreleased" moved into it."""
        body = self.file.body(self.file.find(self._earlier_name or self._version))
        if not str(body) or self._is_stub(str(body)):
            return str(self.unreleased)
        for group, entry in self.unreleased.items():
            body = body.with_entry(group, entry)
        return str(body)

    def _is_stub(self, text: str) -> bool:
        """Whether an unfinished section has only a line that an earlier one lost before its tag."""
        start = self._upcoming.span.start
        if "\n" in text.strip() or not self.file.is_undated(self._version):
            return False
        line = text.strip().encode(errors="replace")
        was_shipped = line in self._read(self._repo.tree_of(start)).data
        return not was_shipped and bool(self._repo.last_changing(line, self.path, start))

    @cached_property
    def _recorded(self) -> list[str]:
        """The checksums of the lines that we generated last."""
        version = self._earlier_name or self._version
        commits = [each.commit for each in self._upcoming.preparations if each.version == version]
        return next(filter(None, (marks.changelog_checksums(commit.message) for commit in commits)), [])

    @cached_property
    def _known(self) -> list[str]:
        """The checksums of the generated lines that need not be added, since someone has seen to them."""
        entries = [*self._with_own_text, *self._seen_by_writer]
        return list(dict.fromkeys([*self._recorded, *checksums(self._render(entries))]))

    @cached_property
    def _seen_by_writer(self) -> list[Entry]:
        """What a person left out of a finished section stays out, if it came before they wrote it.

        So does the branch's own work in an unfinished one, where changes bring their own entries.
        """
        if self._recorded:
            return []
        span = self._upcoming.span
        commits = self._repo.log(span.end, exclude=[span.start], oldest_first=True)
        touching = set(self._repo.commits_touching([self.path], span.end, span.start))
        first = next((each for each in commits if each.sha in touching and self._has_section(each)), None)
        if not first or self.file.is_undated(self._version):
            own_work = [entry for entry in self._upcoming.notes.entries if not entry.evidence]
            return own_work if self._with_own_text else []
        later = self._repo.reachable([span.end], exclude=first.sha)
        return [entry for entry in self._upcoming.notes.entries if entry.release_commit not in later]

    def _has_section(self, commit: Commit) -> bool:
        file = self._read(commit.tree)
        return bool(file.text(file.find(self._version)))

    @cached_property
    def _with_own_text(self) -> list[Entry]:
        """The changes that added an entry to the changelog, which is among the text for this version."""
        written = set(bullets_in(self._written)) - set(bullets_in(self.generated))
        entries = self._upcoming.notes.entries if written else []
        writers = set()
        for sha, patches in self._repo.patches(sha for entry in entries for sha in entry.commits).items():
            added = [
                as_line(line) for patch in patches if patch.change.path == self.path for line in patch.added
            ]
            if not written.isdisjoint(added):
                writers.add(sha)
        return [entry for entry in entries if not writers.isdisjoint(entry.commits)]


def _only(notes: Notes, entries: list[Entry]) -> Notes:
    """The notes for some of their entries."""
    in_use = {entry.section for entry in entries}
    sections = [section for section in notes.sections if section in in_use]
    return replace(notes, entries=entries, sections=sections, contributors=contributors(entries))
