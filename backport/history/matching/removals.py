"""Finds the commit that took a change out of a branch without saying so."""

from collections.abc import Iterable
from functools import partial

from backport.history.commit_range import CommitRange
from backport.history.diffs.paths import is_product_file
from backport.history.diffs.reader import DiffReader
from backport.history.matching.claim_index import ClaimIndex
from backport.history.matching.diff_matcher import DiffMatcher
from backport.history.references import Project
from backport.history.removal import undoing
from backport.history.removal.edits import Edit
from backport.history.removal.finder import Removal, RemovalFinder
from backport.history.reverts import is_revert
from backport.model import CommitId

# A commit is larger work if it has this much more than twice the change that it undoes.
_OTHER_FILES = 5
_OTHER_LINES = 20


class SilentRemovals:
    """Gives `RemovalFinder` what is known about the source, so that following the source is no removal."""

    def __init__(
        self,
        own: CommitRange,
        source: CommitRange,
        project: Project,
        diffs: DiffReader,
        claims: ClaimIndex,
        matcher: DiffMatcher,
    ) -> None:
        self._own = own
        self._source = source
        self._repo = source.repo
        self._project = project
        self._diffs = diffs
        self._claims = claims
        self._matcher = matcher
        self._finder = RemovalFinder(own, source.tip, diffs)

    def prepare(self, pairs: Iterable[tuple[CommitId, CommitId]]) -> None:
        """Ask git at once for what `find` will need for these source commits and those that brought them."""
        self._finder.prepare(pairs)

    def find(
        self,
        source_sha: CommitId,
        branch_sha: CommitId,
        *,
        as_picked: CommitId | None = None,
        with_source_reverts: bool = True,
    ) -> Removal | None:
        """What took out a source commit after `branch_sha` had brought it.

        `as_picked` is its pick from before a squash. Without `with_source_reverts`, a pick of the source's
        own revert is one more pick, and not a removal.
        """
        is_copy = not as_picked and (source_sha == branch_sha or self._claims.is_single_pick(branch_sha))
        family = self._source.brought_by(self._source.landing(source_sha))
        has_code = any(map(is_product_file, self._repo.changed_paths(family)))
        follows_source = partial(self._follows_source, source_sha, with_source_reverts)
        return self._finder.find(
            as_picked or source_sha, branch_sha, follows_source, is_copy=is_copy, has_code=has_code
        )

    def _follows_source(
        self, source_sha: CommitId, with_source_reverts: bool, sha: CommitId, edit: Edit
    ) -> bool:
        """Whether a commit undoes an edit as part of a later source change that builds on this one."""
        original = self._original_of(sha, edit, after=source_sha)
        if not original:
            return self._is_gone_from_both(source_sha, sha, edit)
        number = self._claims.number(source_sha)
        if not with_source_reverts or (number and number == self._claims.number(original)):
            return True
        does_nothing_else = self._diffs.changed_lines(original) <= self._diffs.changed_lines(source_sha)
        return not does_nothing_else and not is_revert(self._repo.commit(original), self._project)

    def _is_gone_from_both(self, source_sha: CommitId, sha: CommitId, edit: Edit) -> bool:
        """Whether the source has dropped the edit too, and the branch did so in the course of larger work."""
        if not undoing.is_gone(self._diffs, edit, self._source.tip):
            return False
        size = len(self._diffs.changed_lines(source_sha))
        is_larger = len(self._diffs.files(sha)) > 2 * len(self._diffs.files(source_sha)) + _OTHER_FILES
        return is_larger or len(self._diffs.changed_lines(sha)) > 2 * size + _OTHER_LINES

    def _original_of(self, sha: CommitId, edit: Edit, *, after: CommitId) -> CommitId | None:
        """The source commit that a commit is or contains, and that undoes the same edit."""
        if sha not in self._own.commits or sha in self._source.commits:
            return sha
        copy_of = self._claims.copy_of(sha)
        if copy_of:
            return copy_of if self._also_undoes(copy_of, sha, edit) else None
        same_path = self._diffs.index_of(self._source).get(edit.file.path, ())
        for other in (*self._claims.named_by(sha), *same_path):
            is_later = self._source.position(other) > self._source.position(after)
            if is_later and self._also_undoes(other, sha, edit) and self._matcher.confirms(other, sha):
                return other
        return None

    def _also_undoes(self, original: CommitId, sha: CommitId, edit: Edit) -> bool:
        """Whether a source commit changes any of the edit's lines that the branch's commit reverses."""
        lines = undoing.reversed_lines(self._diffs, edit, sha)
        files = self._diffs.files(original)
        candidates = [files[edit.file.path]] if edit.file.path in files else files.values()
        return any(not lines.isdisjoint(self._diffs.delta(file)) for file in candidates)
