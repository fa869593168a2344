"""The plan for one release. Making it writes nothing but objects and fetched refs."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

from backport import marks
from backport.errors import NeedsPerson
from backport.model import Item
from backport.picking.engine import Engine
from backport.picking.lanes import Lane, Lanes
from backport.picking.planner import Planner
from backport.picking.rebuild import is_stale, point_out_cures, rebuild
from backport.picking.report import ReleaseReport
from backport.picking.request import Request
from backport.picking.resolution import add_resolution, check_not_lost, resolved_item
from backport.picking.screen import DROPPED, Screen, leave_out, own_commits, pending
from backport.picking.select import Selector
from backport.releases.release import Release
from backport.releases.targets import NoLabel, Target
from backport.workspace.session import Workspace


@dataclass
class LanePlan:
    lane: Lane
    items: list[Item]
    engine: Engine
    rebuilt: bool = False
    sees_all: bool = False  # `items` has all that is asked of this branch, so older notes can go
    kept_out: list[Item] = field(default_factory=list)  # dropped by this run


class Job:
    """`barred` has source commits to pass over, each with the reason, and whether a person must see to it."""

    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        request: Request,
        barred: Mapping[str, tuple[str, bool]] | None = None,
    ) -> None:
        self.workspace, self.repo, self.request, self.barred = (
            workspace,
            workspace.repo,
            request,
            dict(barred or {}),
        )
        self.release = Release(workspace, target)
        self.selector, self.lanes = Selector(self.release), Lanes(self.release)
        self.screen = Screen(self.release, self.lanes)
        self.planner = Planner(self.selector, self.screen, request)
        self.report = ReleaseReport(target.release, target.branch, target.tip)
        self.each = (request.mode or workspace.config.mode) == "each"
        self.drops: list[Item] = []
        self._out: set[str] = set()  # the source commits that are to be taken out
        self._resolution = [self.repo.commit(sha) for sha in request.resolution]
        self.plans: list[LanePlan] = []

    def plan(self, *, will_write: bool = False) -> "Job":
        items = self._wanted()
        self.screen.against_whole_release(items)
        self.lanes.fetch_open()
        self._out = {
            sha for item in (*self.drops, *filter(self._unwanted, items)) for sha in own_commits(item)
        }
        if self.each:
            groups = [(self.lanes.single(item), [item]) for item in pending(items)]
        else:
            groups = [(self.lanes.batch(), items)]
        for lane, own in groups:
            self.screen.against_lane(own, lane, self._unmarked(lane, own))
        lanes = [lane for lane, _ in groups]
        others = [self._after_drops(lane, []) for lane in self.lanes.others_holding(self._out, lanes)]
        reported = {sha for plan in others for item in plan.items for sha in own_commits(item)} & self._out
        twins = [item for item in pending(items) if own_commits(item) & reported]
        self._screen_rest([item for item in items if item not in twins], lanes)
        if will_write and self.workspace.github and pending(items):
            self.workspace.github.prepare_to_write()
        self.plans = [self._plan_lane(lane, [i for i in own if i not in twins]) for lane, own in groups]
        if self.each:
            planned = {own[0]: plan.items for (_, own), plan in zip(groups, self.plans, strict=True)}
            self.report.items = [each for item in items for each in planned.get(item, [item])]
        else:
            [plan] = self.plans
            self.report.items, self.report.tree = list(plan.items), plan.engine.tree
            self.report.work_branch = plan.lane.branch if plan.lane.commits or plan.engine.steps else None
        self.report.items += [item for plan in others for item in plan.items if self._unwanted(item)]
        self.plans += others
        if self._resolution:
            check_not_lost(self.planner.base, lanes, self._resolution, self.report.items)
        self._summarise()
        return self

    def _screen_rest(self, items: list[Item], lanes: list[Lane]) -> None:
        """What no work branch of this run holds."""
        elsewhere = [item for item in self.drops if item.status != "queued"]
        self.screen.against_other_pulls(items, lanes)
        for item in (item for item in elsewhere if item.status in ("queued", "present")):
            item.needs_person = True
            item.warnings.append(
                f"#{item.backport_pr} still holds it: take it out there, or give --fork if it is from yours"
                if item.status == "queued"
                else f"{self.release.branch} already holds it: revert it there"
            )
        for item in pending(items):
            if item in self.drops:
                leave_out(item, DROPPED)
            elif barred := next((self.barred[sha] for sha in own_commits(item) if sha in self.barred), None):
                leave_out(item, barred[0], needs_person=barred[1])
        self.screen.against_rules(items)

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

    def _unmarked(self, lane: Lane, wanted: list[Item]) -> list[Item]:
        """The changes in the PR's table that lack a trailer on the branch, as after a person's squash."""
        rows = (
            marks.table_rows(marks.without_notes(lane.pull.body)) if lane.pull and lane.pull.trusted else []
        )
        marked = {held.source[:10] for held in lane.held}
        shas = [
            sha
            for short, _ in rows
            if short not in marked
            and (sha := self.repo.resolve(short))
            and not marked.issuperset(each[:10] for each in self.selector.merged_by(sha))
        ]
        known = {item.commit: item for item in wanted}
        found = self.selector.whole(unknown) if (unknown := [sha for sha in shas if sha not in known]) else {}
        return [known.get(sha) or found[sha] for sha in shas]

    def _after_drops(self, lane: Lane, wanted: list[Item]) -> LanePlan:
        """A plan with what the branch holds, and the reverts of what it should not."""
        held = self._held_items(lane, wanted)
        done = {*self.screen.in_release, *(each.source for each in lane.live)}
        done.update(sha for item in held for sha in item.commits)
        plan = LanePlan(lane, held, self.planner.base.fork(self.repo.commit(lane.tip).tree, done))
        if unwanted := [item for item in held if item.status == "queued" and self._unwanted(item)]:
            from backport.picking.takeout import take_out

            take_out(self.planner, plan.engine, lane, held, unwanted)
            plan.kept_out = [item for item in unwanted if item.status == "skipped"]
        return plan

    def _plan_lane(self, lane: Lane, items: list[Item]) -> LanePlan:
        plan = self._after_drops(lane, items)
        plan.sees_all = self.request.by_label and not self.each
        going_out = {sha for item in plan.items for sha in own_commits(item)} & self._out
        rest = [item for item in items if item not in plan.items and not own_commits(item) & going_out]
        plan.kept_out += [item for item in rest if item in self.drops and item.status == "skipped"]
        if closed := self._closed_to_additions(lane):
            for item in pending(rest):
                leave_out(item, closed)
        if resolved := resolved_item(self._resolution, pending(rest)):  # first, so what it blocked can follow
            add_resolution(plan.engine, lane, self._resolution, resolved)
            plan.items.append(resolved)
            rest.remove(resolved)
        if self.request.rebuild and (lane.live if self.each else lane.commits):
            self._rebuild(plan, rest, closed)
        else:
            queued = plan.items
            plan.items = [*queued, *self.selector.around(self.planner.place(plan.engine, rest), rest)]
            if lane.commits:
                point_out_cures(self.planner, lane, plan.items, queued)
            if lane.commits and is_stale(self.planner, lane, plan.engine.tree):
                self.report.stale = True
                self.report.notices.append(
                    f"{lane.name} conflicts with {self.release.branch}, which moved: use `pick --rebuild`."
                )
        if spans := [span for span in plan.engine.spans() if span[0].status == "clean"]:
            self.planner.check_clean(spans)
        return plan

    def _rebuild(self, plan: LanePlan, rest: list[Item], closed: str | None) -> None:
        """With a PR for each change, one that cannot be rebuilt stays as it is, and stops no other."""
        items, engine = [*plan.items, *rest], self.planner.base.fork(done=self.screen.in_release)
        as_they_were = [dataclasses.replace(item) for item in plan.items]
        try:
            if closed:
                raise NeedsPerson(f"{plan.lane.branch} is not rebuilt: {closed}.", "Lift that first.")
            placed = rebuild(self.planner, engine, plan.lane, items)
        except NeedsPerson as error:
            if not self.each or not as_they_were:
                raise
            plan.items = as_they_were
            plan.items[-1].needs_person = True
            plan.items[-1].warnings.append(f"{error.message} {error.hint}")
        else:
            plan.items, plan.engine, plan.rebuilt = self.selector.around(placed, items), engine, True

    def _held_items(self, lane: Lane, wanted: list[Item]) -> list[Item]:
        """The items that the work branch holds, in its order, whether or not they are still asked for."""
        sources = [held.source for held in lane.live if self.repo.resolve(held.source)]
        wanted = [item for item in wanted if item.pull or item not in self.drops]  # a PR goes out whole
        owners = {
            sha: item for item in wanted if item.status in ("queued", "present") for sha in own_commits(item)
        }
        partly = {sha for item in pending(wanted) for sha in own_commits(item)} - self._out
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
        if own_commits(item) & self._out:
            return True
        return bool(
            self.request.by_label and not item.named and item.pull and self.release.skip_labels(item.pull)
        )

    def _closed_to_additions(self, lane: Lane) -> str | None:
        if lane.pull and lane.pull.merging:
            return f"backport PR {lane.pull.number} is set to merge, so it waits for the next round"
        if lane.pull and lane.pull.has_label(self.workspace.config.freeze_label):
            return f"backport PR {lane.pull.number} is frozen, so it waits for the next round"
        return None

    def _summarise(self) -> None:
        from backport.audit.warnings import warn_about_picks

        report = self.report
        report.pull_requests = [plan.lane.pull for plan in self.plans if plan.lane.pull]
        for plan in (plan for plan in self.plans if plan.lane.pull and plan.kept_out):
            if plan.engine.tree == self.lanes.start_of(plan.lane).tree:
                report.notices.append(f"{plan.lane.name} is left with no change. It stays open.")
        for lane in (plan.lane for plan in self.plans):
            if lane.unpushed and lane.local_tip and not self.repo.is_ancestor(lane.local_tip, lane.tip):
                report.notices.append(
                    f"Your local {lane.branch} was never pushed, and the remote's differs. It is not used "
                    "until you rebase it on that."
                )
        if self.each:
            self._point_out_unlabelled()
        warn_about_picks(self.release.ledger, report.items)

    def _point_out_unlabelled(self) -> None:
        seen = {item.backport_pr for item in self.report.items}
        for pull in self.lanes.ours("OPEN") if self.request.by_label else ():
            if pull.number not in seen and all(plan.lane.pull is not pull for plan in self.plans):
                self.report.notices.append(
                    f"#{pull.number} holds nothing that is still to be picked. It stays open."
                )
