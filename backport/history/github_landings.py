"""Finds the landings of pull requests from what GitHub knows about them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from backport.errors import GitError
from backport.git.refs import RefStore
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.history.carrying import SUBSTANTIAL
from backport.history.landings import CommitRange, Landing
from backport.history.lines import Diffs, Effect
from backport.model import CommitId, Pull

if TYPE_CHECKING:
    from backport.history.outside_change import OutsideChange


class GitHubLandings:
    """`github` and `remote` lead to the repository with the source's PRs. `source` learns what is found.

    A PR against the branch `release` is a backport, and is not looked for on the source.
    """

    def __init__(
        self, source: CommitRange, diffs: Diffs, github: GitHubClient, remote: RefStore, release: str | None
    ) -> None:
        self._source = source
        self._repo = source.repo
        self._diffs = diffs
        self._github = github
        self._remote = remote
        self._release = release
        self._numbers: dict[CommitId, list[int]] = {}
        self._pulls: dict[int, Pull] = {}
        self._parents: dict[str, list[tuple[Pull, Landing]]] = {}

    def of_pulls(self, found: Collection[Pull]) -> list[Landing]:
        """The landing of each PR. It has no commits if the source has none of that PR's own."""
        self._pulls.update((pull.number, pull) for pull in found)
        landings = self._as_merged(found)
        untraced = [each.pull for each in landings if each.pull and self._may_be_on_source(each, each.pull)]
        self._fetch(untraced)
        landings = [
            self._trace(each, each.pull) if each.pull and each.pull in untraced else each for each in landings
        ]
        for landing in landings:
            self._source.learn(landing)
        return landings

    def around(self, shas: Sequence[CommitId]) -> list[Landing]:
        """The PRs that these commits belong to, or name."""
        numbers = []
        for sha, merged in self.numbers(shas).items():
            numbers += merged or self._source.pushed.named_by(self._repo.commit(sha))
        return self.of_pulls(self.pulls_by_number(numbers).values())

    def pulls_by_number(self, numbers: Sequence[int]) -> dict[int, Pull]:
        """The PRs with these numbers. None is read twice, however often a release is planned."""
        self._pulls |= pulls.by_number(self._github, [each for each in numbers if each not in self._pulls])
        return {number: self._pulls[number] for number in numbers if number in self._pulls}

    def numbers(self, shas: Sequence[CommitId]) -> dict[CommitId, list[int]]:
        """The merged PRs that GitHub associates with each commit. It is asked once about each."""
        unknown = [sha for sha in shas if sha not in self._numbers]
        found = pulls.of_commits(self._github, unknown)
        self._numbers.update({sha: found.get(sha, []) for sha in unknown})
        return {sha: self._numbers[sha] for sha in shas}

    # PRs whose own commits are on the source

    def _as_merged(self, found: Collection[Pull]) -> list[Landing]:
        elsewhere = self._source.lacking(pull.merge_commit for pull in found if pull.merge_commit)
        chains = {pull.number: self._count_back(pull) for pull in found if pull.merge_commit not in elsewhere}
        self.numbers([sha for chain in chains.values() for sha in chain[2:]])
        landings = []
        for pull in found:
            landing = Landing(pr=pull.number, commit=pull.merge_commit, title=pull.title, pull=pull)
            shas = self._merged_commits(pull, chains.get(pull.number, []))
            pushed = self._pushed_commits(pull, shas)
            if pushed or shas:
                landing = landing.with_commits_of(self._source.of_commits(pull.number, pushed or shas))
            landings.append(landing)
        return landings

    def _count_back(self, pull: Pull) -> list[CommitId]:
        """A PR's merge commit, and after a rebase merge as many commits as the PR had, newest first."""
        chain = [pull.merge_commit] if pull.merge_commit else []
        while chain and pull.owns_parent and len(chain) < pull.commit_count:
            commit = self._repo.commit(chain[-1])
            if len(commit.parents) != 1:
                break
            chain.append(commit.parents[0])
        return chain

    def _merged_commits(self, pull: Pull, chain: Sequence[CommitId]) -> list[CommitId]:
        """A rebase may drop commits, so GitHub must confirm each. `owns_parent` vouches for the last two."""
        if not chain:
            return []
        merge = self._repo.commit(chain[0])
        if merge.is_merge and merge.parents[1:] != (pull.head_sha,) and merge.sha in self._source.commits:
            return self._listed_commits(pull)  # they arrived inside the merge of another PR
        own = list(chain[:2])
        for sha in chain[2:]:
            if pull.number not in self._numbers[sha]:
                break
            own.append(sha)
        return own[::-1]

    def _listed_commits(self, pull: Pull) -> list[CommitId]:
        """The source commits that GitHub lists for a PR. None unless its head is one of the source's."""
        if pull.head_sha not in self._source.commits or not pull.commit_count:
            return []
        listed = set(pulls.commits_of(self._github, pull.number))
        return [sha for sha in self._source.ordinary_commits if sha in listed]

    def _pushed_commits(self, pull: Pull, merged: Sequence[CommitId]) -> list[CommitId]:
        """GitHub may call a pushed PR closed, merged into another branch, or merged as its last commit."""
        if pull.state == "OPEN" or (merged and not self._source.pushed_number(merged[-1])):
            return []
        shas = self._source.pushed.certain(pull.number)
        return shas if set(shas).issuperset(merged) else []

    # PRs that may have reached the source in another way

    def _may_be_on_source(self, landing: Landing, pull: Pull) -> bool:
        if landing.commits or pull.state == "OPEN" or pull.base == self._release:
            return False
        return pull.state == "CLOSED" or bool(pull.merge_commit and self._source.lacking([pull.merge_commit]))

    def _trace(self, landing: Landing, pull: Pull) -> Landing:
        """The first of these that finds anything: its own commits, the PR around it, its content."""
        from backport.history.outside_change import read_outside_change

        change = read_outside_change(pull, self._source, self._diffs)
        found = (
            self._closed(landing, pull, change)
            if pull.state == "CLOSED"
            else self._stacked(landing, pull, change)
        )
        if found and (found.commits or found.waits_for or pull.state != "CLOSED"):
            return found
        arrival = change.arrival() if change else None
        if change and arrival:
            outer = self._around(arrival)
            if pull.state != "CLOSED" or outer.pr not in (None, pull.number):
                return landing.as_part_of(outer, change.shas, is_certain=change.share_in(outer.commits) == 1)
            suspects = found.inside.commits if found and found.inside else ()
            return self._unclear(landing, change, [*suspects, *outer.commits])
        older = self._source.pushed_before([pull.number], since=change.end if change else None).certain(
            pull.number
        )
        return found or (
            landing.with_commits_of(self._source.of_commits(pull.number, older)) if older else landing
        )

    def _closed(self, landing: Landing, pull: Pull, change: OutsideChange | None) -> Landing | None:
        """Compare a closed PR with the commits that name it, such as by `Closes #12`."""
        source = self._source
        own = self._listed_commits(pull)  # it was closed, and then pushed as it is
        if own:
            return landing.with_commits_of(source.of_commits(pull.number, own))
        copies = change.copies() if change else []
        pushed = source.pushed
        if not pushed.possible(pull.number) and not copies:
            pushed = source.pushed_before([pull.number], since=change.end if change else None)
        named = pushed.possible(pull.number)
        if not named:
            return None
        # Some projects put the line only on the last commit of a series.
        found = pushed.certain(pull.number) or pushed.last_landing(pull.number, {*named, *copies})
        own = [
            sha
            for sha, merged in self.numbers(found).items()
            if not merged and not self._is_another(sha, pull)
        ]
        if pushed.certain(pull.number) or (change and set(own) & set(named) and change.is_made_by(own)):
            return landing.with_commits_of(source.of_commits(pull.number, own or found))
        if change and any(map(change.is_related, own)):
            return self._unclear(landing, change, own)
        return (
            self._unclear(landing, change, found)
            if not change or change.share_in(found) >= SUBSTANTIAL
            else None
        )

    def _is_another(self, sha: CommitId, pull: Pull) -> bool:
        """Another PR's commit may close this one to replace it."""
        owner = self._source.pushed_number(sha)
        return bool(owner and owner != pull.number and sha in self._source.pushed.certain(owner))

    def _unclear(
        self, landing: Landing, change: OutsideChange | None, suspects: Iterable[CommitId]
    ) -> Landing:
        """Nothing shows that these commits are the PR. Once a person has picked them, the diffs may."""
        shas = sorted({*suspects, *(change.copies() if change else ())}, key=self._source.position)
        outer = self._source.perhaps(landing.pr, shas)
        if not change:
            return landing.as_part_of(outer, (), is_certain=False)
        is_certain = change.effect_on(shas[-1]) is Effect.EMPTY and change.share_in(shas) == 1
        return landing.as_part_of(outer, change.shas, is_certain=is_certain)

    def _stacked(self, landing: Landing, pull: Pull, change: OutsideChange | None) -> Landing | None:
        """Follow a PR that was merged into the branch of another, its parent."""
        if not change and pull.merge_commit and self._repo.resolve(pull.merge_commit):
            return landing  # it changed nothing
        if change and change.was_rebased_onto_source():
            return landing.with_commits_of(self._source.of_commits(pull.number, change.copies()))
        waiting = None
        for parent, landed in self._parents_of(pull):
            outer = landed.inside or (landed if landed.commits else None)
            if outer and not change:  # its commits are lost, so only a person can tell
                return landing.as_part_of(outer, (), is_certain=False)
            was_on_branch = change is not None and change.is_on(parent.head_sha)
            if (
                outer
                and change
                and (is_certain := change.is_inside(outer, was_on_branch=was_on_branch)) is not None
            ):
                return landing.as_part_of(outer, change.shas, is_certain=is_certain)
            if was_on_branch and (parent.state == "OPEN" or landed.waits_for):
                waiting = waiting or replace(
                    landing, commit=None, waits_for=landed.waits_for or parent.number
                )
        return waiting

    def _parents_of(self, pull: Pull) -> list[tuple[Pull, Landing]]:
        """The PRs from the branch that this one was merged into, oldest first."""
        if pull.base not in self._parents:
            self._parents[pull.base] = []  # ends the recursion if two branches were merged into each other
            numbers = [each.number for each in pulls.from_head(self._github, pull.base) if not each.head_repo]
            parents = list(pulls.by_number(self._github, sorted(numbers)).values())
            self._fetch(parents)
            self._parents[pull.base] = list(zip(parents, self.of_pulls(parents), strict=True))
        return self._parents[pull.base]

    def _around(self, sha: CommitId) -> Landing:
        """The PR that brought a commit to the source, or else the commit alone."""
        merged = self._as_merged(pulls.by_number(self._github, self.numbers([sha])[sha]).values())
        for landing in merged:
            if sha in landing.all_commits:
                return landing
        number = self._source.pushed_number(sha)
        pushed = self._source.pushed.certain(number) if number else []
        return (
            self._source.of_commits(number, pushed) if sha in pushed else self._source.of_commits(None, [sha])
        )

    def _fetch(self, found: Iterable[Pull]) -> None:
        """Fetch these PRs' commits. GitHub may have lost some, and one such fails the whole fetch."""
        shas = [sha for pull in found for sha in (pull.head_sha, pull.merge_commit) if sha]
        try:
            self._remote.fetch(commits=shas)
        except GitError:
            self._remote.refresh()  # raises if the remote is unreachable
            for sha in shas:
                with suppress(GitError):
                    self._remote.fetch(commits=[sha])
