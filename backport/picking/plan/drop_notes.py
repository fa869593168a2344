"""Takes a pick's own changelog entries out, after `prepare` has moved them or written next to them."""

from collections.abc import Sequence

from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.git.merge import Merge
from backport.kinds import Role, role
from backport.model import Commit, TreeId

_BULLETS = (b"- ", b"* ", b"+ ")


def without_own_entries(repo: Repository, revert: Merge, commit: Commit, current: TreeId) -> TreeId | None:
    """The tree for a revert that conflicts only in changelogs. None if someone has edited the entries."""
    patches = {patch.change.path: patch for patch in repo.patches([commit.sha])[commit.sha]}
    edits = {}
    for conflict in revert.conflicts:
        path = conflict.path
        entry = repo.objects.entry(current, path)
        if not entry or path not in patches or role(path) is not Role.NOTE:
            return None
        text = _without_added_entries(repo.objects.file(current, path) or b"", patches[path])
        if text is None:
            return None
        edits[path] = entry._replace(oid=repo.objects.write_blob(text))
    return repo.objects.edit_tree(revert.tree, edits) if edits else None


def _without_added_entries(text: bytes, patch: FilePatch) -> bytes | None:
    """None if the patch does more than add entries, or if one of them is not in the text exactly once."""
    if patch.removed:
        return None
    for hunk in patch.hunks:
        entries = _from_first_entry(hunk.added)
        if not entries or text.count(b"\n" + entries) != 1:
            return None
        before, _, after = text.partition(b"\n" + entries)
        if after.startswith((b" ", b"\t")) and not after.lstrip().startswith(_BULLETS):
            return None  # someone has added a line to the entry
        text = before + b"\n" + after
    return text


def _from_first_entry(lines: Sequence[bytes]) -> bytes:
    """The lines without the heading above them, which other entries may now share, or empty lines below."""
    kept = list(lines)
    while kept and not kept[0].lstrip().startswith(_BULLETS):
        del kept[0]
    while kept and not kept[-1].strip():
        del kept[-1]
    return b"".join(line + b"\n" for line in kept)
