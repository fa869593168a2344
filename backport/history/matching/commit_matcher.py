"""Decides which source commits a branch's history has: the best evidence for each, and any later revert."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport.history.commit_range import CommitRange, pull_number
from backport.history.diffs import compare
from backport.history.diffs.reader import DiffReader
from backport.history.matching.claim_index import ClaimIndex
from backport.history.matching.evidence import EvidenceFinder
from backport.history.matching.removals import SilentRemovals
from backport.history.matching.twins import TwinCheck
from backport.history.references import Project
from backport.history.removal.finder import Removal, combine_removals
from backport.history.reverts import RevertIndex
from backport.model import CommitId, Evidence


class Match(NamedTuple):
    """How a branch got a source commit."""

    evidence: Evidence
    removal: Removal | None = None  # set if the branch took it out again

    @property
    def reverted_by(self) -> CommitId | None:
        return self.removal.commit if self.removal else None


class _PossibleRevert(NamedTuple):
    """A commit of the branch, and the revert that it contains: itself, or a revert made on the source."""

    branch_sha: CommitId
    revert: CommitId


class CommitMatcher:
    """Matches source commits with the branch's commits in `own`.

    With `with_ancestors`, a source commit that the branch descends from is a match too.
    `bodies` has the descriptions of the PRs that were merged into the branch, by merge commit.
    `our_commits` came from our own work branches, so a pick among them must be complete.
    """

    def __init__(
        self,
        own: CommitRange,
        source: CommitRange,
        project: Project,
        diffs: DiffReader,
        bodies: Mapping[CommitId, str],
        *,
        with_ancestors: bool,
        our_commits: Collection[CommitId] = (),
    ) -> None:
        self.own = own
        self.source = source
        self.claims = ClaimIndex(own, source, project, bodies)
        self.evidence = EvidenceFinder(own, source, diffs, self.claims)
        self.silent_removals = SilentRemovals(own, source, project, diffs, self.claims, self.evidence.matcher)
        self._twins = TwinCheck(source, diffs, self.claims, self.evidence.matcher)
        self._repo = source.repo
        self._project = project
        self.diffs = diffs
        self._with_ancestors = with_ancestors
        self._our_commits = our_commits
        self._prepared: set[CommitId] = set()
        self._ancestors: set[CommitId] = set()
        self._matches: dict[CommitId, Match | None] = {}
        self._reverts: dict[tuple[CommitId, CommitId], CommitId | None] = {}

    def find(
        self, shas: Iterable[CommitId], numbers: Mapping[CommitId, int] | None = None
    ) -> dict[CommitId, Match]:
        """Those of these source commits that the branch has, or had and reverted.

        `numbers` gives the PR of commits whose subjects may not have it.
        """
        wanted = list(dict.fromkeys(shas))
        self._learn_numbers(numbers or {})
        self.prepare(wanted)
        self._prepare_removals([sha for sha in wanted if sha not in self._matches])
        matches = {}
        for sha in wanted:
            match = self._match(sha)
            if match:
                matches[sha] = match
        return matches

    def prepare(self, shas: Iterable[CommitId]) -> None:
        """Ask git at once for what `find` will need for these commits."""
        new = [sha for sha in shas if sha not in self._prepared]
        self._prepared.update(new)
        self._learn_ancestors(new)
        if self.own.commits:
            self.evidence.prepare(sha for sha in new if sha not in self._ancestors)

    def _prepare_removals(self, shas: list[CommitId]) -> None:
        pairs = [(sha, sha) for sha in shas if sha in self._ancestors]
        self.diffs.load(sha for sha, _ in pairs)
        for sha in shas if self.own.commits else ():
            if sha not in self._ancestors:
                claimants = self.claims.claimants(sha)
                pairs += [(sha, each.sha) for each in claimants if not self.own.commits[each.sha].is_merge]
        self.silent_removals.prepare(pairs)

    def _learn_numbers(self, numbers: Mapping[CommitId, int]) -> None:
        for sha, number in numbers.items():
            if self.claims.number(sha) != number:
                self.claims.set_number(sha, number)
                self._matches.pop(sha, None)
                self._prepared.discard(sha)
                self._reverts.clear()

    def _learn_ancestors(self, shas: list[CommitId]) -> None:
        if not self._with_ancestors:
            return
        if self.own.tip == self.source.base:  # then no commit of the range is an ancestor
            shas = [sha for sha in shas if sha not in self.source.commits]
        if shas:
            self._ancestors |= set(shas) - self._repo.reachable(shas, exclude=self.own.tip)

    # Finding a match

    def _match(self, sha: CommitId) -> Match | None:
        if sha not in self._matches:
            self._matches[sha] = None  # ends the recursion when a change and its revert ask about each other
            self._matches[sha] = self._best_match(sha)
        return self._matches[sha]

    def _best_match(self, sha: CommitId) -> Match | None:
        """The best match that was not reverted, or else the best one that was."""
        removed = None
        if sha in self._ancestors or sha in self.own.commits:
            removed = self._with_removal(sha, Evidence("ancestry", sha))
            if not removed.removal:
                return removed
        if not self.own.commits:
            return removed
        for match in self._all_matches(sha):
            if self._twins.belongs_to_twin(sha, match.evidence, was_removed=bool(match.removal)):
                continue
            if match.removal:
                removed = removed or match
            elif not removed or self._is_new_pick(match, removed):
                return match
        return removed

    def _is_new_pick(self, match: Match, removed: Match) -> bool:
        """False for the merge of the very pull request whose pick was removed."""
        same_pull = self.own.landing(match.evidence.commit) == self.own.landing(removed.evidence.commit)
        return not same_pull or not self.own.commits[match.evidence.commit].is_merge

    def _all_matches(self, sha: CommitId) -> Iterator[Match]:
        """Each time that the branch took a commit, the best evidence first."""
        itself_or_merge = dict.fromkeys([sha, self.source.landing(sha)])  # its PR may be picked as one commit
        for each in itself_or_merge:
            for evidence in self.evidence.by_claim(each):
                yield self._with_removal(sha, evidence)
        by_parts = self._match_by_parts(sha)
        if by_parts:
            yield by_parts
        for each in itself_or_merge:
            for evidence in self.evidence.by_content(each):
                yield self._with_removal(sha, evidence)

    def _match_by_parts(self, merge: CommitId) -> Match | None:
        """A merge commit is matched if all the commits that it brought are."""
        matches = []
        for part in self.source.parts(merge):
            match = self._match(part)
            if not match:
                return None
            matches.append(match)
        if not matches:
            return None
        last = max(matches, key=lambda match: self.own.position(match.evidence.commit))
        partial = any(match.evidence.partial for match in matches)
        removals = [match.removal for match in matches if match.removal]
        removal = combine_removals(removals, is_part_kept=len(removals) < len(matches)) if removals else None
        return Match(replace(last.evidence, partial=partial), removal)

    def _with_removal(self, sha: CommitId, evidence: Evidence) -> Match:
        return Match(evidence, self.removal(sha, evidence.commit))

    def removal(self, source_sha: CommitId, branch_sha: CommitId) -> Removal | None:
        """What took out a change that `branch_sha` brought: a revert, or a commit that does not say so."""
        revert = self.reverted_by(source_sha, branch_sha)
        if revert:
            return Removal(revert)
        if branch_sha in self._our_commits and self.claims.copy_of(branch_sha) == source_sha:
            left_out = self.silent_removals.left_out(source_sha, branch_sha)
            if left_out:
                return left_out
        return self.silent_removals.find(source_sha, branch_sha)

    # Finding a revert

    def reverted_by(self, source_sha: CommitId, branch_sha: CommitId) -> CommitId | None:
        """The commit that undid a change which `branch_sha` brought, unless that one was undone in turn."""
        pair = source_sha, branch_sha
        if pair not in self._reverts:
            self._reverts[pair] = self._find_revert(source_sha, branch_sha)
        return self._reverts[pair]

    def _find_revert(self, source_sha: CommitId, branch_sha: CommitId) -> CommitId | None:
        if not self.own.commits:
            return None
        for possible in self._possible_reverts(source_sha, branch_sha):
            if not self._is_revert(possible, source_sha, branch_sha):
                continue
            if self._is_within_one_pull(source_sha, possible.revert):
                continue
            if not self.reverted_by(possible.revert, possible.branch_sha):
                return possible.branch_sha
        return None

    def _possible_reverts(self, source_sha: CommitId, branch_sha: CommitId) -> Iterator[_PossibleRevert]:
        """The commits that say they revert the change or its copy, and those that are its exact opposite."""
        names = [source_sha, self.source.landing(source_sha), branch_sha, self.own.landing(branch_sha)]
        for name in dict.fromkeys(names):
            commit = self._repo.commit(name)
            number = self.claims.number_from_github(name) or pull_number(commit.subject)
            for revert in self._own_reverts.naming(commit, number):
                yield _PossibleRevert(revert, revert)
            for revert in self.source_reverts.naming(commit, number):
                match = self._match(revert)
                if match:
                    yield _PossibleRevert(match.evidence.commit, revert)
        if branch_sha in self.own.commits:
            for revert in self.evidence.exact_reverts(branch_sha):
                yield _PossibleRevert(revert, revert)

    def _is_revert(self, possible: _PossibleRevert, source_sha: CommitId, branch_sha: CommitId) -> bool:
        """Whether a possible revert comes after the change, and its diff takes the change out."""
        if possible.branch_sha == branch_sha and possible.revert != branch_sha:
            # One squashed batch has both the change and its revert.
            is_later = self.source.position(possible.revert) > self.source.position(source_sha)
            return is_later and compare.undoes(self.diffs, possible.revert, source_sha)
        if self.own.position(possible.branch_sha) <= self.own.position(branch_sha):
            return False
        if compare.opposite(self.diffs, branch_sha, possible.branch_sha):
            return True
        # A single pick may have been adapted, so its own diff is what a revert would undo.
        change = branch_sha if self.claims.copy_of(branch_sha) == source_sha else source_sha
        return compare.undoes(self.diffs, possible.branch_sha, change)

    def _is_within_one_pull(self, source_sha: CommitId, revert: CommitId) -> bool:
        """Whether a PR takes back one of its own commits. Such a PR is still present as a whole."""
        if source_sha not in self.source.commits:
            return False
        number = self.claims.number(source_sha)
        if not number:
            return False
        originals = self.claims.named_by(revert) if revert in self.own.commits else [revert]
        for original in originals:
            is_later = self.source.position(original) > self.source.position(source_sha)
            is_same_pull = self.claims.number(original) == number
            if is_later and is_same_pull and compare.undoes(self.diffs, original, source_sha):
                return True
        return False

    @cached_property
    def _own_reverts(self) -> RevertIndex:
        return RevertIndex(self.own.commits.values(), self._project)

    @cached_property
    def source_reverts(self) -> RevertIndex:
        """The reverts on the source branch."""
        return RevertIndex(self.source.commits.values(), self._project)
