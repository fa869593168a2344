"""The resolvers: one class for each kind of conflicting file. `proposal.RESOLVERS` has their order."""

import re
from collections.abc import Sequence

from backport.conflicts.edits import split_lines
from backport.conflicts.formats.changelog import is_changelog, version_in_path
from backport.conflicts.hunks import Target, hunks_between, with_hunks
from backport.conflicts.resolvers import changelog_entries, moved_code
from backport.conflicts.resolvers.line_rules import LACKING_LINES_RULE
from backport.conflicts.resolvers.protocol import ConflictedPick, Move, Resolution
from backport.conflicts.resolvers.text import ResolvedText, line_end_of, resolve_text, three_way
from backport.git.tree_builder import KEPT_RULE
from backport.model import Conflict, Entry

_REGULAR_FILE_MODES = "100"  # the start of 100644 and 100755
_TEST_PATH = r"""(?x)
      (?:^|/)(?:tests?|testing|testdata|test-data|__tests__|spec)/  # in a test directory
    | (?:^|/)test_[^/]*$                                            # test_a.py
    | [_.](?:test|spec)\.\w+$                                       # a_test.go, a.spec.ts
"""


class KeptByConfig:
    """The path is in the config's `keep`: the release's version stays."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return pick.config.keeps(conflict.path)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return Resolution({conflict.path: pick.on_release(conflict.path)}, KEPT_RULE)


class Generated:
    """The path is in the config's `generated`: its command resolves it, from the release's version."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return pick.config.command_for(conflict.path) is not None

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        if not pick.regenerates:
            return None
        return Resolution({conflict.path: pick.on_release(conflict.path)}, "regenerated")


class ResolvedOnOtherRelease:
    """A person resolved the same conflict on another release branch, and their version applies here."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return conflict.path in pick.on_other_releases()

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return pick.on_other_releases()[conflict.path]


class MovedDirectory:
    """The pick adds a file to a directory that has another name on the release: follow git's suggestion."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return conflict.kind == "file location"

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        suggested = pick.in_merge(conflict.path)
        if not suggested:
            return None
        if version_in_path(conflict.path):  # a release filed the older fragments there
            for change in pick.repo.all_changes([pick.commit.sha]):
                if change.new == suggested.oid and not pick.on_release(change.path):
                    return Resolution({conflict.path: None, change.path: suggested}, "changelog fragment")
        return Resolution({conflict.path: suggested}, "moved directory")


class ChangedOnBothSides:
    """The pick and the release changed the same file: merge it as text."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.ours and conflict.theirs)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return merge_as_text(pick, conflict)


class MissingOnRelease:
    """The pick changes a file that the release lacks: apply it where that code is, or leave it out."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.theirs and not conflict.ours)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        path = conflict.path
        # Git does not see a rename when the file has changed too much since.
        for old_path in pick.history.older_names(path):
            ours = pick.on_release(old_path)
            if ours and ours == pick.in_merge(old_path):
                moved = Conflict(old_path, "content", conflict.base, ours, conflict.theirs)
                merged = merge_as_text(pick, moved)
                if not merged:
                    return None
                return Resolution({path: None, **merged.entries}, "moved file", merged.moves)
        sides = _read_sides(pick, conflict.base, conflict.theirs)
        if sides:
            _, (base, theirs) = sides
            moves, rest = _split_off_moves(pick, path, base, b"", theirs)
            if moves:
                rule = moved_code.RULE if rest == base else f"{moved_code.RULE}, {LACKING_LINES_RULE}"
                return Resolution({path: None}, rule, moves)
        added_on_source = any(revision.change.status == "A" for revision in pick.history.revisions(path))
        if not added_on_source:
            return Resolution({path: None}, "deleted on the release")
        kind = "test" if re.search(_TEST_PATH, path) else "file"
        return Resolution({path: None}, f"{kind} that the release never had")


class DeletedByPick:
    """The pick deletes a file that is different on the release: delete it."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.ours and not conflict.theirs)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return Resolution({conflict.path: None}, "deleted by the pick")


class AddedOnBothSides:
    """The pick and the release added the same path: keep the release's if only trailing space differs."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.ours and conflict.theirs and not conflict.base)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        ours = pick.read(conflict.ours)
        theirs = pick.read(conflict.theirs)
        if not ours or not theirs or ours == theirs:  # with equal content, the modes conflict
            return None
        if _without_trailing_space(ours) != _without_trailing_space(theirs):
            return None
        return Resolution({conflict.path: conflict.ours}, "trailing space")


def merge_as_text(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """None unless all three sides are regular text files that the clone has, and they can be merged."""
    sides = _read_sides(pick, conflict.base, conflict.ours, conflict.theirs)
    if not sides:
        return None
    modes, (base, ours, theirs) = sides
    path = conflict.path
    moves: Sequence[Move] = ()
    merged = _merge_changelog(pick, path, base, ours, theirs)
    merged = merged or resolve_text(pick.repo, path, base, ours, theirs)
    if not merged or LACKING_LINES_RULE in merged.rules:
        moves, rest = _split_off_moves(pick, path, base, ours, theirs)
        if moves:
            merged = resolve_text(pick.repo, path, base, ours, rest)
    if not merged:
        return None
    rules = [*merged.rules, moved_code.RULE] if moves else merged.rules
    entry = Entry(three_way(*modes), pick.repo.objects.write_blob(merged.data))
    return Resolution({path: entry}, ", ".join(rules), moves)


def _merge_changelog(
    pick: ConflictedPick, path: str, base: bytes, ours: bytes, theirs: bytes
) -> ResolvedText | None:
    if not is_changelog(path):
        return None
    # The entries are filed with plain line ends, which then become those of the release's file.
    sides = [
        split_lines(side.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n") for side in (base, ours, theirs)
    ]
    lines = changelog_entries.file_entries(path, sides[0], sides[1], sides[2], pick.shipped)
    line_end = line_end_of(ours)
    if lines is None or not line_end:
        return None
    data = b"".join(lines) if ours.endswith(b"\n") else b"".join(lines).removesuffix(b"\n")
    return ResolvedText(data.replace(b"\n", line_end), [changelog_entries.RULE])


def _split_off_moves(
    pick: ConflictedPick, path: str, base: bytes, ours: bytes, theirs: bytes
) -> tuple[list[Move], bytes]:
    """The hunks that belong in other files on the release, and the pick's file without them."""
    base_lines = split_lines(base)
    hunks = hunks_between(base_lines, split_lines(theirs))
    same_file = Target(split_lines(ours))
    homeless = [hunk for hunk in hunks if not same_file.find(hunk, moved_code.MIN_LETTERS)]
    moves = moved_code.find_moves(pick, path, homeless)
    moved = [move.hunk for move in moves]
    return moves, b"".join(with_hunks(base_lines, [hunk for hunk in hunks if hunk not in moved]))


def _read_sides(pick: ConflictedPick, *sides: Entry | None) -> tuple[list[str], list[bytes]] | None:
    """The mode and the content of each side. None unless all are regular text files."""
    modes = []
    contents = []
    for side in sides:
        data = pick.read(side) if side and side.mode.startswith(_REGULAR_FILE_MODES) else None
        if not side or data is None:
            return None
        modes.append(side.mode)
        contents.append(data)
    return modes, contents


def _without_trailing_space(data: bytes) -> list[bytes]:
    return [line.rstrip() for line in data.rstrip().split(b"\n")]
