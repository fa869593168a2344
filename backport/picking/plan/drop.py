"""Takes picks out of a work branch, with revert commits."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backport.conflicts.advisor import ConflictAdvisor
from backport.git import Repository
from backport.git.diffs import FilePatch
from backport.git.merge import Merge
from backport.git.tree_builder import FailedPick, Step, TreeBuilder, TreeState
from backport.history.lines import NEARLY_ALL, Effect, main_files
from backport.kinds import Role, role
from backport.model import Commit, TreeId
from backport.picking.plan.apply import Applied
from backport.picking.plan.decision import Candidate, Decision, Reason
from backport.picking.plan.handwork import Amendments, find_amendments
from backport.picking.plan.picker import Picker, clean_picks
from backport.picking.work_branch import WorkBranch
from backport.text.terminal import short_list

_BULLETS = (b"- ", b"* ", b"+ ")


class Dropper:
    """Drops the `unwanted` changes from one work branch."""

    def __init__(
        self, picker: Picker, advisor: ConflictAdvisor, branch: WorkBranch, unwanted: Collection[Candidate]
    ) -> None:
        self._picker = picker
        self._advisor = advisor
        self._branch = branch
        self._unwanted = unwanted

    def drop(self, state: TreeState, on_branch: Sequence[Decision]) -> Applied:
        """Revert the unwanted changes, newest first. One that later commits cannot do without stays."""
        decisions = {decision.candidate: decision for decision in on_branch}
        staying = [candidate for candidate in decisions if candidate not in self._unwanted]
        for candidate in reversed(decisions):
            if candidate not in self._unwanted:
                continue
            queued = [other for other, decision in decisions.items() if decision.status == "queued"]
            state, decisions[candidate] = self._drop_one(state, decisions[candidate], queued, staying)
            if decisions[candidate].reason is Reason.DROPPED:
                warning = f"stays in the PR, although it was picked as a prerequisite of {candidate.name}"
                for prerequisite in self._taken_for(candidate, staying):
                    decisions[prerequisite] = decisions[prerequisite].with_warnings(warning)
        return Applied(state, list(decisions.values()))

    def _drop_one(
        self, state: TreeState, decision: Decision, queued: Sequence[Candidate], staying: Sequence[Candidate]
    ) -> tuple[TreeState, Decision]:
        """Revert the commits of one change, newest first. If one conflicts, none is reverted."""
        candidate = decision.candidate
        commits = {pick.commit.sha: pick.commit for pick in self._branch.unreverted_picks_of(candidate)}
        sources = {pick.source for pick in self._branch.unreverted_picks if pick.commit.sha in commits}
        squashed_with = [other for other in staying if other.all_commits & sources]
        if squashed_with:
            warning = f"cannot be taken out alone, as it is in one commit with {_names(squashed_with)}"
            return state, _refused(decision, warning, squashed_with)

        already_reverted = {step.commit.sha for step in state.steps}
        result: TreeState | FailedPick = replace(state, picked=state.picked - candidate.all_commits)
        later = queued[queued.index(candidate) + 1 :]
        is_undone = any(self._shows_undone(each, candidate) for each in later)
        warnings = []
        for commit in reversed(commits.values()):
            if commit.sha not in already_reverted and isinstance(result, TreeState):
                amendments = find_amendments(self._picker.merger, commit, self._branch.sources_in(commit))
                if is_undone:  # a real revert could take out a later reapplication
                    amendments = Amendments(without_pick=commit.tree)
                result = revert_pick(self._picker.builder, result, commit, amendments)
                warnings += _describe(commit, amendments)
        dependents = self._dependents(candidate, queued)
        if isinstance(result, FailedPick):
            return state, _refused(decision, _why_revert_fails(dependents), dependents)
        if dependents:
            warnings.append(f"{_names(dependents)} stays in, but depends on it")
        return result, decision.because(Reason.DROPPED).with_warnings(*warnings)

    def _shows_undone(self, later: Candidate, candidate: Candidate) -> bool:
        """Whether a later pick takes a change out, or makes it again after something else had."""
        diffs = self._picker.diffs
        files = main_files(diffs.net_files(candidate.diff_commits))
        later_files = diffs.net_files(later.diff_commits)
        lines = diffs.lines(files).items()
        is_made_again = lines and len(lines & diffs.lines(later_files).items()) >= NEARLY_ALL * len(lines)
        if is_made_again:  # in the same place
            [before] = self._picker.repo.commit(later.diff_commits[0]).parents[:1]
            is_made_again = diffs.effect_on(files, before) is not Effect.EMPTY
        cancels = not diffs.net_files([*candidate.diff_commits, *later.diff_commits])
        return bool(is_made_again or cancels)

    def _taken_for(self, candidate: Candidate, staying: Sequence[Candidate]) -> list[Candidate]:
        """The changes that were picked as prerequisites of this one."""
        picks = self._branch.unreverted_picks
        sources = {pick.source for pick in picks if pick.needed_for.endswith(candidate.name)}
        return [other for other in staying if other.all_commits & sources]

    def _dependents(self, candidate: Candidate, queued: Sequence[Candidate]) -> list[Candidate]:
        """The picks that conflict without this one, or use names that it introduced."""
        others = [other for other in queued if other is not candidate]
        _, fail_anyway = self._picker.pick_what_applies(queued)
        state, fail_without = self._picker.pick_what_applies(others)
        dependents = set(fail_without) - set(fail_anyway)
        picks = clean_picks(state, others)
        for other, found in zip(picks, self._advisor.check_clean_picks(list(picks.values())), strict=True):
            origins = {
                symbol.introduced_by.commit for symbol in found.missing_symbols if symbol.introduced_by
            }
            if origins & candidate.all_commits:
                dependents.add(other)
        return [other for other in others if other in dependents]


def revert_pick(
    builder: TreeBuilder, state: TreeState, commit: Commit, amendments: Amendments
) -> TreeState | FailedPick:
    """Revert a pick's commit, except for the amendments that can be kept."""
    merge = builder.merger(state).merge(commit.tree, state.tree, amendments.without_pick)
    tree = merge.tree if merge.clean else without_own_entries(builder.repo, merge, commit, state.tree)
    if not tree:
        return FailedPick(commit, state, merge)
    return builder.add_step(state, Step("revert", commit, tree))


