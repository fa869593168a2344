"""`backport suggest`: ranks the source changes that a release lacks and nobody has decided on."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal

from backport.audit.report import is_change_dismissed
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import (
    find_selection_if_any,
    load_release,
    milestone_finder,
    request_label,
)
from backport.commands.workspace.wiring import make_selector
from backport.errors import BackportError, UsageError
from backport.git.refs import Branch
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.options import Options
from backport.picking.plan.decision import Candidate
from backport.picking.suggest.decisions import DecisionWriter, RequestMethod, request_method_for
from backport.picking.suggest.evidence import Neighbour
from backport.picking.suggest.ranking import Ranker
from backport.picking.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport, SuggestRequest
from backport.picking.suggest.undecided import find_undecided
from backport.recorder import WriteRecorder

log = logging.getLogger(__name__)

__all__ = ["SuggestReport", "SuggestRequest", "suggest"]


Verdict = Literal["accept", "reject", "later", "stop"]
# Is given a suggestion and its diff.
Ask = Callable[[Suggestion, str], Verdict]


def suggest(options: Options, request: SuggestRequest | None = None, ask: Ask | None = None) -> SuggestReport:
    """Record the request's decisions, then rank what is left. With `ask`, a person decides on each."""
    request = request or SuggestRequest()
    _check(options, request, ask)
    with open_workspace(options) as workspace:
        targets = find_targets(workspace)
        if len(targets) > 1 and (request.accept or request.reject or ask):
            raise UsageError("A decision is for one release.", "Give --release once.")
        _check_labels_exist(workspace, request.with_labels)
        results = []
        for target in targets:
            try:
                results.append(_suggest_for(workspace, target, request, ask))
            except BackportError as error:
                if len(targets) == 1:
                    raise
                results.append(ReleaseSuggestions(replace(target, error=error)))
        return SuggestReport(results, options)


def _check(options: Options, request: SuggestRequest, ask: Ask | None) -> None:
    if request.limit < 0:
        raise UsageError("--limit cannot be negative.", "Give 0 to list all.")
    if request.since and request.until and request.since > request.until:
        raise UsageError("--since is after --until.", "Swap the two dates.")
    if options.offline and request.with_labels:
        raise UsageError("--offline cannot see labels.", "Leave out --offline or --label.")
    decides = request.accept or request.reject or ask
    if decides and (options.offline or options.source_repo):
        hint = (
            "Take a change with `backport pick REF`. To reject one, add it to `dismiss` in [backport.audit]."
        )
        raise UsageError("Decisions are labels, which cannot be set with --offline or --source-repo.", hint)


def _check_labels_exist(workspace: Workspace, names: Sequence[str]) -> None:
    if not names:
        return
    labels = workspace.require_connection().source_overview.read_all_labels()
    existing = {label.casefold() for label in labels}
    for name in names:
        if name.casefold() not in existing:
            raise UsageError(f"There is no label {name}.", "Check its spelling with `gh label list`.")


def _suggest_for(
    workspace: Workspace, target: Target, request: SuggestRequest, ask: Ask | None
) -> ReleaseSuggestions:
    if not target.branch:
        return ReleaseSuggestions(target)
    selection = find_selection_if_any(workspace, target)
    release = load_release(workspace, target, selection)
    if request.start:  # a wrong revision must fail before any write
        workspace.source_remote.find_commit(request.start, "--from")
    recorder = WriteRecorder(dry_run=workspace.options.dry_run)
    accepted = whole_changes(workspace, release, request.accept)
    rejected = whole_changes(workspace, release, request.reject)
    record_decisions(workspace, release, selection, recorder, accepted=accepted, rejected=rejected)
    result = rank_release(workspace, release, request, [*accepted, *rejected])
    if ask:
        _ask_about_each(workspace, release, selection, result, ask, recorder)
    result.writes = recorder.writes
    return result


def _ask_about_each(
    workspace: Workspace,
    release: Release,
    selection: Selection | None,
    result: ReleaseSuggestions,
    ask: Ask,
    recorder: WriteRecorder,
) -> None:
    """Each answer is recorded at once, so that none is lost if the person stops."""
    for suggestion in list(result.suggestions):
        verdict = ask(suggestion, workspace.repo.diff_of_commits(suggestion.commits))
        if verdict == "stop":
            return
        if verdict == "later":
            continue
        changes = whole_changes(workspace, release, [suggestion.ref])
        try:
            if verdict == "accept":
                record_decisions(workspace, release, selection, recorder, accepted=changes)
            else:
                record_decisions(workspace, release, selection, recorder, rejected=changes)
        except UsageError as error:
            result.notices.append(f"{error.message} {error.hint}")
            continue
        result.suggestions.remove(suggestion)
        result.undecided -= 1


# `dashboard` ranks and records in the same way.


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
    branches = _other_branches(workspace, release)
    with ThreadPoolExecutor(1) as pool:  # git reads ahead while the candidates are found and ranked
        neighbours = pool.submit(_as_neighbours, release, branches)
        pool.submit(lambda: release.source.older_subjects)
        candidates, notices = find_undecided(release, selector, workspace.remote, request, start, is_rejected)
        ranker = Ranker(release, neighbours.result(), connection and connection.source_github)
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


def _as_neighbours(release: Release, branches: Mapping[str, Branch]) -> list[Neighbour]:
    """Find where the other branches start. That walks much history, in git processes of their own."""
    neighbours = []
    for name, branch in branches.items():
        branch_point = release.repo.merge_base(release.source.tip, branch.tip)
        neighbours.append(Neighbour(name, branch.tip, branch_point))
    return neighbours


def _other_branches(workspace: Workspace, release: Release) -> dict[str, Branch]:
    """The nearest other release branches, by their release's name."""
    branches = {}
    for name, tip in workspace.release_branches.fetch_neighbours(release.branch).items():
        if name != workspace.source.name and tip != release.tip:
            branches[workspace.naming.of_branch(name) or name] = Branch(name, tip)
    return branches
