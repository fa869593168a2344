"""A pull request whose own commits are not on the source branch, and what the source's commits have of it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from backport.history.carrying import SUBSTANTIAL
from backport.history.landings import CommitRange, Landing
from backport.history.lines import NEARLY_ALL, Diffs, Effect
from backport.history.messages.titles import title_key, title_of
from backport.model import Commit, CommitId, Pull

_Texts = set[tuple[bytes, bool]]  # each line, and whether it is added


class OutsideChange:
    """The change from `start` to `end` that `commits` make. They are oldest first, and have no merge."""

    def __init__(
        self,
        pull: Pull,
        commits: Sequence[Commit],
        start: CommitId,
        end: CommitId,
        source: CommitRange,
        diffs: Diffs,
    ) -> None:
        self.end = end
        self._repo = repo = source.repo
        self._source = source
        self._diffs = diffs
        self._commits = [commit for commit in commits if not repo.is_empty(commit)]
        self._titles = {title_key(title) for title in (pull.title, *map(title_of, self._commits))}
        self._start = start
        self._is_merged = pull.state == "MERGED"
        self.shas = [commit.sha for commit in self._commits]
        self.files = repo.changes_between(repo.tree_of(start), repo.tree_of(end))

    def share_in(self, shas: Iterable[CommitId]) -> float:
        """How much of this change these commits make, from 0 to 1."""
        return _share(self._texts, self._texts_of(shas))

    def effect_on(self, sha: CommitId) -> Effect:
        return self._diffs.effect_on(self.files, sha)

    def copies(self) -> list[CommitId]:
        """The newest copy on the source of each of its commits that has one, as a rebase or a pick makes."""
        copies = set()
        for commit in self._commits:
            namesakes = self._source.titles.get(title_key(title_of(commit)), ())
            copies.update([sha for sha in namesakes if self._is_copy(self._source.commits[sha], commit)][-1:])
        return sorted(copies, key=self._source.position)

    def was_rebased_onto_source(self) -> bool:
        """Whether the source has a later copy of every commit. An earlier one makes this PR a backport."""
        times = [self._source.commits[sha].time for sha in self.copies()]
        return len(times) == len(self._commits) and times[-1] >= self._commits[-1].time

    def is_made_by(self, shas: Sequence[CommitId]) -> bool:
        """Whether these commits make this change, and little else. A maintainer may have edited it."""
        made = self._texts_of(shas)
        untitled = [sha for sha in shas if not self._has_its_title(sha)]
        if any(_share(self._texts_of([sha]), self._texts) < NEARLY_ALL for sha in untitled):
            return False
        kept = [self._texts_of([sha]) & self._texts for sha in self.shas]
        if any(lines and _share(lines, made) < SUBSTANTIAL for lines in kept):
            return False
        return len(untitled) < len(shas) or _share(self._texts, made) >= NEARLY_ALL

    def is_related(self, sha: CommitId) -> bool:
        """Whether a commit has its title, or changes one of its files."""
        return self._has_its_title(sha) or any(file.path in self._diffs.files(sha) for file in self.files)

    def is_on(self, head: CommitId) -> bool:
        """Whether a branch has, or had, this change. It may have been rebased since."""
        if not self._repo.resolve(head):
            return False
        return self._repo.is_ancestor(self.end, head) or self.effect_on(head) is Effect.EMPTY

    def is_inside(self, outer: Landing, *, was_on_branch: bool) -> bool | None:
        """For what brought its base branch to the source: true if that has it, false if it may, else None."""
        assert outer.commit
        effect = self.effect_on(outer.commit)
        share = self.share_in(outer.commits)
        if effect is Effect.EMPTY and share == 1:
            return True
        if was_on_branch and (
            share or effect is not Effect.APPLIES
        ):  # the parent went on to change its lines
            return effect is Effect.CONFLICTS and share >= SUBSTANTIAL
        is_later = self._repo.commit(outer.commit).time >= self._repo.commit(self.end).time
        return False if is_later and share >= SUBSTANTIAL else None

    def arrival(self) -> CommitId | None:
        """The commit of the source that first had all of this change, whatever its message says."""
        source = self._source
        if not self._texts or self.effect_on(source.tip) is Effect.APPLIES:
            return None
        earliest = self._repo.commit(self.end if self._is_merged else self._start).time
        landings = set(map(source.landing, source.touching(file.path for file in self.files)))
        later = [source.commits[sha] for sha in sorted(landings, key=source.position)]
        later = [commit for commit in later if commit.parents and commit.time >= earliest]
        self._diffs.load(commit.sha for commit in later)
        paths = {file.path for file in self.files}
        for commit in later:
            files = [file for path, file in self._diffs.files(commit.sha).items() if path in paths]
            if self._texts & self._diffs.texts(files) and self.effect_on(commit.sha) is Effect.EMPTY:
                return commit.sha if self.effect_on(commit.parents[0]) is not Effect.EMPTY else None
        return None

    def _is_copy(self, other: Commit, commit: Commit) -> bool:
        ours, theirs = self._texts_of([commit.sha]), self._texts_of([other.sha])
        has_same_author = (other.author, other.author_date) == (commit.author, commit.author_date)
        return not other.is_merge and (ours == theirs or (has_same_author and bool(ours & theirs)))

    def _has_its_title(self, sha: CommitId) -> bool:
        return title_key(title_of(self._repo.commit(sha))) in self._titles

    def _texts_of(self, shas: Iterable[CommitId]) -> _Texts:
        return set().union(*(self._diffs.texts(self._diffs.files(sha).values()) for sha in shas))

    @cached_property
    def _texts(self) -> _Texts:
        return self._diffs.texts(self.files)


def read_outside_change(pull: Pull, source: CommitRange, diffs: Diffs) -> OutsideChange | None:
    """What a closed PR proposed, or a merged one added to its base. None if that is nothing, or is lost."""
    repo = source.repo
    end = repo.resolve(pull.merge_commit or pull.head_sha) if pull.merge_commit or pull.head_sha else None
    if not end:
        return None
    if pull.state == "CLOSED":
        start = repo.merge_base(end, source.tip)
        commits = repo.log(end, exclude=[source.tip], oldest_first=True, merges=False)
    else:
        first = _first_merged_commit(pull, repo.commit(end), source)
        start = next(iter(first.parents), None)
        commits = repo.log(end, exclude=first.parents[:1], oldest_first=True, merges=False)
    change = OutsideChange(pull, commits, start, end, source, diffs) if start else None
    return change if change and change.shas and change.files else None


def _first_merged_commit(pull: Pull, last: Commit, source: CommitRange) -> Commit:
    """Each commit that a rebase merge made has the message and date of one of the PR's own."""
    repo = source.repo
    if last.is_merge or pull.commit_count < 2 or not repo.resolve(pull.head_sha):
        return last
    originals = repo.log(pull.head_sha, first_parent=True, limit=pull.commit_count)
    known = {(commit.message.strip(), commit.author_date) for commit in originals}
    first = last
    for commit in repo.log(last.sha, first_parent=True, limit=pull.commit_count):
        if (commit.message.strip(), commit.author_date) not in known:
            break
        first = commit
    return first


def _share(wanted: _Texts, made: _Texts) -> float:
    """Only added lines count, if there are any: two different changes to one line remove the same line."""
    counted = {(line, is_added) for line, is_added in wanted if is_added} or wanted
    return len(counted & made) / len(counted) if counted else 0
