"""Which remedy is recommended for a conflict, and choosing one for each change."""

import shlex

import pytest

from backport.cli.reports.picks import show_without_advice
from backport.commands.resolve import walk_through_conflicts
from backport.options import Options
from backport.picking.request import Request

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
UNLIKE = "an altogether different statement(1, 2, 3)"


def plan_items(world, *args):
    return world.report(*args, command="plan", code=1)["items"]


def suggested(world, *args):
    last_line = world.run(*args, *RELEASE, code=None).out.strip().split("\n")[-1]
    return shlex.split(last_line.removeprefix("Next: backport "))


def with_prerequisite(world, line, title="Tidy up", *more, **details):
    world.land(title, world.core(**{line: UNLIKE}), *more, labels=[], **details)
    return world.land(f"Fix {line}", world.core(**{line: f"checked = guard({line})"}))


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_prerequisites_are_measured_as_whole_pull_requests(world, method):
    with_prerequisite(world, "l5", "Tidy up", {"big.txt": "new\n" * 500}, method=method)
    [item] = plan_items(world)
    assert [change["lines"] for change in item["needs"]] == [2]
    assert (item["prerequisites"]["lines"], item["prerequisites"]["files"]) == (502, 2)
    assert item["remedy"] == "by-hand" and suggested(world, "plan")[:2] == ["resolve", "2"]


def test_only_the_small_prerequisite_that_is_no_feature_is_suggested(world):
    with_prerequisite(world, "l5")
    with_prerequisite(world, "l20", "core: Add a turbo mode")
    assert [item["remedy"] for item in plan_items(world)] == ["prerequisites", "by-hand"]
    world.run(*suggested(world, "plan"), code=1)
    assert world.plan(code=1) == {1: "queued", 2: "queued", 4: "conflict"}


def test_prerequisites_that_fail_as_a_whole_are_not_recommended(world):
    world.commit(REL, "Differ", world.core(REL, l30="the release's own"))
    world.land("Tidy up", world.core(l5=UNLIKE), world.core(l5=UNLIKE, l30="x"), method="merge", labels=[])
    world.land("Fix", world.core(l5="checked = guard(value)"))
    [item] = plan_items(world)
    assert item["needs"] and (item["prerequisites"], item["remedy"]) == (None, "by-hand")


@pytest.mark.parametrize("cause", ["conflict", "broken", "other pull request"])
def test_a_change_that_waits_for_another_says_only_that(world, cause):
    if cause == "conflict":
        world.commit(REL, "Differ", world.core(REL, l5=UNLIKE))
    world.land("Fix", world.core(l5="checked = guard(value)"))
    world.land("Fix it further", world.core(l5="checked = guard(value, strict)"))
    flags = {
        "broken": ["--verify-command", "! grep guard core.txt"],
        "other pull request": ["--mode", "each"],
    }
    waiting = plan_items(world, *flags.get(cause, []))[1]
    assert ([change["pr"] for change in waiting["blocked_by"]], waiting["remedy"]) == ([1], "blocked")
    said = world.run("plan", *RELEASE, *flags.get(cause, []), code=1).out
    assert "blocked by #1" in said and "#2 conflicts" not in said


def with_both_remedies(world):
    """A conflict that has a proposal, and also prerequisites."""
    world.land("Tidy up", world.core(l6="tidied"), labels=[])
    return world.land("Fix", world.core(l5="line 5 again"))


def test_a_remedy_for_one_change_replaces_that_for_all(world):
    with_both_remedies(world)
    with_prerequisite(world, "l20")
    assert set(world.plan("--with-prerequisites")) == {1, 2, 3, 4}
    assert world.plan("--with-prerequisites", "--proposal-for", 2) == {2: "clean", 3: "clean", 4: "clean"}
    assert world.plan("--proposal-for", 2, code=1) == {2: "clean", 4: "conflict"}
    assert "#1 is not requested" in world.report("--proposal-for", 1, command="plan", code=1)["notices"][0]


class Answers:
    def __init__(self, **choices):
        self.choices = choices
        self.seen = []

    def choose(self, conflict):
        self.seen.append(conflict)
        return self.choices[f"pr{conflict.item.pr}"]

    def confirm(self, to_pick):
        self.confirmed = [item.pr for item in to_pick]

    def show(self, picked):
        self.shown = show_without_advice(picked)


@pytest.mark.parametrize("command", [None, "true"])
def test_walking_through_the_conflicts(world, command):
    with_both_remedies(world)
    with_prerequisite(world, "l20")
    with_prerequisite(world, "l30")
    answers = Answers(pr2="proposal", pr4="prerequisites", pr6="by-hand")
    options = Options(directory=world.local, releases=["1.24"])
    report = walk_through_conflicts(options, Request(verify_command=command), answers)
    assert "resolved" in answers.shown and "/pull/" in answers.shown and "Next" not in answers.shown
    first = answers.seen[0]
    assert "+line 5 again" in first.diff and "+line 5 again" in first.item.diff
    assert "+tidied" in first.prerequisites_diff
    assert answers.confirmed == [2, 3, 4] and (report.state, report.item.pr) == ("open", 6)
    assert world.plan(code=1) == {2: "queued", 3: "queued", 4: "queued", 6: "conflict"}
    assert "needs a terminal" in world.run("resolve", "--interactive", *RELEASE, code=2).err
