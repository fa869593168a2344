"""Turns REFs and labelled pull requests into candidates, and puts those in the source's order."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backport.errors import GitError, UsageError
from backport.git.refs import RefStore
from backport.github.client import GitHubClient
from backport.history.github_landings import GitHubLandings
from backport.history.landings import CommitRange, Landing
from backport.history.messages.references import Ref, names_repository, parse_ref
from backport.history.releases.release import Release
from backport.model import Change, CommitId, Pull
from backport.picking.plan.decision import Candidate, Obstacle, Reason
from backport.text.terminal import short_list

MAX_CHANGES = 10_000  # far above any patch release, so that a mistyped range is refused quickly
_FULL_SHA_LENGTHS = (40, 64)

# The groups that changes sort into.
_BEFORE_THE_CUT, _ON_SOURCE, _ON_ANOTHER_BRANCH, _NOT_MERGED = range(4)


class Selector:
    """Finds the commits of each requested change. This base class is the offline form.

    `tracking` is the prefix of the source remote's refs. `slugs` are the `owner/name`s that a REF may give
    for the source repository, the main one first.
    """

    def __init__(self, source: CommitRange, source_name: str, tracking: str, slugs: Sequence[str]) -> None:
        self._source = source
        self._repo = source.repo
        self.source_name = source_name
        self._tracking = tracking
        self.slugs = slugs

    def named(self, refs: Sequence[str], *, to_drop: bool = False) -> list[Candidate]:
        """The changes that these REFs name."""
        _check_limit(len(refs))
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
        candidates = self._nested(self._of_numbers(numbers)) + candidates
        return [replace(candidate, named=True, to_drop=to_drop) for candidate in candidates]

    def labelled(self) -> list[Candidate]:
        """The changes that ask for the release with a label or milestone."""
        return []

    def whole_changes(self, shas: Sequence[CommitId]) -> dict[CommitId, Candidate]:
        """For each commit, its whole pull request, or the commit alone if it has none."""
        pull_of: dict[CommitId, Candidate] = {}
        for landing in sorted(self._pulls_around(shas) if shas else (), key=lambda pull: -len(pull.commits)):
            if landing.pr:  # the smallest PR around a commit comes last, and wins
                pull_of.update(dict.fromkeys(landing.all_commits, self._candidate(landing)))
        return {sha: pull_of.get(sha) or self.of_commit(sha) for sha in shas}

    def of_commit(self, sha: CommitId) -> Candidate:
        """One commit alone. A merge commit stands for its diff against its first parent."""
        number = self._source.number(sha)
        title = self._source.of_commits(number, [sha]).title  # a merge commit may have none of its own
        return Candidate(pr=number, commit=sha, title=title, commits=(sha,))

    def with_numbers(self, changes: Sequence[Change]) -> list[Change]:
        """The changes, with the PR numbers that their subjects lack, if they can be found."""
        return list(changes)

    def _of_numbers(self, numbers: Sequence[int]) -> list[Landing]:
        source = self._source
        older = source.pushed_before([number for number in numbers if number not in source.pulls])
        found = {}
        for number in numbers:
            shas = source.pushed.commits_of(number) or older.commits_of(number)
            if shas := shas or list(filter(None, [source.find_pull(number)])):
                found[number] = source.of_commits(number, shas)
            elif possible := source.pushed.possible(number) or older.possible(number):
                outer = source.perhaps(number, possible)
                found[number] = Landing(
                    pr=number, commit=None, title=outer.title, inside=outer, is_certain=False
                )
        if unknown := _unknown(numbers, found):
            hint = "A rebase merge leaves no number in git: name its commits as A..B, or leave out --offline."
            raise UsageError(f"No commit subject on {self.source_name} names {unknown}.", hint)
        return list(found.values())

    def _pulls_around(self, shas: Sequence[CommitId]) -> list[Landing]:
        return [self._source.whole(sha) for sha in shas]

    def _nested(self, landings: Sequence[Landing]) -> list[Candidate]:
        """Where one requested PR has all the commits of another, the smaller one becomes a part of it."""
        owners: dict[CommitId, Landing] = {}
        nested = {}
        for landing in sorted(landings, key=lambda each: -len(each.all_commits)):
            outer = owners.get(landing.commits[-1]) if landing.commits else None
            if outer and outer.all_commits.issuperset(landing.commits):
                nested[landing] = landing.as_part_of(outer, landing.commits, is_certain=True)
            else:
                owners.update(dict.fromkeys(landing.all_commits, landing))
        return [self._candidate(nested.get(landing, landing)) for landing in landings]

    def _candidate(self, landing: Landing) -> Candidate:
        return Candidate.of(landing, None if landing.commits else self._why_no_commits(landing))

    def _why_no_commits(self, landing: Landing) -> Obstacle:
        outer = landing.inside
        assert outer
        if not outer.is_certain:
            return Obstacle(Reason.LANDING_UNCLEAR, (short_list([sha[:10] for sha in outer.commits]),))
        name = f"PR {outer.pr}" if outer.pr else outer.name  # `#12` in a backport PR would look like a pick
        return Obstacle(Reason.INSIDE_ANOTHER, (self.source_name, name))

    def _fetch_commit(self, revision: str) -> CommitId | None:
        """Get a commit that the clone lacks, if that is possible."""
        return None

    def _of_range(self, text: str) -> list[Candidate]:
        start, _, end = text.partition("..")
        if not start or not end or end.startswith("."):
            raise UsageError(f"{text} is not a range.", "Write A..B for the commits after A, up to B.")
        exclude = [self._find_commit(start)]
        commits = self._repo.log(
            self._find_commit(end), exclude=exclude, first_parent=True, limit=MAX_CHANGES + 1
        )
        if not commits:
            raise UsageError(f"The range {text} has no commits.", "Put the older commit first.")
        _check_limit(len(commits))
        shas = [commit.sha for commit in reversed(commits)]
        return [replace(self.of_commit(sha), commits=self._source.merged_by(sha)) for sha in shas]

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
        if not ref.place or not ref.number or not self.slugs:
            return
        if not any(names_repository(ref.place, slug) for slug in self.slugs):
            hint = "To pick another repository's pull requests, give --source-repo OWNER/NAME."
            raise UsageError(f"{text} is not a pull request of {self.slugs[0]}.", hint)


class GitHubSelector(Selector):
    """The online form of `Selector`. `github` and `remote` lead to the repository with the source PRs."""

    def __init__(
        self, release: Release, source_name: str, github: GitHubClient, remote: RefStore, slugs: Sequence[str]
    ) -> None:
        super().__init__(release.source, source_name, remote.address.tracking, slugs)
        self._requested = release.requests.pulls
        self._github = github
        self._remote = remote
        self._release_branch = None if release.presence.project.upstream else release.branch
        self._landings = GitHubLandings(
            release.source, release.presence.diffs, github, remote, self._release_branch
        )

    def labelled(self) -> list[Candidate]:
        _check_limit(len(self._requested))
        return self._nested(self._landings.of_pulls(self._requested))

    def with_numbers(self, changes: Sequence[Change]) -> list[Change]:
        """A rebase merge leaves no number in the subject, but GitHub knows it."""
        numbers = self._landings.numbers([change.commit for change in changes if not change.pr])
        return [
            replace(each, pr=numbers[each.commit][0]) if numbers.get(each.commit) else each
            for each in changes
        ]

    def _of_numbers(self, numbers: Sequence[int]) -> list[Landing]:
        found = self._landings.pulls_by_number(numbers)
        if unknown := _unknown(numbers, found):
            hint = "Check the number; an issue cannot be picked."
            raise UsageError(f"{self._github.slug} has no pull request {unknown}.", hint)
        return self._landings.of_pulls(found.values())

    def _pulls_around(self, shas: Sequence[CommitId]) -> list[Landing]:
        return self._landings.around(shas)

    def _why_no_commits(self, landing: Landing) -> Obstacle:
        if landing.waits_for:
            return Obstacle(Reason.PARENT_NOT_MERGED, (landing.waits_for,))
        if landing.inside or not landing.pull:
            return super()._why_no_commits(landing)
        return self._why_not_on_source(landing.pull)

    def _why_not_on_source(self, pull: Pull) -> Obstacle:
        if pull.state == "OPEN" and pull.base == self._release_branch:
            return Obstacle(Reason.TARGETS_RELEASE, (pull.base,))
        if pull.state == "OPEN":
            return Obstacle(Reason.DRAFT if pull.draft else Reason.NOT_MERGED)
        if pull.state == "CLOSED":
            return Obstacle(Reason.CLOSED)
        if not pull.merge_commit:
            return Obstacle(Reason.NO_MERGE_COMMIT)
        if pull.merge_commit in self._source.commits:
            return Obstacle(Reason.COMMITS_UNKNOWN)
        if pull.base != self.source_name:
            return Obstacle(Reason.MERGED_ELSEWHERE, (pull.base, self.source_name))
        return Obstacle(Reason.NOT_ON_SOURCE, (pull.base,))

    def _fetch_commit(self, revision: str) -> CommitId | None:
        if len(revision) not in _FULL_SHA_LENGTHS or not revision.isalnum():
            return None
        try:
            self._remote.fetch(commits=[CommitId(revision)])
        except GitError:
            return None
        return self._repo.resolve(revision)


def _unknown(numbers: Iterable[int], found: Collection[int]) -> str:
    return short_list([f"#{number}" for number in numbers if number not in found])


def _check_limit(count: int) -> None:
    if count > MAX_CHANGES:
        hint = "Pick them in several rounds, or merge the branch."
        raise UsageError(f"A run takes {MAX_CHANGES:,} changes at most.", hint)


def in_source_order(source: CommitRange, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each change once, oldest first. What is not merged comes last."""
    unique = _without_duplicates(candidates)
    _check_limit(len(unique))
    repo = source.repo
    elsewhere = source.lacking(filter(None, map(_commit_on_source, unique)))

    def sort_key(candidate: Candidate) -> tuple[int, int]:
        sha = _commit_on_source(candidate)
        if not sha or (sha in elsewhere and not repo.resolve(sha)):
            return _NOT_MERGED, candidate.pr or 0
        if sha in source.positions:
            return _ON_SOURCE, source.positions[sha]
        group = _ON_ANOTHER_BRANCH if sha in elsewhere else _BEFORE_THE_CUT
        return group, repo.commit(sha).time

    return sorted(unique, key=sort_key)


def _commit_on_source(candidate: Candidate) -> CommitId | None:
    """A change that came inside another stands next to it."""
    return candidate.inside.commit if candidate.inside else candidate.commit


def _without_duplicates(candidates: Iterable[Candidate]) -> list[Candidate]:
    """A whole PR wins over one of its commits, and a named change over a labelled one."""
    unique = []
    seen: set[str] = set()
    for candidate in sorted(candidates, key=lambda candidate: (-len(candidate.commits), not candidate.named)):
        key = candidate.commit if candidate.commit and candidate.commits else candidate.name
        if key not in seen:
            seen.update((key, *candidate.commits))
            unique.append(candidate)
    return unique
