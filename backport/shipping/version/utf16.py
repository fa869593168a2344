"""Reads UTF-16 files, such as Windows resource scripts, as UTF-8. To git they are binary."""

import codecs
import difflib
from collections.abc import Collection

from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.git.search import patches_between
from backport.model import CommitId, TreeId

_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_MAX_BYTES = 1 << 20


def as_utf8(data: bytes) -> bytes:
    """A file's content, converted if it is UTF-16. Its byte order mark stays."""
    encoding = _encoding_of(data)
    return data.decode(encoding).encode() if encoding else data


def encoded_like(original: bytes, data: bytes) -> bytes:
    """The reverse of `as_utf8`."""
    encoding = _encoding_of(original)
    return data.decode().encode(encoding) if encoding else data


def text_patches(
    repo: Repository, old: CommitId | TreeId, new: CommitId | TreeId, paths: Collection[str] = ()
) -> list[FilePatch]:
    """The patch of each file that differs, or of these files only. That of a UTF-16 file has lines too."""
    return [_with_lines(repo, patch) for patch in patches_between(repo, old, new, paths)]


def _with_lines(repo: Repository, patch: FilePatch) -> FilePatch:
    if patch.hunks or len(patch.change.blobs) < 2:
        return patch
    new = repo.objects.read(patch.change.new, _MAX_BYTES) or b""
    if not _encoding_of(new):
        return patch
    old = repo.objects.read(patch.change.old, _MAX_BYTES) or b""
    old_lines = as_utf8(old).split(b"\n")
    new_lines = as_utf8(new).split(b"\n")
    diff = list(difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, n=0, lineterm=b""))
    return FilePatch(patch.change, b"\n".join([b"", *diff[2:], b""]))  # without the two names


def _encoding_of(data: bytes) -> str | None:
    encoding = _ENCODINGS.get(data[:2])
    if not encoding:
        return None
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return None
    return encoding
