"""Compares the diffs of two commits. `change` is the one that is looked for, and `other` may contain it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from posixpath import basename

from backport.git import FileChange
from backport.git.objects import MISSING_MODE
from backport.history.diffs import in_tree
from backport.history.diffs.reader import DiffReader, LineCounts, same_sign, sample
from backport.model import Commit, CommitId

NEARLY_ALL = 0.8  # the share of its lines that counts as a whole change

_IDENTICAL_FILE_WEIGHT = 5  # in lines, for a file that both commits change to the very same bytes
_MAX_FILES_FOR_RENAMES = 100  # in a larger commit, no renamed file is looked for
_SAMPLED_FILES = 4
_WORD = re.compile(rb"\w{3,}")

CommitPair = tuple[CommitId, CommitId]  # a `change` and an `other`
_FilePair = tuple[FileChange, FileChange]  # what each of them does to one file


@dataclass
class Overlap:
    """How many of a change's lines another commit makes too. Lines that needed no change are not counted."""

    added: int = 0  # both commits add them
    removed: int = 0  # both commits remove them
    missing: dict[str, LineCounts] = field(default_factory=dict)  # by path
    overwritten: int = 0  # missing only because a later change in the same commit undid them

    @property
    def found(self) -> int:
        return self.added + self.removed

    @property
    def missing_count(self) -> int:
        return sum(len(lines) for lines in self.missing.values())

    @property
    def share(self) -> float:
        """The part of the change that is there, from 0 to 1.

        Only added lines count, if there are any: two different changes to one line remove the same line.
        """
        not_added = 0
        for lines in self.missing.values():
            not_added += sum(count > 0 for count in lines.values())
        if self.added or not_added:
            made = self.added + self.overwritten
            return made / (made + not_added)
        if self.missing_count:
            return self.removed / (self.removed + self.missing_count)
        return 1.0


