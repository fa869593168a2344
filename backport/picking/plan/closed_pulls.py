"""Decides from its diff whether a closed pull request was landed, where no merge tool says so."""

from collections.abc import Sequence
from typing import NamedTuple

from backport.github import pulls
from backport.github.client import GitHubClient
from backport.history.commit_range import CommitRange, title_of
from backport.history.diffs.compare import NEARLY_ALL
from backport.history.titles import title_key
from backport.model import CommitId
from backport.picking.plan.outside_change import OutsideChange, share

_HALF = 0.5


class Landing(NamedTuple):
    """The source commits that may have landed a pull request, oldest first. None if it was rejected."""

    commits: Sequence[CommitId] = ()
    is_certain: bool = False


def find_landing(change: OutsideChange, source: CommitRange, github: GitHubClient) -> Landing:
    """Compare a closed PR with the commits that name it, such as by `Closes #12`."""
    number = change.pull.number
    pushed = source.pushed
    named = pushed.possible(number)
    copies = list(change.copies_on(source).values())
    if not named and not copies:
        pushed = source.pushed_before([number], since=change.end)
        certain = pushed.certain(number)
        if certain:
            return Landing(certain, is_certain=True)
        named = pushed.possible(number)
    if not named:
        return Landing()

    # Some projects put the line only on the last commit of a series.
    found = pushed.last_landing(number, {*named, *copies})
    of_others = _of_other_pulls(found, number, source, github)
    own = [sha for sha in found if sha not in of_others]
    if set(own) & set(named) and _is_whole(change, own, source):
        return Landing(own, is_certain=True)
    if any(_is_related(change, sha, source) for sha in own):
        return Landing(own)
    if change.share_in(found) >= _HALF:
        return Landing(found)
    return Landing()


def _of_other_pulls(
    shas: Sequence[CommitId], number: int, source: CommitRange, github: GitHubClient
) -> set[CommitId]:
    """Those of these commits that another PR brought. Such a PR may close this one to replace it."""
    merged = pulls.of_commits(github, shas)
    others = {sha for sha in shas if merged.get(sha)}
    for sha in shas:
        owner = source.pushed.numbers.get(sha, number)
        if owner != number and sha in source.pushed.certain(owner):
            others.add(sha)
    return others


def _is_whole(change: OutsideChange, shas: Sequence[CommitId], source: CommitRange) -> bool:
    """Whether these commits make the PR's change, and little else. A maintainer may have edited it."""
    for sha in shas:
        if (
            not _has_its_title(change, sha, source)
            and share(change.lines_of([sha]), change.lines) < NEARLY_ALL
        ):
            return False
    made = change.lines_of(shas)
    for commit in change.commits:
        kept = change.lines_of([commit.sha]) & change.lines
        if kept and share(kept, made) < _HALF:
            return False
    if any(_has_its_title(change, sha, source) for sha in shas):
        return True
    return share(change.lines, made) >= NEARLY_ALL


def _is_related(change: OutsideChange, sha: CommitId, source: CommitRange) -> bool:
    """Whether a commit has the PR's title, or changes one of its files."""
    paths = {file.path for file in change.files}
    return _has_its_title(change, sha, source) or not paths.isdisjoint(source.repo.changed_paths([sha]))


def _has_its_title(change: OutsideChange, sha: CommitId, source: CommitRange) -> bool:
    titles = [change.pull.title, *map(title_of, change.commits)]
    return title_key(title_of(source.repo.commit(sha))) in map(title_key, titles)
