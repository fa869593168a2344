"""Finds fixes that a user would lose by upgrading to, or from, the audited release.

Each commit that the older branch made after the newer was cut is either a backport, which the newer branch
needs too, or work of its own, which the newer branch needs if it still has the code as it was. Chores do not
count. Nor does a commit that takes a change out: to port it would take that change off the newer branch.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import dirname

from backport.config.root import AuditConfig
from backport.conflicts.formats.version_number import is_version_bump
from backport.git.diffs import FileChange
from backport.git.objects import MISSING_MODE
from backport.history.landings import CommitRange
from backport.history.lines import NEARLY_ALL, Effect
from backport.history.messages.reverts import is_revert
from backport.history.messages.titles import title_key, title_of
from backport.history.own_work import OwnWork
from backport.history.presence import Presence
from backport.history.releases.release import Release
from backport.history.undoing import added_lines
from backport.kinds import Kind, kind, mentions_fix
from backport.model import CommitId, Finding
from backport.text import marks
from backport.text.terminal import short_list

_NUMBER = re.compile(rb"\d[\w.+-]*")


def find_unported(
    release: Release,
    older: Sequence[Release],
    newer: Sequence[Release],
    source_name: str | None,
    config: AuditConfig,
) -> list[Finding]:
    """The `not-forward-ported` findings. With no `source_name`, the source itself is left out."""
    source = release.source
    found: list[Finding] = []
    if source_name:
        found += _Upgrade(release.branch, release.presence, source_name, None, config).own_work(source_name)
        found += _left_out_of_merges(release, source_name)
    for other in reversed(older):
        presence = other.presence.of_range(source, other.tip, since=source.branch_point)
        upgrade = _Upgrade(other.branch, presence, release.branch, release.presence, config)
        found += [*upgrade.backports(None), *upgrade.own_work(None)]
    for other in newer:  # work that was done only on this release must go to the source first
        upgrade = _Upgrade(release.branch, release.presence, other.branch, other.presence, config)
        found += upgrade.backports(other.branch)
    return found


def _left_out_of_merges(release: Release, source_name: str) -> Iterator[Finding]:
    """The release's own changes that have no line left in a file which a forward merge had to resolve."""
    presence = release.presence
    diffs = presence.diffs
    work = OwnWork(presence)

    def is_lost(file: FileChange, tip: CommitId, merge: CommitId) -> bool:
        lines = (added_lines(diffs, file) or set(diffs.delta(file))).difference(
            diffs.unmade(file, diffs.entry(tip, file.path))
        )
        return bool(lines) and all(
            lines <= set(diffs.unmade(file, diffs.entry(each, file.path)))
            for each in (merge, release.source.tip)
        )

    for merge in release.source.commits.values():
        paths = marks.resolved_paths(merge.message) if marks.FORWARD_TRAILER in merge.message else []
        tips = [sha for sha in marks.forwarded(merge.message) if sha in presence.own.commits] if paths else []
        for sha in release.repo.commits_touching(paths, tips[-1], merge.parents[0]) if tips else ():
            lost = [
                path
                for path, file in diffs.files(sha).items()
                if path in paths and is_lost(file, tips[-1], merge.sha)
            ]
            if (
                lost
                and sha in presence.own.commits
                and not work.is_backport(sha)
                and not work.is_release_only(sha)
            ):
                yield Finding(
                    "not-forward-ported",
                    presence.own.change(sha),
                    f"is in {release.branch}, and missing from {short_list(lost)} on {source_name}",
                    onto=source_name,
                    origin=release.branch,
                    doubt=f"was left out or rewritten when the merge {merge.sha[:10]} was resolved",
                )


