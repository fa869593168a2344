"""Builds the ranking and the labelling from a workspace, for `suggest` and `dashboard`."""

import logging
from collections.abc import Sequence

from backport.audit.dismissal import is_change_dismissed
from backport.git.refs import Branch
from backport.github.writer import GitHubWriter
from backport.picking.plan.decision import Candidate
from backport.picking.wiring import make_selector
from backport.recorder import WriteRecorder
from backport.releases.release import Release
from backport.releases.targets import Target
from backport.suggest.decisions import DecisionWriter
from backport.suggest.ranking import Ranker
from backport.suggest.suggestion import ReleaseSuggestions, SuggestRequest
from backport.suggest.undecided import find_undecided
from backport.workspace.load import Workspace
from backport.workspace.load_release import request_label

log = logging.getLogger(__name__)


def rank_release(
    workspace: Workspace, release: Release, request: SuggestRequest, decided: Sequence[Candidate] = ()
) -> ReleaseSuggestions:
    """The suggestions for a release. `decided` are changes whose labels this run has just set."""
    connection = workspace.connection
    existing_labels = connection.source_overview.read_all_labels() if connection else []
    decided_commits = {candidate.commit for candidate in decided}

    def is_rejected(candidate: Candidate) -> bool:
        change = candidate.summary()
        if candidate.commit in decided_commits or release.labels.skips_commit(change.commit, existing_labels):
            return True
        return is_change_dismissed(change, candidate.pull, release, workspace.config.audit)

    log.info("Reading the changes that %s lacks", release.branch)
    start = workspace.source_remote.find_commit(request.start, "--from") if request.start else None
    selector = make_selector(workspace, release)
    candidates, notices = find_undecided(release, selector, workspace.remote, request, start, is_rejected)
    ranker = Ranker(release, _neighbours(workspace, release), connection and connection.source_github)
    suggestions = ranker.rank(candidates, request.limit)
    target = Target(release.name, release.branch, release.tip)
    return ReleaseSuggestions(target, suggestions, len(candidates), notices)


def record_decisions(
    workspace: Workspace,
    release: Release,
    accept: Sequence[str],
    reject: Sequence[str],
    recorder: WriteRecorder,
) -> list[Candidate]:
    """Label the changes that these REFs name, and return them. A commit stands for its whole PR."""
    if not accept and not reject:
        return []
    connection = workspace.require_connection()
    selector = make_selector(workspace, release)

    def whole(refs: Sequence[str]) -> list[Candidate]:
        named = selector.named(refs)
        commits = [each.summary().commit for each in named if not each.pull]
        return [
            *(each for each in named if each.pull),
            *dict.fromkeys(selector.whole_changes(commits).values()),
        ]

    accepted = whole(accept)
    rejected = whole(reject)
    label = request_label(workspace, release.name) if accepted else ""
    labels = connection.source_overview.read_all_labels()
    DecisionWriter(release, label, labels, GitHubWriter(connection.github, recorder)).record(
        accepted, rejected
    )
    return [*accepted, *rejected]


def _neighbours(workspace: Workspace, release: Release) -> dict[str, Branch]:
    """The nearest other release branches, by their release's name."""
    neighbours = {}
    for name, tip in workspace.release_branches.fetch_neighbours(release.branch).items():
        if name != workspace.source.name and tip != release.tip:
            neighbours[workspace.naming.of_branch(name) or name] = Branch(name, tip)
    return neighbours
