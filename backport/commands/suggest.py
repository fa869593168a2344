"""`backport suggest`: ranks the source changes that a release lacks and nobody has decided on."""

from collections.abc import Callable, Sequence
from typing import Literal

from backport.commands.workspace.find_targets import find_targets, keeping_error
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import (
    find_selection_if_any,
    load_release,
)
from backport.commands.workspace.suggest_wiring import rank_release, record_decisions, whole_changes
from backport.errors import UsageError
from backport.github.release_pulls import Selection
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.options import Options
from backport.picking.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport, SuggestRequest
from backport.recorder import WriteRecorder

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
        results = [ReleaseSuggestions(target) for target in targets]
        for index, target in enumerate(targets):
            if target.branch:
                with keeping_error(target, is_only=len(targets) == 1):
                    results[index] = _suggest_for(workspace, target, request, ask)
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
