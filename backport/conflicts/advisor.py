"""Tells the planner why a pick conflicts, how to resolve it, and what may be wrong with a clean one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from backport.changelog.shipped import ShippedVersions
from backport.config.root import ConflictsConfig
from backport.conflicts.checks.clean_picks import PickGuard
from backport.conflicts.checks.names import CleanPick
from backport.conflicts.checks.origins import missing_symbols
from backport.conflicts.file_history import BlobCache, FileHistory, Source
from backport.git import Merge, Merger
from backport.git.tree_builder import FailedPick
from backport.model import Change, Commit, CommitId, MissingSymbol, Proposal, TreeId
from backport.text.terminal import FEW

if TYPE_CHECKING:  # most runs have no conflict, so this is imported on use
    from backport.conflicts.prerequisites import Blame
    from backport.conflicts.resolvers.other_releases import Reusable
    from backport.conflicts.resolvers.proposal import Checked, ConflictedPick


class ConflictAdvisor:
    """Advice about the picks onto one release. `other_branches` gives the other releases' tips by name.

    `find_present` keeps those of some source commits that the release has.
    In its methods, `taken` are the source commits that the plan has already picked.
    """

    def __init__(
        self,
        source: Source,
        find_present: Callable[[Collection[CommitId]], Collection[CommitId]],
        config: ConflictsConfig,
        other_branches: Callable[[], Mapping[str, CommitId]],
        shipped: ShippedVersions,
    ) -> None:
        self._shipped = shipped
        self._find_present = find_present
        self._config = config
        self._other_branches = cache(other_branches)
        self._source = source
        self._repo = source.repo
        self._histories: dict[CommitId, FileHistory] = {}

    def find_prerequisites(
        self, onto: TreeId, commits: Sequence[CommitId], taken: Collection[CommitId]
    ) -> list[Change]:
        """The source commits, oldest first, after which `commits` apply cleanly to the tree `onto`."""
        from backport.conflicts.prerequisites import PrerequisiteSearch

        search = PrerequisiteSearch(
            source=self._source,
            merger=self._merger,
            blame=self._blame_for(commits[-1]),
            find_present=self._find_present,
            onto=onto,
            commits=commits,
            excluded={*taken, *commits},
        )
        return self._as_changes(search.run())

    def find_suspects(self, commit: CommitId, merge: Merge, taken: Collection[CommitId]) -> list[Change]:
        """The last changes to the conflicting lines: first the source's, then the release's own."""
        from backport.conflicts.prerequisites import most_likely_first

        blame = self._blame_for(commit)
        release_history = FileHistory(self._blobs, tip=self._source.base, exclude=commit)
        on_source = most_likely_first(blame.on_source(commit, merge.conflicts), depth=2)
        picked = {*taken, *self._find_present(on_source)}
        lacking = [sha for sha in on_source if sha not in picked]
        on_release = most_likely_first(blame.on_release(release_history, merge.conflicts), depth=1)
        return self._as_changes(lacking[:FEW] + on_release[:FEW])

    def propose(self, failure: FailedPick, *, regenerates: bool = False) -> Proposal | None:
        """A resolution of a conflicted pick. None unless every path has one.

        With `regenerates`, the caller runs the commands of the generated paths on it.
        """
        from backport.conflicts.resolvers.proposal import propose

        pick = self._conflicted_pick(failure)
        pick.regenerates = regenerates
        return propose(pick, store_in=self._repo)

    def check_answer(self, failure: FailedPick, answer: TreeId) -> Checked:
        """Put the files that a resolver command left through the checks of every proposal."""
        from backport.conflicts.resolvers.proposal import from_answer

        return from_answer(self._conflicted_pick(failure), answer, store_in=self._repo)

    def find_other_backports(self, commit: Commit) -> dict[str, Commit]:
        """The backport of a commit on each neighbouring release branch that has one."""
        from backport.conflicts.resolvers.other_releases import find_backports

        backports = find_backports(self._source, self._other_branches(), commit)
        return {branch: backport for backport, branch in backports.items()}

    def _conflicted_pick(self, failure: FailedPick) -> ConflictedPick:
        from backport.conflicts.resolvers.other_releases import resolutions_on_other_releases
        from backport.conflicts.resolvers.proposal import ConflictedPick

        commit, state, merge = failure

        def on_other_releases() -> dict[str, Reusable]:
            return resolutions_on_other_releases(
                self._source, self._merger, self._other_branches(), state.tree, commit, merge
            )

        return ConflictedPick(
            repo=self._repo.scratch,
            config=self._config,
            history=self._history_up_to(commit.sha),
            shipped=self._shipped,
            commit=commit,
            onto=state.tree,
            merge=merge,
            find_reusable=on_other_releases,
        )

    def guard(self, *, regenerates: bool = False) -> PickGuard:
        """With `regenerates`, the caller runs the commands of the generated paths after each pick."""
        return PickGuard(self._source.base, self._shipped, self._config, lambda: self._merger, regenerates)

    def missing_symbols(self, picks: Sequence[CleanPick]) -> list[tuple[MissingSymbol, ...]]:
        """For each of some picks that applied one after the other: the names that the release lacks."""
        return missing_symbols(self._source, picks)

    @cached_property
    def _merger(self) -> Merger:
        """For trial merges, which leave no objects in the clone."""
        return Merger(self._repo.scratch, self._repo.tree_of(self._source.base))

    @cached_property
    def _blobs(self) -> BlobCache:
        return BlobCache(self._repo.scratch)

    def _history_up_to(self, commit: CommitId) -> FileHistory:
        """The history that leads to a source commit, as far as the release does not share it."""
        if commit not in self._histories:
            self._histories[commit] = FileHistory(self._blobs, tip=commit, exclude=self._source.base)
        return self._histories[commit]

    def _blame_for(self, commit: CommitId) -> Blame:
        from backport.conflicts.prerequisites import Blame

        return Blame(self._blobs, self._history_up_to(commit))

    def _as_changes(self, shas: Sequence[CommitId]) -> list[Change]:
        """Each commit with its title, PR number and size."""
        changes = []
        for sha, patches in self._repo.patches(shas).items():
            size = sum(len(patch.added) + len(patch.removed) for patch in patches)
            changes.append(replace(self._source.change(sha), lines=size))
        return changes
