"""The resolvers: one class for each kind of conflicting file. `proposal.RESOLVERS` has their order."""

import re

from backport.conflicts.resolvers.protocol import ConflictedPick, Resolution
from backport.conflicts.resolvers.text import resolve_text, three_way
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
        return Resolution({conflict.path: pick.on_release(conflict.path)}, KEPT_RULE, confident=True)


class Generated:
    """The path is in the config's `generated`: its command resolves it, from the release's version."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return pick.config.command_for(conflict.path) is not None

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        if not pick.regenerates:
            return None
        return Resolution({conflict.path: pick.on_release(conflict.path)}, "regenerated", confident=True)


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
        return Resolution({conflict.path: suggested}, "moved directory", confident=True)


class ChangedOnBothSides:
    """The pick and the release changed the same file: merge it as text."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.ours and conflict.theirs)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return _merge_as_text(pick, conflict)


class MissingOnRelease:
    """The pick changes a file that the release lacks: apply it under an older name, or leave it out."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.theirs and not conflict.ours)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        path = conflict.path
        # Git does not see a rename when the file has changed too much since.
        for old_path in pick.history.older_names(path):
            ours = pick.on_release(old_path)
            if ours and ours == pick.in_merge(old_path):
                moved = Conflict(old_path, "content", conflict.base, ours, conflict.theirs)
                merged = _merge_as_text(pick, moved)
                if not merged:
                    return None
                return Resolution({path: None, **merged.entries}, "moved file", merged.confident)
        added_on_source = any(revision.change.status == "A" for revision in pick.history.revisions(path))
        if not added_on_source:
            return Resolution({path: None}, "deleted on the release", confident=False)
        kind = "test" if re.search(_TEST_PATH, path) else "file"
        return Resolution({path: None}, f"{kind} that the release never had", confident=False)


class DeletedByPick:
    """The pick deletes a file that is different on the release: delete it."""

    def handles(self, pick: ConflictedPick, conflict: Conflict) -> bool:
        return bool(conflict.base and conflict.ours and not conflict.theirs)

    def resolve(self, pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
        return Resolution({conflict.path: None}, "deleted by the pick", confident=False)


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
        return Resolution({conflict.path: conflict.ours}, "trailing space", confident=True)


def _merge_as_text(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """None unless all three sides are regular files that the clone has, and their text can be merged."""
    modes = []
    contents = []
    for side in (conflict.base, conflict.ours, conflict.theirs):
        if not side or not side.mode.startswith(_REGULAR_FILE_MODES):
            return None
        data = pick.read(side)
        if data is None:
            return None
        modes.append(side.mode)
        contents.append(data)
    merged = resolve_text(pick.repo, conflict.path, *contents)
    if not merged:
        return None
    entry = Entry(three_way(*modes), pick.repo.objects.write_blob(merged.data))
    return Resolution({conflict.path: entry}, ", ".join(merged.rules), merged.confident)


def _without_trailing_space(data: bytes) -> list[bytes]:
    return [line.rstrip() for line in data.rstrip().split(b"\n")]
