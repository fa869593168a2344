"""Turns GitHub's pull requests into candidates, and proves which commits are each one's own."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.errors import GitError, UsageError
from backport.git.refs import RefStore
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.model import Change, CommitId, Pull
from backport.picking.plan.carried import nest
from backport.picking.plan.decision import Candidate, Obstacle, Reason
from backport.picking.plan.order import check_limit, not_on_source
from backport.picking.plan.select import Selector, list_numbers
from backport.picking.plan.trace import Tracer
from backport.releases.release import Release

_FULL_SHA_LENGTHS = (40, 64)
_KNOWN_REBASED = 2  # `Pull.owns_parent` already vouches for the last commit and its parent


class GitHubSelector(Selector):
    """The online form of `Selector`. `github` and `remote` lead to the repository with the source PRs."""

    def __init__(
        self, release: Release, source_name: str, github: GitHubClient, remote: RefStore, slugs: Sequence[str]
    ) -> None:
        super().__init__(release.source, source_name, remote.address.tracking, slugs)
        self._release = release
        self._github = github
        self._remote = remote
        self._tracer = Tracer(release, source_name, github, remote, self._as_merged)
        self._numbers: dict[CommitId, list[int]] = {}

    def labelled(self) -> list[Candidate]:
        return nest(self._of_pulls(self._release.requests.pulls), self._source_name)

    def with_numbers(self, changes: Sequence[Change]) -> list[Change]:
        """A rebase merge leaves no number in the subject, but GitHub knows it."""
        numbers = self._pull_numbers([change.commit for change in changes if not change.pr])
        numbered = []
        for change in changes:
            found = numbers.get(change.commit)
            numbered.append(replace(change, pr=found[0]) if found else change)
        return numbered

    def _of_numbers(self, numbers: Sequence[int]) -> list[Candidate]:
        found = pulls.by_number(self._github, numbers)
        unknown = [number for number in numbers if number not in found]
        if unknown:
            hint = "Check the number; an issue cannot be picked."
            raise UsageError(f"{self._github.slug} has no pull request {list_numbers(unknown)}.", hint)
        return nest(self._of_pulls(found.values()), self._source_name)

    def _pulls_around(self, shas: Sequence[CommitId]) -> list[Candidate]:
        merged = self._pull_numbers(shas)
        numbers = []
        for sha in shas:
            numbers += merged.get(sha) or self._source.named_pulls(sha)
        return self._of_pulls(pulls.by_number(self._github, numbers).values())

    def _pull_numbers(self, shas: Sequence[CommitId]) -> dict[CommitId, list[int]]:
        """The merged PRs that GitHub associates with each commit. It is asked once about each."""
        unknown = [sha for sha in shas if sha not in self._numbers]
        found = pulls.of_commits(self._github, unknown)
        self._numbers.update({sha: found.get(sha, []) for sha in unknown})
        return {sha: self._numbers[sha] for sha in shas}

    def _fetch_commit(self, revision: str) -> CommitId | None:
        if len(revision) not in _FULL_SHA_LENGTHS or not revision.isalnum():
            return None
        try:
            self._remote.fetch(commits=[CommitId(revision)])
        except GitError:
            return None
        return self._repo.resolve(revision)

    def _of_pulls(self, found: Collection[Pull]) -> list[Candidate]:
        return self._tracer.trace(self._as_merged(found))

    def _as_merged(self, found: Collection[Pull]) -> list[Candidate]:
        """The candidates, from what GitHub says about each merge."""
        check_limit(len(found))
        elsewhere = not_on_source(self._source, [pull.merge_commit for pull in found if pull.merge_commit])
        return self._with_rebased_commits([self._of_pull(pull, elsewhere) for pull in found])

    def _of_pull(self, pull: Pull, elsewhere: Collection[CommitId]) -> Candidate:
        """`elsewhere` has the merge commits that are not on the source branch."""
        candidate = Candidate(pr=pull.number, commit=pull.merge_commit, title=pull.title, pull=pull)
        merge = pull.merge_commit
        if not merge or merge in elsewhere:
            return replace(candidate, obstacle=self._why_not_on_source(pull))
        if not self._arrived_inside_another(pull, merge):
            return replace(candidate, commits=self.merged_by(merge))
        own = self._own_commits(pull)
        if not own:
            return replace(candidate, obstacle=Obstacle(Reason.COMMITS_UNKNOWN))
        return replace(candidate, commit=own[-1], commits=own)

    def _why_not_on_source(self, pull: Pull) -> Obstacle:
        if pull.state == "OPEN":
            in_same_repository = not self._release.presence.project.upstream
            if pull.base == self._release.branch and in_same_repository:
                return Obstacle(Reason.TARGETS_RELEASE, (pull.base,))
            return Obstacle(Reason.DRAFT if pull.draft else Reason.NOT_MERGED)
        if pull.state == "CLOSED":
            return Obstacle(Reason.CLOSED)
        if not pull.merge_commit:
            return Obstacle(Reason.NO_MERGE_COMMIT)
        if pull.base != self._source_name:
            return Obstacle(Reason.MERGED_ELSEWHERE, (pull.base, self._source_name))
        return Obstacle(Reason.NOT_ON_SOURCE, (pull.base,))

    def _arrived_inside_another(self, pull: Pull, merge_sha: CommitId) -> bool:
        """GitHub also calls a PR merged when its commits arrive inside the merge of another."""
        merge = self._repo.commit(merge_sha)
        return merge.is_merge and merge.parents[1:] != (pull.head_sha,) and merge_sha in self._source.commits

    def _own_commits(self, pull: Pull) -> tuple[CommitId, ...]:
        """The source commits that GitHub lists for a PR. None unless its head is one of the source's."""
        if pull.head_sha not in self._source.commits:
            return ()
        listed = set(pulls.commits_of(self._github, pull.number))
        return tuple(
            sha for sha, commit in self._source.commits.items() if sha in listed and not commit.is_merge
        )

    def _with_rebased_commits(self, candidates: list[Candidate]) -> list[Candidate]:
        """Give each PR that was merged by rebase all of its commits.

        A rebase may drop commits, so counting back could reach another PR's. GitHub is asked about each.
        """
        chains = {candidate: self._count_back(candidate) for candidate in candidates}
        doubtful = []
        for chain in chains.values():
            doubtful += chain[_KNOWN_REBASED:]
        numbers = self._pull_numbers(doubtful)
        result = []
        for candidate, chain in chains.items():
            own = chain[:_KNOWN_REBASED]
            for sha in chain[_KNOWN_REBASED:]:
                if candidate.pr not in numbers.get(sha, ()):
                    break
                own.append(sha)
            result.append(replace(candidate, commits=tuple(reversed(own))) if own else candidate)
        return result

    def _count_back(self, candidate: Candidate) -> list[CommitId]:
        """For a PR that was merged by rebase: as many source commits as it had, newest first."""
        pull = candidate.pull
        if not pull or not pull.owns_parent or candidate.commits != (candidate.commit,):
            return []
        chain: list[CommitId] = []
        sha = candidate.commit
        while sha and len(chain) < pull.commit_count:
            chain.append(sha)
            parents = self._repo.commit(sha).parents
            sha = parents[0] if parents else None
        return chain
