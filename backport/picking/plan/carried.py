"""Decides about the changes that reached the source branch only inside other changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from backport.git.tree_builder import FailedPick, TreeBuilder, TreeState
from backport.model import CommitId
from backport.picking.plan.decision import Candidate, Carrier, Decision, Obstacle, Reason
from backport.picking.plan.release_plan import BranchPlan
from backport.releases.release import Release

Classify = Callable[[Sequence[Candidate]], list[Decision]]

_FOLLOWED_REASONS = (Reason.NOT_TRIED, Reason.APPLIES, Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO)
_UNTRACED_REASONS = (Reason.INSIDE_ANOTHER, Reason.LANDING_UNCLEAR, Reason.COMMITS_UNKNOWN)


def inside(candidate: Candidate, carrier: Carrier, source_name: str) -> Candidate:
    """The candidate without commits of its own, as a part of another change."""
    outer = carrier.outer
    name = f"PR {outer.pr}" if outer.pr else outer.name  # `#12` in a backport PR would look like a pick
    obstacle = Obstacle(Reason.INSIDE_ANOTHER, (source_name, name))
    return replace(candidate, commits=(), obstacle=obstacle, carrier=carrier)


def nest(candidates: Sequence[Candidate], source_name: str) -> list[Candidate]:
    """Where one requested PR has all the commits of another, make the smaller one a part of it."""
    owners: dict[CommitId, Candidate] = {}
    nested = {}
    for candidate in sorted(candidates, key=lambda each: -len(each.all_commits)):
        outer = owners.get(candidate.commits[-1]) if candidate.commits else None
        if outer and outer.all_commits.issuperset(candidate.commits):
            carrier = Carrier(outer, own=candidate, is_proven=True)
            nested[candidate] = inside(candidate, carrier, source_name)
        else:
            owners.update(dict.fromkeys(candidate.all_commits, candidate))
    return [nested.get(candidate, candidate) for candidate in candidates]


def settle_carried(release: Release, decisions: Sequence[Decision], classify: Classify) -> list[Decision]:
    """Give each carried change the outcome of the change around it, if that can be proved.

    Otherwise it needs a person, unless it has a skip label.
    """
    settler = _Settler(release, decisions, classify)
    result = []
    for decision in decisions:
        if decision.reason in _UNTRACED_REASONS:
            decision = settler.settle(decision)
        result.append(decision)
    return result


def with_settled(plan: BranchPlan, settled: Sequence[Decision]) -> BranchPlan:
    """A branch's plan, with the decisions that `settle_carried` changed."""
    by_candidate = {decision.candidate: decision for decision in settled}
    decisions = []
    for decision in plan.decisions:
        if decision.reason in _UNTRACED_REASONS:
            decision = by_candidate.get(decision.candidate, decision)
        decisions.append(decision)
    return replace(plan, decisions=tuple(decisions))


class _Settler:
    """Decides about carried changes. `decisions` are those of this run."""

    def __init__(self, release: Release, decisions: Sequence[Decision], classify: Classify) -> None:
        self._release = release
        self._repo = release.repo
        self._classify = classify
        self._by_commit = {each.candidate.commit: each for each in decisions if each.candidate.commits}

    def settle(self, decision: Decision) -> Decision:
        candidate = decision.candidate
        carrier = candidate.carrier
        model = self._find_model(carrier) if carrier else None
        if carrier and model:
            followed = replace(model, candidate=candidate, warnings=(), missing_symbols=(), needed_for=None)
            if candidate.to_drop and model.status in ("present", "queued"):
                return followed.left_to_person(f"it is a part of {carrier.outer.name}: take that out instead")
            return followed
        if candidate.to_drop:
            return decision.because(Reason.DROPPED)
        skip_labels = self._release.labels.skip_labels_on(candidate.pull) if candidate.pull else []
        if skip_labels and not candidate.named:
            return decision.because(Reason.SKIP_LABEL, skip_labels[0])
        return decision

    def _find_model(self, carrier: Carrier) -> Decision | None:
        """The decision that holds for the carried change too."""
        if not carrier.own:
            return None
        in_this_run = self._by_commit.get(carrier.outer.commit)
        if in_this_run and not in_this_run.candidate.all_commits.issuperset(carrier.outer.commits):
            in_this_run = None  # only its last commit was named
        if carrier.is_proven:
            outer = in_this_run or self._classify([carrier.outer])[0]
            if outer.status in ("present", "queued") and self._came_along(carrier.own, outer):
                return outer
        [own] = self._classify([carrier.own])
        is_dropped_now = in_this_run and in_this_run.reason is Reason.DROPPED
        if own.status == "present" or (own.status == "queued" and not is_dropped_now):
            return own
        if carrier.is_proven and in_this_run and in_this_run.reason in _FOLLOWED_REASONS:
            return in_this_run
        return None

    def _came_along(self, own: Candidate, outer: Decision) -> bool:
        """Whether the pick of `outer` kept the carried change. Resolving a conflict may have left it out."""
        evidence = outer.evidence
        if not evidence or evidence.partial:
            return False
        if outer.status == "present" and self._would_change(own, self._release.tip):
            return False
        if self._would_change(own, evidence.commit):
            return False
        return self._has_same_lines(own, outer.candidate, evidence.commit)

    def _would_change(self, own: Candidate, onto: CommitId) -> bool:
        """Whether the carried change applies to a commit, and changes it."""
        tree = self._repo.tree_of(onto)
        start = replace(TreeState.at(tree), attributes=self._repo.tree_of(self._release.tip))
        result = self._builder.pick_change(start, own.commits, None)
        return not isinstance(result, FailedPick) and result.tree != tree

    def _has_same_lines(self, own: Candidate, outer: Candidate, pick: CommitId) -> bool:
        """Whether, in the carried change's files, `pick` has every line as `outer` left it on the source."""
        assert outer.commit
        diffs = self._release.presence.diffs
        paths = self._repo.changed_paths(own.commits)
        for file in self._repo.all_changes(outer.commits):
            if file.path not in paths:
                continue
            on_source = diffs.lines_at(outer.commit, file.path)
            on_release = diffs.lines_at(pick, file.path)
            if any((line in on_source) != (line in on_release) for line in diffs.delta(file)):
                return False
        return True

    @cached_property
    def _builder(self) -> TreeBuilder:
        return TreeBuilder(self._repo.scratch)
