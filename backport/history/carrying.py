"""Carrying: which source commits are inside a commit of a branch.

A commit carries a change if its diff has as much of the change as its message calls for:

    COPY     a trailer, or the same author and title     anything in common
    NAMED    any other plain statement                   a third of the lines
    NONE     nothing                                     every line, in its place

In each case the change's code must not be waiting to be applied. Changes are taken off the diff one by
one, newest first. So a line counts for only one change, and a line that a later change of a squashed batch
overwrote is not missing.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from posixpath import basename
from typing import NamedTuple

from backport.git.diffs import FileChange
from backport.git.objects import MISSING_MODE
from backport.history.claim_index import ClaimIndex, Naming, Strength
from backport.history.landings import DAY, CommitRange
from backport.history.lines import NEARLY_ALL, Diffs, Effect, new_entry, old_entry, same_sign
from backport.history.messages.references import Project
from backport.history.messages.reverts import is_revert
from backport.kinds import Role, merges_a_branch, role
from backport.model import Commit, CommitId, Evidence

SUBSTANTIAL = 1 / 3  # of a change's lines: more than chance gives, and more than an adaptation takes away
FEW_LINES = 3  # fewer may be the same by chance, where git cannot confirm their place
_HEAD_START = 90 * DAY  # a fix that is made on a release first reaches the source within this time
_DERIVED = (Role.NOTE, Role.LOCK, Role.VENDOR)  # each branch writes its own
_WORD = re.compile(rb"\w{3,}")


class Carried(NamedTuple):
    """How a commit of the branch carries a source commit."""

    evidence: Evidence
    is_copy: bool = False
    merge: CommitId | None = None  # it came inside this merge commit, which was taken as one
    left_out: float = 0.0  # the share of its code that one of our own picks lacks
    is_certain: bool = True  # if not, the diff has nearly all of it and the rest conflicts


Contents = dict[CommitId, Carried]


@dataclass
class _Coverage:
    """How many of a change's lines a diff has. Lines that needed no change are not counted."""

    added: int = 0
    removed: int = 0
    missing: dict[FileChange, list[bytes]] = field(default_factory=dict)
    not_added: int = 0
    shown: int = 0  # the added lines that no later change has overwritten

    @property
    def found(self) -> int:
        return self.added + self.removed

    @property
    def share(self) -> float:
        """Only added lines count, if there are any: any two changes to one line remove the same line."""
        if self.added or self.not_added:
            return self.added / (self.added + self.not_added)
        return self.found / (self.found + sum(map(len, self.missing.values()))) if self.missing else 1.0


