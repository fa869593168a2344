"""Keeps our comments up to date, and removes their duplicates.

Two runs at the same time may both post a comment. Each reads the comments again after writing, so the later
one sees both. The oldest comment stays, which every run agrees on.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

from backport.errors import HubError
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Comment, Pull
from backport.picking.publish import pr_body
from backport.picking.publish.outcome import PublishOutcome
from backport.recorder import MAX_ATTEMPTS
from backport.text import marks

_REPLACED = "An earlier comment replaces this one."


class Wanted(NamedTuple):
    """What a comment should say. `existing` is None if it has yet to be posted."""

    existing: Comment | None
    compose: Callable[[], str]
    duplicates: Sequence[Comment] = ()  # they have only our text, and can go once it is written


@dataclass(frozen=True)
class CommentKeeper:
    """Writes one kind of comment. `purpose` is for the list of writes."""

    github: GitHubWriter
    reader: GitHubClient
    outcome: PublishOutcome
    purpose: str

    def keep(self, numbers: Sequence[int], find: Callable[[int, list[Comment]], Iterable[Wanted]]) -> None:
        """Write what `find` wants, given a PR's number and comments. A refusal becomes a notice."""
        for attempt in range(MAX_ATTEMPTS):
            existing = pulls.comments_of(self.reader, list(filter(None, numbers)))  # a dry run's PR is 0
            written = []
            for number in numbers:
                for wanted in find(number, existing.get(number, [])):
                    with self.outcome.optional():
                        if (wanted.existing or attempt == 0) and self._write(number, wanted):
                            written.append(number)
            numbers = list(dict.fromkeys(written))
            if not numbers or self.github.dry_run:
                return

    def _write(self, number: int, wanted: Wanted) -> bool:
        """Returns whether the comment changed."""
        text = wanted.compose()
        if not wanted.existing:
            self.github.post_comment(number, text, purpose=self.purpose)
            return True
        differs = wanted.existing.body.replace("\r\n", "\n").strip() != text.replace("\r\n", "\n").strip()
        if differs:
            self.github.edit_comment(number, wanted.existing.id, text, purpose=self.purpose)
        for duplicate in wanted.duplicates:
            self._remove(number, duplicate)
        return differs

    def _remove(self, number: int, duplicate: Comment) -> None:
        """If another account posted it, or it cannot be deleted, its text is replaced."""
        if duplicate.mine:
            try:
                self.github.delete_duplicate_comment(number, duplicate.id)
                return
            except HubError as error:
                if not error.final:
                    raise
        try:
            self.github.edit_comment(number, duplicate.id, _REPLACED, purpose="mark it as a duplicate")
        except HubError as error:
            if error.status != HTTPStatus.NOT_FOUND:  # otherwise the other run has deleted it
                raise


def keep_pages(keeper: CommentKeeper, pull: Pull, pages: Sequence[pr_body.Page]) -> None:
    """Leave one comment for each page of a description."""
    if pages or marks.read(pull.body, "continued"):
        keeper.keep([pull.number], lambda _, comments: _wanted_pages(pages, comments))


def _wanted_pages(pages: Sequence[pr_body.Page], comments: Sequence[Comment]) -> Iterator[Wanted]:
    by_number = dict(enumerate(pages, 1))
    existing: dict[int, list[Comment]] = {number: [] for number in by_number}
    for comment in comments:
        found = marks.read(comment.body, "continued")
        if comment.trusted and found and found[0] and found[0][0].isdecimal():
            existing.setdefault(int(found[0][0][:9]), []).append(comment)
    for number, copies in existing.items():
        compose = partial(pr_body.compose_page, number=number, page=by_number.get(number, pr_body.Page()))
        untouched = [copy for copy in copies[1:] if pr_body.is_untouched_page(copy.body)]
        oldest = copies[0] if copies else None
        yield Wanted(oldest, partial(compose, oldest.body if oldest else ""), untouched)
        for copy in copies[1:]:
            if copy.mine and copy not in untouched:  # it stays, so its rows must stay true
                yield Wanted(copy, partial(compose, copy.body))
