"""Builds the proposal for a conflicted pick: a resolution for every path, or no proposal at all.

Each conflicting file gets the first of `FILE_RULES` that fits. Then the checks decide whether the result is
discarded, `low` or `high`.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backport.changelog.picked import (
    ENTRIES_RULE,
    file_entries,
    shipped_version_with_new_entry,
    version_in_path,
)
from backport.changelog.shipped import ShippedVersions
from backport.config.root import ConflictsConfig
from backport.conflicts.checks.names import CleanPick
from backport.conflicts.checks.proposal import ProposedPick, ResolvedFile, run_checks
from backport.conflicts.edits import Lines, read_lines, split_lines
from backport.conflicts.file_history import FileHistory
from backport.conflicts.resolvers.merge3 import Sides, three_way
from backport.conflicts.resolvers.other_releases import REUSED_RULE, Reusable
from backport.conflicts.resolvers.text_rules import Merged, merge_text
from backport.git import Merge, Repository
from backport.git.objects import SUBMODULE_MODE
from backport.git.tree_builder import KEPT_RULE
from backport.kinds import is_changelog
from backport.model import BlobId, Commit, Conflict, Entry, Proposal, TreeId

_COMMAND_RULE = "resolver command"
_REGENERATED_RULE = "regenerated"
# Other kinds involve more than one path, and git has moved those around in the merged tree.
_RESOLVABLE_KINDS = (
    "content",
    "add/add",
    "modify/delete",
    "file location",
    "binary",
    "submodule",
    "shipped",
    "union",
)


@dataclass
class ConflictedPick:
    """The pick of one commit onto the tree `onto`, and all that a rule may consult."""

    repo: Repository  # a scratch view, so a rule may write blobs
    config: ConflictsConfig
    history: FileHistory  # of the source branch, up to the commit
    shipped: ShippedVersions
    commit: Commit
    onto: TreeId
    merge: Merge
    find_reusable: Callable[[], Mapping[str, Reusable]]
    regenerates: bool = False  # the commands of the generated paths will run on the proposal

    @cached_property
    def reusable(self) -> Mapping[str, Reusable]:
        return self.find_reusable()

    def on_release(self, path: str) -> Entry | None:
        return self.repo.objects.entry(self.onto, path)

    def in_merge(self, path: str) -> Entry | None:
        """What git's conflicted merge has at a path."""
        return self.repo.objects.entry(self.merge.tree, path)

    def is_configured(self, path: str) -> bool:
        """Whether the config keeps or generates a path, so that it is never merged as text."""
        return self.config.keeps(path) or bool(self.config.command_for(path))


class Resolution(NamedTuple):
    """What becomes of one conflicting file. None deletes it."""

    entry: Entry | None
    rule: str
    moved_to: str | None = None  # the path that gets the entry, in place of the one that conflicts


class Checked(NamedTuple):
    """A proposal that passed the fatal checks, or else the one that it failed."""

    proposal: Proposal | None
    rejection: str = ""


def propose(pick: ConflictedPick, store_in: Repository) -> Proposal | None:
    """The proposal, if there is one. Its blobs and its tree are written to `store_in`."""
    resolutions = {}
    for conflict in [*pick.merge.conflicts, *_misfiled_changelogs(pick)]:
        resolution = _resolve(pick, conflict)
        if not resolution:
            return None
        resolutions[conflict] = resolution
    paths = [resolution.moved_to or conflict.path for conflict, resolution in resolutions.items()]
    if not paths or len(set(paths)) < len(paths):
        return None
    proposal = _check(pick, resolutions, store_in).proposal
    if proposal and proposal.tree == pick.onto:
        failed = [check.name for check in proposal.checks if check.state == "failed"]
        if "complete" in failed:
            return None  # nothing of the change is left
    return proposal


