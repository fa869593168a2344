"""Keeps a comment of ours up to date, and removes its duplicates.

Two runs at the same time may both post it. Each reads the comments again after writing, so the later one
sees both. The oldest comment stays, which every run agrees on.
"""

from http import HTTPStatus

from backport.errors import HubError
from backport.github.writer import GitHubWriter
from backport.model import Comment

MAX_PASSES = 3  # of reading and writing. Two runs that disagree must not edit in turn for ever.
_REPLACED = "An earlier comment replaces this one."


def post_or_edit(
    github: GitHubWriter, number: int, text: str, existing: Comment | None, purpose: str
) -> bool:
    """Post the comment, or edit the one that we posted before. Returns whether it had to write."""
    if not existing:
        github.post_comment(number, text, purpose=purpose)
        return True
    if existing.body.replace("\r\n", "\n").strip() == text.strip():
        return False
    github.edit_comment(number, existing.id, text, purpose=purpose)
    return True


def remove_duplicate(github: GitHubWriter, number: int, duplicate: Comment) -> None:
    """Remove a comment that has only text which `backport` wrote.

    If another account posted it, or it cannot be deleted, its text is replaced. GitHub keeps the old text.
    """
    if duplicate.mine:
        try:
            github.delete_duplicate_comment(number, duplicate.id)
            return
        except HubError as error:
            if not error.final:
                raise
    try:
        github.edit_comment(number, duplicate.id, _REPLACED, purpose="mark it as a duplicate")
    except HubError as error:
        if error.status != HTTPStatus.NOT_FOUND:  # otherwise the other run has deleted it
            raise
