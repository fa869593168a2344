"""Proposed resolutions: a rule for each conflicted path, or no proposal at all."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from backport.config.conflicts import ConflictsConfig
from backport.conflicts import text
from backport.conflicts.trail import Trail
from backport.git import Merge, Repository
from backport.model import Conflict, Entry, Proposal

MAX_FILES = 100
_TEST = re.compile(
    r"(?:^|/)(?:tests?|testing|testdata|test-data|__tests__|spec)/|(?:^|/)test_[^/]*$|[_.](?:test|spec)\.\w+$"
)


class Answer(NamedTuple):
    """What becomes of one conflict. A moved file's answer names both of its paths."""

    entries: dict[str, Entry | None]
    rule: str
    sure: bool


class Proposer:
    """For one conflicted pick onto the tree `onto`. `repo` is a scratch view.

    `earlier` gives the answers that a person found on another branch, by path.
    """

    def __init__(
        self,
        repo: Repository,
        config: ConflictsConfig,
        trail: Trail,
        earlier: Callable[[], Mapping[str, Answer]],
        onto: str,
        merge: Merge,
    ) -> None:
        self._repo, self._config, self._trail, self._earlier = repo, config, trail, earlier
        self._onto, self._merge = onto, merge

    def propose(self, keeper: Repository) -> Proposal | None:
        """Its blobs and tree are written to `keeper`."""
        conflicts = self._merge.conflicts
        if not 0 < len(conflicts) <= MAX_FILES:
            return None
        entries: dict[str, Entry | None] = {}
        rules: dict[str, str] = {}
        sure = True
        for conflict in conflicts:
            answer = self._answer(conflict)
            if not answer or entries.keys() & answer.entries.keys() or not self._is_sound(answer):
                return None
            entries |= answer.entries
            rules |= dict.fromkeys(answer.entries, answer.rule)
            sure &= answer.sure
        for entry in entries.values():
            if entry and entry.mode != "160000" and (data := self._read(entry)) is not None:
                keeper.objects.write_blob(data)
        blobs = {path: entry and entry.oid for path, entry in entries.items()}
        return Proposal(
            "high" if sure else "low", blobs, rules, keeper.objects.edit_tree(self._merge.tree, entries)
        )

    def _answer(self, conflict: Conflict) -> Answer | None:
        path = conflict.path
        if conflict.kind not in (
            "content",
            "add/add",
            "modify/delete",
            "file location",
            "binary",
            "submodule",
        ):
            return None  # these involve further paths, which git has moved about in the tree
        if self._config.keeps(path):
            return Answer({path: self._repo.objects.entry(self._onto, path)}, "kept by config", True)
        if self._config.command_for(path) is not None:
            return None
        if earlier := self._earlier().get(path):
            return earlier
        if conflict.kind == "file location":
            placed = self._repo.objects.entry(self._merge.tree, path)
            return placed and Answer({path: placed}, "moved directory", True)
        if conflict.base and conflict.theirs:
            return self._as_text(conflict) if conflict.ours else self._absent(conflict)
        if conflict.base and conflict.ours:
            return Answer({path: None}, "deleted by the pick", False)
        return self._same_but_for_spacing(conflict)

    def _same_but_for_spacing(self, conflict: Conflict) -> Answer | None:
        """Both sides added the file."""
        ours, theirs = (side and self._read(side) for side in (conflict.ours, conflict.theirs))
        if ours and theirs and ours != theirs and text.trimmed(ours) == text.trimmed(theirs):
            return Answer({conflict.path: conflict.ours}, "trailing space", True)
        return None

    def _as_text(self, conflict: Conflict) -> Answer | None:
        base, ours, theirs = conflict.base, conflict.ours, conflict.theirs
        if not (base and ours and theirs) or any(
            not side.mode.startswith("100") for side in (base, ours, theirs)
        ):
            return None
        sides = [data for side in (base, ours, theirs) if (data := self._read(side)) is not None]
        if len(sides) < 3 or not (found := text.resolve(self._repo, conflict.path, *sides)):
            return None
        entry = Entry(
            theirs.mode if ours.mode == base.mode else ours.mode, self._repo.objects.write_blob(found.data)
        )
        return Answer({conflict.path: entry}, ", ".join(found.rules), found.sure)

    def _absent(self, conflict: Conflict) -> Answer | None:
        """The release has no such file. It may have it under an older name, too changed for git to tell."""
        steps = list(self._trail.steps(conflict.path))
        for path in self._trail.older_names(conflict.path):
            ours = self._repo.objects.entry(self._onto, path)
            if ours and ours == self._repo.objects.entry(self._merge.tree, path):
                moved = self._as_text(Conflict(path, "content", conflict.base, ours, conflict.theirs))
                return moved and Answer({conflict.path: None, **moved.entries}, "moved file", moved.sure)
        if not any(step.change.status == "A" for step in steps):
            return Answer({conflict.path: None}, "deleted on the release", False)
        kind = "test" if _TEST.search(conflict.path) else "file"
        return Answer({conflict.path: None}, f"{kind} that the release never had", False)

    def _is_sound(self, answer: Answer) -> bool:
        for path, entry in answer.entries.items():
            if entry and entry != self._repo.objects.entry(self._onto, path):
                data = self._read(entry)
                if data is None or not text.is_sound(
                    path, data, self._repo.objects.file(self._onto, path) or b""
                ):
                    return False
        return True

    def _read(self, entry: Entry) -> bytes | None:
        return self._repo.objects.read(entry.oid)
