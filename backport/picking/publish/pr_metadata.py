"""What follows a push: labels, reviewers, assignees, the milestone, CI's triggers and auto-merge."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from backport.config.root import Config, PullRequestConfig
from backport.errors import HubError
from backport.git import Repository
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.history.presence import read_picks
from backport.history.releases.naming import Naming
from backport.model import Comment, Commit, Pull
from backport.picking.plan.decision import by_commit
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.outcome import PublishOutcome

_MAX_ASSIGNEES = 10  # GitHub's limit
_MAX_LABELS = 100  # GitHub's limit


@dataclass(frozen=True)
class PullRequestMetadata:
    """What to set on a pull request after one push. Applying it twice changes nothing."""

    labels: Sequence[str]
    reviewers: Sequence[str]
    teams: Sequence[str]
    assignees: Sequence[str]
    milestone: tuple[int, str] | None
    triggers: Sequence[str]  # the comments that start CI

    @property
    def is_empty(self) -> bool:
        return not any(
            (self.labels, self.reviewers, self.teams, self.assignees, self.milestone, self.triggers)
        )

    def apply(
        self,
        github: GitHubWriter,
        outcome: PublishOutcome,
        pull: Pull,
        comments: Sequence[Comment],
        after: int,
    ) -> None:
        """Write the metadata. A trigger that is among the `comments` with an id above `after` is skipped."""
        number = pull.number
        labels = [label for label in self.labels if not pull.has_label(label)]
        _write_each_if_refused(outcome, labels, lambda some: github.add_labels(number, some))
        people = [login for login in self.reviewers if login != pull.author][: pulls.MAX_REVIEWERS]
        _write_each_if_refused(outcome, people, lambda some: github.request_review(number, people=some))
        _write_each_if_refused(outcome, self.teams, lambda some: github.request_review(number, teams=some))
        if self.assignees:
            with outcome.optional():
                ignored = github.assign(number, self.assignees)
                if ignored:
                    outcome.notices.append(f"GitHub did not assign {', '.join(ignored)} to #{number}.")
        if self.milestone:
            with outcome.optional():
                github.set_milestone(number, *self.milestone)
        sent = {comment.body.strip() for comment in comments if comment.trusted and comment.id > after}
        for trigger in self.triggers:
            if trigger not in sent:
                with outcome.optional():
                    github.post_comment(number, trigger, after=after)


@dataclass(frozen=True)
class MetadataRules:
    """Works out the metadata from the config and the source PRs."""

    repo: Repository
    config: Config
    naming: Naming
    viewer: str  # the token's account, which cannot review its own PR
    given_labels: Collection[str]  # those of --label and for forward-ports, which `naming` does not know
    source_prs_are_ours: bool  # false with --source-repo, where upstream's labels and people mean nothing
    reader: GitHubClient
    first_triggers: Callable[[Collection[str]], list[str]]  # the comments that start CI for these paths
    _people: dict[int, pulls.People] = field(default_factory=dict)  # of the source PRs that were read

    def for_push(
        self, committed: CommittedBranch, pushed: Sequence[Commit], *, new: bool
    ) -> PullRequestMetadata:
        """The metadata after a push. Only a `new` PR gets the fixed values, so people can remove them."""
        config = self.config.pull_request
        if not new:
            config = replace(config, labels=[], reviewers=[], teams=[], assignees=[], copy_milestone=False)
        return self._from_config(config, _source_pulls(committed, pushed), self._triggers(committed))

    def for_draft(self, source: Pull | None) -> PullRequestMetadata:
        """The metadata of a conflict draft. It goes to the author, and is not ready for reviewers or CI."""
        config = self.config.pull_request
        config = replace(
            config,
            labels=list(filter(None, [self.config.conflicts.draft_label, *config.labels])),
            assign_authors=True,
        )
        metadata = self._from_config(config, [source] if source else [], triggers=[])
        return replace(metadata, reviewers=[], teams=[])

    def _from_config(
        self, config: PullRequestConfig, sources: Sequence[Pull], triggers: Sequence[str]
    ) -> PullRequestMetadata:
        if not self.source_prs_are_ours:
            sources = []
        if config.copy_assignees or config.copy_reviewers:
            self._read_people(sources)
        labels = list(config.labels)
        reviewers = list(config.reviewers)
        assignees = list(config.assignees)
        for pull in sources:
            if config.copy_labels:
                labels += [label for label in pull.labels if not self._is_backport_label(label)]
            if config.authors_as_reviewers and not pull.by_bot:
                reviewers.append(pull.author)
            if config.assign_authors and not pull.by_bot:
                assignees.append(pull.author)
            people = self._people.get(pull.number, pulls.People([], []))
            if config.copy_assignees:
                assignees += people.assignees
            if config.copy_reviewers:
                reviewers += [login for login in people.reviewers if login != pull.author]
        milestones = {pull.milestone for pull in sources if pull.milestone}
        copies_milestone = config.copy_milestone and len(milestones) == 1
        return PullRequestMetadata(
            labels=list(dict.fromkeys(labels))[:_MAX_LABELS],
            reviewers=[login for login in _unique(reviewers) if login.lower() != self.viewer.lower()],
            teams=[team.rpartition("/")[2] for team in config.teams],
            assignees=_unique(assignees)[:_MAX_ASSIGNEES],
            milestone=milestones.pop() if copies_milestone else None,
            triggers=triggers,
        )

    def _read_people(self, sources: Sequence[Pull]) -> None:
        unread = {pull.number for pull in sources} - self._people.keys()
        self._people.update(pulls.people_of(self.reader, sorted(unread)))

    def _triggers(self, committed: CommittedBranch) -> list[str]:
        if not self.config.ci.providers:  # the usual case, which needs no look at the changed files
            return []
        paths = self.repo.changed_paths(pick.commit.sha for pick in committed.unreverted_picks)
        return self.first_triggers(paths)

    def _is_backport_label(self, label: str) -> bool:
        is_given = any(label.casefold() == given.casefold() for given in self.given_labels)
        return is_given or self.naming.is_backport_label(label)


def _unique(logins: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(login.lstrip("@") for login in logins))


def _source_pulls(committed: CommittedBranch, pushed: Sequence[Commit]) -> list[Pull]:
    owners = by_commit(committed.plan.decisions)
    found = [owners[pick.source].candidate.pull for pick in read_picks(pushed) if pick.source in owners]
    return [pull for pull in found if pull]


def _write_each_if_refused(
    outcome: PublishOutcome, names: Sequence[str], write: Callable[[Sequence[str]], None]
) -> None:
    """Send a list of names. If GitHub refuses it because of one name, send them one by one."""
    if len(names) > 1:
        try:
            write(names)
            return
        except HubError as error:
            if not error.final:
                raise
    for name in names:
        with outcome.optional():
            write([name])
