"""Takes picks out of a work branch, with revert commits."""

import dataclasses

from backport.model import Item
from backport.picking.engine import Engine
from backport.picking.lanes import Lane
from backport.picking.planner import Planner
from backport.picking.screen import DROPPED, leave_out, own_commits


def take_out(planner: Planner, engine: Engine, lane: Lane, queued: list[Item], unwanted: list[Item]) -> None:
    """Revert the unwanted ones of a branch's items. One that later picks cannot do without stays."""
    for item in (each for each in reversed(queued) if each in unwanted):
        dependents = _dependents(planner, item, [each for each in queued if each.status == "queued"])
        names = " ".join(each.name for each in dependents)
        trial = engine.fork(done=engine.done - own_commits(item))
        commits = {held.commit.sha: held.commit for held in lane.live if held.source in own_commits(item)}
        sources = {held.source for held in lane.live if held.commit.sha in commits}
        staying = [each.name for each in queued if each not in unwanted and own_commits(each) & sources]
        if staying:
            item.needs_person = True
            item.warnings.append(
                f"cannot be taken out alone, as it is in one commit with {' '.join(staying)}"
            )
            continue
        reverted = {step.of.sha for step in engine.steps}
        todo = [commit for commit in reversed(commits.values()) if commit.sha not in reverted]
        if any(trial.apply("revert", commit, item) for commit in todo):
            together = " ".join(str(each.pr or each.name) for each in (item, *dependents))
            item.needs_person = True
            item.warnings.append(
                f"cannot be taken out alone, as {names} depends on it; run `backport drop {together}`"
                if dependents
                else "cannot be taken out, as a person's commit on the branch builds on it; revert it by hand"
            )
            continue
        engine.adopt(trial)
        leave_out(item, DROPPED)
        item.evidence = item.backport_pr = None
        taken_for = {held.source for held in lane.live if held.needed_for.endswith(item.name)}
        for each in (each for each in queued if each not in unwanted and own_commits(each) & taken_for):
            each.warnings.append(f"stays in, although it was taken for {item.name}")
        if dependents:
            item.warnings.append(f"{names} stays in, but depends on it")


def _dependents(planner: Planner, item: Item, queued: list[Item]) -> list[Item]:
    """The later picks that conflict without this one, or use names that it brought."""
    with_it, without = (planner.base.fork(done=planner.screen.in_release) for _ in range(2))
    twins = {each: dataclasses.replace(each, missing_symbols=[], warnings=[]) for each in queued}
    broken = set()
    for each in queued:
        applies = not with_it.take(each)
        if each is not item and without.take(twins[each]) and applies:
            broken.add(each)
    planner.check_clean(without.spans())
    for key, twin in twins.items():
        if any(s.introduced_by and s.introduced_by.commit in own_commits(item) for s in twin.missing_symbols):
            broken.add(key)
    return [each for each in queued if each in broken]
