"""What dates say about whether a branch's commit can contain a source commit."""

from backport.model import Commit

DAY = 86400  # seconds
REBASE_SECONDS = 60  # GitHub commits all of a rebase merge within this time

# A fix is sometimes made on a release branch first. It reaches the source within this time.
_HEAD_START = 90 * DAY


def author_time(commit: Commit) -> int:
    """When a commit was first written."""
    seconds = commit.author_date.partition(" ")[0]
    return min(int(seconds) if seconds.isdigit() else 0, commit.time)


def earliest_backport_time(commit: Commit) -> int:
    """The earliest time at which another branch is likely to have made this commit's change."""
    return author_time(commit) - _HEAD_START
