"""Landings: which commits of a branch are one pull request.

The first of these that knows a commit decides: GitHub (`CommitRange.learn`), a landing line such as
`PR-URL:`, the merge commit that brought it in, its own subject. A merge of one branch into another is no
landing: the commits inside it keep their own.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from backport.git.repository import Repository
from backport.history.landing_lines import PushedPulls, lands_by_closing_line, read_landing_lines
from backport.history.messages.references import Project
from backport.history.messages.titles import pull_number, title_key, title_of
from backport.kinds import merges_a_branch
from backport.model import NO_COMMIT, Change, Commit, CommitId, Pull, change_name

__all__ = ["DAY", "CommitRange", "Landing", "is_branch_merge", "pull_number", "title_of"]

DAY = 86400  # seconds
REBASE_SECONDS = 60  # GitHub commits all of a rebase merge within this time
_RECENT_COMMITS = 200  # so many show how a project lands its PRs


@dataclass(frozen=True, eq=False, kw_only=True)
class Landing:
    """A pull request or a lone commit, as it reached a branch. One that did not has no `commits`."""

    pr: int | None
    commit: CommitId | None  # its last commit, or the merge commit that brought it in
    title: str
    commits: tuple[CommitId, ...] = ()  # oldest first, without the merge commit
    pull: Pull | None = None  # set when GitHub was asked
    # For a PR with no commits of its own on the branch:
    inside: "Landing | None" = None  # what has its change; with the same `pr`, what may have landed it
    is_certain: bool = True  # the diffs show that `inside` has it
    original: tuple[CommitId, ...] = ()  # its commits on its own branch, which someone may have picked
    waits_for: int | None = None  # the open PR that it was merged into

    @property
    def name(self) -> str:
        return change_name(self.pr, self.commit)

    @property
    def merge_commit(self) -> CommitId | None:
        """The merge commit that stands for all of `commits`, if there is one."""
        return None if self.commit in self.commits else self.commit

    @property
    def all_commits(self) -> frozenset[CommitId]:
        """`commits`, and the merge commit."""
        if not self.commit or not self.commits:
            return frozenset()
        return frozenset([*self.commits, self.commit])

    @property
    def diff_commits(self) -> tuple[CommitId, ...]:
        """The commits whose diffs add up to the change: its merge commit, or else its own."""
        return (self.merge_commit,) if self.merge_commit and self.commits else self.commits

    @property
    def refs(self) -> list[str]:
        """The REFs that name it."""
        return [str(self.pr)] if self.pr and self.is_certain else [sha[:12] for sha in self.commits]

    def with_commits_of(self, other: "Landing") -> "Landing":
        return replace(self, commit=other.commit, commits=other.commits)

    def as_part_of(self, outer: "Landing", original: Sequence[CommitId], *, is_certain: bool) -> "Landing":
        return replace(self, commits=(), inside=outer, original=tuple(original), is_certain=is_certain)

    def summary(self) -> Change:
        """The change as reports name it."""
        return Change(self.pr, self.commit or NO_COMMIT, self.title)


def is_branch_merge(commit: Commit) -> bool:
    """Whether a commit merges a long-lived branch, such as an older release, and not a topic."""
    return commit.is_merge and merges_a_branch(title_of(commit))


class CommitRange:
    """The commits that `tip` has and `base` lacks. All of it is read on first use.

    Most often `tip` is the source branch and `base` a release branch. Landing lines count only with a
    `project`.
    """

    def __init__(
        self, repo: Repository, tip: CommitId, base: CommitId, project: Project | None = None
    ) -> None:
        self.project = project or Project()
        self._has_landing_lines = project is not None
        self.repo = repo
        self.tip = tip
        self.base = base
        self.learned: dict[CommitId, Landing] = {}
        self._parts: dict[CommitId, list[CommitId]] = {}
        self._shared: set[CommitId] = set()  # known ancestors of `tip`, from before the range

    # The commits

    @cached_property
    def commits(self) -> dict[CommitId, Commit]:
        """In the order they landed, oldest first. A merge follows the commits that it brought in."""
        return self._walk.commits

    @cached_property
    def positions(self) -> dict[CommitId, int]:
        """Each commit's index in `commits`."""
        return {sha: position for position, sha in enumerate(self.commits)}

    def position(self, sha: CommitId) -> int:
        """A commit's index in `commits`. A commit outside the range counts as older than all."""
        return self.positions.get(sha, -1)

    @cached_property
    def ordinary_commits(self) -> list[CommitId]:
        """Those of `commits` that have exactly one parent."""
        return [sha for sha, commit in self.commits.items() if len(commit.parents) == 1]

    @cached_property
    def branch_point(self) -> CommitId | None:
        """The newest commit on the first-parent line of `tip` that `base` descends from.

        It is the merge base, except after the release was merged back into the source.
        """
        line = _first_parent_line(self.commits, self.tip)
        return next(iter(self.commits[line[0]].parents), None) if line else self.tip

    def expand(self, prefix: str) -> CommitId | None:
        """The one of `commits` whose SHA starts with these seven or more characters."""
        return next((sha for sha in self._by_prefix.get(prefix[:7], ()) if sha.startswith(prefix)), None)

    def touching(self, paths: Iterable[str]) -> list[CommitId]:
        """The commits, merges aside, that change any of these paths. The newest is first."""
        return self.repo.commits_touching(paths, self.tip, self.base)

    @cached_property
    def titles(self) -> dict[str, list[CommitId]]:
        """The commits with each title, by `title_key`."""
        titles: dict[str, list[CommitId]] = {}
        for sha, commit in self.commits.items():
            titles.setdefault(title_key(title_of(commit)), []).append(sha)
        return titles

    def is_generic(self, title: str) -> bool:
        """Whether several commits have this title, as with `Update dependencies`."""
        return sum(not self.commits[sha].is_merge for sha in self.titles.get(title, ())) > 1

    @cached_property
    def older_subjects(self) -> dict[CommitId, str]:
        """The subject of each commit before the range, newest first."""
        return self.repo.subjects(self.branch_point) if self.branch_point else {}

    # Merge commits

    def landing(self, sha: CommitId) -> CommitId:
        """The merge commit of the topic that brought a commit in, or else the commit itself."""
        return self._walk.landings.get(sha, sha)

    def brought_by(self, landing: CommitId) -> list[CommitId]:
        """The commits that came with a `landing`, oldest first, itself last."""
        return self._walk.brought.get(landing, [landing])

    def parts(self, merge: CommitId) -> list[CommitId]:
        """The commits that a topic's merge brought in, except other merges and empty commits."""
        if merge not in self._parts:
            inner = [self.commits[sha] for sha in self.brought_by(merge)[:-1]]
            self._parts[merge] = [
                each.sha for each in inner if not each.is_merge and not self.repo.is_empty(each)
            ]
        return self._parts[merge]

    def landed_at(self, sha: CommitId) -> int:
        """The time at which a commit reached the first-parent line."""
        return self.repo.commit(self.top(sha)).time

    def top(self, sha: CommitId) -> CommitId:
        """The commit of the first-parent line that brought a commit in."""
        return self._walk.tops.get(sha, sha)

    # Pull requests

    def learn(self, landing: Landing) -> None:
        """Record what GitHub knows and git does not show, such as the commits of a rebase merge."""
        if landing.commit and landing.commits:
            known = self.whole(landing.commits[0])
            if (known.pr, known.commits) != (landing.pr, landing.commits):
                self.learned.update(dict.fromkeys(landing.all_commits, landing))

    def whole(self, sha: CommitId) -> Landing:
        """A commit's pull request, or the commit alone if it has none."""
        if sha in self.learned:
            return self.learned[sha]
        number = self.number(sha)
        pushed = self.pushed.commits_of(number) if number and self.pushed_number(sha) else []
        if sha in pushed:
            return self.of_commits(number, pushed)
        merge = self.landing(sha)
        if number and (merge == sha or self.number(merge) == number):
            return self.of_commits(number, [merge])
        return Landing(pr=number, commit=sha, title=title_of(self.repo.commit(sha)), commits=(sha,))

    def of_commits(self, number: int | None, shas: Sequence[CommitId]) -> Landing:
        """The landing that these commits make, oldest first. A merge stands for what it brought."""
        brought = [self.merged_by(sha) for sha in shas]
        commits = tuple(dict.fromkeys(sha for each in brought for sha in each))
        last = shas[-1] if set(commits) == set(brought[-1]) else commits[-1]
        first = self.repo.commit(shas[0])
        has_title = not first.is_merge or title_of(first) != first.subject or not number
        title = title_of(first if has_title else self.repo.commit(commits[0]))
        return Landing(pr=number, commit=last, title=title, commits=commits)

    def perhaps(self, number: int | None, shas: Sequence[CommitId]) -> Landing:
        """The commits that may have landed a PR. Only a person can say, by naming them."""
        return replace(self.of_commits(number, shas), is_certain=False)

    def lacking(self, shas: Iterable[CommitId]) -> set[CommitId]:
        """Those of these commits that `tip` does not descend from, or that the clone lacks."""
        outside = {sha for sha in shas if sha not in self.commits}
        in_clone = set(filter(self.repo.resolve, outside - self._shared))
        lacking = self.repo.reachable(in_clone, exclude=self.tip) if in_clone else set()
        self._shared |= in_clone - lacking
        return outside - self._shared

    def merged_by(self, sha: CommitId) -> tuple[CommitId, ...]:
        """The ordinary commits that any merge commit brought in, or else the commit itself."""
        merge = self.repo.commit(sha)
        if not merge.is_merge or sha not in self.commits:
            return (sha,)
        brought = [self.commits[each] for each in self.brought_by(sha)[:-1]]
        brought = brought or self.repo.log(sha, exclude=merge.parents[:1], oldest_first=True)
        return tuple(commit.sha for commit in brought if not commit.is_merge) or (sha,)

    def landed_with(self, sha: CommitId) -> list[CommitId]:
        """The commits that are, or may be, of one PR with this one. Git does not record a rebase merge.

        So a commit with no number goes with the commits before it that have none, and the same time.
        """
        if self.number(sha) or self.landing(sha) != sha or sha not in self.commits:
            return list(self.whole(sha).commits)
        run = [self.commits[sha]]
        while run[0].parents and (before := self.commits.get(run[0].parents[0])):
            if before.is_merge or self.number(before.sha) or run[-1].time - before.time > REBASE_SECONDS:
                break
            run.insert(0, before)
        return [commit.sha for commit in run]

    def number(self, sha: CommitId) -> int | None:
        """A commit's pull request."""
        if sha in self.learned:
            return self.learned[sha].pr
        shas = dict.fromkeys([self.landing(sha), sha])
        in_subject = [pull_number(self.repo.commit(each).subject) for each in shas]
        return next(filter(None, in_subject), None) or next(filter(None, map(self.pushed_number, shas)), None)

    def change(self, sha: CommitId) -> Change:
        """A commit as reports name it."""
        return Change(self.number(sha), sha, title_of(self.repo.commit(sha)))

    @cached_property
    def pulls(self) -> dict[int, CommitId]:
        """The squash, merge or last pushed commit of each PR, as git shows it. A landing wins over others."""
        pulls: dict[int, CommitId] = {}
        for sha in sorted(self.commits, key=lambda sha: self.landing(sha) != sha):
            number = pull_number(self.commits[sha].subject)
            if number:
                pulls.setdefault(number, sha)
        return pulls | _last_commits(self.pushed, self.commits)

    def find_pull(self, number: int) -> CommitId | None:
        """A PR's squash, merge or last pushed commit, even if it is older than the range."""
        return self.pulls.get(number) or self._older_pulls.get(number)

    # Pull requests that were landed by a push

    @cached_property
    def pushed(self) -> PushedPulls:
        return self._read_pushed(self.commits.values())

    def pushed_before(self, numbers: Collection[int], since: CommitId | None = None) -> PushedPulls:
        """The same for these PRs, before the range. Commits that `since` descends from are not searched."""
        if not self.branch_point or not numbers:
            return self._read_pushed([])
        texts = ["evert"]
        for number in numbers:
            texts += [f"#{number}", f"/pull/{number}", f"gh-{number}", f"GH-{number}"]
        if len(numbers) > _RECENT_COMMITS:  # reading every commit is faster
            texts = []
        exclude = [since] if since else []
        older = self.repo.log(self.branch_point, exclude=exclude, oldest_first=True, containing=texts)
        return self._read_pushed(older)

    def pushed_number(self, sha: CommitId) -> int | None:
        """The PR that a commit's landing line names. For most commits that GitHub merged, this is quick."""
        commit = self.repo.commit(sha)
        if not self._has_landing_lines or not read_landing_lines(commit.message):
            return None
        return (self.pushed if sha in self.commits else self._read_pushed([commit])).number(sha)

    def _read_pushed(self, commits: Iterable[Commit]) -> PushedPulls:
        by_sha = {commit.sha: commit for commit in commits} if self._has_landing_lines else {}
        return PushedPulls(by_sha, self.project, lambda: self._lands_by_closing_line)

    @cached_property
    def _lands_by_closing_line(self) -> bool:
        return lands_by_closing_line(self._recent_commits)

    @cached_property
    def _recent_commits(self) -> list[Commit]:
        return self.repo.log(self.tip, first_parent=True, limit=_RECENT_COMMITS)

    @cached_property
    def _older_pulls(self) -> dict[int, CommitId]:
        """Whole messages are read only in a project that lands PRs by pushing."""
        pulls = {}
        if self.branch_point and any(self.pushed_number(commit.sha) for commit in self._recent_commits):
            older = self.repo.log(self.branch_point, oldest_first=True)
            pulls = _last_commits(self._read_pushed(older), [commit.sha for commit in older])
        for sha, subject in (self._merged_from_base | self.older_subjects).items():
            if number := pull_number(subject):
                pulls[number] = sha
        return pulls

    @cached_property
    def _merged_from_base(self) -> dict[CommitId, str]:
        """The subjects of the commits that `tip` got when the branch at `base` was merged into it."""
        last = self.repo.merge_base(self.tip, self.base)
        merged = self.repo.log(last, exclude=[self.branch_point]) if last and self.branch_point else []
        return {commit.sha: commit.subject for commit in merged}

    @cached_property
    def _by_prefix(self) -> dict[str, list[CommitId]]:
        by_prefix: dict[str, list[CommitId]] = {}
        for sha in self.commits:
            by_prefix.setdefault(sha[:7], []).append(sha)
        return by_prefix

    @cached_property
    def _walk(self) -> "_Walk":
        walk = _Walk({commit.sha: commit for commit in self.repo.log(self.tip, exclude=[self.base])})
        for sha in _first_parent_line(walk.unseen, self.tip):
            walk.add_with_its_branches(walk.unseen[sha])
        return walk


