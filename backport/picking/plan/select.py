"""Turns REFs into candidates, from git alone. `select_github.py` adds what GitHub knows."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from backport.errors import UsageError
from backport.history.commit_range import CommitRange
from backport.history.pushed_pulls import PushedPulls
from backport.history.references import Ref, names_repository, parse_ref
from backport.model import Change, CommitId
from backport.picking.plan.carried import nest
from backport.picking.plan.decision import Candidate, Carrier, Obstacle, Reason, commits_of
from backport.picking.plan.order import MAX_CHANGES, check_limit

MAX_NUMBERS_IN_MESSAGE = 20


class Selector:
    """Finds the commits of each requested change. This base class is the offline form.

    `tracking` is the prefix of the source remote's refs. `slugs` are the `owner/name`s that a REF may give
    for the source repository, the main one first.
    """

    def __init__(self, source: CommitRange, source_name: str, tracking: str, slugs: Sequence[str]) -> None:
        self._source = source
        self._repo = source.repo
        self._source_name = source_name
        self._tracking = tracking
        self._slugs = slugs

    def named(self, refs: Sequence[str], *, to_drop: bool = False) -> list[Candidate]:
        """The changes that these REFs name."""
        check_limit(len(refs))
        numbers = []
        candidates = []
        for text in dict.fromkeys(refs):
            ref = parse_ref(text)
            self._check_repository(text, ref)
            is_commit = ref.revision and self._repo.resolve(ref.revision)
            if ref.number and not is_commit:
                numbers.append(ref.number)
            elif ".." in ref.revision:
                candidates += self._of_range(ref.revision)
            else:
                candidates.append(self.of_commit(self._find_commit(ref.revision)))
        candidates = self._of_numbers(numbers) + candidates
        return [replace(candidate, named=True, to_drop=to_drop) for candidate in candidates]

    def labelled(self) -> list[Candidate]:
        """The changes that ask for the release with a label or milestone."""
        return []

    def whole_changes(self, shas: Sequence[CommitId]) -> dict[CommitId, Candidate]:
        """For each commit, its whole pull request, or the commit alone if it has none."""
        if not shas:
            return {}
        pull_of: dict[CommitId, Candidate] = {}
        for candidate in sorted(self._pulls_around(shas), key=lambda pull: -len(pull.commits)):
            if candidate.pr:  # the smallest PR around a commit comes last, and wins
                pull_of.update(dict.fromkeys(candidate.all_commits, candidate))
        return {sha: pull_of.get(sha) or self.of_commit(sha) for sha in shas}

    def of_commit(self, sha: CommitId) -> Candidate:
        """One commit alone. A merge commit stands for its diff against its first parent."""
        change = self._source.change(sha)
        return Candidate(pr=change.pr, commit=sha, title=change.title, commits=(sha,))

    def merged_by(self, sha: CommitId) -> tuple[CommitId, ...]:
        """The commits that a merge commit brought in, or else the commit itself."""
        return merged_by(sha, self._source)

    def with_numbers(self, changes: Sequence[Change]) -> list[Change]:
        """The changes, with the PR numbers that their subjects lack, if they can be found."""
        return list(changes)

    def _of_numbers(self, numbers: Sequence[int]) -> list[Candidate]:
        source = self._source
        older = source.pushed_before([number for number in numbers if number not in source.pulls])
        found = {number: self._of_number(number, older) for number in numbers}
        unknown = [number for number in numbers if not found[number]]
        if unknown:
            hint = "A rebase merge leaves no number in git: name its commits as A..B, or leave out --offline."
            raise UsageError(f"No commit subject on {self._source_name} names {list_numbers(unknown)}.", hint)
        return nest([candidate for candidate in found.values() if candidate], self._source_name)

    def _of_number(self, number: int, older: PushedPulls) -> Candidate | None:
        source = self._source
        pushed = source.pushed.commits_of(number) or older.commits_of(number)
        if pushed:
            return with_commits(self._named_after(pushed[0], number), pushed, source)
        landing = source.find_pull(number)
        if landing:
            return replace(self._of_landing(landing), pr=number)
        possible = source.pushed.possible(number) or older.possible(number)
        if possible:
            return landing_unclear(self._named_after(possible[0], number), possible, source)
        return None

    def _named_after(self, sha: CommitId, number: int) -> Candidate:
        """A PR with a commit's title, and no commits yet."""
        return Candidate(pr=number, commit=None, title=self._source.change(sha).title)

    def _pulls_around(self, shas: Sequence[CommitId]) -> list[Candidate]:
        """The pull requests that these commits belong to."""
        landings = dict.fromkeys(map(self._source.landing, shas))
        found = [self._of_landing(landing) for landing in landings]
        pushed = []
        for number in self._pushed_numbers(shas):
            commits = self._source.pushed.commits_of(number)
            if commits:
                pushed.append(with_commits(self._named_after(commits[0], number), commits, self._source))
        in_pushed = commits_of(pushed)
        return [candidate for candidate in found if candidate.commit not in in_pushed] + pushed

    def _pushed_numbers(self, shas: Sequence[CommitId]) -> list[int]:
        """The PRs that landing lines give these commits."""
        numbers = [self._source.pushed.numbers.get(sha) for sha in shas if self._source.has_landing_line(sha)]
        return [number for number in dict.fromkeys(numbers) if number]

    def _fetch_commit(self, revision: str) -> CommitId | None:
        """Get a commit that the clone lacks, if that is possible."""
        return None

    def _of_landing(self, sha: CommitId) -> Candidate:
        return replace(self.of_commit(sha), commits=self.merged_by(sha))

    def _of_range(self, text: str) -> list[Candidate]:
        start, _, end = text.partition("..")
        if not start or not end or end.startswith("."):
            raise UsageError(f"{text} is not a range.", "Write A..B for the commits after A, up to B.")
        tip = self._find_commit(end)
        commits = self._repo.log(
            tip, exclude=[self._find_commit(start)], first_parent=True, limit=MAX_CHANGES + 1
        )
        if not commits:
            raise UsageError(f"The range {text} has no commits.", "Put the older commit first.")
        check_limit(len(commits))
        return [self._of_landing(commit.sha) for commit in reversed(commits)]

    def _find_commit(self, revision: str) -> CommitId:
        repo = self._repo
        sha = (
            repo.resolve(revision) or repo.resolve(self._tracking + revision) or self._fetch_commit(revision)
        )
        if not sha:
            hint = "A REF is 123, #123, a PR or commit URL, an unambiguous SHA or a range A..B."
            raise UsageError(f"`{revision[:100]}` is not a pull request or a known commit.", hint)
        return sha

    def _check_repository(self, text: str, ref: Ref) -> None:
        """Refuse another repository's PR, whose number would mean something else here."""
        if not ref.place or not ref.number or not self._slugs:
            return
        if not any(names_repository(ref.place, slug) for slug in self._slugs):
            hint = "To pick another repository's pull requests, give --source-repo OWNER/NAME."
            raise UsageError(f"{text} is not a pull request of {self._slugs[0]}.", hint)


