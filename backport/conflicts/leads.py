"""From a conflict to the commits that may have caused it."""

from collections.abc import Iterator, Sequence

from backport.conflicts.edits import Span, carry
from backport.conflicts.trail import Blobs, Step, Trail
from backport.model import Conflict

MAX_SPANS = 8  # of one file that are traced one by one


class Leads:
    """`source` is the history that leads up to the pick."""

    def __init__(self, blobs: Blobs, source: Trail) -> None:
        self._blobs, self._source = blobs, source

    def on_source(self, commit: str, conflicts: Sequence[Conflict]) -> list[Iterator[str]]:
        """For each place in conflict, the earlier commits that wrote it, the likeliest first."""
        paths = [self._source_path(commit, conflict) for conflict in conflicts]
        self._source.load(paths)
        found: list[Iterator[str]] = []
        for path, conflict in zip(paths, conflicts, strict=True):
            if conflict.base and (spans := self._spans(conflict)):
                groups = [[span] for span in spans] if len(spans) <= MAX_SPANS else [spans]
                found += [self._source.writers(path, conflict.base.oid, group, commit) for group in groups]
            else:
                steps = self._source.steps(path, commit)
                found.append(self._makers(steps) if not conflict.ours else (step.commit for step in steps))
        return found

    def on_release(self, release: Trail, conflicts: Sequence[Conflict]) -> list[Iterator[str]]:
        """The same for the release's own commits."""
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
        paths = [self._source_path(commit, conflict) for conflict in conflicts]
        return list(dict.fromkeys(step.commit for path in paths for step in self._source.steps(path, commit)))

    @staticmethod
    def _makers(steps: Iterator[Step]) -> Iterator[str]:
        return (step.commit for step in steps if step.change.status in "AR")

    def _source_path(self, commit: str, conflict: Conflict) -> str:
        """Git reports a moved file under the release's name for it."""
        changes = self._blobs.repo.changes([commit])[commit]
        named = [change.path for change in changes if conflict.base and change.old == conflict.base.oid]
        return conflict.path if conflict.path in named or not named else named[0]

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
