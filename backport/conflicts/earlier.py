"""How a person settled the same change on another release branch."""

import re
from collections.abc import Iterator, Mapping

from backport import marks
from backport.conflicts.proposals import Answer
from backport.conflicts.trial import try_pick
from backport.git import Merge, Merger
from backport.history.commit_range import CommitRange, title_of
from backport.model import Commit

MAX_COPIES = 4
_PREFIX = re.compile(r"^\[[^\]]{1,40}\]:? *")


def earlier_answers(
    source: CommitRange, merger: Merger, branches: Mapping[str, str], onto: str, commit: Commit, merge: Merge
) -> dict[str, Answer]:
    """Pick the other branch's copy instead, and take the files in which that goes cleanly."""
    objects = merger.repo.objects
    answers: dict[str, Answer] = {}
    for copy in _copies(source, branches, commit):
        before = source.repo.parent_tree(copy)
        first = try_pick(merger, before, commit)
        there = {conflict.path for conflict in first.conflicts} if first else set()
        paths = [conflict.path for conflict in merge.conflicts if conflict.path in there]
        if not paths or not (again := try_pick(merger, onto, copy)):
            continue
        branch = next(name for name, tip in branches.items() if source.repo.is_ancestor(copy.sha, tip))
        for path in set(paths) - {conflict.path for conflict in again.conflicts}:
            entry = objects.entry(again.tree, path)
            # A file left alone there says little about this branch, unless the file is the same here.
            if entry != objects.entry(onto, path) or entry == objects.entry(before, path):
                answers.setdefault(path, Answer({path: entry}, f"as resolved on {branch}", True))
    return answers


def _copies(source: CommitRange, branches: Mapping[str, str], commit: Commit) -> Iterator[Commit]:
    """Commits that hold this change and no other, newest first."""
    if not branches:
        return
    title = title_of(commit)
    texts = [text for text in (commit.sha, title[:200]) if "\0" not in text]
    found = source.repo.log(
        *branches.values(), exclude=[source.tip, source.release], merges=False, containing=texts
    )
    count = 0
    for copy in found:
        named = marks.picked_from(copy.message)
        subject = _PREFIX.sub("", copy.subject)
        alike = len(title) > 20 and commit.subject in (subject, subject.rpartition(" (#")[0])
        alone = copy.message.count("cherry picked from") <= 2
        proposed = any(
            how.endswith(" confidence)") for how in marks.trailers(copy.message, marks.RESOLVED_TRAILER)
        )
        if alone and not proposed and (named == commit.sha or (alike and not named)) and count < MAX_COPIES:
            count += 1
            yield copy