def identical(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """Whether both commits turn the same bytes into the same bytes."""
    files = diffs.files(change)
    return bool(files) and files == diffs.files(other)


def same_lines(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """Whether both commits add and remove the same lines, in the same files."""
    ours = diffs.files(change)
    theirs = diffs.files(other)
    if ours.keys() != theirs.keys():
        return False
    return all(
        file == theirs[path] or diffs.delta(file) == diffs.delta(theirs[path]) for path, file in ours.items()
    )


def opposite(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """Whether one commit puts back exactly the bytes that the other replaced."""
    ours = diffs.files(change)
    theirs = diffs.files(other)
    if ours.keys() != theirs.keys():
        return False
    for path, file in ours.items():
        if file.old == file.new or (file.old, file.new) != (theirs[path].new, theirs[path].old):
            return False
    return True


def resembles(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """A quick test that rules out most unrelated pairs: do a few files share a quarter of the lines?"""
    return _share_a_quarter(diffs, _sample_shared_files(diffs, change, other))


def resembling(diffs: DiffReader, pairs: Iterable[CommitPair]) -> list[CommitPair]:
    """Those of these pairs for which `resembles` is true. This is faster than asking about each."""
    samples = {pair: _sample_shared_files(diffs, *pair) for pair in pairs}
    files: set[FileChange] = set()
    for ours, theirs in chain.from_iterable(samples.values()):
        if ours != theirs:
            files.update((ours, theirs))
    diffs.load_deltas(sorted(files))  # git unpacks the versions of one file faster in a row
    return [pair for pair, sampled in samples.items() if _share_a_quarter(diffs, sampled)]


def _sample_shared_files(diffs: DiffReader, change: CommitId, other: CommitId) -> list[_FilePair]:
    """What each commit does to a few of the files that both change."""
    ours = diffs.files(change)
    theirs = diffs.files(other)
    shared_paths = list(filter(theirs.__contains__, ours))
    return [(ours[path], theirs[path]) for path in sample(shared_paths, _SAMPLED_FILES)]


def _share_a_quarter(diffs: DiffReader, sampled: list[_FilePair]) -> bool:
    different = [(ours, diffs.delta(theirs)) for ours, theirs in sampled if ours != theirs]
    found = total = _IDENTICAL_FILE_WEIGHT * (len(sampled) - len(different))
    unchecked = sum(len(made) for _, made in different)
    for ours, made in different:
        if (found + unchecked) * 4 < total + unchecked:
            return False  # even if all the other lines match
        wanted = diffs.delta(ours)
        for line in wanted.keys() & made.keys():
            found += same_sign(wanted[line], made[line])
        total += len(wanted)
        unchecked -= len(made)
    return found * 4 >= total


def related(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """Whether two commits share at least a file name or a line, as even a rewritten pick does."""
    our_names = set(map(basename, diffs.files(change)))
    their_names = set(map(basename, diffs.files(other)))
    if not our_names or our_names & their_names:
        return True
    their_lines = {line.strip() for _, line in diffs.changed_lines(other)}
    return any(line.strip() in their_lines for _, line in diffs.changed_lines(change))


def shares_words(diffs: DiffReader, change: CommitId, other: CommitId) -> bool:
    """Whether a quarter of the words in the smaller of two diffs are in the other too, in any file."""
    ours = _words_of(diffs, change)
    theirs = _words_of(diffs, other)
    shared = ours & theirs
    return bool(shared) and 4 * len(shared) >= min(len(ours), len(theirs))


def _words_of(diffs: DiffReader, sha: CommitId) -> set[bytes]:
    return set(_WORD.findall(b"\n".join(line for _, line in diffs.changed_lines(sha))))


def overlap(diffs: DiffReader, change: CommitId, other: CommitId, *, reverse: bool = False) -> Overlap:
    """How much of `change` is in `other`. With `reverse`, how much of the revert of `change` is."""
    if not reverse:
        _load_differing_files(diffs, change, other)
    result = Overlap()
    for path, file in diffs.files(change).items():
        if reverse:
            file = FileChange(path, file.status, file.new_mode, file.old_mode, file.new, file.old)
        counterpart = diffs.files(other).get(path) or renamed_counterpart(diffs, file, change, other)
        if counterpart and (counterpart.old, counterpart.new) == (file.old, file.new):
            result.added += _IDENTICAL_FILE_WEIGHT
            continue
        made = diffs.delta(counterpart) if counterpart else {}
        not_made = {}
        for line, count in diffs.delta(file).items():
            if not same_sign(count, made.get(line, 0)):
                not_made[line] = count
            elif count > 0:
                result.added += 1
            else:
                result.removed += 1
        if not not_made:
            continue
        missing = diffs.unmade(file, not_made, other, counterpart.path if counterpart else path)
        if missing:
            result.missing[path] = missing
    return result


def _load_differing_files(diffs: DiffReader, change: CommitId, other: CommitId) -> None:
    """Read at once the files of `change` that `other` does not change alike, and their counterparts."""
    files = []
    for path, file in diffs.files(change).items():
        counterpart = diffs.files(other).get(path)
        if counterpart != file:
            files += [file, counterpart] if counterpart else [file]
    diffs.load_deltas(files)


def undoes(diffs: DiffReader, revert: CommitId, change: CommitId) -> bool:
    """Whether `revert` takes most of `change` out."""
    undone = overlap(diffs, change, revert, reverse=True)
    if undone.found or undone.missing_count:
        return undone.found > undone.missing_count
    return not diffs.files(change).keys().isdisjoint(diffs.files(revert))


def undone_share(diffs: DiffReader, change: Sequence[CommitId], later: Sequence[CommitId]) -> float:
    """The part of a change's lines that later commits reverse, from 0 to 1. Both may have several commits."""
    lines = diffs.net_lines(change)
    later_lines = diffs.net_lines(later)
    undone = [line for line, count in lines.items() if same_sign(-count, later_lines.get(line, 0))]
    return len(undone) / len(lines) if lines else 0.0


def makes_again(diffs: DiffReader, change: Sequence[CommitId], later: Sequence[Commit]) -> bool:
    """Whether later commits make nearly all of a change once more, because something had undone it."""
    lines = diffs.net_lines(change)
    later_lines = diffs.net_lines(commit.sha for commit in later)
    repeated = [line for line, count in lines.items() if same_sign(count, later_lines.get(line, 0))]
    if not lines or len(repeated) < NEARLY_ALL * len(lines):
        return False
    return not any(in_tree.is_applied(diffs, sha, later[0].parents[0]) for sha in change)


def cancel_out(diffs: DiffReader, change: Sequence[CommitId], later: Sequence[CommitId]) -> bool:
    """Whether later commits undo all of a change, and do nothing else."""
    if diffs.repo.changed_paths(change) != diffs.repo.changed_paths(later):
        return False
    return not diffs.net_lines([*change, *later]) and undoes_all(diffs, change, later)


def undoes_all(diffs: DiffReader, change: Sequence[CommitId], later: Sequence[CommitId]) -> bool:
    """Whether later commits put back all that a change replaced. They may make other changes elsewhere."""
    paths = diffs.repo.changed_paths(change)
    if not paths or not paths <= diffs.repo.changed_paths(later):
        return False
    if diffs.net_lines(change) and undone_share(diffs, change, later) < 1:
        return False
    # The same lines may be added in one place and removed in another, so let git check.
    before: dict[str, FileChange] = {}
    after: dict[str, FileChange] = {}
    for sha in reversed(change):
        before.update(diffs.files(sha))
    for sha in change:
        after.update(diffs.files(sha))
    for path, first in before.items():
        last = after[path]
        revert = FileChange(path, "M", last.new_mode, first.old_mode, last.new, first.old)
        if not in_tree.file_is_applied(diffs, revert, later[-1]):
            return False
    return True


def renamed_counterpart(
    diffs: DiffReader, file: FileChange, change: CommitId, other: CommitId
) -> FileChange | None:
    """The file of `other` that shares most lines with this one, if its branch has no file at this path."""
    ours = diffs.files(change)
    theirs = diffs.files(other)
    if len(theirs) > _MAX_FILES_FOR_RENAMES or diffs.repo.objects.entry(diffs.repo.tree_of(other), file.path):
        return None
    candidates = [candidate for path, candidate in theirs.items() if path not in ours]
    if file.old_mode == MISSING_MODE:  # a new file was not renamed, so at most its directory differs
        candidates = [each for each in candidates if basename(each.path) == basename(file.path)]
    diffs.load_deltas(candidates)
    best = None
    most_shared = 0
    for candidate in candidates:
        shared = len(diffs.delta(file).items() & diffs.delta(candidate).items())
        if shared > most_shared:
            best = candidate
            most_shared = shared
    return best
