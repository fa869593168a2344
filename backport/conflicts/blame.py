"""Finds the commits that changed the lines of a conflict, and so may have caused it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from backport.conflicts.edits import Span, map_span
from backport.conflicts.file_history import BlobCache, FileHistory
from backport.model import CommitId, Conflict

MAX_FILES = 6  # traced at once, since each reads many blobs; a search comes back for the others

# The commits that changed one file's conflicting lines, newest first. Each step reads blobs, so take few.
Candidates = Iterator[CommitId]


class Blame:
    """The commits to blame for a pick's conflicts. `source` is the history that leads up to the pick."""

    def __init__(self, blobs: BlobCache, source: FileHistory) -> None:
        self._blobs = blobs
        self._source = source

    def on_source(self, commit: CommitId, conflicts: Sequence[Conflict]) -> Iterator[Candidates]:
        """For each conflicting file, the source commits before `commit` that changed those lines."""
        conflicts = conflicts[:MAX_FILES]
        paths = [self._path_on_source(commit, conflict) for conflict in conflicts]
        self._source.load(paths)
        for path, conflict in zip(paths, conflicts, strict=True):
            spans = self._conflicting_spans(conflict)
            revisions = self._source.revisions(path, commit)
            if conflict.base and spans:
                yield self._source.commits_changing(path, conflict.base.oid, spans, commit)
            elif conflict.ours:
                yield (revision.commit for revision in revisions)
            else:  # the release lacks the file, so blame its addition or a rename
                yield (revision.commit for revision in revisions if revision.change.status in ("A", "R"))

    def on_release(self, release: FileHistory, conflicts: Sequence[Conflict]) -> Iterator[Candidates]:
        """For each conflicting file, the release's own commits that changed the conflicting lines."""
        conflicts = conflicts[:MAX_FILES]
        release.load(conflict.path for conflict in conflicts)
        for conflict in conflicts:
            spans = self._conflicting_spans(conflict)
            if conflict.base and conflict.ours and spans:
                release_edits = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
                release_spans = [map_span(span, release_edits) for span in spans]
                yield release.commits_changing(conflict.path, conflict.ours.oid, release_spans)
            else:
                yield (revision.commit for revision in release.revisions(conflict.path))

    def _path_on_source(self, commit: CommitId, conflict: Conflict) -> str:
        """The source's name for a file. Git reports a moved file under the release's name for it."""
        base_blob = conflict.base.oid if conflict.base else None
        changes = self._blobs.repo.all_changes([commit])
        with_same_base = [change.path for change in changes if change.old == base_blob]
        return with_same_base[0] if with_same_base and conflict.path not in with_same_base else conflict.path

    def _conflicting_spans(self, conflict: Conflict) -> list[Span]:
        """The lines of the pick's parent that the pick changes, and that are different on the release."""
        if not conflict.base or not conflict.ours:
            return []
        release_edits = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
        if not conflict.theirs:  # the pick deletes the file
            return [edit.span for edit in release_edits]
        spans = []
        for picked in self._blobs.edits(conflict.base.oid, conflict.theirs.oid):
            for edit in release_edits:
                if edit.touches(picked.span):
                    spans.append(Span(max(picked.start, edit.start), min(picked.end, edit.end)))
        return spans


def most_likely_first(files: Iterable[Candidates], depth: int) -> list[CommitId]:
    """The last commit of every file, then the one before it, up to `depth` commits back."""
    rounds = zip_longest(*(islice(candidates, depth) for candidates in files))
    return list(dict.fromkeys(sha for shas in rounds for sha in shas if sha))
