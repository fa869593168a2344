"""The one command that takes all remedies. Running it gives exactly what was predicted."""

import random
import shlex
from itertools import pairwise
from unittest import mock

import pytest
from world import git

from backport.commands.workspace import run_picks

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
UNLIKE = "an altogether different statement(1, 2, 3)"


def follow(world, *args, command="plan"):
    """Run the predicted command, and compare. Returns its remedies, and the PRs that it takes and leaves."""
    predicted = world.report(*args, command=command, code=1)["next_pick"]
    if not predicted:
        return None
    program, *words = shlex.split(predicted["command"])
    [result] = world.json(*words, code=1 if predicted["leaves"] else 0)["releases"]
    items = result["items"]
    takes = [(each["commit"], each["needed_for"], each["by_proposal"]) for each in predicted["takes"]]
    clean = [each for each in items if each["status"] == "clean"]
    assert takes == [(each["commit"], each["needed_for"], bool(each["proposal"])) for each in clean]
    leaves = [(each["commit"], each["status"]) for each in predicted["leaves"]]
    assert leaves == [(each["commit"], each["status"]) for each in items if each["needs_person"]]
    assert (program, result["tree"]) == ("backport", predicted["tree"])
    assert not any(each["proposal"]["confidence"] == "low" for each in clean if each["proposal"])
    if result["tree"]:
        place = world.local if {"--offline", "--no-push"} & set(words) else world.path
        assert git(place, "rev-parse", f"{result['work_branch']}^{{tree}}") == predicted["tree"]
    remedies = [f"{flag} {ref}" for flag, ref in pairwise(words) if flag.endswith("-for")]
    return remedies, [each["pr"] for each in predicted["takes"]], [each["pr"] for each in predicted["leaves"]]


@pytest.fixture
def mixed(world):
    """#2 needs #1, and blocks #3. #5 has a proposal, #6 has no remedy, and #7 applies."""
    world.commit(REL, "Differ", world.core(REL, l30=UNLIKE))
    world.land("Tidy up", world.core(l5=UNLIKE), labels=[])
    world.land("Fix", world.core(l5="checked = guard(value)"))
    world.land("Fix it further", world.core(l5="checked = guard(value, strict)"))
    world.land("Tidy up more", world.core(l16="tidied"), labels=[])
    world.land("Fix beside it", world.core(l15="line 15 again"))
    world.land("Stuck", world.core(l30="checked = other(value)"))
    world.land("Plain", {"a": "1"})


@pytest.mark.usefixtures("mixed")
@pytest.mark.parametrize(
    ("command", "flags", "takes"),
    [
        ("plan", [], [1, 2, 3, 5, 7]),
        ("pick", ["--dry-run"], [1, 2, 3, 5, 7]),
        ("pick", [], [1, 2, 3, 5]),
        ("pick", ["--no-push"], [1, 2, 3, 5]),
        ("pick", [2, 3, 5, 6, 7], [1, 2, 3, 5]),
        ("pick", ["--verify-command", "true"], [1, 2, 3, 5]),
    ],
)
def test_one_command_takes_every_remedy_and_what_they_free(world, command, flags, takes):
    assert follow(world, *flags, command=command) == (
        ["--prerequisites-for 2", "--proposal-for 5"],
        takes,
        [6],
    )


@pytest.mark.usefixtures("mixed")
def test_the_report_says_what_the_command_takes_and_leaves(world):
    assert world.run("plan", *RELEASE, code=1).out.endswith(
        "The next command takes 5 changes; as prerequisites #1; by proposal #5.\n"
        "It leaves #6 to you.\n"
        "Next: backport pick --release 1.24 --prerequisites-for 2 --proposal-for 5\n"
    )
    assert not world.server.writes


@pytest.mark.usefixtures("mixed")
def test_each_mode_and_offline(world):
    assert follow(world, "--mode", "each")[2] == [3, 6]
    assert follow(world, 2, 3, 5, 6, "--offline")[1:] == ([1, 2, 3, 5], [6])


