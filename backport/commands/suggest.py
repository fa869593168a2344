"""`backport suggest`: ranks the source changes that a release lacks and nobody has decided on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from backport.errors import BackportError, UsageError
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.releases.release import Release
from backport.releases.targets import Target
from backport.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport, SuggestRequest
from backport.suggest.wiring import rank_release, record_decisions
from backport.workspace.find_targets import find_targets
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import find_selection_if_any, load_release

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
        if len(targets) > 1 and (request.accept or request.reject):
            raise UsageError("A decision is for one release.", "Give --release once.")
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


def _suggest_for(
    workspace: Workspace, target: Target, request: SuggestRequest, ask: Ask | None
) -> ReleaseSuggestions:
    if not target.branch:
        return ReleaseSuggestions(target)
    release = load_release(workspace, target, find_selection_if_any(workspace, target))
    if request.start:  # a wrong revision must fail before any write
        workspace.source_remote.find_commit(request.start, "--from")
    recorder = WriteRecorder(dry_run=workspace.options.dry_run)
    decided = record_decisions(workspace, release, request.accept, request.reject, recorder)
    result = rank_release(workspace, release, request, decided)
    if ask:
        _ask_about_each(workspace, release, result, ask, recorder)
    result.writes = recorder.writes
    return result


def _ask_about_each(
    workspace: Workspace, release: Release, result: ReleaseSuggestions, ask: Ask, recorder: WriteRecorder
) -> None:
    """Each answer is recorded at once, so that none is lost if the person stops."""
    for suggestion in list(result.suggestions):
        verdict = ask(suggestion, workspace.repo.diff_of_commits(suggestion.commits))
        if verdict == "stop":
            return
        if verdict == "later":
            continue
        refs = [suggestion.ref]
        if verdict == "accept":
            record_decisions(workspace, release, refs, (), recorder)
        else:
            record_decisions(workspace, release, (), refs, recorder)
        result.suggestions.remove(suggestion)
        result.undecided -= 1
