"""What the release itself says about each candidate: its code, its picks and its neighbours."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from backport.git import FileChange
from backport.history.lines import main_files
from backport.history.links import Links
from backport.history.missed_fixes import MissedFixes
from backport.history.presence import Presence
from backport.kinds import is_dependency_file
from backport.model import BlobId, CommitId, Pull
from backport.picking.plan.decision import Candidate
from backport.picking.suggest.signs import Sign

_MAX_FILES_READ = 10  # of one change: a sample shows whether the release has its code


class Neighbour(NamedTuple):
    """A release branch, and its merge base with the source."""

    release: str
    tip: CommitId
    branch_point: CommitId | None


def signs_from_history(
    presence: Presence, candidates: Sequence[Candidate], neighbours: Sequence[Neighbour]
) -> dict[Candidate, list[Sign]]:
    """How each candidate relates to the release's picks, to later source commits and to other releases."""
    source = presence.source
    owners: dict[CommitId, Candidate] = {}
    for candidate in candidates:
        owners.update(dict.fromkeys(candidate.all_commits, candidate))
    found: dict[Candidate, dict[str, Sign]] = defaultdict(dict)

    def add(sha: CommitId, name: str, reason: str) -> None:
        if sha in owners:
            found[owners[sha]].setdefault(name, Sign.named(name, reason))

    pulls: dict[int, Pull] = {each.pull.number: each.pull for each in candidates if each.pull}
    missed = MissedFixes(presence, pulls)
    for finding in missed.stated():
        if finding.kind == "follow-up":
            continue
        about = finding.about.name if finding.about else ""
        verb = "reverts" if finding.kind == "reverted" else "fixes"
        add(finding.change.commit, "repairs-the-release", f"{verb} {about}, which this release has")
    ordinary = [sha for sha in owners if sha in source.commits and not source.commits[sha].is_merge]
    ordinary.sort(key=source.position)  # a set's order differs between runs, and the first reason is kept
    for finding in missed.follow_ups():
        add(finding.change.commit, "follow-up", f"{finding.reason}, which this release has")
    links = Links(source, presence.diffs)
    for sha in ordinary:
        revert = links.final_revert(sha)
        if revert:
            add(sha, "reverted-later", f"{source.change(revert).name} reverts it")
    for name, tip, branch_point in neighbours:
        neighbour = presence.of_range(source, tip, since=branch_point)
        # Checking a pick is slow, and one release that has it is enough.
        unplaced = [sha for sha, owner in owners.items() if "on-another-release" not in found[owner]]
        named = [sha for sha in unplaced if neighbour.claims.claimants(sha)]
        for sha, match in neighbour.find_present(named).items():
            if match.evidence.kind != "ancestry":
                add(sha, "on-another-release", f"already on {name}")
    return {candidate: list(found[candidate].values()) for candidate in candidates}


def prefetch_code(presence: Presence, changes: Sequence[Sequence[FileChange]]) -> None:
    """In a partial clone, fetch at once what `signs_from_code` reads for these changes."""
    repo = presence.source.repo
    if not repo.prefetch:
        return
    blobs = []
    for files in changes:
        for file in _files_to_read(files):
            entry = repo.objects.entry(repo.tree_of(presence.tip), file.path)
            blobs += file.blobs
            if entry and entry.mode == file.old_mode and file.blobs:
                blobs.append(BlobId(entry.oid))
    repo.prefetch(blobs)


def signs_from_code(presence: Presence, changed: Sequence[FileChange]) -> list[Sign]:
    """Whether the release has the code that a change replaces."""
    diffs = presence.diffs
    repo = diffs.repo
    tree = repo.tree_of(presence.tip)
    files = _files_to_read(changed)
    missing_files = [file.path for file in files if not repo.objects.entry(tree, file.path)]
    diffs.load_deltas(files)
    removed_count = 0
    added_count = 0
    on_release = 0
    for file in files:
        delta = diffs.delta(file)
        removed = [line for line, count in delta.items() if count < 0]
        added_count += len(delta) - len(removed)
        removed_count += len(removed)
        if removed:
            on_release += len(diffs.count(diffs.entry(presence.tip, file.path)).keys() & removed)
    signs = [Sign.named("size", strength=(added_count + removed_count).bit_length())]
    if removed_count > 2 * added_count:
        signs.append(Sign.named("mostly-deletes"))
    if missing_files:
        reason = f"changes {missing_files[0]}, which this release lacks"
        signs.append(Sign.named("file-is-missing", reason, len(missing_files) / len(files)))
    if on_release < removed_count:
        lacking = removed_count - on_release
        reason = f"this release lacks {lacking} of the {removed_count} lines that it replaces"
        signs.append(Sign.named("code-is-missing", "" if missing_files else reason, lacking / removed_count))
    return signs


def _files_to_read(changed: Sequence[FileChange]) -> list[FileChange]:
    """The first of a change's main files that existed before it."""
    files = [file for file in main_files(changed) if file.status != "A"]
    written_by_people = [file for file in files if not is_dependency_file(file.path)]
    return (written_by_people or files)[:_MAX_FILES_READ]
