"""One change on the source branch: a pull request, or a single commit."""

from dataclasses import dataclass

from backport.model import NO_COMMIT, Change, CommitId, Pull, change_name


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceChange:
    """A change and its commits. One that is not on the source branch has no `commits`."""

    pr: int | None
    commit: CommitId | None  # its last commit, or the merge commit that brought it in
    title: str
    commits: tuple[CommitId, ...] = ()  # oldest first, without the merge commit
    pull: Pull | None = None  # set when GitHub was asked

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
        return (self.merge_commit,) if self.merge_commit else self.commits

    def summary(self) -> Change:
        """The change as reports name it."""
        return Change(self.pr, self.commit or NO_COMMIT, self.title)
