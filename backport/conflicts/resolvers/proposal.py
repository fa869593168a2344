"""Builds the proposal for a conflicted pick: a resolution for every path, or no proposal at all."""

from collections.abc import Sequence

from backport.conflicts.resolvers import files
from backport.conflicts.resolvers.protocol import ConflictedPick, Resolution, Resolver
from backport.conflicts.resolvers.validation import is_valid
from backport.git import Repository
from backport.git.objects import SUBMODULE_MODE
from backport.git.tree_builder import KEPT_RULE
from backport.model import BlobId, Conflict, Entry, Proposal, TreeId

MAX_FILES = 100
# Other kinds involve more than one path, and git has moved those around in the merged tree.
_RESOLVABLE_KINDS = ("content", "add/add", "modify/delete", "file location", "binary", "submodule")

RESOLVERS: Sequence[Resolver] = (  # the first that handles a conflict decides
    files.KeptByConfig(),
    files.Generated(),
    files.ResolvedOnOtherRelease(),
    files.MovedDirectory(),
    files.ChangedOnBothSides(),
    files.MissingOnRelease(),
    files.DeletedByPick(),
    files.AddedOnBothSides(),
)


def propose(pick: ConflictedPick, store_in: Repository) -> Proposal | None:
    """The proposal, if there is one. Its blobs and its tree are written to `store_in`."""
    conflicts = pick.merge.conflicts
    if not 0 < len(conflicts) <= MAX_FILES:
        return None
    resolutions = []
    for conflict in conflicts:
        resolution = _resolve(pick, conflict)
        if not resolution:
            return None
        resolutions.append(resolution)
    return _combine(pick, resolutions, store_in)


def from_answer(pick: ConflictedPick, answer: TreeId, store_in: Repository) -> Proposal | None:
    """The proposal that the resolver command's files make, unless they are invalid."""
    paths = {conflict.path for conflict in pick.merge.conflicts}
    paths.update(change.path for change in store_in.changes_between(pick.merge.tree, answer))
    resolutions = []
    for path in sorted(paths):
        if pick.config.keeps(path):
            resolutions.append(Resolution({path: pick.on_release(path)}, KEPT_RULE, confident=True))
        else:
            entry = store_in.objects.entry(answer, path)
            resolutions.append(Resolution({path: entry}, "resolver command", confident=False))
    return _combine(pick, resolutions, store_in)


def _combine(
    pick: ConflictedPick, resolutions: Sequence[Resolution], store_in: Repository
) -> Proposal | None:
    entries: dict[str, Entry | None] = {}
    rules: dict[str, str] = {}
    confident = True
    for resolution in resolutions:
        claims_a_resolved_path = not entries.keys().isdisjoint(resolution.entries)
        if claims_a_resolved_path or not _has_valid_files(pick, resolution):
            return None
        entries.update(resolution.entries)
        rules.update(dict.fromkeys(resolution.entries, resolution.rule))
        confident = confident and resolution.confident

    blobs: dict[str, BlobId | None] = {}
    for path, entry in entries.items():
        blobs[path] = BlobId(entry.oid) if entry else None
        if entry and entry.mode != SUBMODULE_MODE:
            _copy_blob(pick, entry, store_in)
    tree = store_in.objects.edit_tree(pick.merge.tree, entries)
    return Proposal("high" if confident else "low", blobs, rules, tree)


def _resolve(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    if conflict.kind not in _RESOLVABLE_KINDS:
        return None
    for resolver in RESOLVERS:
        if resolver.handles(pick, conflict):
            return resolver.resolve(pick, conflict)
    return None


def _has_valid_files(pick: ConflictedPick, resolution: Resolution) -> bool:
    for path, entry in resolution.entries.items():
        if not entry or entry == pick.on_release(path):
            continue
        data = pick.read(entry)
        on_release = pick.repo.objects.file(pick.onto, path) or b""
        picked = next((pick.read(each.theirs) for each in pick.merge.conflicts if each.path == path), None)
        if data is None or not is_valid(path, data, on_release, picked or b""):
            return False
    return True


def _copy_blob(pick: ConflictedPick, entry: Entry, destination: Repository) -> None:
    """Save a blob from the scratch view, whose objects vanish with the run."""
    data = pick.read(entry)
    if data is not None:
        destination.objects.write_blob(data)
