"""Builds the ranking and the labelling from a workspace, for `suggest` and `dashboard`."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from backport.audit.report import is_change_dismissed
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import (
    milestone_finder,
    request_label,
)
from backport.commands.workspace.wiring import make_selector
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import CommitId
from backport.picking.plan.decision import Candidate
from backport.picking.suggest.decisions import (
    DecisionWriter,
    RequestMethod,
    find_undecided,
    request_method_for,
)
from backport.picking.suggest.ranking import Ranker
from backport.picking.suggest.signs import Neighbour
from backport.picking.suggest.suggestion import ReleaseSuggestions, SuggestRequest
from backport.recorder import WriteRecorder

log = logging.getLogger(__name__)


def rank_release(
    workspace: Workspace, release: Release, request: SuggestRequest, decided: Sequence[Candidate] = ()
) -> ReleaseSuggestions:
    """The suggestions for a release. `decided` are changes whose labels this run has just set."""
    connection = workspace.connection
    existing_labels = connection.source_overview.read_all_labels() if connection else []
    github = connection.source_github if connection else None
    decided_commits = {candidate.commit for candidate in decided}

    def is_rejected(candidate: Candidate) -> bool:
        change = candidate.summary()
        if candidate.commit in decided_commits or release.labels.skips_commit(change.commit, existing_labels):
            return True
        return is_change_dismissed(change, candidate.pull, release, workspace.config.audit)

    log.info("Reading the changes that %s lacks", release.branch)
    start = workspace.source_remote.find_commit(request.start, "--from") if request.start else None
    selector = make_selector(workspace, release)
    branches = workspace.release_branches.fetch_neighbours(release.branch)
    with ThreadPoolExecutor(1) as pool:  # git reads ahead while the candidates are found and ranked
        neighbours = pool.submit(_as_neighbours, workspace, release, branches)
        pool.submit(lambda: release.source.older_subjects)
        candidates, notices = find_undecided(release, selector, workspace.remote, request, start, is_rejected)
        ranker = Ranker(release.repo, release.presence, neighbours.result(), github)
        suggestions = ranker.rank(candidates, request.limit)
    target = Target(release.name, release.branch, release.tip)
    if not candidates and request.has_filter:
        notices.append("Only the changes that match the filters were looked at.")
    return ReleaseSuggestions(target, suggestions, len(candidates), notices)


def whole_changes(workspace: Workspace, release: Release, refs: Sequence[str]) -> list[Candidate]:
    """The changes that these REFs name. A commit stands for its whole PR."""
    if not refs:
        return []
    selector = make_selector(workspace, release)
    named = selector.named(refs)
    commits = [each.summary().commit for each in named if not each.pull]
    around_commits = dict.fromkeys(selector.whole_changes(commits).values())
    return [*(each for each in named if each.pull), *around_commits]


def record_decisions(
    workspace: Workspace,
    release: Release,
    selection: Selection | None,
    recorder: WriteRecorder,
    *,
    accepted: Sequence[Candidate] = (),
    rejected: Sequence[Candidate] = (),
) -> None:
    """Mark these changes on GitHub. `selection` is the one that the release was loaded with."""
    if not accepted and not rejected:
        return
    connection = workspace.require_connection()
    method = _request_method(workspace, release, selection) if accepted else RequestMethod()
    labels = connection.source_overview.read_all_labels()
    writer = DecisionWriter(release, method, labels, GitHubWriter(connection.github, recorder))
    writer.record(accepted, rejected)


def _request_method(workspace: Workspace, release: Release, selection: Selection | None) -> RequestMethod:
    if not selection:
        return RequestMethod(request_label(workspace, release.name))
    with_branch = set(workspace.release_branches.all().values())
    return request_method_for(selection, milestone_finder(workspace), with_branch)


def _as_neighbours(workspace: Workspace, release: Release, tips: Mapping[str, CommitId]) -> list[Neighbour]:
    """Find where the other branches start. That walks much history, in git processes of their own."""
    neighbours = {}
    for branch, tip in tips.items():
        if branch != workspace.source.name and tip != release.tip:
            name = workspace.naming.of_branch(branch) or branch
            neighbours[name] = Neighbour(name, tip, release.repo.merge_base(release.source.tip, tip))
    return list(neighbours.values())