def merged_by(sha: CommitId, source: CommitRange) -> tuple[CommitId, ...]:
    """The commits that a merge commit brought in, or else the commit itself."""
    merge = source.repo.commit(sha)
    if not merge.is_merge or sha not in source.commits:
        return (sha,)
    if source.landing(sha) == sha:
        brought = [source.repo.commit(each) for each in source.brought_by(sha)]
    else:
        brought = source.repo.log(sha, exclude=merge.parents[:1], oldest_first=True)
    return tuple(commit.sha for commit in brought if not commit.is_merge) or (sha,)


def with_commits(candidate: Candidate, shas: Sequence[CommitId], source: CommitRange) -> Candidate:
    """The candidate as these source commits, oldest first. A merge stands for the commits that it brought."""
    commits: dict[CommitId, None] = {}
    for sha in shas:
        commits.update(dict.fromkeys(merged_by(sha, source)))
    is_one_merge = set(commits) == set(merged_by(shas[-1], source))
    last = shas[-1] if is_one_merge else list(commits)[-1]
    return replace(candidate, commit=last, commits=tuple(commits), obstacle=None)


def landing_unclear(candidate: Candidate, shas: Sequence[CommitId], source: CommitRange) -> Candidate:
    """The candidate for a closed PR that these commits may have landed."""
    names = ", ".join(sha[:10] for sha in shas[:MAX_NUMBERS_IN_MESSAGE])
    suspects = with_commits(Candidate(pr=None, commit=None, title=candidate.title), shas, source)
    return replace(candidate, obstacle=Obstacle(Reason.LANDING_UNCLEAR, (names,)), carrier=Carrier(suspects))


def list_numbers(numbers: Collection[int]) -> str:
    """PR numbers for a message."""
    return ", ".join(f"#{number}" for number in list(numbers)[:MAX_NUMBERS_IN_MESSAGE])
