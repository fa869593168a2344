"""What would make a tag wrong although its files are right: a lost fix, or workflows that do not start."""

import re
from collections.abc import Iterator

from backport.git import Repository
from backport.git.refs import RefStore
from backport.git.search import file_paths
from backport.history.landings import Landing
from backport.history.releases.release import Release
from backport.history.releases.tag_family import TagFamily
from backport.kinds import Role, role
from backport.model import Change, CommitId
from backport.shipping.notes.span import Span, entries_in
from backport.tags import Tag, parse_tag
from backport.text.markdown import skips_ci


def shipped_beside(
    release: Release, remote: RefStore, family: TagFamily, span: Span
) -> Iterator[tuple[Tag, list[Change]]]:
    """The line's tags since the previous one that are not on the branch, each with what the branch lacks."""
    own = parse_tag(span.version)
    for tag in family.of_line(own.number[:2]) if own else ():
        is_since = not span.previous or span.shipped or tag.rank > span.previous.rank
        if not own or not tag.final or tag.rank >= own.rank or not is_since:
            continue
        remote.fetch(commits=[tag.commit])
        fork = release.repo.merge_base(tag.commit, span.end)
        entries = entries_in(release, Span(fork, "", tag.commit, tag.name)) if fork else []
        lacking = []
        for entry in entries:
            change = release.source.of_commits(entry.pr, entry.commits)
            if not _has(release, change):
                lacking.append(Change(entry.pr, entry.commit, entry.title))
        if lacking:
            yield tag, lacking


def _has(release: Release, change: Landing) -> bool:
    """A change that the branch took out again was left out on purpose."""
    found = release.presence.find(change.commits)
    return len(found) == len(change.commits) or bool(release.presence.check_by_picking(change))


def stops_tag_workflows(repo: Repository, sha: CommitId) -> bool:
    """Whether a commit's message skips CI, in a project that runs something for a tag."""
    commit = repo.commit(sha)
    paths = file_paths(repo, commit.tree) if skips_ci(commit.message) else []
    texts = (repo.objects.file(commit.tree, path) or b"" for path in paths if role(path) is Role.CI)
    return any(re.search(rb"\btags\b", text) for text in texts)
