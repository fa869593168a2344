"""Decides about the changes that reached the source branch only inside other changes.

Such a change shares the outcome of the change around it, if the diffs show that it came along. Otherwise it
needs a person, unless someone has picked it alone or given it a skip label.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from backport.history.landings import Landing
from backport.history.lines import Effect
from backport.history.releases.release import Release
from backport.picking.plan.decision import Candidate, Decision, Reason

Classify = Callable[[Sequence[Candidate]], list[Decision]]

_FOLLOWED = (Reason.NOT_TRIED, Reason.APPLIES, Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO)
_UNTRACED = (Reason.INSIDE_ANOTHER, Reason.LANDING_UNCLEAR, Reason.COMMITS_UNKNOWN)


def settle_carried(release: Release, decisions: Sequence[Decision], classify: Classify) -> list[Decision]:
    """The decisions of a run, with those about such changes settled."""
    by_commit = {each.candidate.commit: each for each in decisions if each.candidate.commits}

    def settle(decision: Decision) -> Decision:
        candidate = decision.candidate
        outer = candidate.inside
        model = (
            _find_model(release, candidate, outer, by_commit.get(outer.commit), classify) if outer else None
        )
        if outer and model:
            followed = replace(model, candidate=candidate, warnings=(), missing_symbols=(), needed_for=None)
            if candidate.to_drop and model.status in ("present", "queued"):
                return followed.left_to_person(f"it is a part of {outer.name}: take that out instead")
            return followed
        if candidate.to_drop:
            return decision.because(Reason.DROPPED)
        skip_labels = release.labels.skip_labels_on(candidate.pull)
        return (
            decision.because(Reason.SKIP_LABEL, skip_labels[0])
            if skip_labels and not candidate.named
            else decision
        )

    return [settle(each) if each.reason in _UNTRACED else each for each in decisions]


def _find_model(
    release: Release, candidate: Candidate, outer: Landing, in_this_run: Decision | None, classify: Classify
) -> Decision | None:
    """The decision that holds for the inner change too."""
    if not candidate.original:
        return None
    alone = Candidate(pr=candidate.pr, commit=candidate.original[-1], title="", commits=candidate.original)
    if in_this_run and not in_this_run.candidate.all_commits.issuperset(outer.commits):
        in_this_run = None  # only its last commit was named
    if candidate.is_certain:
        around = in_this_run or classify([Candidate.of(outer)])[0]
        if around.status in ("present", "queued") and _came_along(release, alone, around):
            return around
    [own] = classify([alone])
    is_dropped_now = in_this_run and in_this_run.reason is Reason.DROPPED
    if own.status == "present" or (own.status == "queued" and not is_dropped_now):
        return own
    return in_this_run if candidate.is_certain and in_this_run and in_this_run.reason in _FOLLOWED else None


def _came_along(release: Release, alone: Candidate, around: Decision) -> bool:
    """Whether the outer change's pick kept the inner one. Resolving a conflict may have left it out."""
    diffs = release.presence.diffs
    evidence = around.evidence
    if not evidence or evidence.partial:
        return False
    own_files = diffs.net_files(alone.commits)
    if around.status == "present" and diffs.effect_on(own_files, release.tip) is Effect.APPLIES:
        return False
    paths = {file.path for file in own_files}
    files = [file for file in diffs.net_files(around.candidate.diff_commits) if file.path in paths]
    return not any(diffs.unmade(file, diffs.entry(evidence.commit, file.path)) for file in files)
