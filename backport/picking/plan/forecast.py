"""Forecasts whether the requested pull requests that are still open will apply to a release.

Each is squashed onto the source's tip, in memory, and that commit is picked where the next pick would go.
Nothing is checked out and no command of the project runs. What cannot be tried has no forecast.
"""

import logging
from contextlib import suppress
from dataclasses import replace

from backport.errors import BackportError
from backport.git.commits import Signature, create_commit
from backport.git.merge import Merger
from backport.git.refs import RefStore
from backport.git.tree_builder import FailedPick, TreeState
from backport.model import CommitId, Forecast, Pull
from backport.picking.plan.apply import read_ahead
from backport.picking.plan.decision import Candidate, Decision, ReleasePlan
from backport.picking.plan.job import PickJob

log = logging.getLogger(__name__)


def with_forecasts(job: PickJob, plan: ReleasePlan, remote: RefStore) -> ReleasePlan:
    """Give each waiting change its forecast. `remote` has the commits of the source PRs."""
    pulls = {}
    for decision in plan.decisions:
        pull = decision.candidate.pull
        if pull and pull.base == job.selector.source_name and is_awaited(job, decision):
            pulls[decision.candidate] = pull
    if not pulls:
        return plan

    with suppress(BackportError):  # GitHub also keeps the head of a fork in the base repository
        remote.fetch(commits=[pull.head_sha for pull in pulls.values()])
    merger = Merger(job.repo, job.repo.tree_of(job.release.source.tip))
    squashed = {}
    for candidate, pull in pulls.items():
        with suppress(BackportError):
            remote.fetch(commits=[pull.head_sha])  # one head that is gone fails the fetch of all
            if sha := _squash(merger, job.release.source.tip, pull):
                squashed[candidate] = Candidate(pr=pull.number, commit=sha, title=pull.title, commits=(sha,))
    with suppress(BackportError):
        read_ahead(job, list(squashed.values()))

    state = plan.branches[0].state if plan.batch else job.picker.start
    forecasts = {candidate: _try(job, state, change) for candidate, change in squashed.items()}
    return plan.with_decisions(lambda each: replace(each, forecast=forecasts.get(each.candidate)))


def is_awaited(job: PickJob, decision: Decision) -> bool:
    """Whether a change waits for its merge, and nobody has decided against it."""
    candidate = decision.candidate
    has_skip_label = job.release.labels.skip_labels_on(candidate.pull) and not candidate.named
    return decision.status == "waiting" and not candidate.to_drop and not has_skip_label


def _squash(merger: Merger, tip: CommitId, pull: Pull) -> CommitId | None:
    """The commit that a squash merge would add to `tip`. None if the PR conflicts with that."""
    repo = merger.repo
    base = repo.merge_base(tip, pull.head_sha)
    if not base:
        return None
    merge = merger.merge(repo.tree_of(base), repo.tree_of(tip), repo.tree_of(pull.head_sha))
    if not merge.clean:
        return None
    parent = repo.commit(tip)
    signature = Signature(parent.author, f"{parent.time} +0000")  # so that each run makes the same commit
    commit = create_commit(
        repo, merge.tree, tip, "Forecast", author=signature, committer=signature, sign=False
    )
    return commit.sha


def _try(job: PickJob, state: TreeState, change: Candidate) -> Forecast | None:
    log.info("Trying %s, which is still open", change.name)
    try:
        result = job.picker.pick(state, change, is_trial=True)
        if not isinstance(result, FailedPick):
            return Forecast("clean")
        needs = job.advisor.find_prerequisites(state.tree, change.commits, state.picked)
        return Forecast("conflict", tuple(result.merge.conflicts), tuple(job.selector.with_numbers(needs)))
    except BackportError as error:
        log.info("No forecast for %s: %s", change.name, error.message)
        return None