class _Upgrade:
    """The step from an `older` release branch to a `newer` one. With no `newer`, to the source branch."""

    def __init__(
        self, older_name: str, older: Presence, newer_name: str, newer: Presence | None, config: AuditConfig
    ) -> None:
        self._older_name = older_name
        self._older = older
        self._newer = newer
        self._newer_tip = newer.tip if newer else older.source.tip
        self._reason = f"is in {older_name}, and missing from {newer_name}"
        self._diffs = older.diffs
        self._repo = older.diffs.repo
        self._config = config
        cut = newer.source.branch_point if newer else None
        cut_time = self._repo.commit(cut).time if cut else 0
        shas = [sha for sha in older.own.ordinary_commits if older.own.commits[sha].time >= cut_time]
        self._unmerged = self._repo.reachable([older.tip], exclude=self._newer_tip)
        self._commits = [sha for sha in shas if not self._is_chore(sha)]
        self._diffs.load(self._commits)

    def backports(self, onto: str | None) -> Iterator[Finding]:
        """The source changes that the older branch took, and the newer lacks."""
        newer = self._newer
        assert newer
        taken = []
        for sha in filter(self._unmerged.__contains__, self._commits):
            named = self._older.claims.named_by(sha)
            is_settled = named and all(
                not self._is_after_cut(each) or newer.claims.claimants(each) for each in named
            )
            if not is_settled and self._lacks_lines(sha):
                contents = self._older.contents(sha)
                taken += [
                    each
                    for each in contents
                    if not contents[each].removal and not contents[each].evidence.partial
                ]
        taken = [sha for sha in taken if self._is_after_cut(sha) and not self._older.source.parts(sha)]
        in_newer = newer.find(taken)
        for sha in taken:
            if sha not in in_newer and not self._is_chore(sha) and self._lacks_lines(sha):
                yield Finding(
                    "not-forward-ported", self._older.source.whole(sha).summary(), self._reason, onto=onto
                )

    def own_work(self, onto: str | None) -> Iterator[Finding]:
        """The older branch's commits that have no source change in them, and that the newer needs."""
        older = self._older
        for sha in self._commits:
            if sha not in self._unmerged and not self._merge_left_out(sha):
                continue
            if not self._looks_like_own_work(sha) or not self._newer_needs(sha):
                continue
            merge = older.own.landing(sha)
            is_named_by_merge = older.own.parts(merge) == [sha] and older.contents(merge)
            if is_named_by_merge or older.is_backport(sha) or older.finishes_draft(sha):
                continue
            if (
                older.removal_of_own(sha)
                or older.taken_out_by(sha)
                or (self._newer and self._newer.find([sha]))
            ):
                continue
            change = older.own.change(sha)
            yield Finding("not-forward-ported", change, self._reason, onto=onto, origin=self._older_name)

    def _looks_like_own_work(self, sha: CommitId) -> bool:
        """False for a revert, and for a commit with the trailer or distinctive title of a source commit."""
        commit = self._repo.commit(sha)
        source = self._older.source
        if is_revert(commit, self._older.project) or marks.picked_from(commit.message) in self._picked:
            return False
        title = title_key(commit.subject)
        return title not in source.titles or source.is_generic(title)

    @cached_property
    def _picked(self) -> set[CommitId]:
        """The source commits that the older branch's trailers name."""
        named = {marks.picked_from(self._repo.commit(sha).message) for sha in self._commits}
        shas = {sha for sha in named if sha}
        return shas - self._older.source.lacking(shas)

    def _newer_needs(self, sha: CommitId) -> bool:
        """If the pick would conflict, the code has moved on. Then it counts only if it calls itself a fix."""
        files = self._code_files(sha)
        there = [file for file in files if self._has_place_for(file)]
        if 2 * len(there) <= len(files) or self._unmade_count(there) < NEARLY_ALL * self._diffs.size(there):
            return False
        is_fix = mentions_fix(self._repo.commit(sha).subject)
        return is_fix or self._diffs.effect_on(files, self._newer_tip) is Effect.APPLIES

    def _merge_left_out(self, sha: CommitId) -> bool:
        """Whether the merge that brought a commit changed none of its files, although it would apply."""
        merge = self._newer_commits.top(sha)
        files = self._diffs.main_files(sha)
        is_untouched = not any(file.path in self._diffs.files(merge) for file in files)
        return is_untouched and self._diffs.effect_on(files, merge) is Effect.APPLIES

    @cached_property
    def _newer_commits(self) -> CommitRange:
        return CommitRange(self._repo, self._newer_tip, self._older.own.base)

    def _has_place_for(self, file: FileChange) -> bool:
        """Whether the newer branch has a file, or for a new file, its directory and no such file."""
        exists = self._diffs.entry(self._newer_tip, file.path).mode != MISSING_MODE
        if file.status != "A":
            return exists
        folder = dirname(file.path)
        return not exists and (
            not folder or bool(self._repo.objects.entry(self._repo.tree_of(self._newer_tip), folder))
        )

    def _lacks_lines(self, sha: CommitId) -> bool:
        return any(self._unmade_count([file]) for file in self._code_files(sha))

    def _unmade_count(self, files: Sequence[FileChange]) -> int:
        return sum(
            len(self._diffs.unmade(file, self._diffs.entry(self._newer_tip, file.path))) for file in files
        )

    def _is_after_cut(self, sha: CommitId) -> bool:
        return bool(self._newer) and sha in (self._newer or self._older).source.commits

    def _is_chore(self, sha: CommitId) -> bool:
        title = title_of(self._repo.commit(sha))
        return kind(title) is Kind.CHORE and not mentions_fix(title)

    def _code_files(self, sha: CommitId) -> list[FileChange]:
        """The files in which a commit does more than a chore."""
        files = [file for path, file in self._diffs.files(sha).items() if not self._config.is_chore(path)]
        return [file for file in files if not self._is_version_bump(file)]

    def _is_version_bump(self, file: FileChange) -> bool:
        """Also if only numbers change, in lines that have the word "version"."""
        delta = self._diffs.delta(file)
        added = {_NUMBER.sub(b"", line) for line, count in delta.items() if count > 0}
        removed = {_NUMBER.sub(b"", line) for line, count in delta.items() if count < 0}
        is_renumbered = bool(added) and added == removed and all(b"version" in line.lower() for line in added)
        return is_renumbered or is_version_bump(self._diffs.lines([file]), line=())
