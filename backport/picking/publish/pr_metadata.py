"""What follows a push: labels, reviewers, assignees, the milestone and CI's triggers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from backport.config.root import PullRequestConfig
from backport.errors import HubError
from backport.github import pulls
from backport.history.presence import read_picks
from backport.model import Comment, Commit, CommitId, Pull
from backport.picking.plan.decision import Decision, by_commit
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.publication import Publication, PublishOutcome

_MAX_ASSIGNEES = 10  # GitHub's limit


class Metadata(NamedTuple):
    """What to set on a pull request after one push. Applying it twice changes nothing."""

    labels: Sequence[str]
    reviewers: Sequence[str]
    teams: Sequence[str]
    assignees: Sequence[str]
    milestone: tuple[int, str] | None
    triggers: Sequence[str] = ()  # the comments that start CI

    def apply(self, run: Publication, pull: Pull, comments: Sequence[Comment] = (), after: int = 0) -> None:
        """Write it. `comments` came after the push, and `after` is the id of the last one before it."""
        github = run.github
        outcome = run.outcome
        number = pull.number
        labels = [label for label in self.labels if not pull.has_label(label)]
        _write_each_if_refused(outcome, labels, lambda some: github.add_labels(number, some))
        people = [login for login in self.reviewers if login != pull.author][: pulls.MAX_REVIEWERS]
        _write_each_if_refused(outcome, people, lambda some: github.request_review(number, people=some))
        _write_each_if_refused(outcome, self.teams, lambda some: github.request_review(number, teams=some))
        with outcome.optional():
            if self.assignees and (ignored := github.assign(number, self.assignees)):
                outcome.notices.append(f"GitHub did not assign {', '.join(ignored)} to #{number}.")
        with outcome.optional():
            if self.milestone:
                github.set_milestone(number, *self.milestone)
        sent = {comment.body.strip() for comment in comments if comment.trusted}
        for trigger in self.triggers:
            if trigger not in sent:
                with outcome.optional():
                    github.post_comment(number, trigger, after=after)


def metadata_for_push(
    run: Publication, committed: CommittedBranch, pushed: Sequence[Commit], *, new: bool
) -> Metadata:
    owners = by_commit(committed.plan.decisions)
    changes = [owners[pick.source] for pick in read_picks(pushed) if pick.source in owners]
    metadata = _from_config(run, _config_for(run, new=new), changes)
    if not run.job.config.ci.providers:  # the usual case, which needs no look at the changed files
        return metadata
    paths = run.job.repo.changed_paths(pick.commit.sha for pick in committed.unreverted_picks)
    return metadata._replace(triggers=run.first_triggers(paths))


def metadata_for_merge(run: Publication, tip: CommitId, *, new: bool) -> Metadata:
    paths = [change.path for change in run.job.repo.changes_between(run.release.tip, tip)]
    return _from_config(run, _config_for(run, new=new), [])._replace(triggers=run.first_triggers(paths))


def _config_for(run: Publication, *, new: bool) -> PullRequestConfig:
    """Only a `new` PR gets the config's fixed values, so that people can remove them."""
    config = run.job.config.pull_request
    return (
        config
        if new
        else replace(config, labels=[], reviewers=[], teams=[], assignees=[], copy_milestone=False)
    )


def metadata_for_draft(run: Publication, conflict: Decision) -> Metadata:
    """A conflict draft goes to the author, and is not ready for reviewers or CI."""
    config = run.job.config
    labels = list(filter(None, [config.conflicts.draft_label, *config.pull_request.labels]))
    metadata = _from_config(run, replace(config.pull_request, labels=labels, assign_authors=True), [conflict])
    return metadata._replace(reviewers=[], teams=[])


def _from_config(run: Publication, config: PullRequestConfig, changes: Sequence[Decision]) -> Metadata:
    sources = [each.candidate.pull for each in changes if each.candidate.pull]
    if run.options.source_repo:  # upstream's labels and people mean nothing here
        sources = []
    people_of = {}
    if config.copy_assignees or config.copy_reviewers:
        people_of = pulls.people_of(run.reader, sorted({pull.number for pull in sources}))
    labels = list(config.labels)
    reviewers = list(config.reviewers)
    assignees = list(config.assignees)
    for pull in sources:
        if config.copy_labels:
            labels += [label for label in pull.labels if not _is_backport_label(run, label)]
        if config.authors_as_reviewers and not pull.by_bot:
            reviewers.append(pull.author)
        if config.assign_authors and not pull.by_bot:
            assignees.append(pull.author)
        people = people_of.get(pull.number, pulls.People([], []))
        if config.copy_assignees:
            assignees += people.assignees
        if config.copy_reviewers:
            reviewers += [login for login in people.reviewers if login != pull.author]
    milestones = {pull.milestone for pull in sources if pull.milestone}
    return Metadata(
        labels=list(dict.fromkeys(labels)),
        # The token's account cannot review its own PR.
        reviewers=[login for login in _unique(reviewers) if login.lower() != run.viewer.lower()],
        teams=[team.rpartition("/")[2] for team in config.teams],
        assignees=_unique(assignees)[:_MAX_ASSIGNEES],
        milestone=milestones.pop() if config.copy_milestone and len(milestones) == 1 else None,
    )


def _is_backport_label(run: Publication, label: str) -> bool:
    return label.casefold() in map(str.casefold, run.given_labels) or run.naming.is_backport_label(label)


def _unique(logins: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(login.lstrip("@") for login in logins))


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
