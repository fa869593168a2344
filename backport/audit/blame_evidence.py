"""Decides from the diffs whether a commit that mentions a change repairs it.

A list of phrases never has all the ways to blame a change. So three things are combined: the message refers
to the change, it is that of a fix, and the commit touches what the change wrote.
"""

from collections.abc import Sequence

from backport.audit.fix_references import Tone
from backport.history.change_kinds import is_feature, is_fix
from backport.history.commit_range import title_of
from backport.history.diffs.paths import is_pinned_or_generated, is_release_note
from backport.history.diffs.reader import DiffReader
from backport.history.rewrites import rewritten_lines
from backport.model import CommitId

_MAX_FILES = 30  # a larger commit shares files with many changes


def is_repair_of(diffs: DiffReader, sha: CommitId, tone: Tone, blamed: Sequence[CommitId]) -> bool:
    """`blamed` are the commits of the change that `sha` speaks of in this tone."""
    if tone is Tone.BLAMES:
        return True
    title = title_of(diffs.repo.commit(sha))
    if is_feature(title) or len(diffs.files(sha)) > _MAX_FILES:
        return False
    files = [
        file
        for path, file in diffs.files(sha).items()
        if not is_release_note(path) and not is_pinned_or_generated(path)
    ]
    shared = [(each, file) for each in blamed for file in files if file.path in diffs.files(each)]
    if shared and tone is Tone.TROUBLE and is_fix(title):
        return True
    return any(rewritten_lines(diffs, each, file) for each, file in shared)
