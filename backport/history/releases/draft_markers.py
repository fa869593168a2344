"""Finds the markers of a conflict draft: in its pull request, or on the release branch after a merge.

Our markers name their change, so no other line is mistaken for one. A bare `=======` that a person left
behind counts only if the file has more such lines than both sides together.
"""

from collections import Counter
from collections.abc import Sequence

from backport.git import Repository
from backport.git.merge import count_markers
from backport.git.objects import SUBMODULE_MODE
from backport.history.landings import pull_number
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull, TreeId
from backport.text import marks

# The files that have markers, by the source commit of their change.
MarkedPaths = dict[CommitId, list[str]]


def unresolved_paths(repo: Repository, release_tip: CommitId, head: CommitId) -> list[str]:
    """The files of a draft that still have markers. The clone must have both commits."""
    before = repo.tree_of(repo.merge_base(release_tip, head) or release_tip)
    after = repo.tree_of(head)
    paths = set(all_paths(_with_our_markers(repo, before, after)))
    commits = repo.log(head, exclude=[release_tip])
    source = _last_source(repo, commits)
    if source:
        paths.update(_with_stray_markers(repo, before, after, source))
    return sorted(paths)


def find_our_markers(repo: Repository, release_tip: CommitId, head: CommitId) -> MarkedPaths:
    """The markers that any branch would bring, since a person may merge or copy a draft's commits."""
    before = repo.tree_of(repo.merge_base(release_tip, head) or release_tip)
    return _with_our_markers(repo, before, repo.tree_of(head))


def all_paths(marked: MarkedPaths) -> list[str]:
    return sorted(set().union(*marked.values()))


def markers_on_release(release: Release) -> MarkedPaths:
    """The markers that merged drafts have left on a release branch."""
    repo = release.repo
    start = release.source.branch_point or release.source.tip
    found = _with_our_markers(repo, repo.tree_of(start), repo.tree_of(release.tip))
    for pull in filter(release.work_branch_names.is_conflict_draft, release.pulls.our_merged):
        source = drafted_commit(release, pull)
        if source and source not in found:
            paths = _strays_of_merged(release, pull, source)
            if paths:
                found[source] = paths
    return found


def drafted_commit(release: Release, pull: Pull) -> CommitId | None:
    """The source commit of a draft's change, as its table or else its branch's name gives it."""
    for row in marks.listed_changes(pull.body):
        return release.repo.resolve(row.short_sha)
    key = release.work_branch_names.drafted_change(pull.head) or ""
    by_number = release.source.pulls.get(int(key)) if key.isdigit() else None
    return by_number or release.source.expand(key)


def _last_source(repo: Repository, newest_first: Sequence[Commit]) -> CommitId | None:
    for commit in newest_first:
        source = marks.picked_from(commit.message)
        if source and repo.resolve(source):
            return source
    return None


def _with_our_markers(repo: Repository, before: TreeId, after: TreeId) -> MarkedPaths:
    changes = [change for change in repo.changes_between(before, after) if change.new_mode != SUBMODULE_MODE]
    if repo.prefetch:
        repo.prefetch(change.new for change in changes if change.new in change.blobs)
    found: MarkedPaths = {}
    for change in changes:
        for short_sha in marks.marked_conflicts(repo.objects.file(after, change.path) or b""):
            source = repo.resolve(short_sha)  # a file that only quotes a marker names no commit
            if source:
                found.setdefault(source, []).append(change.path)
    return found


def _with_stray_markers(repo: Repository, before: TreeId, after: TreeId, source: CommitId) -> list[str]:
    paths = []
    for change in repo.changes_between(before, after):
        found = count_markers(repo, repo.objects.entry(after, change.path))
        if found and found - _own_markers(repo, change.path, before, source):
            paths.append(change.path)
    return paths


def _own_markers(repo: Repository, path: str, before: TreeId, source: CommitId) -> Counter[bytes]:
    """The marker-like lines that both sides of a file have together."""
    picked = repo.tree_of(source)
    # A file with another name on the source may be any of those that the change has there.
    source_paths = {path} if repo.objects.entry(picked, path) else repo.changed_paths([source])
    own = count_markers(repo, repo.objects.entry(before, path))
    for source_path in source_paths:
        own += count_markers(repo, repo.objects.entry(picked, source_path))
    return own


def _strays_of_merged(release: Release, pull: Pull, source: CommitId) -> list[str]:
    """The files in which a merged draft had stray markers, and that still have all those of one kind."""
    repo = release.repo
    start = _tip_before(release, pull, source)
    if not start or not pull.merge_commit:
        return []
    before = repo.tree_of(start)
    merged = repo.tree_of(pull.merge_commit)
    paths = []
    for path in _with_stray_markers(repo, before, merged, source):
        then = count_markers(repo, repo.objects.entry(merged, path))
        now = count_markers(repo, repo.objects.entry(repo.tree_of(release.tip), path))
        strays = then - _own_markers(repo, path, before, source)
        if any(now[kind] >= then[kind] for kind in strays):
            paths.append(path)
    return paths


def _tip_before(release: Release, pull: Pull, source: CommitId) -> CommitId | None:
    """The release's tip just before a draft was merged, by any method."""
    own = release.presence.own
    first = own.commits.get(pull.merge_commit) if pull.merge_commit else None
    if not first:
        return None
    if not first.is_merge and pull_number(first.subject) != pull.number:  # merged by rebase
        earlier = list(own.commits.values())[: own.position(first.sha) + 1]
        picks = [commit for commit in earlier if marks.picked_from(commit.message) == source]
        first = picks[-1] if picks else first
        while first.parents and marks.IN_DRAFT in release.repo.commit(first.parents[0]).message:
            first = release.repo.commit(first.parents[0])
    return first.parents[0] if first.parents else None
