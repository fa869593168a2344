"""Keeps a comment of ours up to date."""

from backport.github.writer import GitHubWriter
from backport.model import Comment


def post_or_edit(
    github: GitHubWriter, number: int, text: str, existing: Comment | None, purpose: str
) -> None:
    """Post the comment, or edit the one that we posted before if it says something else."""
    if not existing:
        github.post_comment(number, text, purpose=purpose)
    elif existing.body.replace("\r\n", "\n").strip() != text.strip():
        github.edit_comment(number, existing.id, text, purpose=purpose)
