"""Does this commit's diff hold that source change?"""

from collections.abc import Callable

from backport.history.content import Overlap
from backport.history.records import Records

DAY = 86400
_BORNE_OUT = 1 / 3  # of a claimed change's lines; the rest may have been adapted to the branch
_NEARLY = 0.8
_FARTHEST = 1000  # source commits between two changes of one batch
_TELLING = 3  # lines; fewer may be the same by chance


class Judge:
    """`claimed` tells whether a commit's message names a change."""

    def __init__(self, records: Records, claimed: Callable[[str, str], bool]) -> None:
        self.source, self.content = records.source, records.content
        self._records, self._claimed = records, claimed
        self._settlements: dict[tuple[str, str], Overlap] = {}
        self._undoings: dict[tuple[str, str], dict[str, list[tuple[str, bytes]]]] = {}
        self._overlaps: dict[tuple[str, str], Overlap] = {}
        self._contained: dict[tuple[str, str], bool] = {}

    def bears_out(self, change: str, holder: str) -> bool:
        """Whether the diff is enough to believe a message that names the change."""
        if self.content.identical(change, holder):
            return True
        overlap = self._overlap(change, holder)
        if not (overlap.found or overlap.lacking or overlap.overwritten):
            return self._has_no_lines_left(change, holder)
        return overlap.share >= _BORNE_OUT or self._settled(change, holder).share >= _BORNE_OUT

    def _has_no_lines_left(self, change: str, holder: str) -> bool:
        """For a change that moves lines, sets a mode, or removes what its own batch added."""
        there = self.content.is_in(change, holder)
        return self.content.related(change, holder) if there is None else there

    def contains(self, change: str, holder: str) -> bool:
        """Whether the diff makes all of the change, whatever the message says."""
        key = change, holder
        if key not in self._contained:
            self._contained[key] = self.content.identical(*key) or self._contains(*key)
        return self._contained[key]

    def _contains(self, change: str, holder: str) -> bool:
        if not self.content.resembles(change, holder):
            return False
        overlap = self._settled(change, holder)
        if overlap.lacking:
            return False
        if overlap.overwritten:
            return overlap.found >= _TELLING or bool(overlap.removed)
        there = self.content.is_in(change, holder)  # the same lines may stand in another place
        if there is None:
            return overlap.found >= _TELLING or bool(overlap.added and overlap.removed)
        parents = self.source.repo.commit(holder).parents
        return there and bool(overlap.found or not (parents and self.content.is_in(change, parents[0])))

    def nearly_contains(self, change: str, holder: str) -> bool:
        """Whether the diff makes most of the change, as a pick does whose conflicts were settled by hand."""
        if not self.content.resembles(change, holder):
            return False
        overlap = self._settled(change, holder)
        done = overlap.found + overlap.overwritten
        return (
            overlap.found >= 2 * _TELLING and min(overlap.share, done / (done + overlap.lacking)) >= _NEARLY
        )

    def _overlap(self, change: str, holder: str) -> Overlap:
        if (change, holder) not in self._overlaps:
            self._overlaps[change, holder] = self.content.overlap(change, holder)
        return self._overlaps[change, holder]

    def _settled(self, change: str, holder: str) -> Overlap:
        """The overlap, less the lines that later source changes in the same commit overwrote."""
        todo = [change]  # a stack, since hundreds of changes may each overwrite the one before
        while (change, holder) not in self._settlements:
            undone = self._undone(todo[-1], holder)
            if unsettled := [later for later in undone if (later, holder) not in self._settlements]:
                todo.append(unsettled[0])
                continue
            overlap = self._overlap(todo[-1], holder)
            gone = {line for later, lines in undone.items() if self._stands(later, holder) for line in lines}
            missing = {
                path: rest
                for path, lines in overlap.missing.items()
                if (rest := {line: count for line, count in lines.items() if (path, line) not in gone})
            }
            self._settlements[todo.pop(), holder] = Overlap(
                overlap.added, overlap.removed, missing, len(gone)
            )
        return self._settlements[change, holder]

    def _undone(self, change: str, holder: str) -> dict[str, list[tuple[str, bytes]]]:
        """For each later source change, the lines of this one that it undoes and the commit lacks."""
        if (change, holder) not in self._undoings:
            missing, undone = self._overlap(change, holder).missing, {}
            shared = missing.keys() & self.content.files(holder).keys()
            for later in self._later(change, holder, set(missing)) if shared else ():
                files = self.content.files(later)
                undone[later] = [
                    (path, line)
                    for path in missing.keys() & files.keys()
                    for line, count in self.content.delta(files[path]).items()
                    if count * missing[path].get(line, 0) < 0
                ]
            self._undoings[change, holder] = {later: lines for later, lines in undone.items() if lines}
        return self._undoings[change, holder]

    def _stands(self, later: str, holder: str) -> bool:
        """Whether a later change left a trace in the commit, itself or through those that overwrote it."""
        overlap = self._settlements[later, holder]
        traced = overlap.found or overlap.overwritten or self._claimed(later, holder)
        return bool(traced) and overlap.share >= _NEARLY

    def _later(self, change: str, holder: str, paths: set[str]) -> list[str]:
        """Source commits after `change` that could be in `holder` too, and touch one of these paths."""
        position = self.source.positions.get(change)
        if position is None or self._records.is_single(holder):
            return []
        until, theirs = self.source.repo.commit(holder).time + DAY, self.content.files(holder).keys()
        commits = list(self.source.commits.values())[position + 1 :]
        shas = [commit.sha for commit in commits if commit.time <= until and len(commit.parents) == 1]
        del shas[_FARTHEST:]
        self.content.load(shas)
        touched = ((sha, self.content.files(sha).keys()) for sha in shas)
        return [
            sha for sha, own in touched if not own.isdisjoint(paths) and 2 * len(own & theirs) >= len(own)
        ]
