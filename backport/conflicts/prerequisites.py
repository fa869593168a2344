"""Finds the commits that caused a conflict, and a small set of them after which a pick applies cleanly.

While a commit conflicts, the last commit to its conflicting lines is picked before it. Once all apply, every
commit that can be left out is left out.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import NamedTuple

from backport.conflicts.edits import Span, map_span
from backport.conflicts.file_history import BlobCache, FileHistory, Source
from backport.conflicts.resolvers.other_releases import try_pick
from backport.git import Merge, Merger
from backport.model import CommitId, Conflict, TreeId

# The limits count work, never time, so the same question always gets the same answer.
MAX_COMMITS = 40  # in a set under trial. Sets of more than ten are rare, and nobody would take a larger one
MAX_FILES = 600  # changed by one prerequisite: more is a sweep through the project, and slow to merge
MAX_CONFLICTS = 100  # files in conflict at once: so many have no common cause
_MAX_TRACED_FILES = 6  # traced at once, since each reads many blobs; a search comes back for the rest

# The commits that changed one file's conflicting lines, newest first. Each step reads blobs, so take few.
Candidates = Iterator[CommitId]


class Blame:
    """The commits to blame for a pick's conflicts. `source` is the history that leads up to the pick."""

    def __init__(self, blobs: BlobCache, source: FileHistory) -> None:
        self._blobs = blobs
        self._source = source

    def on_source(self, commit: CommitId, conflicts: Sequence[Conflict]) -> Iterator[Candidates]:
        """For each conflicting file, the source commits before `commit` that changed those lines."""
        conflicts = conflicts[:_MAX_TRACED_FILES]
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
        conflicts = conflicts[:_MAX_TRACED_FILES]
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


class _Failure(NamedTuple):
    """The first commit of a trial that does not apply. No `conflicts` means that git could not merge."""

    commit: CommitId
    conflicts: list[Conflict]


@dataclass
class PrerequisiteSearch:
    """One search, for picking `commits` onto `onto`. `find_present` keeps those that the release has."""

    source: Source
    merger: Merger
    blame: Blame
    find_present: Callable[[Collection[CommitId]], Collection[CommitId]]
    onto: TreeId
    commits: Sequence[CommitId]
    excluded: set[CommitId]  # no prerequisite, since `onto` has them or they are being picked
    _merges: dict[tuple[TreeId, CommitId], Merge | None] = field(default_factory=dict)

    def run(self) -> list[CommitId]:
        """The prerequisites, oldest first. Empty if none are needed, or none were found."""
        while True:
            found = self._minimize(self._follow_blame())
            # Asking whether the release has a commit costs more than trying it, so that comes last.
            on_release = self.find_present(found)
            if not on_release:
                return found
            self.excluded.update(on_release)

    def _try_after(self, prerequisites: Collection[CommitId]) -> _Failure | None:
        """Pick these commits, and then the requested ones. None if all apply cleanly."""
        tree = self.onto
        for sha in [*self._oldest_first(prerequisites), *self.commits]:
            if (tree, sha) not in self._merges:
                self._merges[tree, sha] = try_pick(self.merger, tree, self.source.repo.commit(sha))
            merge = self._merges[tree, sha]
            if not merge:
                return _Failure(sha, [])
            if not merge.clean:
                return _Failure(sha, merge.conflicts)
            tree = merge.tree
        return None

    def _follow_blame(self) -> set[CommitId]:
        """Keep adding the last commit to each conflicting place, until all apply. Empty if that fails."""
        chosen: set[CommitId] = set()
        while failure := self._try_after(chosen):
            new = self._next_candidates(failure, chosen)
            chosen |= new
            if not new or len(chosen) > MAX_COMMITS:
                return set()
        return chosen

    def _next_candidates(self, failure: _Failure, chosen: Collection[CommitId]) -> set[CommitId]:
        """The newest untried commit for each file. Empty if a file has none, so its conflict stays."""
        if len(failure.conflicts) > MAX_CONFLICTS:
            return set()
        found = set()
        for candidates in self.blame.on_source(failure.commit, failure.conflicts):
            untried = (sha for sha in candidates if sha not in chosen and self._is_eligible(sha))
            newest = next(untried, None)
            if not newest or len(self.source.repo.all_changes([newest])) > MAX_FILES:
                return set()
            found.add(newest)
        return found

    def _minimize(self, chosen: set[CommitId]) -> list[CommitId]:
        """Leave out commits, newest first, until every remaining one is needed."""
        while True:
            size_before = len(chosen)
            for sha in reversed(self._oldest_first(chosen)):
                if not self._try_after(chosen - {sha}):
                    chosen = chosen - {sha}
            if len(chosen) == size_before:
                return self._oldest_first(chosen)

    def _oldest_first(self, shas: Collection[CommitId]) -> list[CommitId]:
        return sorted(shas, key=lambda sha: self.source.position(sha))

    def _is_eligible(self, sha: CommitId) -> bool:
        return sha in self.source.commits and sha not in self.excluded
