"""The history of files and of lines in them, like `git log --follow` and `git log -L`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from backport.conflicts.edits import Edit, Lines, Span, diff, map_span, split_lines
from backport.git import FileChange, Repository, search
from backport.model import BlobId, Change, Commit, CommitId, ObjectId

MAX_REVISIONS = 200  # that are looked at for each name of a file, since each costs a diff
_MAX_CACHED_BLOBS = 200  # bounds the memory


class Source(Protocol):
    """The commits that `tip` has and the release at `base` lacks, oldest first. `history` provides it."""

    repo: Repository
    tip: CommitId
    base: CommitId

    @property
    def commits(self) -> Mapping[CommitId, Commit]: ...

    def position(self, sha: CommitId) -> int: ...

    def change(self, sha: CommitId) -> Change: ...


class Revision(NamedTuple):
    """One commit's change to one file. Here a rename has the status `R`."""

    commit: CommitId
    change: FileChange


class BlobCache:
    """The lines of blobs and the diffs between them, cached. A blob that the clone lacks is empty."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._lines: dict[ObjectId, Lines] = {}
        self._edits: dict[tuple[ObjectId, ObjectId], list[Edit]] = {}

    def lines(self, oid: ObjectId) -> Lines:
        if not oid.strip("0"):  # the side of a change on which the file does not exist
            return []
        if oid not in self._lines:
            if len(self._lines) > _MAX_CACHED_BLOBS:
                self._lines.clear()
            self._lines[oid] = split_lines(self._read(oid))
        return self._lines[oid]

    def _read(self, oid: ObjectId) -> bytes:
        """A huge file counts as one line, so that any two changes to it touch each other."""
        if self.repo.objects.is_huge(oid):
            return oid.encode()
        return self.repo.objects.read(oid) or b""

    def edits(self, old: ObjectId, new: ObjectId) -> list[Edit]:
        if old == new:
            return []
        if (old, new) not in self._edits:
            self._edits[old, new] = diff(self.lines(old), self.lines(new))
        return self._edits[old, new]


class FileHistory:
    """The changes to files, in the commits that `tip` reaches and `exclude` does not."""

    def __init__(self, blobs: BlobCache, tip: CommitId, exclude: CommitId) -> None:
        self._blobs = blobs
        self._repo = blobs.repo
        self._tip = tip
        self._exclude = exclude
        self._revisions: dict[str, list[Revision]] = {}  # by path, newest first
        self._renames: dict[CommitId, dict[str, str]] = {}

    def load(self, paths: Iterable[str]) -> None:
        """Read the history of several files in one walk, which is faster than one walk for each."""
        unread = [path for path in dict.fromkeys(paths) if path not in self._revisions]
        if not unread:
            return
        for path in unread:
            self._revisions[path] = []
        for commit, change in search.file_log(self._repo, unread, self._tip, self._exclude):
            self._revisions[change.path].append(Revision(commit, change))
        if self._repo.prefetch:
            blobs: list[BlobId] = []
            for path in unread:
                for revision in self._revisions[path][:MAX_REVISIONS]:
                    blobs += revision.change.blobs
            self._repo.prefetch(blobs)

    def revisions(self, path: str, before: CommitId | None = None) -> Iterator[Revision]:
        """The changes to a file, newest first and through renames. With `before`, only older ones."""
        followed = set()  # renames on parallel branches can form a circle
        while (path, before) not in followed:
            followed.add((path, before))
            for revision in self._under_one_name(path, before):
                old_file = self._renamed_from(revision) if revision.change.status == "A" else None
                if old_file:
                    yield Revision(revision.commit, revision.change._replace(status="R", old=old_file.old))
                    path = old_file.path
                    before = revision.commit
                    break
                yield revision
            else:
                return  # no rename, so there is no older name to continue with

    def ancestors(self, path: str) -> Iterator[str]:
        """The files that this one was made from, by a rename or by moving lines out of them, newest first."""
        seen = {path}
        while (source := self._made_from(path)) and source not in seen:
            yield source
            seen.add(source)
            path = source

    def _made_from(self, path: str) -> str | None:
        """The file that lost most of this one's text, in the commit that added this one."""
        additions = (each.commit for each in self._under_one_name(path, None) if each.change.status == "A")
        commit = next(additions, None)
        if not commit:
            return None
        patches = {patch.change.path: patch for patch in self._repo.patches([commit])[commit]}
        new_lines = set(patches[path].added) if path in patches else set()
        for other, patch in patches.items():
            moved = new_lines.intersection(patch.removed)
            if sum(map(len, moved)) > sum(map(len, new_lines - moved)):
                return other
        return None

    def commits_changing(
        self, path: str, blob: ObjectId, spans: Sequence[Span], before: CommitId | None = None
    ) -> Iterator[CommitId]:
        """The commits that changed these lines of `blob`, or their neighbours, newest first."""
        current_blob = blob
        current_spans = list(spans)  # where those lines are in `current_blob`
        for commit, change in self.revisions(path, before):
            if change.new != current_blob:  # a merge came between, so start again from `blob`
                across_merge = self._blobs.edits(blob, change.new)
                current_spans = [map_span(span, across_merge) for span in spans]
            backwards = self._blobs.edits(change.new, change.old)
            if _any_touches(backwards, current_spans):
                yield commit
            current_blob = change.old
            current_spans = [map_span(span, backwards) for span in current_spans]

    def _under_one_name(self, path: str, before: CommitId | None) -> list[Revision]:
        self.load([path])
        revisions = self._revisions[path]
        commits = [revision.commit for revision in revisions]
        start = commits.index(before) + 1 if before in commits else 0
        return revisions[start : start + MAX_REVISIONS]

    def _renamed_from(self, addition: Revision) -> FileChange | None:
        """The deletion in the same commit that makes this addition a rename, if there is one."""
        sha = addition.commit
        changes = self._repo.all_changes([sha])
        deletions = {change.path: change for change in changes if change.status == "D"}
        if not deletions:  # a cheap test first: finding renames reads blobs
            return None
        if sha not in self._renames:
            commit = self._repo.commit(sha)
            self._renames[sha] = search.find_renames(self._repo, self._repo.parent_tree(commit), commit.tree)
        old_path = self._renames[sha].get(addition.change.path, "")
        return deletions.get(old_path)


def _any_touches(edits: Sequence[Edit], spans: Sequence[Span]) -> bool:
    return any(any(map(edit.touches, spans)) for edit in edits)
