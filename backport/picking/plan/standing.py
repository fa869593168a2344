"""Where a change stands before anything is picked. `plan`, `status`, `where` and `audit` all ask here.

The first of these that applies decides:

1. The release has it, or has taken it out (`mark_present`).
2. An open pull request brings it (`mark_queued_on_branch`, `mark_queued_elsewhere`).
3. A person has decided against it (`Exclusions`).
4. A later change undoes it (`superseded.py`).

What is left is pending. A change that reached the source only inside another follows that one
(`settle_carried`). Each function keeps the order of the decisions.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from backport.git.refs import RefStore
from backport.history.landings import Landing
from backport.history.lines import Effect
from backport.history.presence import PickedCommit, State, Verdict
from backport.history.releases.release import Release
from backport.history.undoing import Extent, Removal, combine_removals
from backport.model import CommitId, Evidence, Pull
from backport.picking.plan.decision import Candidate, Decision, Obstacle, Reason, pending
from backport.picking.plan.drafts import mark_drafted, mark_merged_markers, mark_resolved_in_draft
from backport.picking.plan.select import in_source_order
from backport.picking.plan.superseded import mark_superseded
from backport.picking.verdicts import Verdicts
from backport.picking.work_branch import WorkBranch, without_drafts
from backport.text import marks
from backport.text.terminal import short_list

_MAX_MESSAGE_LENGTH = 4 << 20  # no person wrote such a message, and every later run would read it

_MAX_STRANGERS_PULLS = 100  # each costs a fetch and a comparison, and counts only if its author may push

_FOLLOWED = (Reason.NOT_TRIED, Reason.APPLIES, Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO)
_UNTRACED = (Reason.INSIDE_ANOTHER, Reason.LANDING_UNCLEAR, Reason.COMMITS_UNKNOWN)


def classify(
    release: Release, remote: RefStore, candidates: Sequence[Candidate], *, heeds_builds: bool = False
) -> list[Decision]:
    """A decision for each change, by the same rules as `plan`. A pending one is still to be picked."""
    decisions = mark_present(release, in_source_order(release.source, candidates))
    decisions = mark_queued_elsewhere(release, remote, decisions)
    exclusions = Exclusions(release, Verdicts(release) if heeds_builds else None)
    decisions = mark_superseded(release, remote, exclusions.mark(decisions))
    going_in = [decision.candidate for decision in decisions if decision.status == "queued"]
    result = []
    for decision in decisions:
        if decision.is_pending:
            evidence = release.presence.check_by_picking(decision.candidate, after=going_in)
            if evidence:
                decision = decision.present(evidence)
            else:
                going_in.append(decision.candidate)
        result.append(decision)
    return settle_carried(release, remote, mark_drafted(release, result))


# 1. The release


def mark_present(release: Release, candidates: Iterable[Candidate]) -> list[Decision]:
    """The first decision about each change: whether the release branch has it, or has reverted it."""
    decisions = list(map(Decision.initial, candidates))
    verdicts = release.presence.check(pending(decisions))
    if not verdicts:
        return decisions
    decisions = [
        _apply_verdict(release, each, verdicts[each.candidate]) if each.candidate in verdicts else each
        for each in decisions
    ]
    return mark_merged_markers(release, decisions)


def _apply_verdict(release: Release, decision: Decision, verdict: Verdict) -> Decision:
    if verdict.state is State.PRESENT and verdict.evidence:
        decision = decision.present(verdict.evidence)
        if verdict.evidence.partial:
            pick = verdict.evidence.commit
            paths = [
                path for sha in decision.candidate.commits for path in release.presence.left_out(sha, pick)
            ]
            missing = f", and left out code in {short_list(paths)}" if paths else ""
            return decision.with_warnings(f"{pick[:10]} took only a part of it{missing}")
        return decision
    if verdict.removal and not decision.candidate.named:
        if verdict.removal.is_unclear:
            return _unclear(release, decision, release.branch, verdict.removal)
        return decision.because(Reason.REVERTED, release.branch, verdict.removal.commit[:10])
    if verdict.commits:
        total = len(decision.candidate.commits)
        return decision.with_warnings(
            f"the release already has {len(verdict.commits)} of its {total} commits"
        )
    return decision


def _unclear(release: Release, decision: Decision, where: str, removal: Removal) -> Decision:
    """The decision for a change that someone may or may not have wanted out. A skip label says they did."""
    pull = decision.candidate.pull
    skip_labels = release.labels.skip_labels_on(pull)
    if skip_labels:
        return decision.because(Reason.SKIP_LABEL, skip_labels[0])
    reason = Reason.LOST_IN_MERGE if removal.extent is Extent.LOST_IN_MERGE else Reason.PARTLY_UNDONE
    return decision.because(reason, where, removal.commit[:10], release.labels.skip)


# 2. Open pull requests


def mark_queued_on_branch(
    release: Release, branch: WorkBranch, decisions: Sequence[Decision]
) -> list[Decision]:
    """Mark the changes that a work branch has, or has taken out."""
    return _mark_by_picks(release, decisions, branch.picks, branch.display_name, branch.pull)


def mark_queued_elsewhere(
    release: Release, remote: RefStore, decisions: Sequence[Decision], own: Sequence[WorkBranch] = ()
) -> list[Decision]:
    """Mark the changes that another open PR brings: one of ours, or a ready one by someone who may push.

    `remote` has the PRs' commits. The PRs of the `own` work branches are not looked at.
    """
    others = _other_open_pulls(release, own)
    if others and any(decision.may_be_queued for decision in decisions):
        remote.fetch(commits=[pull.head_sha for pull in others])
        for pull in others:
            decisions = _mark_queued_in(release, pull, decisions)
    return mark_resolved_in_draft(release, remote, decisions)


def _other_open_pulls(release: Release, own: Sequence[WorkBranch]) -> list[Pull]:
    own_numbers = {branch.pull.number for branch in own if branch.pull}
    others = []
    for pull in without_drafts(release, release.pulls.open):
        if pull.number not in own_numbers and (release.work_branch_names.is_ours(pull) or not pull.draft):
            others.append(pull)
    by_strangers = [pull for pull in others if not pull.trusted]
    return [pull for pull in others if pull.trusted] + by_strangers[:_MAX_STRANGERS_PULLS]


def _mark_queued_in(release: Release, pull: Pull, decisions: Sequence[Decision]) -> Sequence[Decision]:
    where = f"#{pull.number}"
    if release.work_branch_names.is_ours(pull):
        picks = release.presence.added_by(pull.head_sha).picks()
        return _mark_by_picks(release, decisions, picks, where, pull)
    wanted = [decision.candidate for decision in decisions if decision.may_be_queued]
    brought = release.presence.completed_by(pull.head_sha, wanted)
    if not brought or not release.pulls.author_may_push(pull):
        return decisions
    return [
        each.queued(where, brought[each.candidate], pull) if each.candidate in brought else each
        for each in decisions
    ]


def _mark_by_picks(
    release: Release,
    decisions: Sequence[Decision],
    picks: Sequence[PickedCommit],
    where: str,
    pull: Pull | None,
) -> list[Decision]:
    """`where` names the work branch with these picks."""
    kept = {pick.source: pick for pick in picks if not pick.removal}
    removed = {pick.source: pick.removal for pick in picks if pick.removal and pick.source not in kept}
    result = []
    for decision in decisions:
        candidate = decision.candidate
        removals = [removed[sha] for sha in (*candidate.commits, candidate.merge_commit) if sha in removed]
        if decision.may_be_queued and release.presence.is_complete(candidate, kept):
            last = [pick for pick in kept.values() if pick.source in candidate.all_commits][-1]
            decision = decision.queued(where, evidence_of(last), pull)
        elif decision.is_pending and removals and not candidate.named:
            removal = combine_removals(removals, is_part_kept=not candidate.all_commits.isdisjoint(kept))
            if removal.is_unclear:
                decision = _unclear(release, decision, where, removal)
            else:
                decision = decision.because(Reason.DROPPED)
        result.append(decision)
    return result


def evidence_of(pick: PickedCommit) -> Evidence:
    return Evidence("trailer" if pick.has_trailer else "content", pick.commit.sha)


# 3. What people decided


class Exclusions:
    """What keeps changes out of a release: drops, skip labels, closed backport PRs and the approval label.

    With `verdicts`, so does an earlier run's finding that a change breaks the build.
    """

    def __init__(self, release: Release, verdicts: Verdicts | None = None) -> None:
        self._release = release
        self._verdicts = verdicts

    def mark(self, decisions: Iterable[Decision]) -> list[Decision]:
        """Mark the excluded changes."""
        return [
            each.unless(next(self._obstacles(each.candidate), None)) if each.is_pending else each
            for each in decisions
        ]

    def _obstacles(self, candidate: Candidate) -> Iterator[Obstacle]:
        """In the order in which they count. Naming a change overrides what people decided earlier."""
        labels = self._release.labels
        if self._has_huge_message(candidate.all_commits):
            yield Obstacle(Reason.MESSAGE_TOO_LARGE)
        if candidate.named:
            return
        if candidate.all_commits & self._dropped:
            yield Obstacle(Reason.DROPPED)
        for label in labels.skip_labels_on(candidate.pull):
            yield Obstacle(Reason.SKIP_LABEL, (label,))
        if closed := self._closed.get(candidate.pr or 0) or self._closed.get((candidate.commit or "")[:10]):
            yield Obstacle(Reason.BACKPORT_CLOSED, (closed,))
        if not labels.approves(candidate.pull):
            yield Obstacle(Reason.NOT_APPROVED, (labels.approval,))
        if self._verdicts and self._verdicts.is_broken(candidate):
            yield Obstacle(Reason.WAS_BROKEN)

    def _has_huge_message(self, shas: Collection[CommitId]) -> bool:
        repo = self._release.repo
        return any(len(repo.commit(sha).message) > _MAX_MESSAGE_LENGTH for sha in shas)

    @cached_property
    def _dropped(self) -> set[str]:
        bodies = [pull.body for pull in self._release.pulls.ours if pull.trusted]
        return {sha for body in bodies for sha in marks.first_values(body, "skip")}

    @cached_property
    def _closed(self) -> dict[int | str, int]:
        """The numbers of our closed PRs, by each listed change's PR number and by its short SHA."""
        pulls = self._release.pulls
        closed: dict[int | str, int] = {}
        # To close a conflict draft is no decision against the change.
        for pull in without_drafts(self._release, pulls.our_closed):
            for row in pulls.read_table(pull) if pull.trusted else ():
                closed.setdefault(row.short_sha[:10], pull.number)
                if row.pr:
                    closed.setdefault(row.pr, pull.number)
        return closed


