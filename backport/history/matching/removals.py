"""Finds the commit that took a change out of a branch without saying so."""

from collections.abc import Iterable
from functools import partial

from backport import marks
from backport.history.commit_range import CommitRange
from backport.history.dates import REBASE_SECONDS
from backport.history.diffs import compare, in_tree
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.diffs.paths import is_product_file
from backport.history.diffs.reader import DiffReader
from backport.history.matching.claim_index import ClaimIndex
from backport.history.matching.diff_matcher import DiffMatcher
from backport.history.references import Project
from backport.history.removal import undoing
from backport.history.removal.edits import Edit
from backport.history.removal.finder import SUBSTANTIAL_SHARE, Extent, Removal, RemovalFinder
from backport.history.removal.left_out import traceless_share
from backport.history.reverts import is_revert
from backport.model import CommitId

# A commit is larger work if it has this much more than twice the change that it undoes.
_OTHER_FILES = 5
_OTHER_LINES = 20

_MANY_FILES = 50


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
        self._finder.prepare(pairs, self._is_copy)

    def find(
        self, source_sha: CommitId, branch_sha: CommitId, *, as_picked: CommitId | None = None
    ) -> Removal | None:
        """What took out a source commit after `branch_sha` had brought it to a release branch.

        `as_picked` is its pick from before a squash.
        """
        if not as_picked and self._is_undone_in_batch(source_sha, branch_sha):
            return Removal(branch_sha)
        removal = self._find(source_sha, as_picked or branch_sha, branch_sha, picks_may_undo=False)
        return removal or self._find_adapted_revert(source_sha, branch_sha)

    def find_on_work_branch(self, source_sha: CommitId, pick: CommitId) -> Removal | None:
        """Like `find`, but a pick of the source's own revert is one more pick, and not a removal."""
        return self.left_out(source_sha, pick) or self._find(source_sha, pick, pick, picks_may_undo=True)

    def left_out(self, source_sha: CommitId, pick: CommitId) -> Removal | None:
        """For one of our picks: what someone amended out of it. A resolved pick may differ in any way."""
        if compare.identical(self._diffs, source_sha, pick):
            return None
        if f"\n{marks.RESOLVED_TRAILER}: " in self._repo.commit(pick).message:
            return None
        share = max(
            in_tree.left_out_share(self._diffs, source_sha, pick),
            traceless_share(self._diffs, source_sha, pick),
        )
        if share < SUBSTANTIAL_SHARE or self._is_overwritten_by_own_pull(source_sha, pick):
            return None
        return Removal(pick, Extent.LEFT_OUT if share == 1 else Extent.PARTLY_UNDONE)

    def _find(
        self, source_sha: CommitId, pick: CommitId, since: CommitId, *, picks_may_undo: bool
    ) -> Removal | None:
        has_code = any(map(is_product_file, self._repo.changed_paths(self._claims.pull_commits(source_sha))))
        return self._finder.find(
            source_sha,
            pick,
            partial(self._follows_source, source_sha, picks_may_undo),
            is_copy=self._is_copy(source_sha, pick),
            has_code=has_code,
            squashed_into=since,
        )

    def _is_copy(self, source_sha: CommitId, pick: CommitId) -> bool:
        """Whether a pick has this change and no other."""
        if source_sha == pick:
            return True
        if pick in self._own.commits:
            return self._claims.is_single_pick(pick) and self._claims.copy_of(pick) in (None, source_sha)
        return len(marks.picked_sections(self._repo.commit(pick).message)) == 1

    def _is_undone_in_batch(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a batch that names a change also has what undoes it, and so ends up without it."""
        if source_sha == branch_sha or self._claims.is_single_pick(branch_sha):
            return False
        if in_tree.left_out_share(self._diffs, source_sha, branch_sha, at_least=NEARLY_ALL) < NEARLY_ALL:
            return False
        return not self._is_overwritten_by_own_pull(source_sha, branch_sha)

    def _is_overwritten_by_own_pull(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a commit squashes several commits of one pull request, which change the same lines."""
        if self._claims.copy_of(branch_sha) == source_sha and self._same_files(source_sha, branch_sha):
            return False
        position = self._source.position(source_sha)
        later = [
            sha for sha in self._claims.pull_commits(source_sha) if self._source.position(sha) > position
        ]
        later = [sha for sha in later if not self._repo.commit(sha).is_merge]
        return compare.undone_share(self._diffs, [source_sha], later) > 0

    def _same_files(self, source_sha: CommitId, branch_sha: CommitId) -> bool:
        return self._diffs.files(source_sha).keys() == self._diffs.files(branch_sha).keys()

    def _find_adapted_revert(self, source_sha: CommitId, branch_sha: CommitId) -> Removal | None:
        """A pick of the source's own revert counts even if a conflict made its lines differ."""
        first_path = next(iter(self._diffs.files(source_sha)), "")
        for later in reversed(self._diffs.index_of(self._own).get(first_path, [])):
            if self._own.position(later) <= self._own.position(branch_sha):
                break
            for original in reversed(self._claims.picked_in(later)):
                if original in self._claims.pull_commits(source_sha) or not self._same_files(
                    source_sha, original
                ):
                    continue
                if compare.same_lines(self._diffs, source_sha, original):
                    return None  # it was applied again
                is_revert_on_source = compare.cancel_out(self._diffs, [source_sha], [original])
                if is_revert_on_source and not self._matcher.contains(original, later):
                    return Removal(later)
        return None

    def _follows_source(self, source_sha: CommitId, picks_may_undo: bool, sha: CommitId, edit: Edit) -> bool:
        """Whether a commit undoes an edit as part of a later source change that builds on this one."""
        original = self._original_of(sha, edit, after=source_sha)
        if not original:
            return self._is_gone_from_both(source_sha, sha, edit)
        pull_commits = self._claims.pull_commits(source_sha)
        if original in pull_commits or (picks_may_undo and original in self._claims.named_by(sha)):
            return True
        if original in self._source.commits and self._source.position(original) < self._source.position(
            source_sha
        ):
            return False
        family = [each for each in self._landed_together(source_sha, pull_commits) if each != original]
        does_nothing_else = self._diffs.changed_lines(original) <= self._diffs.changed_lines(*family)
        return not does_nothing_else and not is_revert(self._repo.commit(original), self._project)

    def _landed_together(self, source_sha: CommitId, pull_commits: list[CommitId]) -> list[CommitId]:
        """A PR's commits. If its number is not known, it may have been rebased: add the commits around it."""
        if self._claims.number(source_sha) or source_sha not in self._source.commits:
            return pull_commits
        time = self._source.commits[source_sha].time
        return [
            sha for sha, commit in self._source.commits.items() if abs(commit.time - time) <= REBASE_SECONDS
        ]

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
        named = self._claims.named_by(sha)
        for other in (*named, *same_path):
            is_later = self._source.position(other) > self._source.position(after)
            if not is_later or not self._also_undoes(other, sha, edit):
                continue
            # Comparing all of a large change is slow, so a sample must match first.
            is_large = len(self._diffs.files(other)) > _MANY_FILES
            if is_large and other not in named and not compare.resembles(self._diffs, other, sha):
                continue
            if self._matcher.confirms(other, sha):
                return other
        return None

    def _also_undoes(self, original: CommitId, sha: CommitId, edit: Edit) -> bool:
        """Whether a source commit reverses any of the edit's lines that the branch's commit reverses."""
        lines = undoing.reversed_lines(self._diffs, edit, sha)
        files = self._diffs.files(original)
        for file in [files[edit.file.path]] if edit.file.path in files else files.values():
            delta = self._diffs.delta(file)
            if any(line in delta and (delta[line] < 0) == (line in edit.added) for line in lines):
                return True
        return False
