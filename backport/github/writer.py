"""Every write to GitHub. Each goes through the recorder, and none happens twice if an answer is lost."""

from collections.abc import Sequence

from backport.github import writes
from backport.github.client import GitHubClient
from backport.model import Pull
from backport.recorder import WriteRecorder


class GitHubWriter:
    """Writes to one repository. In a dry run, a pull request that was not opened has the number 0."""

    def __init__(self, github: GitHubClient, recorder: WriteRecorder) -> None:
        self._github = github
        self._recorder = recorder

    def open_pull(self, draft: Pull) -> Pull | None:
        """Open a pull request with the title, body, branches and draft state of `draft`.

        Returns it with its number, or the one that is already open for that branch. None in a dry run.
        """
        kind = "a draft pull request" if draft.draft else "a pull request"
        description = f"open {kind} against {draft.base}: {draft.title}"
        return self._recorder.write(description, lambda: writes.open_pull(self._github, draft))

    def set_body(self, number: int, body: str, *, listed: bool = True) -> None:
        """Replace a description. Give `listed=False` when only a hidden mark changes."""
        if listed:
            description = f"update the description of #{number}"
            self._recorder.write(description, lambda: writes.set_body(self._github, number, body))
        else:
            self._recorder.write_unlisted(lambda: writes.set_body(self._github, number, body))

    def make_draft(self, pull: Pull) -> None:
        self._recorder.write(f"make #{pull.number} a draft", lambda: writes.make_draft(self._github, pull))

    def post_comment(self, number: int, body: str, *, purpose: str = "", after: int = 0) -> None:
        """Post a comment. It is listed with its `purpose`, or else with its text.

        `after` is the id of the newest comment known, so that an older one with the same text is not
        taken for this one.
        """
        what = f" to {purpose}" if purpose else f": {body}"
        description = f"comment on {_name(number)}{what}"
        self._recorder.write(description, lambda: writes.post_comment(self._github, number, body, after))

    def edit_comment(self, number: int, comment_id: int, body: str, *, purpose: str) -> None:
        description = f"edit the comment on #{number} to {purpose}"
        self._recorder.write(description, lambda: writes.edit_comment(self._github, comment_id, body))

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        description = f"label {_name(number)}: {', '.join(labels)}"
        self._recorder.write(description, lambda: writes.add_labels(self._github, number, labels))

    def remove_label(self, number: int, label: str) -> None:
        description = f"unlabel #{number}: {label}"
        self._recorder.write(description, lambda: writes.remove_label(self._github, number, label))

    def request_review(self, number: int, *, people: Sequence[str] = (), teams: Sequence[str] = ()) -> None:
        description = f"ask for a review of {_name(number)}: {', '.join([*people, *teams])}"
        self._recorder.write(description, lambda: writes.request_review(self._github, number, people, teams))

    def assign(self, number: int, people: Sequence[str]) -> list[str]:
        """Assign people. Returns those that GitHub ignored, which it does without an error."""
        description = f"assign {_name(number)}: {', '.join(people)}"
        return self._recorder.write(description, lambda: writes.assign(self._github, number, people)) or []

    def set_milestone(self, number: int, milestone: int, title: str) -> None:
        description = f"put {_name(number)} in {title}"
        self._recorder.write(description, lambda: writes.set_milestone(self._github, number, milestone))


def _name(number: int) -> str:
    return f"#{number}" if number else "the new pull request"
