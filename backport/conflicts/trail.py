"""Which commits wrote these lines?"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from backport.conflicts.edits import Edit, Span, carry, diff, split_lines
from backport.git import FileChange, Repository, search

MAX_STEPS = 200  # commits of one file that are looked at


class Step(NamedTuple):
    commit: str
    change: FileChange


class Blobs:
    """Lines and diffs of blobs, each worked out once. A blob that the clone lacks is empty."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._lines: dict[str, list[bytes]] = {}
        self._edits: dict[tuple[str, str], list[Edit]] = {}

    def lines(self, oid: str) -> list[bytes]:
        if oid not in self._lines:
            if len(self._lines) > 200:
                self._lines.clear()
            self._lines[oid] = split_lines((oid.strip("0") and self.repo.objects.read(oid)) or b"")
        return self._lines[oid]

    def edits(self, old: str, new: str) -> list[Edit]:
        if (old, new) not in self._edits:
            self._edits[old, new] = diff(self.lines(old), self.lines(new)) if old != new else []
        return self._edits[old, new]


class Trail:
    """The history of files, in the commits of `tip` that `stop` lacks."""

    def __init__(self, blobs: Blobs, tip: str, stop: str) -> None:
        self._blobs, self._repo, self._range = blobs, blobs.repo, (tip, stop)
        self._steps: dict[str, list[Step]] = {}
        self._renames: dict[str, dict[str, str]] = {}

    def load(self, paths: Iterable[str]) -> None:
        """Read the history of several files in one walk."""
        new = [path for path in dict.fromkeys(paths) if path not in self._steps]
        if not new:
            return
        self._steps.update((path, []) for path in new)
        for commit, change in search.file_log(self._repo, new, *self._range):
            self._steps[change.path].append(Step(commit, change))
        if self._repo.prefetch:
            recent = (step for path in new for step in self._steps[path][:MAX_STEPS])
            self._repo.prefetch(oid for step in recent for oid in step.change.blobs)

    def steps(self, path: str, before: str | None = None) -> Iterator[Step]:
        """The changes to a file, newest first and through renames; with `before`, those older than it."""
        for _ in range(10):
            self.load([path])
            steps = self._steps[path]
            start = next((at + 1 for at, step in enumerate(steps) if step.commit == before), 0)
            for step in steps[start : start + MAX_STEPS]:
                if step.change.status == "A" and (origin := self._origin(step)):
                    yield Step(step.commit, step.change._replace(status="R", old=origin.old))
                    path, before = origin.path, step.commit
                    break
                yield step
            else:
                return

    def older_names(self, path: str) -> list[str]:
        """What the file was called before, newest first."""
        origins = (self._origin(step) for step in self.steps(path) if step.change.status == "R")
        return [origin.path for origin in origins if origin]

    def _origin(self, step: Step) -> FileChange | None:
        """The deletion that this addition is the other half of."""
        gone = {c.path: c for c in self._repo.changes([step.commit])[step.commit] if c.status == "D"}
        if gone and step.commit not in self._renames:
            commit = self._repo.commit(step.commit)
            self._renames[step.commit] = search.find_renames(
                self._repo, self._repo.parent_tree(commit), commit.tree
            )
        return gone.get(self._renames.get(step.commit, {}).get(step.change.path, ""))

    def writers(
        self, path: str, blob: str, spans: Sequence[Span], before: str | None = None
    ) -> Iterator[str]:
        """The commits that changed these lines of `blob`, or their neighbours, newest first."""
        at, now = blob, list(spans)
        for commit, change in self.steps(path, before):
            if change.new != at:  # a merge came between
                now = [carry(span, self._blobs.edits(blob, change.new)) for span in spans]
            edits = self._blobs.edits(change.new, change.old)
            if any(edit.touches(span) for edit in edits for span in now):
                yield commit
            at, now = change.old, [carry(span, edits) for span in now]
