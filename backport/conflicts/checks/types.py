"""What the check of clean picks is given, and what it finds."""

from dataclasses import dataclass

from backport.git import Repository
from backport.model import CommitId, MissingSymbol, TreeId


@dataclass(frozen=True)
class CleanPick:
    """A change without open conflicts: its source commits, and the trees before and after it."""

    commits: tuple[CommitId, ...]
    before: TreeId
    after: TreeId

    def changed_paths(self, repo: Repository) -> list[str]:
        """The files that it changes on the release. Git is asked only if it may have followed a rename."""
        entry = repo.objects.entry
        paths = sorted(repo.changed_paths(self.commits))
        if all(entry(self.before, path) != entry(self.after, path) for path in paths):
            return paths
        return [change.path for change in repo.changes_between(self.before, self.after)]


@dataclass(frozen=True)
class PickWarnings:
    """What may be wrong with a clean pick."""

    missing_symbols: tuple[MissingSymbol, ...] = ()
    warnings: tuple[str, ...] = ()
