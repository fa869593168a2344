"""Finds the source change that brings each name which a clean pick lacks."""

from collections.abc import Sequence

from backport.conflicts.checks.names import CleanPick, Missing, NameSearch, names_of_path
from backport.conflicts.file_history import BlobCache, FileHistory, Source
from backport.conflicts.formats.code import Code
from backport.git import decode
from backport.model import CommitId, MissingSymbol
from backport.text.terminal import MAX_LISTED


def missing_symbols(source: Source, picks: Sequence[CleanPick]) -> list[tuple[MissingSymbol, ...]]:
    """For picks that applied one after the other. Each name costs a walk of history, so few are kept."""
    source.repo.patches(sha for pick in picks for sha in pick.commits)  # reading them together is faster
    return [_with_origins(source, missing[:MAX_LISTED]) for missing in NameSearch(source.repo, picks).run()]


def _with_origins(source: Source, missing: Sequence[Missing]) -> tuple[MissingSymbol, ...]:
    """Each name with the oldest source commit that made a file provide it."""
    if not missing:
        return ()
    blobs = BlobCache(source.repo)
    history = FileHistory(blobs, tip=missing[0].parent, exclude=source.base)
    history.load(path for each in missing for path in each.paths)

    def origin_in(path: str, each: Missing) -> CommitId | None:
        for commit, change in history.revisions(path):
            if each.name.text in names_of_path(path) and change.status in ("A", "R"):
                return commit
            old, new = (Code(path, b"".join(blobs.lines(blob))) for blob in (change.old, change.new))
            is_imported = each.name.text in new.imported.keys() - old.imported.keys()
            if is_imported or (each.name.is_provided_by(new) and not each.name.is_provided_by(old)):
                return commit
        return None

    symbols = {}
    for each in missing:
        origins = filter(None, (origin_in(path, each) for path in each.paths))
        oldest = min(origins, key=source.position, default=None)
        symbols[each.name.text] = MissingSymbol(
            decode(each.name.text), source.change(oldest) if oldest else None
        )
    return tuple(symbols.values())
