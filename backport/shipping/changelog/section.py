"""The changelog section of an upcoming version: what it says, and what it should say."""

from datetime import date
from functools import cached_property

from backport import marks
from backport.model import Commit
from backport.shipping.changelog import refresh
from backport.shipping.changelog.find import read_changelog
from backport.shipping.upcoming import Upcoming, only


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

    def updated_file(self, day: date) -> bytes | None:
        """The changelog with this section written or refreshed. None if it is up to date."""
        if self.current is None or not self.current.strip():
            if self.current is not None and not self.generated:
                return None
            return self._file.with_section(self._version, self.generated, day)
        body = refresh.refresh(self.current, self.generated, self._known)
        if body.strip() == self.current.strip():
            return None
        return self._file.with_section(self._version, body, day)

    def missing_picks(self) -> list[str]:
        """The entries of backports that arrived after the section was written."""
        notes = self._upcoming.notes
        picks = only(notes, [entry for entry in notes.entries if entry.evidence])
        return refresh.missing_entries(self.current or "", self._file.render(picks), self._known)

    @cached_property
    def _known(self) -> list[str]:
        """The checksums of the lines that the section's writer had before them."""
        span = self._upcoming.span
        commits = self._repo.log(span.end, exclude=[span.start], oldest_first=True)
        for commit in reversed(commits):
            recorded = marks.changelog_checksums(commit.message)
            if recorded and marks.prepared_version(commit.message) == self._version:
                return recorded
        # A person wrote it, or a squash lost our record. What it leaves out of the earlier changes stays out.
        touching = set(self._repo.commits_touching([self._path], span.end, span.start))
        first = next((each for each in commits if each.sha in touching and self._has_section(each)), None)
        later = self._repo.reachable([span.end], exclude=first.sha if first else span.start)
        notes = self._upcoming.notes
        earlier = [entry for entry in notes.entries if entry.release_commit not in later]
        return refresh.checksums(self._file.render(only(notes, earlier))) if earlier else []

    def _has_section(self, commit: Commit) -> bool:
        section = read_changelog(self._repo, commit.tree, self._path).section(self._version)
        return bool(section and section.strip())