class Carrying:
    """The contents of the commits in `own`. A pick among `ours` came from a work branch, so it is exact."""

    def __init__(
        self,
        own: CommitRange,
        source: CommitRange,
        project: Project,
        diffs: Diffs,
        claims: ClaimIndex,
        ours: Collection[CommitId],
    ) -> None:
        self.own = own
        self.source = source
        self.project = project
        self.diffs = diffs
        self.claims = claims
        self._ours = ours
        self._readings: dict[CommitId, _Reading] = {}
        self._complete: set[CommitId] = set()

    def prepare(self, source_shas: Collection[CommitId]) -> None:
        """Ask git at once for the files that `carriers` will need for these commits."""
        claimants = [each for sha in source_shas for each in self.claims.claimants(sha)]
        named = [each for sha in dict.fromkeys(claimants) for each in self.claims.named_by(sha)]
        self.diffs.load([*source_shas, *claimants, *named])

    def carriers(self, source_sha: CommitId, *, named_only: bool) -> dict[CommitId, Carried]:
        """The branch's commits that carry a commit, oldest first. It need not be one of the source's."""
        shas = {*self.claims.claimants(source_sha)}
        for each in () if named_only else dict.fromkeys([source_sha, self.source.landing(source_sha)]):
            shas.update(self._similar_commits(each, unless=shas))
        found = {}
        for sha in sorted(shas - {source_sha}, key=self.own.position):
            carried = self._carried(source_sha, sha)
            if carried and carried.is_certain:
                found[sha] = carried
        return found

    def contents(self, sha: CommitId) -> Contents:
        """All that a commit of the branch carries, in the source's order."""
        reading = self._named(sha)
        if sha not in self._complete:
            self._complete.add(sha)
            self._add_unnamed(reading)
            self._add_left_out(reading)
        return {each: reading.contents[each] for each in sorted(reading.contents, key=self.source.position)}

    def own_share(self, sha: CommitId) -> float:
        """The part of a commit's lines that belongs to no change which it carries."""
        self.contents(sha)
        return self._readings[sha].unexplained_share()

    def counterpart(self, file: FileChange, source_sha: CommitId, sha: CommitId) -> FileChange | None:
        """What a commit of the branch does to a change's file, which may have another name there."""
        return self._named(sha).counterpart(file, source_sha)

    def _carried(self, source_sha: CommitId, sha: CommitId) -> Carried | None:
        if source_sha in self._named(sha).contents:
            return self._named(sha).contents[source_sha]
        if source_sha in self.source.commits or source_sha in self._picked_in(sha):
            return self.contents(sha).get(source_sha)
        return self._judge(source_sha, _Reading(self.diffs, self.own.commits[sha]))

    # Taking changes off a diff

    def _named(self, sha: CommitId) -> "_Reading":
        """A commit, without the changes that it names. A merge carries only what its commits do not."""
        if sha not in self._readings:
            reading = self._readings[sha] = _Reading(self.diffs, self.own.commits[sha])
            self._take(reading, self._named_by(sha))
        return self._readings[sha]

    def _named_by(self, sha: CommitId) -> list[CommitId]:
        named = dict.fromkeys([*self.claims.named_by(sha), *self._picked_in(sha)])
        inner = self.own.brought_by(sha)[:-1]
        if not inner:
            return list(named)

        def is_inside(source_sha: CommitId) -> bool:
            parts = self.source.parts(source_sha)
            if parts:
                return any(map(is_inside, parts))
            return any(self._carried(source_sha, each) for each in self._narrowed(source_sha, inner))

        return [each for each in named if not is_inside(each)]

    def _narrowed(self, source_sha: CommitId, shas: Collection[CommitId]) -> list[CommitId]:
        claimants = self.claims.claimants(source_sha)
        candidates = [*claimants, *self._similar_commits(source_sha, unless=claimants)]
        return [sha for sha in candidates if sha in shas]

    def _picked_in(self, sha: CommitId) -> list[CommitId]:
        return self.claims.picked_in(sha) if sha in self._ours else []

    def _take(self, reading: "_Reading", candidates: Sequence[CommitId]) -> None:
        """Take off those of the candidates that the diff has. Each one taken may uncover another."""
        self.diffs.load([reading.sha, *candidates])
        waiting = sorted(candidates, key=lambda each: self._priority(each, reading.commit))
        while waiting:
            count = len(reading.contents)
            for sha in waiting:
                carried = None if sha in reading.contents else self._judge(sha, reading)
                if carried and carried.is_certain:
                    reading.take(sha, carried, self.source.parts(sha))
            waiting = [sha for sha in waiting if sha not in reading.contents]
            if len(reading.contents) == count:
                return

    def _priority(self, source_sha: CommitId, commit: Commit) -> tuple[int, int, int]:
        """Of two changes with the same lines: the named one, and else the last that had landed by then."""
        strength = self.claims.naming(source_sha, commit.sha).strength
        position = self.source.position(source_sha)
        if self.source.landed_at(source_sha) > commit.time:
            return -min(strength, Strength.NAMED), 1, position
        return -min(strength, Strength.NAMED), 0, -position

    def _add_unnamed(self, reading: "_Reading") -> None:
        """A merge has no lines of its own, and to revert a pick is not to pick the source's revert of it."""
        commit = reading.commit
        if len(commit.parents) != 1 or (not reading.contents and is_revert(commit, self.project)):
            return
        paths = reading.unexplained_paths()
        if not paths:
            return
        index = self.diffs.index_of(self.source)
        touching = {sha for path in paths for sha in index.get(path, ())}
        merges = {self.source.landing(sha) for sha in touching} - touching
        merges = {merge for merge in merges if self._are_parts_in(merge, reading.sha)}
        self.diffs.load(merges)
        similar = self._resembling([(sha, reading.sha) for sha in touching | merges])
        candidates = [sha for sha, _ in similar if sha not in reading.contents and sha != reading.sha]
        self._take(reading, list(dict.fromkeys([*self._named_by(reading.sha), *candidates])))
        for sha in sorted(candidates, key=lambda each: self._priority(each, commit)):
            carried = None if sha in reading.contents else self._judge(sha, reading)
            if carried:
                reading.take(sha, carried, self.source.parts(sha))

    def _are_parts_in(self, merge: CommitId, sha: CommitId) -> bool:
        """Whether a commit may be a PR of several commits, squashed."""
        parts = self.source.parts(merge)
        return len(parts) > 1 and all(self._shares_files(part, sha) for part in parts)

    def _add_left_out(self, reading: "_Reading") -> None:
        """Our own pick counts whatever became of it, so that a person is told what it lacks."""
        for sha in self._picked_in(reading.sha):
            if sha not in reading.contents:
                if self.claims.is_taken_back(sha, reading.sha):
                    left_out = 1.0
                elif self.claims.is_resolved(sha, reading.sha):
                    left_out = 0.0
                else:
                    left_out = reading.left_out(sha, reading.coverage(sha), counts_untouched=True)
                carried = Carried(Evidence("trailer", reading.sha), left_out=left_out)
                reading.record(sha, carried, self.source.parts(sha))

    # The rule

    def _judge(self, sha: CommitId, reading: "_Reading") -> Carried | None:
        """Whether what is left of a diff carries a source commit."""
        if self._came_by_forward_merge(sha) or reading.sha in self.source.brought_by(sha):
            return None
        naming = self.claims.naming(sha, reading.sha)
        if self.source.parts(sha) and naming.strength is not Strength.COPY:
            naming = naming._replace(strength=Strength.NONE)  # else its commits are judged one by one
        is_copy = naming.strength is Strength.COPY
        carried = Carried(Evidence(naming.kind, reading.sha, naming.partial), is_copy)
        if reading.is_identical(sha):
            return _with_kind(carried, naming, "patch-id")
        is_ours = sha in self._picked_in(reading.sha)
        if is_copy and not is_ours and self.diffs.files(sha).keys() == reading.files.keys():
            return carried
        coverage = reading.coverage(sha)
        if naming.strength is Strength.NONE:
            return self._by_content(sha, reading, coverage, carried)
        if not (reading.is_related(sha) if is_copy else coverage.found and coverage.share >= SUBSTANTIAL):
            return None
        if is_ours:
            is_free = self.claims.is_resolved(sha, reading.sha)
            is_whole = is_free or reading.left_out(sha, coverage, counts_untouched=True) < SUBSTANTIAL
        elif naming.kind == "forward-port":  # a port with a new fix inside is more than the branch has
            is_whole = not reading.left_out(sha, coverage, counts_untouched=True)
        else:
            is_whole = reading.left_out(sha, coverage) < NEARLY_ALL
        return carried if is_whole else None

    def _came_by_forward_merge(self, source_sha: CommitId) -> bool:
        """The source has such a commit from this branch, so it is the original of no other."""
        return source_sha in self.own.commits and self.source.top(source_sha) not in self.own.commits

    def _by_content(
        self, sha: CommitId, reading: "_Reading", coverage: _Coverage, carried: Carried
    ) -> Carried | None:
        if not coverage.found or coverage.share < NEARLY_ALL:
            return None
        if (
            coverage.added and not coverage.shown
        ):  # a later change overwrites all of it, so it may never have been there
            return None
        effect = reading.effect(sha)
        if effect is Effect.APPLIES:  # the same lines in another place, or a part of them
            return None
        if coverage.missing:
            is_enough = coverage.found >= 2 * FEW_LINES and effect is Effect.CONFLICTS
            evidence = Evidence("content", reading.sha, partial=True)
            return Carried(evidence, is_certain=False) if is_enough else None
        if (
            effect is Effect.CONFLICTS
            and coverage.found < FEW_LINES
            and not (coverage.added and coverage.removed)
        ):
            return None
        is_exact = self.diffs.lines(self.diffs.files(sha).values()) == self.diffs.lines(
            reading.files.values()
        )
        return _with_kind(carried, Naming(carried.evidence.kind), "patch-id" if is_exact else "content")

    # Candidates that no message names

    def _similar_commits(self, source_sha: CommitId, unless: Collection[CommitId]) -> list[CommitId]:
        index = self.diffs.index_of(self.own)
        files = _counted_files(self.diffs.files(source_sha).values())
        touching = {sha for file in files for sha in index.get(file.path, ()) if sha not in unless}
        return [sha for _, sha in self._resembling([(source_sha, sha) for sha in touching])]

    def _resembling(self, pairs: Iterable[tuple[CommitId, CommitId]]) -> list[tuple[CommitId, CommitId]]:
        """The pairs of a change and a commit whose own diff has a substantial part of its main lines."""
        shared = {}
        for source_sha, sha in pairs:
            if self._may_precede(source_sha, sha) and self._shares_files(source_sha, sha):
                files = self.diffs.files(sha)
                ours = self._main_files(source_sha)
                shared[source_sha, sha] = [(file, files[file.path]) for file in ours if file.path in files]
        samples = {pair: files[0] for pair, files in shared.items()}
        self.diffs.load_deltas(file for files in samples.values() for file in files)
        return [pair for pair, files in shared.items() if self._share_lines(files)]

    def _share_lines(self, pairs: Sequence[tuple[FileChange, FileChange]]) -> bool:
        found = total = 0
        for ours, theirs in pairs:
            wanted, made = self.diffs.delta(ours), self.diffs.delta(theirs)
            found += sum(same_sign(wanted[line], made[line]) for line in wanted.keys() & made.keys())
            total += len(wanted)
            if total and not found and total > FEW_LINES:  # most pairs end at their first file
                return False
        return found >= SUBSTANTIAL * total

    def _shares_files(self, source_sha: CommitId, sha: CommitId) -> bool:
        files = self._main_files(source_sha)
        changed = self.diffs.files(sha)
        if 2 * len(changed) < len(files):
            return False
        shared = sum(file.path in changed for file in files)
        return shared > 0 and 2 * shared >= len(files)

    def _main_files(self, sha: CommitId) -> list[FileChange]:
        return self.diffs.main_files(sha) or list(self.diffs.files(sha).values())

    def _may_precede(self, source_sha: CommitId, sha: CommitId) -> bool:
        """The squashed merge of a release has that release's lines, and is the original of none."""
        commit = self.diffs.repo.commit(source_sha)
        is_in_time = self.own.commits[sha].time >= earliest_backport_time(commit)
        return is_in_time and not (" into " in commit.subject and merges_a_branch(commit.subject))


