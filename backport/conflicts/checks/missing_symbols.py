"""Finds names that a clean pick uses, and that only the source branch has.

A name is missing when it passes three tests. Each test sees only the names that are left:
1. It is new to the files that the pick changes.
2. The source had it before the pick, in a file that changed since the release.
3. The release has it nowhere. That takes one search of the release, for all picks together.
Of the last two, the cheaper one runs first.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backport.conflicts import identifiers
from backport.conflicts.checks import name_search
from backport.conflicts.checks.types import CleanPick
from backport.conflicts.file_history import BlobCache, FileHistory
from backport.git import FilePatch, Repository, decode
from backport.history.commit_range import CommitRange
from backport.model import CommitId, MissingSymbol, TreeId

MAX_NAMES = 20  # reported for one pick
_MAX_SOURCE_FILES = 32  # read for one name
_FILES_PER_COMMIT = 10  # searching so many files of the release costs as much as reading one source commit
_MANY_NAMES = 200  # among so many, common words flood the output of a search of the release


class _Candidate(NamedTuple):
    """A name that one pick uses, and that may be missing."""

    name: bytes
    pick_index: int
    before: TreeId  # the release, with the earlier picks
    parent: CommitId  # the source branch before the pick
    source_paths: Sequence[str] = ()  # the files in which `parent` has the name, once test 2 has run


def find_missing_symbols(source: CommitRange, picks: Sequence[CleanPick]) -> list[list[MissingSymbol]]:
    """The missing names of each pick. The picks are given in the order in which they applied."""
    repo = source.repo
    symbols: list[list[MissingSymbol]] = [[] for _ in picks]
    candidates = _new_to_their_files(repo, picks)
    if not candidates:
        return symbols
    candidates = _only_on_source(source, picks[0].before, candidates)
    blobs = BlobCache(repo)
    histories = {each.parent: FileHistory(blobs, each.parent, source.base) for each in candidates}
    for candidate in candidates:
        of_this_pick = symbols[candidate.pick_index]
        if len(of_this_pick) < MAX_NAMES:
            origin = _find_origin(source, blobs, histories[candidate.parent], candidate)
            introduced_by = source.change(origin) if origin else None
            of_this_pick.append(MissingSymbol(decode(candidate.name), introduced_by))
    return symbols


def names_only_on_source(
    source: CommitRange, release: TreeId, parent: CommitId, names: set[bytes]
) -> set[bytes]:
    """Those of the names that the source had at the commit `parent`, and that the release lacks."""
    candidates = [_Candidate(name, 0, release, parent) for name in sorted(names)]
    return _names(_only_on_source(source, release, candidates)) if candidates else set()


def _only_on_source(
    source: CommitRange, release: TreeId, candidates: Sequence[_Candidate]
) -> list[_Candidate]:
    """Tests 2 and 3."""
    repo = source.repo
    if _is_release_cheaper(source, release, candidates):
        return _on_source(repo, release, _not_on_release(repo, release, candidates))
    return _not_on_release(repo, release, _on_source(repo, release, candidates))


def _new_to_their_files(repo: Repository, picks: Sequence[CleanPick]) -> list[_Candidate]:
    """Test 1: the names in added lines, except those that the same files or an earlier pick have."""
    commits: list[CommitId] = []
    for pick in picks:
        commits += pick.commits
    patches = repo.patches(commits)
    candidates = []
    in_earlier_picks: set[bytes] = set()
    for index, pick in enumerate(picks):
        code_patches = []
        for sha in pick.commits:
            code_patches += [patch for patch in patches[sha] if identifiers.is_code(patch.change.path)]
        added = b"\n".join(_added_code(repo, patch) for patch in code_patches)
        names = identifiers.words(identifiers.without_prose(added))
        names -= identifiers.LANGUAGE_WORDS
        names -= in_earlier_picks
        in_earlier_picks |= names
        if names:
            names -= identifiers.defined_names(added)
        for patch in code_patches:
            if names:
                names -= identifiers.words(name_search.read_code(repo, pick.before, patch.change.path))
        if not names:
            continue
        parents = repo.commit(pick.commits[0]).parents
        if parents:
            candidates += [_Candidate(name, index, pick.before, parents[0]) for name in sorted(names)]
    return candidates


def _added_code(repo: Repository, patch: FilePatch) -> bytes:
    """The added lines, without comments and strings. Only the whole file shows where those are."""
    if not patch.added or not name_search.is_regular_file(patch.change):
        return b""
    data = repo.objects.read(patch.change.new)
    if not data or len(data) > name_search.MAX_BYTES:
        return b""
    lines = identifiers.code_of(patch.change.path, data).split(b"\n")
    added = []
    for hunk in patch.hunks:
        start = hunk.new_start - 1
        added += lines[start : start + len(hunk.added)]
    return b"\n".join(added)


def _on_source(repo: Repository, release: TreeId, candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Test 2: keep the names that the source gained, on its way from the release to each pick in turn."""
    if not candidates:
        return []
    parents = {candidate.pick_index: candidate.parent for candidate in candidates}
    trees = [release, *map(repo.tree_of, parents.values())]
    paths_by_name = name_search.names_in_changed_files(repo, trees, _names(candidates))
    remaining = []
    for candidate in candidates:
        paths = _paths_only_on_source(repo, candidate, paths_by_name.get(candidate.name, []))
        if paths:
            remaining.append(candidate._replace(source_paths=paths))
    return remaining


def _paths_only_on_source(repo: Repository, candidate: _Candidate, paths: Sequence[str]) -> list[str]:
    """Those files whose code had the name before the pick. Empty if the release has it in one of them."""
    found = []
    for path in list(dict.fromkeys(paths))[:_MAX_SOURCE_FILES]:
        if name_search.file_uses(repo, candidate.before, path, candidate.name):
            return []
        if name_search.file_uses(repo, candidate.parent, path, candidate.name):
            found.append(path)
    return found


def _not_on_release(repo: Repository, release: TreeId, candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Test 3: keep the names that no code of the release has."""
    on_release = name_search.names_in_tree(repo, release, _names(candidates))
    return [candidate for candidate in candidates if candidate.name not in on_release]


def _is_release_cheaper(source: CommitRange, release: TreeId, candidates: Sequence[_Candidate]) -> bool:
    """Guess whether searching the release costs less than reading what the source changed."""
    is_partial_clone = source.repo.prefetch is not None  # it would have to fetch the whole release
    if is_partial_clone or len(candidates) > _MANY_NAMES:
        return False
    source_commits = max(source.positions.get(candidate.parent, 0) for candidate in candidates)
    return name_search.has_at_most(source.repo, release, _FILES_PER_COMMIT * source_commits)


def _find_origin(
    source: CommitRange, blobs: BlobCache, history: FileHistory, candidate: _Candidate
) -> CommitId | None:
    """The oldest of the source commits that added the name to each of its files."""

    def uses_name(path: str, lines: Sequence[bytes]) -> bool:
        data = b"".join(lines)
        if candidate.name not in data:  # a cheap test first
            return False
        return candidate.name in identifiers.words(identifiers.code_of(path, data))

    history.load(candidate.source_paths)
    origins = []
    for path in candidate.source_paths:
        for commit, change in history.revisions(path):
            if not uses_name(path, blobs.lines(change.old)) and uses_name(path, blobs.lines(change.new)):
                origins.append(commit)
                break
    return min(origins, key=lambda sha: source.positions.get(sha, 0), default=None)


def _names(candidates: Iterable[_Candidate]) -> set[bytes]:
    return {candidate.name for candidate in candidates}
