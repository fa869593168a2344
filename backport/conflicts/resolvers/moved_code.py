"""Finds by content where the release has the lines that a pick changes, if they are in another file."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from backport.conflicts.edits import split_lines
from backport.conflicts.formats.changelog import is_changelog
from backport.conflicts.formats.imports import is_import
from backport.conflicts.formats.pins import is_vendored
from backport.conflicts.hunks import Hunk, Target
from backport.conflicts.resolvers.protocol import ConflictedPick, Move
from backport.conflicts.resolvers.text import line_end_of, without_doubled_imports
from backport.git import FileChange
from backport.model import Entry

RULE = "moved code"
MIN_LETTERS = 12  # that must match, in a file that is known to have the moved code
_MIN_LETTERS_ELSEWHERE = 40  # in any other file
_MAX_HUNKS = 100
_MAX_FILES = 5000


def find_moves(pick: ConflictedPick, path: str, hunks: Sequence[Hunk]) -> list[Move]:
    """The file of the release that each hunk belongs in, for those that have exactly one.

    A file that has the same lines on the source branch too is a copy, and is not where they moved from.
    """
    if not 0 < len(hunks) <= _MAX_HUNKS or is_vendored(path) or is_changelog(path):
        return []
    code_hunks = [hunk for hunk in hunks if not _changes_only_imports(path, hunk)]
    targets = {}
    places: dict[int, list[tuple[int, str]]] = {}  # by the hunk's first line: how much matches in each file
    for file, data in _candidates(pick, path, code_hunks):
        targets[file.path] = Target(split_lines(data))
        on_source = Target(split_lines(pick.repo.objects.read_text(file.new) or b""))
        for hunk in code_hunks:
            match = targets[file.path].find(hunk, _MIN_LETTERS_ELSEWHERE)
            copy = on_source.find(hunk, match.letters) if match else None
            if match and not copy:
                places.setdefault(hunk.edit.start, []).append((match.letters, file.path))

    destinations = {}
    for start, matches in places.items():
        best, *others = sorted(matches, reverse=True)
        if not others or others[0][0] < best[0]:
            destinations[start] = best[1]
    # Short hunks and imports follow the rest, if that all goes to one file.
    paths = set(destinations.values())
    if len(paths) == 1:
        [only] = paths
        for hunk in hunks:
            if targets[only].find(hunk, MIN_LETTERS):
                destinations[hunk.edit.start] = only
    return [Move(destinations[hunk.edit.start], hunk) for hunk in hunks if hunk.edit.start in destinations]


def _changes_only_imports(path: str, hunk: Hunk) -> bool:
    return all(is_import(path, line) for line in hunk.removed + hunk.added if line.strip())


def _candidates(pick: ConflictedPick, path: str, hunks: Sequence[Hunk]) -> Iterator[tuple[FileChange, bytes]]:
    """The release's files of the same type that differ on the source, and have a long line of a hunk."""
    clues = set()
    for hunk in hunks:
        for lines in (hunk.removed, hunk.before[-2:], hunk.after[:2]):
            clues.add(max((line.strip() for line in lines), key=len, default=b""))
    clues = {clue for clue in clues if len(clue) >= MIN_LETTERS}
    if not clues:
        return
    suffix = PurePosixPath(path).suffix
    files = []
    for file in pick.differences_from_source():
        is_other_file = file.path != path and file.old_mode.startswith("100")
        if is_other_file and PurePosixPath(file.path).suffix == suffix and not is_vendored(file.path):
            files.append(file)
    files = files[:_MAX_FILES]
    if pick.repo.prefetch:
        pick.repo.prefetch(file.old for file in files)
    for file in files:
        data = pick.repo.objects.read_text(file.old) or b""
        if any(clue in data for clue in clues) and pick.may_edit(file.path):
            yield file, data


def with_moves(pick: ConflictedPick, path: str, current: Entry | None, hunks: Sequence[Hunk]) -> Entry | None:
    """A file with the hunks that were found to belong in it. None if they do not all fit."""
    data = pick.read(current)
    if not current or data is None:
        return None
    before = split_lines(data)
    lines = Target(before).apply(hunks, MIN_LETTERS)
    if lines is None:
        return None
    text = b"".join(without_doubled_imports(path, lines, before, []))
    if line_end_of(data) == b"\r\n":
        text = text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return Entry(current.mode, pick.repo.objects.write_blob(text))
