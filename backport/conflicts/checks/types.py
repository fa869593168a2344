"""What the checks are given, and what they find."""

from dataclasses import dataclass

from backport.model import CommitId, MissingSymbol, TreeId


@dataclass(frozen=True)
class CleanPick:
    """A change that applied without a conflict: its source commits, and the trees before and after it."""

    commits: tuple[CommitId, ...]
    before: TreeId
    after: TreeId


@dataclass(frozen=True)
class PickWarnings:
    """What may be wrong with a clean pick."""

    missing_symbols: tuple[MissingSymbol, ...] = ()
    warnings: tuple[str, ...] = ()