# Changes inside other changes


def settle_carried(release: Release, remote: RefStore, decisions: Sequence[Decision]) -> list[Decision]:
    """Decide about the changes that reached the source branch only inside other changes.

    Such a change shares the outcome of the change around it, if the diffs show that it came along. Otherwise
    it needs a person, unless someone has picked it alone or given it a skip label.
    """
    in_this_run = {each.candidate.commit: each for each in decisions if each.candidate.commits}

    def settle(decision: Decision) -> Decision:
        candidate = decision.candidate
        outer = candidate.inside
        if outer and (model := _find_model(release, remote, candidate, outer, in_this_run.get(outer.commit))):
            followed = replace(model, candidate=candidate, warnings=(), missing_symbols=(), needed_for=None)
            if candidate.to_drop and model.has_arrived:
                return followed.left_to_person(f"it is a part of {outer.name}: take that out instead")
            return followed
        if candidate.to_drop:
            return decision.because(Reason.DROPPED)
        skip_labels = release.labels.skip_labels_on(candidate.pull)
        if skip_labels and not candidate.named:
            return decision.because(Reason.SKIP_LABEL, skip_labels[0])
        return decision

    return [settle(each) if each.reason in _UNTRACED else each for each in decisions]


def _find_model(
    release: Release, remote: RefStore, candidate: Candidate, outer: Landing, in_this_run: Decision | None
) -> Decision | None:
    """The decision that holds for the inner change too."""
    if not candidate.original:
        return None
    alone = Candidate(pr=candidate.pr, commit=candidate.original[-1], title="", commits=candidate.original)
    if in_this_run and not in_this_run.candidate.all_commits.issuperset(outer.commits):
        in_this_run = None  # only its last commit was named
    if candidate.is_certain:
        around = in_this_run or classify(release, remote, [Candidate.of(outer)])[0]
        if around.has_arrived and _came_along(release, alone, around):
            return around
    [own] = classify(release, remote, [alone])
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
