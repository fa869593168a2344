"""Decides what goes on one work branch, and explains what cannot."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from backport.conflicts.checks.pick import CleanPick
from backport.github import pulls
from backport.model import Change, Evidence, Item
from backport.picking.engine import Engine, Step, Stuck
from backport.picking.request import Request
from backport.picking.screen import Screen, leave_out, pending
from backport.picking.select import Selector

if TYPE_CHECKING:
    from backport.conflicts.advisor import ConflictAdvisor

log = logging.getLogger(__name__)

REPEATED = "the picks before it already make this change"


class Planner:
    def __init__(self, selector: Selector, screen: Screen, request: Request) -> None:
        self.selector, self.screen, self.request = selector, screen, request
        self.release, self.repo = selector.release, selector.repo
        self.base = Engine(self.repo, self.repo.commit(self.release.tip).tree)

    @cached_property
    def advisor(self) -> "ConflictAdvisor":
        from backport.conflicts.advisor import ConflictAdvisor

        return ConflictAdvisor(
            self.release.ledger, self.release.workspace.config.conflicts, self.release.siblings
        )

    def place(self, engine: Engine, items: list[Item]) -> list[Item]:
        """Pick the pending items. The result has them, and their prerequisites, in the order applied."""
        start, placed, todo = engine.fork(), list[Item](), pending(items)
        self._read_ahead(todo)
        for number, item in enumerate(todo, 1):
            log.info("Picking %s (%d of %d)", item.name, number, len(todo))
            if item not in placed:
                needed = self._place(engine, item, items)
                placed = [other for other in placed if other not in needed] + [*needed, item]
        if any(item.needed_for for item in placed):
            placed = self._in_source_order(engine, start, placed)
        # Judge what is left against the branch as it will stand, which is what the next run will see.
        for item in [item for item in placed if item.status == "conflict"]:
            if stuck := self._take(engine, item):
                self._explain(engine, item, stuck)
            else:
                placed = [*(other for other in placed if other is not item), item]
        return placed

    def check_clean(self, spans: Sequence[tuple[Item, str, str]]) -> None:
        picks = [CleanPick(item.commits, before, after) for item, before, after in spans]
        for (item, _, _), found in zip(spans, self.advisor.check_clean_picks(picks), strict=True):
            item.missing_symbols += found.missing_symbols
            item.warnings += found.warnings

    def _read_ahead(self, items: Sequence[Item]) -> None:
        changes = self.repo.changes(sha for item in items for sha in item.commits)
        if self.repo.prefetch:
            files = [file for each in changes.values() for file in each]
            ours = (self.repo.objects.entry(self.base.tree, file.path) for file in files)
            blobs = [
                entry.oid for entry in ours if entry and entry.mode.startswith("1") and entry.mode != "160000"
            ]
            self.repo.prefetch([*blobs, *(oid for file in files for oid in file.blobs)])

    def _place(self, engine: Engine, item: Item, items: list[Item]) -> list[Item]:
        """Pick one item. Returns the prerequisites that went in before it."""
        if not (stuck := self._take(engine, item)):
            return []
        if self.request.with_prerequisites and (needed := self._take_with_needs(engine, item, items)):
            return needed
        if self.request.accept_proposals:
            self._take_by_proposal(engine, item, stuck)
        return []

    def _take(self, engine: Engine, item: Item) -> Stuck | None:
        before = engine.tree
        stuck = engine.take(item)
        item.status = "conflict" if stuck else "clean"
        if not stuck and engine.tree == before:
            alone = self.base.fork(done=self.screen.in_release)
            if before == self.base.tree or (not alone.take(item) and not alone.steps):
                item.status, item.evidence = "present", Evidence("empty", self.release.tip)
            else:
                leave_out(item, REPEATED)
        return stuck

    def _take_with_needs(self, engine: Engine, item: Item, items: list[Item]) -> list[Item]:
        needs = self.advisor.find_prerequisites(engine.tree, engine.lacking(item), engine.done)
        known = {sha: other for other in items if other is not item for sha in other.commits}
        unknown = (
            self.selector.whole([need.commit for need in needs if need.commit not in known]) if needs else {}
        )
        fresh = list(dict.fromkeys(unknown.values()))
        self.screen.against_release(fresh)
        self.screen.against_rules(fresh)
        needed = self.selector.ordered({**unknown, **known}[need.commit] for need in needs)
        if barred := [each for each in needed if each.status == "skipped"]:
            item.warnings.append(f"its prerequisite {barred[0].name} was not taken: {barred[0].reason}")
            return []
        trial = engine.fork(done=engine.done | self.screen.in_release)
        if not needed or any(map(trial.take, [*needed, item])):
            if needed:
                item.warnings.append(
                    "its prerequisites do not apply as whole pull requests; name their commits"
                )
            return []
        engine.adopt(trial)
        item.status = "clean"
        for each in needed:
            each.status, each.reason, each.backport_pr, each.needed_for = "clean", None, None, item.change
        return needed

    def _in_source_order(self, engine: Engine, start: Engine, placed: list[Item]) -> list[Item]:
        """Prerequisites went in as they were found. Put them where they belong, if the result is the same."""
        ordered = self.selector.ordered(placed)
        start.done |= self.screen.in_release
        if len(ordered) < len(placed) or any(map(start.take, pending(ordered))) or start.tree != engine.tree:
            return placed
        engine.adopt(start)
        return ordered

    def _take_by_proposal(self, engine: Engine, item: Item, first: Stuck) -> None:
        trial, rules = engine.fork(), {}
        commits = engine.lacking(item) if first.commit.sha in item.commits else [first.commit.sha]
        while stuck := trial.pick(item, [sha for sha in commits if sha not in trial.done]):
            proposal = self.advisor.propose(stuck.onto, stuck.commit.sha, stuck.merge)
            if not proposal or self.request.accept_proposals not in ("all", proposal.confidence):
                return
            how = tuple(
                f"{path}: {rule} ({proposal.confidence} confidence)" for path, rule in proposal.rules.items()
            )
            trial.add(Step("pick", stuck.commit, proposal.tree, item, how))
            rules.update(proposal.rules)
            item.proposal, item.conflicts = proposal, stuck.merge.conflicts
        if trial.tree == engine.tree:
            item.warnings.append("the proposal leaves nothing of it to pick")
            return
        engine.adopt(trial)
        item.status, item.reason = "clean", "resolved by proposal: " + "; ".join(sorted(set(rules.values())))

    def _explain(self, engine: Engine, item: Item, stuck: Stuck) -> None:
        log.info("Explaining the conflict of %s", item.name)
        sha = stuck.commit.sha
        item.stuck_at, item.conflicts = sha, stuck.merge.conflicts
        commits = engine.lacking(item) if sha in item.commits else [sha]
        item.needs = self._numbered(self.advisor.find_prerequisites(engine.tree, commits, engine.done))
        if not item.needs:
            item.suspects = self._numbered(self.advisor.find_suspects(sha, stuck.merge, engine.done))
        item.proposal = self.advisor.propose(stuck.onto, sha, stuck.merge)
        if item.proposal and self.request.diff:
            item.diff = self.repo.diff_text(stuck.onto, item.proposal.tree)

    def _numbered(self, changes: list[Change]) -> list[Change]:
        """A rebase merge leaves no number in the subject, but GitHub knows it."""
        github = self.selector.github
        owners = (
            pulls.of_commits(github, (change.commit for change in changes if not change.pr)) if github else {}
        )
        return [
            dataclasses.replace(c, pr=owners[c.commit][0]) if owners.get(c.commit) else c for c in changes
        ]