class _Reading:
    """The diff of one commit of the branch, without the changes that have been taken off it."""

    def __init__(self, diffs: Diffs, commit: Commit) -> None:
        self.commit = commit
        self.sha = commit.sha
        self.contents: Contents = {}
        self._diffs = diffs
        self._taken: list[CommitId] = []
        self._pending: list[CommitId] = []  # taken, but their lines were not needed yet
        self._taken_lines: dict[str, Counter[bytes]] = {}

    @property
    def files(self) -> dict[str, FileChange]:
        return self._diffs.files(self.sha)

    def record(self, sha: CommitId, carried: Carried, parts: Sequence[CommitId]) -> None:
        self.contents[sha] = carried
        for part in parts:
            self.contents.setdefault(part, carried._replace(merge=sha))

    def take(self, sha: CommitId, carried: Carried, parts: Sequence[CommitId]) -> None:
        self.record(sha, carried, parts)
        self._taken.append(sha)
        self._pending.append(sha)

    def is_identical(self, sha: CommitId) -> bool:
        """Whether the whole diff is this change's: both turn the same bytes into the same bytes."""
        return not self._taken and bool(self.files) and self.files == self._diffs.files(sha)

    def is_related(self, sha: CommitId) -> bool:
        """Whether the diff shares a file's name or many words with a change, as even a rewrite does."""
        files = self._diffs.files(sha)
        if not files or set(map(basename, files)) & set(map(basename, self.files)):
            return True
        ours, theirs = self._words(files.values()), self._words(self.files.values())
        return bool(ours & theirs) and len(ours & theirs) >= SUBSTANTIAL * min(len(ours), len(theirs))

    def coverage(self, sha: CommitId) -> _Coverage:
        coverage = _Coverage()
        for file in _counted_files(self._diffs.files(sha).values()):
            counterpart = self.counterpart(file, sha)
            delta = self._diffs.delta(file)
            if not delta:
                self._cover_whole_file(coverage, file, counterpart)
                continue
            path = counterpart.path if counterpart else file.path
            made = self._diffs.delta(counterpart) if counterpart else {}
            taken = self._taken_from(path)
            for line, count in delta.items():
                if same_sign(count, made.get(line, 0) - taken[line]):
                    coverage.added += count > 0
                    coverage.removed += count < 0
                    coverage.shown += count > 0 and made.get(line, 0) > 0
                elif same_sign(count, self._shortfall(file, path, line) + taken[line]):
                    coverage.missing.setdefault(file, []).append(line)
                    coverage.not_added += count > 0
        return coverage

    def left_out(self, sha: CommitId, coverage: _Coverage, *, counts_untouched: bool = False) -> float:
        """The share of a change's code that is missing although it would apply.

        With `counts_untouched`, also that in existing files where the diff does nothing like it.
        """
        files = self._diffs.main_files(sha)
        left_out = 0
        least = 0.0  # to leave out a whole file is substantial, however few its lines
        for file in filter(coverage.missing.__contains__, files):
            current = self._diffs.entry(self.sha, file.path)
            made = self.files.get(file.path)
            is_unrelated = not made or (
                file.status == "M" and self._words([made]).isdisjoint(self._words([file]))
            )
            is_untouched = current.mode != MISSING_MODE and is_unrelated
            applies = not self._is_moved(file, sha) and self._diffs.effect(file, current) is Effect.APPLIES
            if applies or (counts_untouched and is_untouched):
                left_out += len(coverage.missing[file])
            if counts_untouched and is_untouched:
                least = SUBSTANTIAL
        return left_out and max(left_out / self._diffs.size(files), least)

    def effect(self, sha: CommitId) -> Effect:
        """What picking a change would do, in the files that no change which was taken off has touched."""
        files = _counted_files(self._diffs.files(sha).values())
        own = [file for file in files if not self._taken_from(file.path) and not self._is_moved(file, sha)]
        effect = self._diffs.effect_on(own, self.sha)
        if effect is not Effect.EMPTY or len(own) == len(files):
            return effect
        is_in_place = self._diffs.effect_on(files, self.sha) is Effect.EMPTY
        return Effect.EMPTY if is_in_place else Effect.CONFLICTS

    def counterpart(self, file: FileChange, sha: CommitId) -> FileChange | None:
        """If the branch has no file at this path, the changed file that shares most lines with it."""
        if file.path in self.files or self._diffs.entry(self.sha, file.path).mode != MISSING_MODE:
            return self.files.get(file.path)
        others = [each for path, each in self.files.items() if path not in self._diffs.files(sha)]
        if file.status == "A":  # a new file was not renamed, so at most its directory differs
            others = [each for each in others if basename(each.path) == basename(file.path)]
        lines = self._diffs.delta(file).items()
        shared = {each: len(lines & self._diffs.delta(each).items()) for each in _counted_files(others)}
        return max(filter(shared.__getitem__, shared), key=shared.__getitem__, default=None)

    def unexplained_paths(self) -> list[str]:
        """The files with lines that no change which was taken off has made."""
        alike = {file for sha in self._taken for file in self._diffs.files(sha).values()}
        files = [file for file in _counted_files(self.files.values()) if file not in alike]
        return [file.path for file in files if not self._taken or self._unexplained_in(file)]

    def unexplained_share(self) -> float:
        files = _counted_files(self.files.values())
        return sum(map(self._unexplained_in, files)) / max(self._diffs.size(files), 1)

    def _unexplained_in(self, file: FileChange) -> int:
        taken = self._taken_from(file.path)
        return sum(same_sign(count, count - taken[line]) for line, count in self._diffs.delta(file).items())

    def _cover_whole_file(
        self, coverage: _Coverage, file: FileChange, counterpart: FileChange | None
    ) -> None:
        """For a change that adds and removes no line, git's merge has to tell."""
        if self._diffs.unmade(file, self._diffs.entry(self.sha, file.path)):
            coverage.missing[file] = [b""]
        elif counterpart and self._diffs.effect(file, old_entry(counterpart)) is not Effect.EMPTY:
            coverage.removed += self._diffs.effect(file, new_entry(counterpart)) is Effect.EMPTY

    def _shortfall(self, file: FileChange, path: str, line: bytes) -> int:
        """How many more of a line the change leaves than the commit's file has."""
        current = self._diffs.entry(self.sha, path)
        return self._diffs.count(new_entry(file))[line] - self._diffs.count(current)[line]

    def _is_moved(self, file: FileChange, sha: CommitId) -> bool:
        counterpart = self.counterpart(file, sha)
        return counterpart is not None and counterpart.path != file.path

    def _taken_from(self, path: str) -> Counter[bytes]:
        while self._pending:
            sha = self._pending.pop()
            for file in _counted_files(self._diffs.files(sha).values()):
                counterpart = self.counterpart(file, sha) or file
                self._taken_lines.setdefault(counterpart.path, Counter()).update(self._diffs.delta(file))
        return self._taken_lines.get(path) or Counter()

    def _words(self, files: Iterable[FileChange]) -> set[bytes]:
        lines = self._diffs.lines(_counted_files(files))
        return set(_WORD.findall(b"\n".join(line for _, line in lines)))


def earliest_backport_time(commit: Commit) -> int:
    """The earliest time at which another branch is likely to have made this commit's change."""
    seconds = commit.author_date.partition(" ")[0]
    return min(int(seconds) if seconds.isdigit() else 0, commit.time) - _HEAD_START


def _counted_files(files: Iterable[FileChange]) -> list[FileChange]:
    """The files that people wrote for a change. If it has none, all count."""
    files = list(files)
    return [file for file in files if role(file.path) not in _DERIVED] or files


def _with_kind(carried: Carried, naming: Naming, kind: str) -> Carried:
    """Give evidence that rests on no message its kind."""
    if naming.kind != "content":
        return carried
    return carried._replace(evidence=Evidence(kind, carried.evidence.commit))
