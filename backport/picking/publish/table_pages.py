"""Keeps the comments in which a table continues when it does not fit in the description."""

from collections.abc import Sequence

from backport import marks
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Comment, Pull
from backport.picking.publish import pr_body
from backport.picking.publish.comments import post_or_edit, remove_duplicate
from backport.picking.publish.outcome import PublishOutcome

_PURPOSE = "continue the table"


def write_pages(
    github: GitHubWriter, reader: GitHubClient, outcome: PublishOutcome, pull: Pull, pages: Sequence[str]
) -> None:
    """Leave one comment for each page."""
    if not pages and not marks.read(pull.body, "continued"):
        return
    existing = _read_pages(reader, pull)
    texts = dict(enumerate(pages, 1))
    for number in existing:
        texts.setdefault(number, pr_body.ended_page(number))
    has_posted = False
    for number, text in texts.items():
        with outcome.optional():
            if number in existing:
                _update_page(github, pull, text, existing[number])
            else:
                has_posted = post_or_edit(github, pull.number, text, None, _PURPOSE)
    if not has_posted or github.dry_run:
        return
    for number, comments in _read_pages(reader, pull).items():  # another run may have posted them too
        if len(comments) > 1 and number in texts:
            with outcome.optional():
                _update_page(github, pull, texts[number], comments)


def _update_page(github: GitHubWriter, pull: Pull, text: str, comments: Sequence[Comment]) -> None:
    oldest, *duplicates = comments
    post_or_edit(github, pull.number, pr_body.compose_page(oldest.body, text), oldest, _PURPOSE)
    for duplicate in duplicates:
        if pr_body.is_untouched_page(duplicate.body):
            remove_duplicate(github, pull.number, duplicate)
        elif duplicate.mine:  # it has a person's text, so it stays, and its rows must stay true
            post_or_edit(github, pull.number, pr_body.compose_page(duplicate.body, text), duplicate, _PURPOSE)


def _read_pages(reader: GitHubClient, pull: Pull) -> dict[int, list[Comment]]:
    """The comments for each page number, oldest first."""
    if not pull.number:  # a dry run has not opened it
        return {}
    pages: dict[int, list[Comment]] = {}
    for comment in pulls.comments_of(reader, [pull.number])[pull.number]:
        found = marks.read(comment.body, "continued")
        page_number = found[0][0] if found and found[0] else ""
        if comment.trusted and page_number.isdecimal():
            pages.setdefault(int(page_number[:9]), []).append(comment)
    return pages
