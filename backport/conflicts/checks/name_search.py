"""Fast searches for many identifiers at once: in a file, in a whole tree, or in what changed."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from backport.conflicts.identifiers import code_of, is_code
from backport.git import FileChange, Repository, search
from backport.git.objects import TREE_MODE
from backport.model import CommitId, TreeId

MAX_BYTES = 2 << 20  # a larger file is data
MAX_FILES = 8  # that are read to confirm one name. A name in more files counts as confirmed
_BATCH_SIZE = 500  # files
_SAMPLE_SIZE = 20  # directories at each depth
_FEW_NAMES = 20
_SHORT_TEXT = 1000  # bytes
# A table for `bytes.translate` that turns everything but the characters of identifiers into spaces.
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))


def is_regular_file(change: FileChange) -> bool:
    """Whether a change leaves a file, and not a symlink, a submodule or nothing."""
    return change.new_mode.startswith("100")


def read_code(repo: Repository, revision: CommitId | TreeId, path: str) -> bytes:
    """A file without its comments and strings. Empty if it is missing, huge or not code."""
    stored = repo.objects.lookup(f"{revision}:{path}")
    if not stored or stored.kind != "blob" or len(stored.data) > MAX_BYTES:
        return b""
    return code_of(path, stored.data)


def file_uses(repo: Repository, revision: CommitId | TreeId, path: str, name: bytes) -> bool:
    """Whether a file has a name outside its comments and strings."""
    return bool(_names_in_text({name}, read_code(repo, revision, path)))


def names_in_tree(repo: Repository, tree: TreeId, names: set[bytes]) -> set[bytes]:
    """Those of the names that some code in the tree has."""
    found = set()
    for name, paths in paths_mentioning(repo, tree, names).items():
        if len(paths) > MAX_FILES or any(file_uses(repo, tree, path, name) for path in sorted(paths)):
            found.add(name)
    return found


def paths_mentioning(repo: Repository, tree: TreeId, names: set[bytes]) -> dict[bytes, set[str]]:
    """The code files of a tree that have each name, even in a comment or a string. A name may be a path."""
    if not names:
        return {}
    if repo.prefetch:
        every_file = repo.changes_between(repo.empty_tree, tree)
        repo.prefetch(file.new for file in every_file if file.blobs)
    paths_by_name: dict[bytes, set[str]] = {}
    for path, name in search.grep_words(repo, tree, names):
        if is_code(path):
            paths_by_name.setdefault(name, set()).add(path)
    return paths_by_name


def names_in_changed_files(
    repo: Repository, trees: Sequence[TreeId], names: set[bytes]
) -> dict[bytes, list[str]]:
    """The paths that mention each name, among the code that changes from each of these trees to the next.

    A mention in a comment or a string counts too.
    """
    changes = search.changes_along(repo, trees)
    files = [change for change in changes if is_regular_file(change) and is_code(change.path)]
    if repo.prefetch:
        repo.prefetch(file.new for file in files)
    batches = [files[start : start + _BATCH_SIZE] for start in range(0, len(files), _BATCH_SIZE)]
    paths_by_name: dict[bytes, list[str]] = {}
    with ThreadPoolExecutor(2) as pool:  # git unpacks one batch while the other is searched
        for mentions in pool.map(partial(_search_batch, repo, names), batches):
            for name, path in mentions:
                paths_by_name.setdefault(name, []).append(path)
    return paths_by_name


def has_at_most(repo: Repository, tree: TreeId, limit: int) -> bool:
    """Estimate whether a tree has at most `limit` entries, at all depths together.

    It reads only a sample of the directories at each depth, so that it costs the same for any tree.
    """
    estimate = 0
    directories = [tree]
    while directories:
        if estimate + len(directories) > limit:
            return False
        sample = directories[:: len(directories) // _SAMPLE_SIZE + 1]
        scale = len(directories) // len(sample)
        subdirectories = []
        for directory in sample:
            entries = repo.objects.tree(directory).values()
            estimate += len(entries) * scale
            subdirectories += [TreeId(entry.oid) for entry in entries if entry.mode == TREE_MODE]
        directories = subdirectories * scale
    return estimate <= limit


def _search_batch(
    repo: Repository, names: set[bytes], files: Sequence[FileChange]
) -> list[tuple[bytes, str]]:
    """Each name with each path that mentions it. Many small files are read faster in one go."""
    contents = search.read_blobs(repo, [file.new for file in files])
    mentions = []
    for file, data in zip(files, contents, strict=True):
        if len(data) <= MAX_BYTES:
            mentions += [(name, file.path) for name in _names_in_text(names, data)]
    return mentions


def _names_in_text(names: set[bytes], data: bytes) -> set[bytes]:
    """Those of the names that a text has as a whole word."""
    if len(names) > _FEW_NAMES or len(data) < _SHORT_TEXT:
        return names.intersection(data.translate(_ONLY_WORDS).split())
    # Looking for a few names is much faster than splitting a long text into words.
    found = set()
    for name in names:
        whole_word = rb"%b(?<!\w%b)(?!\w)" % (name, name)  # starts with the name, which `re` finds quickly
        if name in data and re.search(whole_word, data):
            found.add(name)
    return found