def _describe(commit: Commit, amendments: Amendments) -> list[str]:
    """The warnings about a person's work in a pick that is dropped."""
    warnings = []
    if amendments.kept:
        warnings.append(f"what a person amended into it stays on the branch: {short_list(amendments.kept)}")
    if amendments.lost:
        paths = short_list(amendments.lost)
        warnings.append(f"manual changes to {paths} go out with it; commit {commit.sha[:10]} still has them")
    return warnings


def _refused(decision: Decision, warning: str, dependents: Sequence[Candidate]) -> Decision:
    changes = tuple(each.summary() for each in dependents)
    return replace(decision.left_to_person(warning), dependents=changes)


def _why_revert_fails(dependents: Sequence[Candidate]) -> str:
    if not dependents:
        return "cannot be taken out, as a person's commit on the branch builds on it; revert it by hand"
    return f"cannot be taken out alone, as {_names(dependents)} depends on it; drop them together"


def _names(candidates: Iterable[Candidate]) -> str:
    return " ".join(candidate.name for candidate in candidates)


def without_own_entries(repo: Repository, revert: Merge, commit: Commit, current: TreeId) -> TreeId | None:
    """The tree for a revert that conflicts only in changelogs. None if someone has edited the entries."""
    patches = {patch.change.path: patch for patch in repo.patches([commit.sha])[commit.sha]}
    edits = {}
    for conflict in revert.conflicts:
        path = conflict.path
        entry = repo.objects.entry(current, path)
        if not entry or path not in patches or role(path) is not Role.NOTE:
            return None
        text = _without_added_entries(repo.objects.file(current, path) or b"", patches[path])
        if text is None:
            return None
        edits[path] = entry._replace(oid=repo.objects.write_blob(text))
    return repo.objects.edit_tree(revert.tree, edits) if edits else None


def _without_added_entries(text: bytes, patch: FilePatch) -> bytes | None:
    """None if the patch does more than add entries, or if one of them is not in the text exactly once."""
    if patch.removed:
        return None
    for hunk in patch.hunks:
        entries = _from_first_entry(hunk.added)
        if not entries or text.count(b"\n" + entries) != 1:
            return None
        before, _, after = text.partition(b"\n" + entries)
        if after.startswith((b" ", b"\t")) and not after.lstrip().startswith(_BULLETS):
            return None  # someone has added a line to the entry
        text = before + b"\n" + after
    return text


def _from_first_entry(lines: Sequence[bytes]) -> bytes:
    """The lines without the heading above them, which other entries may now share, or empty lines below."""
    kept = list(lines)
    while kept and not kept[0].lstrip().startswith(_BULLETS):
        del kept[0]
    while kept and not kept[-1].strip():
        del kept[-1]
    return b"".join(line + b"\n" for line in kept)
