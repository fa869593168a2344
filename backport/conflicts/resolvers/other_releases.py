"""Reuses the way a person resolved the same change on another release branch."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from backport.conflicts.file_history import Source
from backport.errors import GitError
from backport.git import Merge, Merger, Repository
from backport.kinds import MAX_TITLE_LENGTH, MIN_DISTINCTIVE_TITLE
from backport.model import Commit, CommitId, Entry, TreeId
from backport.text import marks

REUSED_RULE = "as resolved on"  # and the branch
MAX_BACKPORTS = 4  # of one commit, that are tried: each costs two merges
_MAX_PICK_TRAILERS = 2  # a pick of a pick has two. With more, the commit is a batch
_BRANCH_PREFIX = r"^\[[^\]]{1,40}\]:? *"  # such as `[release/1.2] `


class Reusable(NamedTuple):
    """A file as the backport to `branch` makes it here. None deletes it."""

    entry: Entry | None
    branch: str


def resolutions_on_other_releases(
    source: Source,
    merger: Merger,
    branches: Mapping[str, CommitId],
    onto: TreeId,
    commit: Commit,
    merge: Merge,
) -> dict[str, Reusable]:
    """Resolutions by path for `merge`, the conflicted pick of `commit` onto the tree `onto`.

    This picks another branch's backport of the commit instead, and takes the files that then merge cleanly.
    """
    objects = merger.repo.objects
    resolutions: dict[str, Reusable] = {}
    for backport, branch in find_backports(source, branches, commit).items():
        before_backport = source.repo.parent_tree(backport)
        original_pick = try_pick(merger, before_backport, commit)
        if not original_pick:
            continue
        conflicted_in_both = _conflicting_paths(merge) & _conflicting_paths(original_pick)
        if not conflicted_in_both:
            continue
        reused = try_pick(merger, onto, backport)
        if not reused:
            continue
        for path in conflicted_in_both - _conflicting_paths(reused):
            entry = objects.entry(reused.tree, path)
            # A file left unchanged there says little about this branch, unless it is the same file here.
            if entry != objects.entry(onto, path) or entry == objects.entry(before_backport, path):
                resolutions.setdefault(path, Reusable(entry, branch))
    return resolutions


def try_pick(merger: Merger, onto: TreeId, commit: Commit) -> Merge | None:
    """Pick a commit onto a tree. None if git cannot, as in a clone that lacks a blob."""
    try:
        return merger.pick(onto, commit)
    except GitError:
        return None


def _conflicting_paths(merge: Merge) -> set[str]:
    return {conflict.path for conflict in merge.conflicts}


def find_backports(source: Source, branches: Mapping[str, CommitId], commit: Commit) -> dict[Commit, str]:
    """The commits in which a person backported just this change, newest first, with their branches."""
    if not branches:
        return {}
    title = source.change(commit.sha).title[:MAX_TITLE_LENGTH]  # it goes on the command line of git
    texts = [commit.sha] if "\0" in title else [commit.sha, title]
    mentions = source.repo.log(
        *branches.values(), exclude=[source.tip, source.base], merges=False, containing=texts
    )
    backports = []
    for candidate in mentions:
        if _is_backport_of(candidate, commit, title) and not _is_from_a_proposal(candidate):
            backports.append(candidate)
    with_branches = {}
    for backport in backports[:MAX_BACKPORTS]:
        names = (name for name, tip in branches.items() if source.repo.is_ancestor(backport.sha, tip))
        name = next(names)
        is_draft = marks.IN_DRAFT in marks.trailers(backport.message, marks.RESOLVED_TRAILER)
        resolved = _as_resolved(source.repo, backport, branches[name]) if is_draft else backport
        if resolved:
            with_branches[resolved] = name
    return with_branches


def _as_resolved(repo: Repository, draft: Commit, tip: CommitId) -> Commit | None:
    """A draft's pick, with its files as they were once a person had removed the markers."""
    paths = repo.changed_paths([draft.sha])
    descendants = repo.descendants(draft.sha, tip)
    later = repo.log(tip, exclude=[draft.sha], oldest_first=True)
    if _has_markers(repo, repo.parent_tree(draft), paths):
        return None
    for commit in [draft, *(each for each in later if each.sha in descendants)]:
        if commit is not draft and marks.picked_from(commit.message):
            return None  # the resolution is that of several commits together
        if not _has_markers(repo, commit.tree, paths):
            entries = {path: repo.objects.entry(commit.tree, path) for path in paths}
            tree = repo.objects.edit_tree(draft.tree, entries)
            who = f"{draft.author} {draft.author_date}"
            headers = f"tree {tree}\nparent {draft.parents[0]}\nauthor {who}\ncommitter {who}"
            return repo.commit(repo.objects.write_commit(f"{headers}\n\n{draft.message}"))
    return None


def _has_markers(repo: Repository, tree: TreeId, paths: Iterable[str]) -> bool:
    return any(marks.marked_conflicts(repo.objects.file(tree, path) or b"") for path in paths)


def _is_backport_of(candidate: Commit, commit: Commit, title: str) -> bool:
    """Judge by the `cherry picked from` trailer, or without one by the subject."""
    if candidate.message.count("cherry picked from") > _MAX_PICK_TRAILERS:
        return False
    picked_from = marks.picked_from(candidate.message)
    if picked_from:
        return picked_from == commit.sha
    if len(title) < MIN_DISTINCTIVE_TITLE:
        return False
    subject = re.sub(_BRANCH_PREFIX, "", candidate.subject)
    without_pr_number = subject.rpartition(" (#")[0]
    return commit.subject in (subject, without_pr_number)


def _is_from_a_proposal(commit: Commit) -> bool:
    resolutions = marks.trailers(commit.message, marks.RESOLVED_TRAILER)
    return any(marks.is_by_proposal(each) or marks.is_unchanged_proposal(each) for each in resolutions)
