"""From a conflict to the commits that may have caused it."""

from collections.abc import Iterator, Sequence

from backport.conflicts.edits import Span, carry
from backport.conflicts.trail import Blobs, Step, Trail
from backport.model import Conflict

MAX_FILES = 6  # traced at once; a search comes back for those that still conflict
MAX_SPANS = 8  # of one file that are traced one by one


class Leads:
    """`source` is the history that leads up to the pick."""

    def __init__(self, blobs: Blobs, source: Trail) -> None:
        self._blobs, self._source = blobs, source

    def on_source(self, commit: str, conflicts: Sequence[Conflict]) -> Iterator[list[Iterator[str]]]:
        """For each file, and each place in it, the earlier commits that wrote it, the likeliest first."""
        paths = self._source_paths(commit, conflicts)
        self._source.load(paths)
        for path, conflict in zip(paths, conflicts, strict=False):
            if conflict.base and (spans := self._spans(conflict)):
                groups = [[span] for span in spans] if len(spans) <= MAX_SPANS else [spans]
                yield [self._source.writers(path, conflict.base.oid, group, commit) for group in groups]
            else:
                wanted = "AMDRT" if conflict.ours else "AR"  # of a file that the release lacks, its making
                yield [_commits(self._source.steps(path, commit), wanted)]

    def on_release(self, release: Trail, conflicts: Sequence[Conflict]) -> list[Iterator[str]]:
        """The same for the release's own commits."""
        conflicts = conflicts[:MAX_FILES]
        release.load(conflict.path for conflict in conflicts)
        found: list[Iterator[str]] = []
        for conflict in conflicts:
            if conflict.base and conflict.ours and (spans := self._spans(conflict)):
                edits = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
                found.append(
                    release.writers(conflict.path, conflict.ours.oid, [carry(s, edits) for s in spans])
                )
            else:
                found.append(step.commit for step in release.steps(conflict.path))
        return found

    def same_files(self, commit: str, conflicts: Sequence[Conflict]) -> list[str]:
        """Every earlier commit that changed one of the files."""
        paths = self._source_paths(commit, conflicts)
        return list(dict.fromkeys(step.commit for path in paths for step in self._source.steps(path, commit)))

    def _source_paths(self, commit: str, conflicts: Sequence[Conflict]) -> list[str]:
        """Git reports a moved file under the release's name for it."""
        changes, paths = self._blobs.repo.changes([commit])[commit], []
        for conflict in conflicts[:MAX_FILES]:
            named = [change.path for change in changes if conflict.base and change.old == conflict.base.oid]
            paths.append(conflict.path if conflict.path in named or not named else named[0])
        return paths

    def _spans(self, conflict: Conflict) -> list[Span]:
        """The lines of the pick's parent that the pick changes and that the release has otherwise."""
        if not (conflict.base and conflict.ours):
            return []
        drift = self._blobs.edits(conflict.base.oid, conflict.ours.oid)
        if not conflict.theirs:
            return [(edit.start, edit.end) for edit in drift]
        picked = [
            (edit.start, edit.end) for edit in self._blobs.edits(conflict.base.oid, conflict.theirs.oid)
        ]
        for margin in (0, 2, 8):  # git may align repeated lines otherwise
            near = [
                (max(start - margin, edit.start), min(end + margin, edit.end))
                for start, end in picked
                for edit in drift
                if edit.touches((start, end), margin)
            ]
            if near:
                return near
        return []


def _commits(steps: Iterator[Step], statuses: str) -> Iterator[str]:
    return (step.commit for step in steps if step.change.status in statuses)
