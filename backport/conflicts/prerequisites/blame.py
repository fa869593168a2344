"""Finds the commits that changed the lines of a conflict, and so may have caused it."""

from collections.abc import Iterator, Sequence

from backport.conflicts.edits import Span, map_span
from backport.conflicts.file_history import BlobCache, FileHistory
from backport.model import CommitId, Conflict

MAX_FILES = 6  # traced at once; a search comes back for those that still conflict
MAX_SPANS = 8  # a file's spans are traced one by one up to this many, and else together
_MARGINS = (0, 2, 8)  # in lines. Git may align repeated lines differently, so the search widens

# The commits that changed one place in a file, newest first. Each step may read blobs, so take few.
Candidates = Iterator[CommitId]


class BlameCandidates:
    """The commits to blame for a pick's conflicts. `source` is the history that leads up to the pick."""

    def __init__(self, blobs: BlobCache, source: FileHistory) -> None:
        self._blobs = blobs
        self._source = source

    def on_source(self, commit: CommitId, conflicts: Sequence[Conflict]) -> Iterator[list[Candidates]]:
        """For each conflicting file, the source commits before `commit` that changed each place in it."""
        conflicts = conflicts[:MAX_FILES]
        paths = self._paths_on_source(commit, conflicts)
        self._source.load(paths)
        for path, conflict in zip(paths, conflicts, strict=True):
            spans = self._conflicting_spans(conflict)
            if conflict.base and spans:
                places = [[span] for span in spans] if len(spans) <= MAX_SPANS else [spans]
                blob = conflict.base.oid
                yield [self._source.commits_changing(path, blob, place, commit) for place in places]
            elif conflict.ours:
                yield [_any_change(self._source, path, commit)]
            else:
                yield [_creations(self._source, path, commit)]  # the release lacks the file

    def on_release(self, release: FileHistory, conflicts: Sequence[Conflict]) -> list[Candidates]:
        """For each conflicting file, the release's own commits that changed the conflicting lines."""
        conflicts = conflicts[:MAX_FILES]
        release.load(conflict.path for conflict in conflicts)
        candidates = []
        for conflict in conflicts:
            spans = self._conflicting_spans(conflict)
            if conflict.base and conflict.ours and spans:
                release_edits = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
                release_spans = [map_span(span, release_edits) for span in spans]
                candidates.append(release.commits_changing(conflict.path, conflict.ours.oid, release_spans))
            else:
                candidates.append(_any_change(release, conflict.path))
        return candidates

    def in_same_files(self, commit: CommitId, conflicts: Sequence[Conflict]) -> list[CommitId]:
        """Every source commit before `commit` that changed one of the conflicting files, at any line."""
        commits: list[CommitId] = []
        for path in self._paths_on_source(commit, conflicts[:MAX_FILES]):
            commits += _any_change(self._source, path, commit)
        return list(dict.fromkeys(commits))

    def _paths_on_source(self, commit: CommitId, conflicts: Sequence[Conflict]) -> list[str]:
        """The source's name for each file. Git reports a moved file under the release's name for it."""
        changes = self._blobs.repo.all_changes([commit])
        paths = []
        for conflict in conflicts:
            base_blob = conflict.base.oid if conflict.base else None
            with_same_base = [change.path for change in changes if change.old == base_blob]
            if with_same_base and conflict.path not in with_same_base:
                paths.append(with_same_base[0])
            else:
                paths.append(conflict.path)
        return paths

    def _conflicting_spans(self, conflict: Conflict) -> list[Span]:
        """The lines of the pick's parent that the pick changes, and that are different on the release."""
        if not conflict.base or not conflict.ours:
            return []
        release_edits = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
        if not conflict.theirs:  # the pick deletes the file
            return [edit.span for edit in release_edits]
        pick_edits = self._blobs.edits(conflict.base.oid, conflict.theirs.oid)
        for margin in _MARGINS:
            overlaps = []
            for picked in pick_edits:
                for edit in release_edits:
                    if edit.touches(picked.span, margin):
                        start = max(picked.start - margin, edit.start)
                        end = min(picked.end + margin, edit.end)
                        overlaps.append(Span(start, end))
            if overlaps:
                return overlaps
        return []


def _any_change(history: FileHistory, path: str, before: CommitId | None = None) -> Candidates:
    for revision in history.revisions(path, before):
        yield revision.commit


def _creations(history: FileHistory, path: str, before: CommitId) -> Candidates:
    """The commits that added or renamed a file."""
    for revision in history.revisions(path, before):
        if revision.change.status in ("A", "R"):
            yield revision.commit
