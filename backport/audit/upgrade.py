"""Finds what one release branch has and a newer branch lacks.

Cheap tests come first here: of a release's thousand commits, only a few have their lines compared.
"""

from collections.abc import Iterable
from functools import cached_property
from posixpath import dirname

from backport.audit.chores import ChoreDetector, is_repair
from backport.audit.finding import Finding
from backport.history.diffs import in_tree
from backport.history.presence import Inventory, Presence
from backport.model import CommitId


class Upgrade:
    """The step from an `older` release branch to a `newer` one. With no `newer`, to the source branch."""

    def __init__(
        self, older_name: str, older: Presence, newer_name: str, newer: Presence | None, chores: ChoreDetector
    ) -> None:
        self._older_name = older_name
        self._older = older
        self._newer_name = newer_name
        self._newer = newer
        self._newer_tip = newer.tip if newer else older.source.tip
        self._diffs = older.diffs
        self._chores = chores

    def own_work(self) -> list[CommitId]:
        """The older branch's commits that name no source change, in code that the newer still has."""
        shas = [sha for sha in self._commits if self._older.origins.looks_like_own_work(sha)]
        shas = [sha for sha in shas if not self._chores.has_chore_title(sha)]
        self._diffs.load(shas)
        return [sha for sha in shas if self._newer_needs(sha)]

    def findings(
        self, own_work: list[CommitId], possible_ports: list[CommitId], audited: str
    ) -> list[Finding]:
        """What the newer branch lacks. Some of `own_work` may turn out to match one of `possible_ports`."""
        older = self._older
        inventory: Inventory = {}
        if own_work:
            with_merges = dict.fromkeys([*own_work, *map(older.own.landing, own_work)])
            inventory = older.origins.inventory(with_merges, possible_ports)
        onto = None if self._newer_name == audited else self._newer_name
        reason = f"is in {self._older_name}, and missing from {self._newer_name}"
        findings = []
        if self._newer:
            for sha in self._skipped_backports(self._newer, inventory):
                findings.append(
                    Finding("not-forward-ported", older.source.whole_change(sha), reason, onto=onto)
                )
        for sha in own_work:
            if self._is_unported(sha, inventory):
                change = older.own.change(sha)
                findings.append(
                    Finding("not-forward-ported", change, reason, onto=onto, origin=self._older_name)
                )
        return findings

    @cached_property
    def _commits(self) -> list[CommitId]:
        """The commits that the older branch made after the newer was cut, and that the newer lacks."""
        cut_time = 0
        shared = self._older.source.commits
        if self._newer:
            shared = self._newer.own.commits
            if self._newer.source.branch_point:
                cut_time = self._diffs.repo.commit(self._newer.source.branch_point).time
        own = self._older.own
        return [
            sha for sha in own.ordinary_commits if own.commits[sha].time >= cut_time and sha not in shared
        ]

    # Work that was done only on the older branch

    def _newer_needs(self, sha: CommitId) -> bool:
        if not in_tree.matching_files(self._diffs, sha, self._newer_tip):
            return False
        if not self._has_place_for_code(sha) or not in_tree.has_old_code(self._diffs, sha, self._newer_tip):
            return False
        # If it would conflict, the code has moved on. Then it counts only if it calls itself a repair.
        if is_repair(self._older.own.commits[sha].subject):
            return True
        return in_tree.is_applied(self._diffs, sha, self._newer_tip) is False

    def _has_place_for_code(self, sha: CommitId) -> bool:
        """Whether the newer branch has one of its code files, or for a new file, the directory."""
        repo = self._diffs.repo
        for file in self._chores.code_files(sha):
            place = dirname(file.path) if file.status == "A" else file.path
            if not place or repo.objects.entry(repo.tree_of(self._newer_tip), place):
                return True
        return False

    def _is_unported(self, sha: CommitId, inventory: Inventory) -> bool:
        older = self._older
        merge = older.own.landing(sha)
        is_only_commit_of_pull = len(older.own.brought_by(merge)) == 2
        if older.origins.is_backport(sha, inventory[sha]) or (is_only_commit_of_pull and inventory[merge]):
            return False
        if older.removal(sha, brought_by=sha):
            return False
        return not (self._newer and self._newer.find([sha]))

    # Source changes that only the older branch took

    def _skipped_backports(self, newer: Presence, known: Inventory) -> list[CommitId]:
        taken = self._backports(newer, known)
        in_newer = newer.find(taken)
        skipped = []
        for sha, brought_by in taken.items():
            has_own_findings = any(part in taken for part in self._older.source.parts(sha))
            if sha in in_newer or has_own_findings or not in_tree.lacks_lines(self._diffs, sha, newer.tip):
                continue
            if not self._older.removal(sha, brought_by):
                skipped.append(sha)
        return skipped

    def _backports(self, newer: Presence, known: Inventory) -> dict[CommitId, CommitId]:
        """The source commits that the older branch took and the newer may lack, each with its backport."""
        origins = self._older.origins
        naming = [sha for sha in self._commits if self._may_lack_any(newer, origins.named_by(sha))]
        landings = [sha for sha in self._commits if self._older.own.landing(sha) == sha]
        squashes = [sha for sha in landings if not origins.is_single_pick(sha)]
        self._diffs.load([*naming, *squashes])
        inventory = origins.inventory(self._with_missing_code(naming), among=[])
        inventory.update(known)
        inventory.update(origins.inventory(self._with_missing_code(squashes), among=newer.source.commits))
        taken = {}
        for branch_sha, contents in inventory.items():
            for sha in contents:
                if self._is_after_cut_and_no_chore(newer, sha) and self._chores.first_code_file(sha):
                    taken[sha] = branch_sha
        return taken

    def _may_lack_any(self, newer: Presence, shas: Iterable[CommitId]) -> bool:
        return any(
            self._is_after_cut_and_no_chore(newer, sha) and not newer.origins.is_named(sha) for sha in shas
        )

    def _is_after_cut_and_no_chore(self, newer: Presence, sha: CommitId) -> bool:
        return sha in newer.source.commits and not self._chores.has_chore_title(sha)

    def _with_missing_code(self, shas: Iterable[CommitId]) -> list[CommitId]:
        """Those commits that change code, and of which the newer branch lacks some lines."""
        shas = [sha for sha in shas if self._chores.first_code_file(sha)]
        return [sha for sha in shas if in_tree.lacks_lines(self._diffs, sha, self._newer_tip)]
