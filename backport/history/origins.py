"""The reverse question to presence: which source commits are inside a given commit of the branch?"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from backport import marks
from backport.history.dates import earliest_backport_time
from backport.history.diffs import compare
from backport.history.diffs.reader import DiffReader
from backport.history.matching.commit_matcher import CommitMatcher
from backport.history.merged_rounds import MergedRounds
from backport.history.references import Project
from backport.history.reverts import is_revert
from backport.history.titles import mentions_picking, title_key
from backport.model import CommitId, Evidence

Contents = dict[CommitId, Evidence]  # the source commits in one commit of the branch
Inventory = dict[CommitId, Contents]  # by the branch's commit


class Origins:
    """Says where the commits of a branch came from. Get it from `Presence.origins`."""

    def __init__(
        self, matcher: CommitMatcher, rounds: MergedRounds, diffs: DiffReader, project: Project
    ) -> None:
        self._own = matcher.own
        self._source = matcher.source
        self._repo = matcher.source.repo
        self._claims = matcher.claims
        self._evidence = matcher.evidence
        self._rounds = rounds
        self._diffs = diffs
        self._project = project

    # Quick answers, from messages alone

    def named_by(self, branch_sha: CommitId) -> list[CommitId]:
        """The source commits that a commit of the branch claims to contain."""
        return self._claims.named_by(branch_sha)

    def is_named(self, source_sha: CommitId) -> bool:
        """Whether any commit of the branch claims to contain this source commit."""
        return bool(self._claims.claimants(source_sha))

    def is_single_pick(self, branch_sha: CommitId) -> bool:
        """Whether a commit is the copy of one source commit, and so not a squashed batch."""
        return self._claims.is_single_pick(branch_sha)

    def looks_like_own_work(self, branch_sha: CommitId) -> bool:
        """False for a revert, and for a commit with the trailer or distinctive title of a source commit."""
        commit = self._own.commits[branch_sha]
        if is_revert(commit, self._project) or self._claims.copy_of(branch_sha):
            return False
        if self.finishes_draft(branch_sha):
            return False
        title = title_key(commit.subject)
        return title not in self._source.titles or self._source.is_generic(title)

    # Answers that the diffs confirm

    def inventory(self, branch_shas: Collection[CommitId], among: Collection[CommitId]) -> Inventory:
        """What each of these commits took from the source, even if it was reverted later.

        Changes that no message names are looked for `among` these source commits.
        """
        inventory = self._claimed_contents(branch_shas)
        unexplained = [sha for sha in inventory if self._may_contain_more(sha, inventory[sha])]
        for branch_sha, candidates in self._candidates(unexplained, among).items():
            self._add_unclaimed(branch_sha, candidates, inventory[branch_sha])
        for branch_sha, contents in inventory.items():
            contents.update(self._rounds.unexplained_in(branch_sha, contents))
        return inventory

    def is_backport(self, branch_sha: CommitId, contents: Contents) -> bool:
        """Whether a commit consists of its `contents`, and is not other work that happens to include them."""
        if not contents:
            return False
        is_batch = len(contents) > 1 or mentions_picking(self._repo.commit(branch_sha).subject)
        if is_batch or any(evidence.kind != "content" for evidence in contents.values()):
            return True
        lines = self._diffs.changed_lines(branch_sha)
        other_lines = lines - self._diffs.changed_lines(*contents)
        return 2 * len(other_lines) <= len(lines)

    def finishes_draft(self, branch_sha: CommitId) -> bool:
        """Whether a commit resolves the markers of a conflict draft, and so belongs to that pick."""
        return branch_sha in self._draft_resolutions

    @cached_property
    def _draft_resolutions(self) -> set[CommitId]:
        """The commits that change only a draft's files, while those still have markers."""
        resolutions = set()
        unfinished: dict[CommitId, set[str]] = {}  # the draft's files, by each commit that has its markers
        for sha, commit in self._own.commits.items():
            paths: set[str] = set()
            for parent in commit.parents:
                paths.update(unfinished.get(parent, ()))
            if marks.IN_DRAFT in commit.message:
                paths.update(self._diffs.files(sha))
            elif paths and not marks.picked_from(commit.message) and paths.issuperset(self._diffs.files(sha)):
                resolutions.add(sha)
            files = (self._repo.objects.file(commit.tree, path) or b"" for path in paths)
            if any(map(marks.marked_conflicts, files)):
                unfinished[sha] = paths
        return resolutions

    def _claimed_contents(self, branch_shas: Collection[CommitId]) -> Inventory:
        inventory: Inventory = {sha: {} for sha in branch_shas}
        named = []
        for sha in branch_shas:
            named += self._claims.named_by(sha)
        self._diffs.load([*branch_shas, *named])
        self._evidence.prepare(named)
        for source_sha in dict.fromkeys(named):
            for evidence in self._evidence.by_claim(source_sha):
                if evidence.commit in inventory:
                    inventory[evidence.commit][source_sha] = evidence
        return inventory

    def _may_contain_more(self, branch_sha: CommitId, contents: Contents) -> bool:
        """False for a merge, and for a copy that git made of one commit, with no other files in it."""
        if len(self._own.commits[branch_sha].parents) != 1:
            return False
        file_count = len(self._diffs.files(branch_sha))
        for source_sha, evidence in contents.items():
            if evidence.kind in ("trailer", "author") and file_count <= len(self._diffs.files(source_sha)):
                return False
        return True

    def _candidates(
        self, branch_shas: list[CommitId], among: Collection[CommitId]
    ) -> dict[CommitId, list[CommitId]]:
        """For each commit, the source commits that are old enough, share half their files and resemble it."""
        if not branch_shas:
            return {}
        times = {sha: self._own.commits[sha].time for sha in branch_shas}
        latest = max(times.values())
        earliest = {sha: earliest_backport_time(self._repo.commit(sha)) for sha in among}
        source_shas = [sha for sha in earliest if earliest[sha] <= latest]
        self._diffs.load(source_shas)
        by_path = self._diffs.index_by_path(branch_shas)
        pairs = []
        for source_sha in source_shas:
            for branch_sha in self._diffs.sharing_half(source_sha, by_path):
                if branch_sha != source_sha and earliest[source_sha] <= times[branch_sha]:
                    pairs.append((source_sha, branch_sha))
        self._diffs.prefetch(pairs)
        candidates: dict[CommitId, list[CommitId]] = {}
        for source_sha, branch_sha in compare.resembling(self._diffs, pairs):
            candidates.setdefault(branch_sha, []).append(source_sha)
        return candidates

    def _add_unclaimed(self, branch_sha: CommitId, candidates: list[CommitId], contents: Contents) -> None:
        """Add the source commits that only the diff shows. Of two that make the same lines, one is added."""
        candidates = [sha for sha in candidates if sha not in contents]
        if not candidates:
            return
        candidates.sort(key=lambda sha: self._distance(sha, branch_sha))
        matcher = self._evidence.matcher
        whole = [sha for sha in candidates if matcher.contains(sha, branch_sha)]
        nearly = [sha for sha in candidates if matcher.nearly_contains(sha, branch_sha)]
        if not whole and not nearly:
            return
        if not contents and len(whole) == 1 and set(nearly) <= set(whole):  # nothing competes for its lines
            contents[whole[0]] = self._evidence.content_evidence(whole[0], branch_sha)
            return
        branch_lines = self._diffs.changed_lines(branch_sha)
        explained = self._diffs.changed_lines(*contents)
        for sha in whole:
            shared = self._diffs.changed_lines(sha) & branch_lines
            if not shared or shared - explained:
                contents[sha] = self._evidence.content_evidence(sha, branch_sha)
                explained |= shared
        for sha in nearly:
            shared = self._diffs.changed_lines(sha) & branch_lines
            if sha not in contents and 2 * len(shared - explained) > len(shared):
                contents[sha] = replace(self._evidence.content_evidence(sha, branch_sha), partial=True)
                explained |= shared

    def _distance(self, source_sha: CommitId, branch_sha: CommitId) -> tuple[int, bool, int]:
        """A sort key: ordinary commits before merges, earlier before later, and then the nearest in time."""
        original = self._source.commits[source_sha]
        time = self._own.commits[branch_sha].time
        return len(original.parents), original.time > time, abs(time - original.time)