def from_answer(pick: ConflictedPick, answer: TreeId, store_in: Repository) -> Checked:
    """The proposal that the resolver command's files make."""
    files = {conflict.path: conflict for conflict in pick.merge.conflicts}
    for change in store_in.changes_between(pick.merge.tree, answer):
        files.setdefault(change.path, _as_conflict(pick, change.path))
    resolutions = {}
    for path, conflict in sorted(files.items()):
        answered = Resolution(store_in.objects.entry(answer, path), _COMMAND_RULE)
        resolutions[conflict] = _by_config(pick, conflict) if pick.config.keeps(path) else answered
    return _check(pick, resolutions, store_in)


def _resolve(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    if conflict.kind not in _RESOLVABLE_KINDS:
        return None
    if pick.is_configured(conflict.path):
        return _by_config(pick, conflict) if pick.regenerates or pick.config.keeps(conflict.path) else None
    return next(filter(None, (rule(pick, conflict) for rule in FILE_RULES)), None)


def _by_config(pick: ConflictedPick, conflict: Conflict) -> Resolution:
    """The release's version, which stays or is what the path's command starts from."""
    rule = KEPT_RULE if pick.config.keeps(conflict.path) else _REGENERATED_RULE
    return Resolution(pick.on_release(conflict.path), rule)


def as_on_other_release(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """A person resolved the same conflict on another release branch, and their version applies here."""
    reusable = pick.reusable.get(conflict.path)
    return Resolution(reusable.entry, f"{REUSED_RULE} {reusable.branch}") if reusable else None


def moved_directory(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """The pick adds a file to a directory that has another name on the release: follow git's suggestion."""
    suggested = pick.in_merge(conflict.path)
    if conflict.kind != "file location" or not suggested:
        return None
    if version_in_path(conflict.path):  # a release filed the older fragments there
        for change in pick.repo.all_changes([pick.commit.sha]):
            if change.new == suggested.oid and not pick.on_release(change.path):
                return Resolution(suggested, "changelog fragment", moved_to=change.path)
    return Resolution(suggested, "moved directory")


def as_text(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """Both sides changed the file: merge its lines. Its mode, BOM and line ends are single values."""
    if not conflict.base or not conflict.ours or not conflict.theirs:
        return None
    entries = (conflict.base, conflict.ours, conflict.theirs)
    versions = [read_lines(pick.repo, entry) for entry in entries]
    if None in versions:
        return None
    texts = [b"".join(lines or []) for lines in versions]
    has_mixed_ends = any(0 < text.count(b"\r\n") < text.count(b"\n") for text in texts)
    ends = [b"\r\n" if b"\r\n" in text and not has_mixed_ends else b"\n" for text in texts]
    merged = _merge_lines(pick, conflict.path, Sides(*map(_with_plain_ends, texts, ends)))
    if not merged:
        return None
    data = b"".join(merged.lines)
    if three_way(*(bool(text) and not text.endswith(b"\n") for text in texts)):
        data = data.removesuffix(b"\n")
    if three_way(*((pick.repo.objects.read(entry.oid) or b"").startswith(BOM_UTF8) for entry in entries)):
        data = BOM_UTF8 + data
    blob = pick.repo.objects.write_blob(data.replace(b"\n", three_way(*ends)))
    mode = three_way(*(entry.mode for entry in entries))
    rules = merged.rules or ["line ends" if len(set(ends)) > 1 else "adjacent lines"]
    return Resolution(Entry(mode, blob), ", ".join(rules))


def _merge_lines(pick: ConflictedPick, path: str, sides: Sides) -> Merged | None:
    lines = (
        file_entries(path, sides.base, sides.ours, sides.theirs, pick.shipped) if is_changelog(path) else None
    )
    return Merged(lines, [ENTRIES_RULE]) if lines else merge_text(pick.repo, path, sides)


def _with_plain_ends(text: bytes, line_end: bytes) -> Lines:
    """The lines of a text, each of which ends with LF, even the last."""
    return split_lines(text.replace(line_end, b"\n").removesuffix(b"\n") + b"\n") if text else []


def moved_file(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """The release lacks the file, which the source made from another by renaming or splitting it."""
    if conflict.ours or not conflict.base or not conflict.theirs:
        return None
    for path in pick.history.ancestors(conflict.path):
        ours = pick.on_release(path)
        if ours and ours == pick.in_merge(path) and not pick.is_configured(path):
            merged = as_text(pick, Conflict(path, "content", conflict.base, ours, conflict.theirs))
            if merged and merged.entry != ours:
                return Resolution(merged.entry, "moved file", moved_to=path)
    return None


def left_out(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """The pick changes a file that the release lacks, so that part is left out."""
    is_lacking = conflict.base and conflict.theirs and not conflict.ours
    return Resolution(None, "file that the release lacks") if is_lacking else None


def deleted(pick: ConflictedPick, conflict: Conflict) -> Resolution | None:
    """The pick deletes a file that is different on the release."""
    is_deleted = conflict.base and conflict.ours and not conflict.theirs
    return Resolution(None, "deleted by the pick") if is_deleted else None


# docs/accuracy.md says what each is worth.
FILE_RULES = (as_on_other_release, moved_directory, as_text, moved_file, left_out, deleted)


def _misfiled_changelogs(pick: ConflictedPick) -> list[Conflict]:
    """The changelogs that git merged, but with the new entries under a version that has shipped."""
    conflicting = {conflict.path for conflict in pick.merge.conflicts}
    misfiled = []
    for path in sorted(pick.repo.changed_paths([pick.commit.sha]) - conflicting):
        if is_changelog(path) and not pick.is_configured(path):
            file = _as_conflict(pick, path)
            entries = (file.ours, pick.in_merge(path), file.theirs)
            before, after, on_source = (read_lines(pick.repo, entry) or [] for entry in entries)
            if shipped_version_with_new_entry(path, before, after, on_source, pick.shipped):
                misfiled.append(file)
    return misfiled


def _as_conflict(pick: ConflictedPick, path: str) -> Conflict:
    """The three sides of a path that git merged."""
    trees = (pick.repo.parent_tree(pick.commit), pick.onto, pick.commit.tree)
    base, ours, theirs = (pick.repo.objects.entry(tree, path) for tree in trees)
    return Conflict(path, "content", base, ours, theirs)


def _check(pick: ConflictedPick, resolutions: Mapping[Conflict, Resolution], store_in: Repository) -> Checked:
    """Check the resolutions, and store the proposal unless it is rejected."""
    entries: dict[str, Entry | None] = {}
    rules: dict[str, str] = {}
    files = []
    for conflict, resolution in resolutions.items():
        path = resolution.moved_to or conflict.path
        entries |= {conflict.path: None, path: resolution.entry}
        rules |= {conflict.path: resolution.rule, path: resolution.rule}
        if pick.config.keeps(path) or (pick.regenerates and pick.is_configured(path)):
            continue
        is_by_others = resolution.rule.startswith((REUSED_RULE, _COMMAND_RULE))
        by_rules = as_text(pick, conflict) if is_by_others else None
        sides = (conflict.base, pick.on_release(path), conflict.theirs, resolution.entry)
        files.append(ResolvedFile(pick.repo, path, *sides, by_rules=by_rules.entry if by_rules else None))

    trial = CleanPick((pick.commit.sha,), pick.onto, pick.repo.objects.edit_tree(pick.merge.tree, entries))
    report = run_checks(ProposedPick(pick.repo, pick.shipped, trial, files))
    if report.rejection:
        return Checked(None, report.rejection)

    for entry in filter(None, entries.values()):
        if entry.mode != SUBMODULE_MODE and store_in.objects.size(entry.oid) is None:
            _copy_blob(entry, pick.repo, store_in)
    blobs = {path: BlobId(entry.oid) if entry else None for path, entry in entries.items()}
    tree = store_in.objects.edit_tree(pick.merge.tree, entries)
    return Checked(Proposal(report.confidence, blobs, rules, tree, checks=report.checks))


def _copy_blob(entry: Entry, scratch: Repository, destination: Repository) -> None:
    """Save a blob from the scratch view, whose objects vanish with the run."""
    data = scratch.objects.read(entry.oid)
    if data is not None:
        destination.objects.write_blob(data)
