"""Warns about picks that apply, but may not build or may spoil the release's own files."""

from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath

from backport.changelog.picked import ShippedVersions, shipped_version_with_new_entry
from backport.conflicts.checks.names import CleanPick, Missing, NameSearch, names_of_path
from backport.conflicts.edits import Lines, is_regular_file, split_lines
from backport.conflicts.file_history import BlobCache, FileHistory, Source
from backport.conflicts.formats.code import Code
from backport.conflicts.formats.version_number import changes_version, is_version_line
from backport.errors import UsageError
from backport.git import Merger, Repository, decode, encode
from backport.git.merge import merge_texts
from backport.git.objects import MAX_TEXT_BYTES
from backport.kinds import Role, role
from backport.model import CommitId, MissingSymbol, TreeId
from backport.text.files import TextFile
from backport.text.terminal import MAX_LISTED


@dataclass(frozen=True)
class PickWarnings:
    """What may be wrong with a clean pick."""

    missing_symbols: tuple[MissingSymbol, ...] = ()
    warnings: tuple[str, ...] = ()


def check_clean_picks(
    source: Source, picks: Sequence[CleanPick], shipped: ShippedVersions, merger: Callable[[], Merger]
) -> list[PickWarnings]:
    """What may be wrong with picks that applied one after the other. `merger` is called only when needed."""
    repo = source.repo
    repo.patches(sha for pick in picks for sha in pick.commits)  # reading them together is faster
    union_paths = _union_paths(repo, picks, merger)
    results = []
    for pick, missing in zip(picks, NameSearch(repo, picks).run(), strict=True):
        warnings = [
            *_union_warnings(repo, pick, union_paths),
            *version_warnings(repo, pick),
            *changelog_warnings(repo, pick, shipped),
        ]
        symbols = _with_origins(source, missing[:MAX_LISTED])  # each costs a walk of history
        results.append(PickWarnings(symbols, tuple(warnings)))
    return results


def version_warnings(repo: Repository, pick: CleanPick) -> list[str]:
    """A warning for each file in which a pick changes the release's version number."""
    paths = set()
    for patch in chain.from_iterable(repo.patches(pick.commits).values()):
        path = patch.change.path
        may_be_utf_16 = not patch.added and not patch.removed  # git calls that binary
        if may_be_utf_16 or any(is_version_line(path, line.removeprefix(BOM_UTF8)) for line in patch.removed):
            paths.add(path)
    return files_with_another_version(repo, pick, sorted(paths))


def files_with_another_version(repo: Repository, pick: CleanPick, paths: Sequence[str]) -> list[str]:
    warnings = []
    for path in paths:
        after = _lines(repo, pick.after, path)
        if after and changes_version(path, _lines(repo, pick.before, path), after):
            warnings.append(f"it changes the release's version number in {path}")
    return warnings


def changelog_warnings(repo: Repository, pick: CleanPick, shipped: ShippedVersions) -> list[str]:
    """A warning for each changelog or fragment in which a pick adds to a version that has shipped."""
    warnings = []
    for path in pick.changed_paths(repo):
        if role(path) is Role.NOTE:
            trees = (pick.before, pick.after, repo.tree_of(pick.commits[-1]))
            before, after, on_source = (_lines(repo, tree, path) for tree in trees)
            version = shipped_version_with_new_entry(path, before, after, on_source, shipped)
            if version:
                warnings.append(f"{path} gets an entry under {version}, which has shipped")
    return warnings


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
            if each.name.is_provided_by(new) and not each.name.is_provided_by(old):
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


def _union_paths(repo: Repository, picks: Sequence[CleanPick], merger: Callable[[], Merger]) -> set[str]:
    """The changed paths with `merge=union`. Asking git can cost a walk of the tree, so that comes last."""
    paths = repo.changed_paths(sha for pick in picks for sha in pick.commits)
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    attributes = [repo.objects.file(picks[0].before, str(folder / ".gitattributes")) for folder in folders]
    local_file = repo.common_dir / "info" / "attributes"
    if local_file.is_file():
        attributes.append(local_file.read_bytes())
    if not any(text and b"union" in text for text in attributes):
        return set()
    return {path for path, driver in merger().merge_drivers(paths).items() if driver == "union"}


def _union_warnings(repo: Repository, pick: CleanPick, union_paths: Collection[str]) -> list[str]:
    """Merge each such file again without the attribute, and see whether it conflicts."""
    warnings = []
    for path in sorted(repo.changed_paths(pick.commits).intersection(union_paths)):
        trees = (repo.parent_tree(repo.commit(pick.commits[0])), pick.before, repo.tree_of(pick.commits[-1]))
        base, ours, theirs = (repo.objects.file(tree, path) or b"" for tree in trees)
        merged = merge_texts(repo, base, ours, theirs)
        if merged and not merged.clean:
            warnings.append(f"{path} merged only because of merge=union: look for duplicate lines.")
    return warnings


def _lines(repo: Repository, tree: TreeId, path: str) -> Lines:
    """The lines of a file in UTF-8, however it was saved. A missing or binary file has none."""
    entry = repo.objects.entry(tree, path)
    data = repo.objects.read(entry.oid, MAX_TEXT_BYTES) if entry and is_regular_file(entry.mode) else None
    try:
        return split_lines(encode(TextFile.decode(data or b"", path).text))
    except (UsageError, UnicodeEncodeError):
        return []
