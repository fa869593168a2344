"""Searches that read many commits or files at once: file histories, renames and words."""

import re
from collections.abc import Collection, Iterator, Sequence
from io import BytesIO
from itertools import pairwise

from backport.git import diffs
from backport.git.diffs import FileChange
from backport.git.process import BUFFERED, decode
from backport.git.repository import Repository
from backport.model import BlobId, CommitId, TreeId

_LOG_OPTIONS = (
    "--topo-order",
    "--no-merges",
    "--no-show-signature",
    "--no-follow",
    "--no-color",
    "--format=%H",
)
_GREP_OPTIONS = ("-z", "-I", "-o", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
_GREP_MATCH = re.compile(rb":([^\0]*)\0(.*)\n")


def file_log(
    repo: Repository, paths: Collection[str], tip: CommitId, exclude: CommitId
) -> Iterator[tuple[CommitId, FileChange]]:
    """Each change to these files in a range of commits, newest first. Merges are left out."""
    args = ("--literal-pathspecs", "log", *_LOG_OPTIONS, *diffs.RAW, tip, f"^{exclude}", "--", *paths)
    output = repo.without_checkout.run(*args, env=BUFFERED)
    for sha, text in diffs.split_by_commit(output):
        for change in diffs.parse_changes(text):
            if change.path in paths:
                yield sha, change


def find_renames(repo: Repository, old: TreeId, new: TreeId) -> dict[str, str]:
    """The old name of each file that moved between two trees, by its new name."""
    options = ("-r", "-z", "-M", "-l400", "--diff-filter=R", "--name-status")
    result = repo.without_checkout.attempt("diff-tree", *options, old, new, "--")
    fields = decode(result.out).split("\0")  # status, old name, new name, status, ...
    return dict(zip(fields[2::3], fields[1::3], strict=False))


def changes_along(repo: Repository, trees: Sequence[TreeId]) -> list[FileChange]:
    """The files that differ from each tree to the next."""
    pairs = "".join(f"{old} {new}\n" for old, new in pairwise(trees))
    output = repo.without_checkout.run("diff-tree", "--stdin", *diffs.RAW, stdin=pairs.encode(), env=BUFFERED)
    return diffs.parse_changes(output)


def read_blobs(repo: Repository, oids: Sequence[BlobId]) -> Iterator[bytes]:
    """The content of each blob, or nothing for one that the clone lacks. Safe to call from a thread.

    For thousands of small files this is faster than reading them one by one.
    """
    result = repo.without_checkout.attempt("cat-file", "--batch", "--buffer", stdin="\n".join(oids).encode())
    output = BytesIO(result.out)
    for _ in oids:
        size = output.readline().rpartition(b" ")[2].strip()
        yield output.read(int(size) + 1)[:-1] if size.isdigit() else b""


def grep_words(repo: Repository, tree: TreeId, words: Collection[bytes]) -> list[tuple[str, bytes]]:
    """The path and the word of each place where a text file in the tree has one of these identifiers."""
    git = repo.without_checkout
    grep = ("grep", *_GREP_OPTIONS, "-f", "-")
    regex = rb"(?<!\w)(?:%b)(?!\w)" % b"|".join(map(re.escape, sorted(words, reverse=True)))  # longest first
    result = git.attempt(*grep, "-P", tree, "--", stdin=regex)
    if result.code > 1:  # this git has no PCRE, so it must try the words one by one
        patterns = b"\n".join(sorted(words))
        result = git.attempt(*grep, "-w", "-F", tree, "--", stdin=patterns)
    return [(decode(path), word) for path, word in _GREP_MATCH.findall(result.out)]


def file_paths(repo: Repository, tree: TreeId) -> list[str]:
    """The path of every file in a tree."""
    output = repo.without_checkout.text(
        "ls-tree", "-r", "-z", "--name-only", "--full-tree", tree, env=BUFFERED
    )
    return output.split("\0")[:-1]