@pytest.mark.usefixtures("mixed")
def test_no_command_is_offered_that_strict_would_stop(world):
    assert follow(world, "--strict", command="pick") is None
    assert follow(world, 2, 7, "--strict", command="pick") == (["--prerequisites-for 2"], [1, 2, 7], [])


@pytest.mark.usefixtures("mixed")
def test_a_remedy_that_breaks_the_build_is_not_taken(world):
    assert follow(world, "--verify-command", "! grep guard core.txt") == (
        ["--proposal-for 5"],
        [5, 7],
        [2, 3, 6],
    )


def test_a_prerequisite_that_serves_two_conflicts_needs_one_remedy(world):
    world.land("Tidy up", world.core(l5=UNLIKE, l20=UNLIKE), labels=[])
    world.land("Fix", world.core(l5="checked = guard(value)"))
    world.land("Fix another", world.core(l20="checked = guard(other)"))
    assert follow(world) == (["--prerequisites-for 2"], [1, 2, 3], [])


def test_a_proposal_gives_way_if_it_defeats_the_prerequisite_of_another(world):
    world.land("Tidy up", world.core(l6=UNLIKE), labels=[])
    world.land("Fix beside it", world.core(l5="line 5 again"))
    world.land("Fix elsewhere", world.core(l6=UNLIKE, l7="x"), labels=[])
    world.land("Fix", world.core(l7="checked = guard(value)"))
    assert [each["remedy"] for each in world.report(command="plan", code=1)["items"]] == [
        "proposal",
        "prerequisites",
    ]
    assert world.plan("--proposal-for", 2, "--prerequisites-for", 4, code=1)[4] == "conflict"
    assert follow(world)[1:] == ([1, 2, 3, 4], [])


def test_a_rebuild_goes_into_the_same_command(world):
    world.land("Plain", {"a": "1"})
    world.pick()
    world.commit("main", "Rework", world.core(l30=UNLIKE))
    world.commit(REL, "Rework", world.core(REL, l30=UNLIKE))
    world.land("Needs the new base", world.core(l30="checked = other(value)"))
    world.land("Tidy up", world.core(l5=UNLIKE), labels=[])
    world.land("Fix", world.core(l5="checked = guard(value)"))
    assert follow(world) == (["--prerequisites-for 5"], [3, 4, 5], [])


def test_a_run_with_no_remedy_plans_once(world, monkeypatch):
    planner = mock.Mock(wraps=run_picks.make_plan)
    monkeypatch.setattr(run_picks, "make_plan", planner)
    world.land("Plain", {"a": "1"})
    assert world.report(command="plan")["next_pick"] is None
    world.commit(REL, "Differ", world.core(REL, l30=UNLIKE))
    world.land("Stuck", world.core(l30="checked = other(value)"))
    assert world.report(command="plan", code=1)["next_pick"] is None
    assert planner.call_count == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_prediction_holds_for_random_changes_to_neighbouring_lines(world, seed):
    chance = random.Random(seed)
    world.land("Tidy up", world.core(l30=UNLIKE), labels=[])
    world.land("Fix", world.core(l30="checked = guard(value)"))  # so that there is always a remedy
    for number in range(9):
        lines = {f"l{line}": f"step_{number}_{line}(value)" for line in chance.sample(range(14), 2)}
        world.land(
            f"Fix step {number}", world.core(**lines), labels=["release:1.24"] * (chance.random() < 0.6)
        )
    applies = {number for number, status in world.plan(code=1).items() if status == "clean"}
    _, _, leaves = follow(world, command=chance.choice(["plan", "pick"]))
    assert applies.isdisjoint(leaves)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_picks_that_go_forward_get_one_command_too(world, flags):
    world.commit("main", "Tidy up", world.core(l6="tidied"))
    world.land("Fix the pool", {"pool.c": "free(pool);\n"}, base=REL, labels=[])
    fix = world.land("Fix beside it", world.core(REL, l5="line 5 again"), base=REL, labels=[])
    remedies, takes, leaves = follow(world, "--method", "pick", *flags, command="forward")
    assert (remedies, takes[-1], leaves) == ([f"--proposal-for {fix.number}"], fix.number, [])
    assert len(world.backports("main")) == 1