class _Step(NamedTuple):
    """A commit that the walk has reached. It is added once its parents are."""

    commit: Commit
    landing: CommitId
    has_parents: bool = False


@dataclass
class _Walk:
    """Puts commits in order, and finds the landing of each. It uses a stack, since histories are deep."""

    unseen: dict[CommitId, Commit]
    commits: dict[CommitId, Commit] = field(default_factory=dict)
    landings: dict[CommitId, CommitId] = field(default_factory=dict)
    brought: dict[CommitId, list[CommitId]] = field(default_factory=dict)
    tops: dict[CommitId, CommitId] = field(default_factory=dict)

    def add_with_its_branches(self, top: Commit) -> None:
        """Add a commit of the first-parent line, after all that it brought."""
        stack = [_Step(top, top.sha)]
        while stack:
            commit, landing, has_parents = stack.pop()
            if has_parents:
                self.commits[commit.sha] = commit
                self.landings[commit.sha] = landing
                self.brought.setdefault(landing, []).append(commit.sha)
                self.tops[commit.sha] = top.sha
            elif self.unseen.pop(commit.sha, None):
                stack.append(_Step(commit, landing, has_parents=True))
                stack += reversed(self._steps_before(commit, landing))

    def _steps_before(self, commit: Commit, landing: CommitId) -> list[_Step]:
        """A topic's commits share its landing. Each commit on the line of a merged branch is a landing."""
        parents = [self.unseen[sha] for sha in commit.parents if sha in self.unseen]
        if landing != commit.sha:
            return [_Step(parent, landing) for parent in parents]
        is_topic = commit.is_merge and not is_branch_merge(commit)
        return [
            _Step(parent, landing if is_topic and parent.sha != commit.parents[0] else parent.sha)
            for parent in parents
        ]


def _first_parent_line(commits: dict[CommitId, Commit], tip: CommitId) -> list[CommitId]:
    """Those of `commits` that first parents lead to from `tip`, oldest first."""
    line = []
    sha: CommitId | None = tip
    while sha and sha in commits:
        line.append(sha)
        sha = next(iter(commits[sha].parents), None)
    return line[::-1]


def _last_commits(pushed: PushedPulls, shas: Iterable[CommitId]) -> dict[int, CommitId]:
    """The last commit of each PR that was landed by a push. `shas` are oldest first."""
    return {number: sha for sha in shas if (number := pushed.number(sha))}
