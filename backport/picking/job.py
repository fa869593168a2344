"""The plan for one release. Making it writes nothing but objects and fetched refs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from backport import marks
from backport.errors import NeedsPerson
from backport.model import Item
from backport.picking.engine import Engine
from backport.picking.lanes import Lane, Lanes
from backport.picking.planner import Planner
from backport.picking.report import ReleaseReport
from backport.picking.request import Request
from backport.picking.screen import DROPPED, Screen, leave_out, own_commits, pending
from backport.picking.select import Selector
from backport.workspace.release import Release
from backport.workspace.session import Workspace
from backport.workspace.targets import NoLabel, Target


class ResolutionConflicts(NeedsPerson):
    """The work branch moved under a person's resolution, to `tip`."""

    tip = ""


@dataclass
class LanePlan:
    lane: Lane
    items: list[Item]
    engine: Engine
    rebuilt: bool = False
    kept_out: list[Item] = field(default_factory=list)  # dropped by this run


class Job:
    """`barred` has source commits to pass over, each with the reason, and whether a person must see to it."""

    def __init__(
        self,
        space: Workspace,
        target: Target,
        request: Request,
        barred: Mapping[str, tuple[str, bool]] | None = None,
    ) -> None:
        self.space, self.repo, self.request, self.barred = space, space.repo, request, dict(barred or {})
        self.release = Release(space, target)
        self.selector, self.lanes = Selector(self.release), Lanes(self.release)
        self.screen = Screen(self.release, self.lanes)
        self.planner = Planner(self.selector, self.screen, request)
        self.report = ReleaseReport(target.release, target.branch, target.tip)
        self.each = (request.mode or space.config.mode) == "each"
        self.drops: list[Item] = []
        self.plans: list[LanePlan] = []

    def plan(self) -> "Job":
        items = self._wanted()
        self.screen.against_release(items)
        if pending(items) and self.release.read_older():
            self.screen.against_release(items)
        self.lanes.fetch_open()
        if self.each:
            groups = [(self.lanes.single(item), [item]) for item in pending(items)]
        else:
            groups = [(self.lanes.batch(), items)]
        for lane, own in groups:
            self.screen.against_lane(own, lane)
        for item in pending(items):
            if item in self.drops:
                leave_out(item, DROPPED)
            elif barred := next((self.barred[sha] for sha in own_commits(item) if sha in self.barred), None):
                leave_out(item, barred[0], needs_person=barred[1])
        self.screen.against_other_pulls(items, [lane for lane, _ in groups])
        self.screen.against_rules(items)
        self.plans = [self._plan_lane(lane, own) for lane, own in groups]
        self._summarise(items)
        return self

    def _wanted(self) -> list[Item]:
        request, labelled = self.request, []
        self.drops = self.selector.named(request.drops)
        named = self.selector.named(request.refs)
        if request.by_label:
            try:
                labelled = self.selector.labelled()
            except NoLabel:
                if not request.also_labels:
                    raise
        return self.selector.ordered([*self.drops, *named, *labelled])

    def _plan_lane(self, lane: Lane, items: list[Item]) -> LanePlan:
        request, queued = self.request, self._held_items(lane, items)
        rest = [item for item in items if item not in queued]
        done = {*self.screen.in_release, *(held.source for held in lane.live)}
        done.update(sha for item in queued for sha in item.commits)
        plan = LanePlan(lane, [], self.planner.base.fork(self.repo.commit(lane.tip).tree, done))
        unwanted = [item for item in queued if item.status == "queued" and self._unwanted(item)]
        if unwanted:
            from backport.picking.takeout import take_out

            take_out(self.planner, plan.engine, lane, queued, unwanted)
        dropped = [item for item in rest if item in self.drops]
        plan.kept_out = [item for item in (*unwanted, *dropped) if item.status == "skipped"]
        if closed := self._closed_to_additions(lane):
            for item in pending(rest):
                leave_out(item, closed)
        if request.resolution:
            queued += self._add_resolution(plan, rest, closed)
        if request.rebuild and lane.commits:
            from backport.picking.rebuild import rebuild

            if closed:
                raise NeedsPerson(f"{lane.branch} is not rebuilt: {closed}.", "Lift that first.")
            plan.engine, plan.rebuilt = self.planner.base.fork(done=self.screen.in_release), True
            placed = rebuild(self.planner, plan.engine, lane, [*queued, *rest])
            plan.items = _arranged(placed, [*queued, *rest], self.selector)
        else:
            todo = [item for item in rest if item not in queued]
            plan.items = [*queued, *_arranged(self.planner.place(plan.engine, todo), todo, self.selector)]
            self._offer_rebuild(plan, queued)
        if spans := [span for span in plan.engine.spans() if span[0].status == "clean"]:
            self.planner.advisor.check_clean(spans)
        return plan

    def _held_items(self, lane: Lane, wanted: list[Item]) -> list[Item]:
        """The items that the work branch holds, in its order, whether or not they are still asked for."""
        sources = [held.source for held in lane.live if self.repo.resolve(held.source)]
        owners = {
            sha: item for item in wanted if item.status in ("queued", "present") for sha in own_commits(item)
        }
        partly = {sha for item in pending(wanted) for sha in own_commits(item)}
        unknown = [sha for sha in sources if sha not in owners and sha not in partly]
        for sha, item in (self.selector.whole(unknown) if unknown else {}).items():
            owners[sha] = item if self.screen.is_whole(item, set(sources)) else self.selector.of_commit(sha)
            self.screen.queue(owners[sha], lane)
        items = list(dict.fromkeys(owners[sha] for sha in sources if sha in owners))
        prerequisites = {held.source for held in lane.live if held.needed_for}
        for item in items:
            asked = item in wanted or own_commits(item) & prerequisites
            if self.request.by_label and item.pull and not asked and not self._unwanted(item):
                item.warnings.append(
                    f"has no request label, and stays in; `backport drop {item.pr}` takes it out"
                )
        return items

    def _unwanted(self, item: Item) -> bool:
        if any(own_commits(item) & own_commits(other) for other in self.drops):
            return True
        return bool(
            self.request.by_label and not item.named and item.pull and self.release.skip_labels(item.pull)
        )

    def _closed_to_additions(self, lane: Lane) -> str | None:
        if lane.pull and lane.pull.merging:
            return f"backport PR {lane.pull.number} is set to merge, so it waits for the next round"
        if lane.pull and lane.pull.has_label(self.space.config.freeze_label):
            return f"backport PR {lane.pull.number} is frozen, so it waits for the next round"
        return None

    def _add_resolution(self, plan: LanePlan, items: list[Item], closed: str | None) -> list[Item]:
        """Put a person's commits first, so that what was blocked behind them can follow."""
        commits = [self.repo.commit(sha) for sha in self.request.resolution]
        sources = {marks.picked_from(commit.message) or "" for commit in commits}
        item = next((item for item in items if own_commits(item) & sources), None)
        if item and closed:
            raise NeedsPerson(
                f"{item.name} cannot go in: {closed}.",
                "Your resolution is kept. Run `backport continue` then.",
            )
        if not item or item.status != "clean":
            return []
        if any(plan.engine.apply("copy", commit, item) for commit in commits):
            error = ResolutionConflicts(f"{plan.lane.branch} has moved.", "Resolve the new conflict.")
            error.tip = plan.lane.tip
            raise error
        plan.engine.done.update(item.commits)
        item.reason = "resolved by hand"
        return [item]

    def _offer_rebuild(self, plan: LanePlan, queued: list[Item]) -> None:
        """Say so where only the order of the picks, or a stale base, is in the way."""
        lane, base, repo = plan.lane, self.planner.base, self.repo
        if not lane.commits:
            return
        fork_point = repo.merge_base(lane.tip, self.release.tip) or self.release.tip
        if not base.merger.merge(repo.commit(fork_point).tree, base.tree, plan.engine.tree).clean:
            self.report.stale = True
            self.report.notices.append(
                f"{lane.name} conflicts with {self.release.branch}, which has moved: use `pick --rebuild`."
            )
        stuck = [item for item in plan.items if item.status == "conflict"]
        going_in = [
            item
            for item in plan.items
            if item.status == "clean" or (item.status == "queued" and item in queued)
        ]
        trial = base.fork(done=self.screen.in_release)
        failed = (
            [item for item in self.selector.ordered([*going_in, *stuck]) if trial.take(item)] if stuck else []
        )
        cause = "the order of the picks" if fork_point == self.release.tip else "the branch's old base"
        for item in stuck if set(failed) <= set(stuck) else ():
            if item not in failed:
                item.reason = f"only {cause} is in the way: use `pick --rebuild`"

    def _summarise(self, wanted: list[Item]) -> None:
        from backport.audit.warnings import warn_about_picks

        report = self.report
        report.pull_requests = [plan.lane.pull for plan in self.plans if plan.lane.pull]
        if self.each:
            planned = {item: plan.items for plan in self.plans for item in plan.items}
            report.items = [each for item in wanted for each in planned.get(item, [item])]
            self._point_out_unlabelled()
        else:
            [plan] = self.plans
            report.items, report.tree = plan.items, plan.engine.tree
            report.work_branch = plan.lane.branch if plan.lane.commits or plan.engine.steps else None
        warn_about_picks(self.release.ledger, report.items)

    def _point_out_unlabelled(self) -> None:
        seen = {item.backport_pr for item in self.report.items}
        for pull in self.lanes.ours("OPEN") if self.request.by_label else ():
            if pull.number not in seen and all(plan.lane.pull is not pull for plan in self.plans):
                self.report.notices.append(
                    f"#{pull.number} holds nothing that is still to be picked. It stays open."
                )


def _arranged(placed: list[Item], items: list[Item], selector: Selector) -> list[Item]:
    """The placed items in their order, with each of the others at its place in the source's order."""
    in_place = set(placed)
    ranks = {item: rank for rank, item in enumerate(selector.ordered([*placed, *items]))}
    others = sorted((item for item in items if item not in in_place), key=lambda item: -ranks.get(item, 0))
    result: list[Item] = []
    for item in placed:
        while others and ranks.get(others[-1], 0) < ranks.get(item, 0):
            result.append(others.pop())
        result.append(item)
    return result + others[::-1]
