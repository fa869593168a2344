"""What follows a push: labels, reviewers, assignees, the milestone, and the comments that start CI."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from backport.errors import HubError
from backport.github import writes
from backport.github.client import GitHubClient
from backport.model import Comment, Commit, Pull
from backport.picking.describe import Description
from backport.picking.job import Job
from backport.picking.journal import Journal, pull_name
from backport.picking.lanes import read_picks

_MAX_REVIEWERS, _MAX_ASSIGNEES, _MAX_LABELS = 15, 10, 100  # GitHub's limits


class Dressing:
    """For the `commits` of one push. Only a `new` PR gets the fixed values, so people can remove them."""

    def __init__(
        self, job: Job, description: Description, commits: list[Commit], journal: Journal, *, new: bool
    ) -> None:
        self.job, self.description, self.journal = job, description, journal
        config = job.workspace.config.pull_request
        items = (description.owners.get(held.source) for held in read_picks(commits))
        sources = [
            item.pull for item in items if item and item.pull and not job.workspace.options.source_repo
        ]
        copied = [
            label
            for pull in sources
            for label in pull.labels
            if config.copy_labels and not self._steers(label)
        ]
        authors = [pull.author for pull in sources if config.authors_as_reviewers and not pull.by_bot]
        milestones = {pull.milestone for pull in sources if pull.milestone and config.copy_milestone and new}
        self.labels = list(dict.fromkeys([*config.labels * new, *copied]))[:_MAX_LABELS]
        people = (login.lstrip("@") for login in (*config.reviewers * new, *authors))
        self.reviewers = [
            login for login in dict.fromkeys(people) if login.lower() != job.workspace.overview.viewer.lower()
        ]
        self.teams = [team.rpartition("/")[2] for team in config.teams * new]
        self.assignees = [login.lstrip("@") for login in config.assignees * new][:_MAX_ASSIGNEES]
        self.milestone = milestones.pop() if len(milestones) == 1 else None

    def _steers(self, label: str) -> bool:
        given = (name.casefold() for name in self.job.workspace.options.labels)
        return self.job.workspace.naming.steers(label) or label.casefold() in given

    @cached_property
    def triggers(self) -> list[str]:
        if not self.job.workspace.found_config:
            return []
        from backport.ci.first import first_triggers

        changes = self.job.repo.changes(held.commit.sha for held in self.description.live)
        return first_triggers(
            self.job.workspace.config.ci, {file.path for files in changes.values() for file in files}
        )

    @property
    def wanted(self) -> bool:
        return any((self.labels, self.reviewers, self.teams, self.assignees, self.milestone, self.triggers))

    def apply(self, github: GitHubClient, pull: Pull, comments: Sequence[Comment], after: int = 0) -> None:
        """Doing it twice changes nothing: a trigger among the comments past `after` is not sent again."""
        journal, number, name = self.journal, pull.number, pull_name(pull.number)
        if labels := [label for label in self.labels if not pull.has_label(label)]:
            self._each_if_refused(f"label {name}", labels, partial(writes.add_labels, github, number))
        people = [login for login in self.reviewers if login != pull.author][:_MAX_REVIEWERS]
        self._each_if_refused(
            f"ask for a review of {name}",
            people,
            lambda some: writes.request_review(github, number, some, []),
        )
        self._each_if_refused(
            f"ask for a review of {name}", self.teams, partial(writes.request_review, github, number, [])
        )
        if self.assignees:
            journal.attempt(
                f"assign {name}: {', '.join(self.assignees)}", lambda: self._assign(github, number)
            )
        if milestone := self.milestone:
            journal.attempt(
                f"put {name} in {milestone[1]}", lambda: writes.set_milestone(github, number, milestone[0])
            )
        sent = {comment.body.strip() for comment in comments if comment.trusted and comment.id > after}
        for text in (text for text in self.triggers if text not in sent):
            journal.attempt(
                f"comment on {name}: {text}", partial(writes.post_comment, github, number, text, after)
            )

    def _each_if_refused(self, what: str, names: list[str], write: Callable[[list[str]], None]) -> None:
        """GitHub refuses a whole list over one name in it."""
        if len(names) > 1:
            try:
                return self.journal.do(f"{what}: {', '.join(names)}", partial(write, names))
            except HubError as error:
                if not error.final:
                    raise
        for name in names:
            self.journal.attempt(f"{what}: {name}", partial(write, [name]))
        return None

    def _assign(self, github: GitHubClient, number: int) -> None:
        if passed_over := writes.assign(github, number, self.assignees):
            self.job.report.notices.append(f"GitHub did not assign {', '.join(passed_over)} to #{number}.")
