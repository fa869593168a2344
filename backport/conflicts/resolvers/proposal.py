"""Builds the proposal for a conflicted pick: a resolution for every path, or no proposal at all."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from backport.conflicts.checks.proposal.runner import run_checks
from backport.conflicts.checks.proposal.types import ProposedPick
from backport.conflicts.edits import split_lines
from backport.conflicts.formats.changelog import is_changelog, shipped_section_with_new_lines
from backport.conflicts.resolvers import files, moved_code
from backport.conflicts.resolvers.other_releases import REUSED_RULE
from backport.conflicts.resolvers.protocol import ConflictedPick, Move, Resolution, Resolver
from backport.git import Repository
from backport.git.objects import SUBMODULE_MODE
from backport.git.tree_builder import KEPT_RULE
from backport.model import BlobId, Conflict, Entry, Proposal, TreeId

MAX_FILES = 100
_COMMAND_RULE = "resolver command"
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


class Checked(NamedTuple):
    """A proposal that passed the fatal checks, or else the one that it failed."""

    proposal: Proposal | None
    rejection: str = ""


class _Draft(NamedTuple):
    """The content and the rule of each path that a proposal decides about."""

    entries: dict[str, Entry | None]
    rules: dict[str, str]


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
    draft = _combine(pick, resolutions + _refiled_changelogs(pick))
    if not draft:
        return None
    reused = [each for each in conflicts if draft.rules.get(each.path, "").startswith(REUSED_RULE)]
    proposal = _check(pick, draft, store_in, reused).proposal
    if proposal and proposal.tree == pick.onto and _leaves_something_out(proposal):
        return None  # nothing of the change is left
    return proposal


def from_answer(pick: ConflictedPick, answer: TreeId, store_in: Repository) -> Checked:
    """The proposal that the resolver command's files make."""
    paths = {conflict.path for conflict in pick.merge.conflicts}
    paths.update(change.path for change in store_in.changes_between(pick.merge.tree, answer))
    draft = _Draft({}, {})
    for path in sorted(paths):
        is_kept = pick.config.keeps(path)
        draft.entries[path] = pick.on_release(path) if is_kept else store_in.objects.entry(answer, path)
        draft.rules[path] = KEPT_RULE if is_kept else _COMMAND_RULE
    return _check(pick, draft, store_in, pick.merge.conflicts)


def _resolve(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    if conflict.kind not in _RESOLVABLE_KINDS:
        return None
    for resolver in RESOLVERS:
        if resolver.handles(pick, conflict):
            return resolver.resolve(pick, conflict)
    return None


def _leaves_something_out(proposal: Proposal) -> bool:
    return any(check.name == "complete" and check.state == "failed" for check in proposal.checks)


def _refiled_changelogs(pick: ConflictedPick) -> list[Resolution]:
    """Resolutions for the changelogs that git merged, but with the entries under a shipped version."""
    conflicting = {conflict.path for conflict in pick.merge.conflicts}
    resolutions = []
    for change in pick.repo.all_changes([pick.commit.sha]):
        path = change.path
        if path in conflicting or change.status != "M" or not is_changelog(path) or not pick.may_edit(path):
            continue
        base = Entry(change.old_mode, change.old)
        theirs = Entry(change.new_mode, change.new)
        versions = (pick.on_release(path), pick.in_merge(path), theirs)
        before, merged, on_source = (split_lines(pick.read(entry) or b"") for entry in versions)
        if shipped_section_with_new_lines(path, before, merged, on_source, pick.shipped):
            resolution = files.merge_as_text(pick, Conflict(path, "content", base, versions[0], theirs))
            if resolution:
                resolutions.append(resolution)
    return resolutions


def _combine(pick: ConflictedPick, resolutions: Sequence[Resolution]) -> _Draft | None:
    """None if two resolutions claim the same path, or a moved hunk no longer fits."""
    draft = _Draft({}, {})
    moves: list[Move] = []
    for resolution in resolutions:
        if not draft.entries.keys().isdisjoint(resolution.entries):
            return None
        draft.entries.update(resolution.entries)
        draft.rules.update(dict.fromkeys(resolution.entries, resolution.rule))
        moves += resolution.moves
    for path in dict.fromkeys(move.path for move in moves):
        current = draft.entries.get(path, pick.in_merge(path))
        entry = moved_code.with_moves(pick, path, current, [move.hunk for move in moves if move.path == path])
        if not entry:
            return None
        draft.entries[path] = entry
        draft.rules[path] = ", ".join(filter(None, [draft.rules.get(path), moved_code.RULE]))
    return draft


def _check(
    pick: ConflictedPick, draft: _Draft, store_in: Repository, not_by_rules: Sequence[Conflict]
) -> Checked:
    """Check a draft, and store it unless it is rejected. The rules did not resolve `not_by_rules`."""

    @cache
    def merged_by_rules() -> Mapping[str, Entry | None]:
        entries = {}
        for conflict in not_by_rules:
            resolution = files.merge_as_text(pick, conflict)
            if resolution:
                entries.update(resolution.entries)
        return entries

    def is_regenerated(path: str) -> bool:
        return pick.regenerates and bool(pick.config.command_for(path)) and not pick.config.keeps(path)

    proposed = ProposedPick(
        repo=pick.repo,
        source=pick.source,
        shipped=pick.shipped,
        commit=pick.commit,
        onto=pick.onto,
        tree=pick.repo.objects.edit_tree(pick.merge.tree, draft.entries),
        conflicts=pick.merge.conflicts,
        paths=draft.entries,
        is_configured=lambda path: pick.config.keeps(path) or is_regenerated(path),
        is_regenerated=is_regenerated,
        merged_by_rules=merged_by_rules,
        from_command=_COMMAND_RULE in draft.rules.values(),
    )
    report = run_checks(proposed)
    if report.rejection:
        return Checked(None, report.rejection)
    blobs: dict[str, BlobId | None] = {}
    for path, entry in draft.entries.items():
        blobs[path] = BlobId(entry.oid) if entry else None
        if entry and entry.mode != SUBMODULE_MODE:
            _copy_blob(pick, entry, store_in)
    tree = store_in.objects.edit_tree(pick.merge.tree, draft.entries)
    return Checked(Proposal(report.confidence, blobs, draft.rules, tree, checks=report.checks))


def _copy_blob(pick: ConflictedPick, entry: Entry, destination: Repository) -> None:
    """Save a blob from the scratch view, whose objects vanish with the run."""
    is_stored = destination.objects.size(entry.oid) is not None
    data = None if is_stored else pick.repo.objects.read(entry.oid)
    if data is not None:
        destination.objects.write_blob(data)
