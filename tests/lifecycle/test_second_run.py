"""Histories with hand edits and reverts, after which one run must settle everything."""

import pytest
from world import git

REL = "rel-1.24"
RELEASE = ("--release", "1.24")


def assert_second_run_writes_nothing(world):
    world.pick(code=None)
    refs = git(world.path, "for-each-ref", "refs/heads")
    world.server.log.clear()
    world.pick(code=None)
    assert world.server.writes == []
    assert git(world.path, "for-each-ref", "refs/heads") == refs


def squash(world, pull, message):
    clone = world.fresh("--branch", pull.head)
    git(clone, "reset", "-q", "--soft", f"origin/{REL}")
    git(clone, "commit", "-qm", message)
    git(clone, "push", "-qf")


def test_a_squashed_pick_is_undone_by_hand_before_a_new_pick(world):
    world.land("Keep", {"a": "a()\n"})
    world.land("Fix", world.core(l5="fixed"))
    world.pick()
    [pull] = world.backports()
    squash(world, pull, "Backports")
    world.commit(pull.head, "Adjust", world.core(pull.head, l5="line 5") | {"mine": "work()\n"})
    world.land("New", {"b": "b()\n"})
    assert_second_run_writes_nothing(world)
    assert world.plan() == {1: "queued", 2: "skipped", 4: "queued"}


def test_a_fix_made_by_hand_and_its_revert_are_both_dropped(world):
    world.land("Keep", {"a": "a()\n"})
    world.land("Fix", {"fix.py": "one()\ntwo()\nthree()\n"})
    world.land("Back it out", {"fix.py": None})
    world.pick()
    [pull] = world.backports()
    world.commit(pull.head, "Adjust", {"fix.py": "one()\ntwo()\nthree()\n", "mine": "work()\n"})
    world.run("drop", 2, *RELEASE)
    world.run("drop", 3, *RELEASE, code=None)
    assert_second_run_writes_nothing(world)
    assert world.files(pull.head) == {"a", "mine"}


def test_commands_agree_on_a_squash_of_a_fix_its_revert_and_its_reapplication(world):
    fix = {"fix.py": "one()\ntwo()\nthree()\n"}
    for title, files in [("Fix", fix), ("Back it out", {"fix.py": None}), ("Fix it again", fix)]:
        last = world.land(title, files)
        world.pick()
    squash(world, world.backports()[0], "Backports")
    [release] = world.json("status", *RELEASE)["releases"]
    assert {cell["pr"]: cell["status"] for cell in release["items"]} == world.plan()
    assert world.plan()[last.number] == "queued"
    assert_second_run_writes_nothing(world)


def test_a_second_revert_is_present_if_the_first_goes_in_with_the_fix(world):
    fix = {"fix.py": "one()\ntwo()\nthree()\n"}
    world.land("Keep", {"a": "a()\n"})
    world.land("Fix", fix)
    world.pick()
    world.land("Back it out", {"fix.py": None})
    world.land("Fix it again", fix, labels=[])
    last = world.land("Back it out again", {"fix.py": None})
    assert world.plan()[last.number] == "present"
    assert_second_run_writes_nothing(world)


@pytest.mark.parametrize("made_by_hand", [False, True])
def test_dropping_an_undone_fix_keeps_its_reapplication(world, made_by_hand):
    fix = {"fix.py": "one()\ntwo()\nthree()\n"}
    world.land("Keep", {"a": "a()\n"})
    first = world.land("Fix", fix, labels=[] if made_by_hand else ["release:1.24"])
    world.pick()
    [pull] = world.backports()
    if made_by_hand:
        world.commit(pull.head, "Adjust", fix)
    world.commit(pull.head, "Adjust again", {"fix.py": None, "mine": "work()\n"})
    world.land("Back it out", {"fix.py": None}, labels=[])
    again = world.land("Fix it again", fix)
    world.pick(again.number)
    for label in ("release:1.24", "backport-skip:1.24"):
        world.label(first, label)
    assert_second_run_writes_nothing(world)
    assert "fix.py" in world.files(pull.head)
