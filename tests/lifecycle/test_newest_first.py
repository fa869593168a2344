"""`newest_first`: an older line waits for the next newer one."""

import pytest

BOTH = ["release:1.24", "release:1.25"]


def test_an_older_line_waits_until_the_newer_has_the_change(world):
    world.branch("rel-1.25")
    world.configure("newest_first = true")
    world.land("Fix", {"a": "1"}, labels=BOTH)
    older, _ = world.json("pick", "--all-releases")["releases"]
    assert older["items"][0]["reason"].startswith("it waits until rel-1.25 has it")
    assert world.pick() == {1: "skipped"} and not world.backports()
    [named] = world.report(1, command="plan")["items"]
    assert named["status"] == "clean" and "rel-1.25 lacks it" in named["warnings"][0]
    world.merge(world.backports("rel-1.25")[0])
    assert world.pick() == {1: "clean"}


def test_retired_lines_and_skipped_changes_are_passed_over(world):
    for name in ("rel-1.25", "rel-1.26"):
        world.branch(name)
    world.configure("newest_first = true\nretired = ['1.25']")
    world.land("Before the cut", {"a": "1"}, labels=["release:1.24", "backport-skip:1.26"])
    world.branch("rel-1.27")
    world.land("After the cut", {"b": "1"}, labels=["release:1.24", "backport-skip:1.26"])
    first, second = world.report(command="plan")["items"]
    assert first["status"] == "clean" and "rel-1.27" in second["reason"]


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_the_newer_lines_resolution_is_reused(world, method):
    world.branch("rel-1.25")
    world.configure("newest_first = true\nconflicts.open_draft = true")
    world.land("Refactor", world.core(l5="call(new_api)"), labels=[])
    world.land("Fix", world.core(l5="call(new_api, checked)"), labels=BOTH)
    world.run("pick", "--all-releases", code=1)
    [draft] = world.backports("rel-1.25")
    world.commit(draft.head, "Resolve", world.core("rel-1.25", l5="line 5, checked"))
    world.merge(draft, method)
    [item] = world.report()["items"]
    [pull] = world.backports()
    assert item["status"] == "clean" and "as resolved on rel-1.25" in item["reason"]
    assert pull.draft and world.read(pull.head, "core.txt") == world.read("rel-1.25", "core.txt")


def test_a_change_that_would_wait_for_ever_gets_a_warning(world):
    world.branch("rel-1.25")
    world.configure("newest_first = true")
    world.land("For both", {"a": "1"}, labels=BOTH)
    world.land("For the older one", {"b": "1"})
    both, older = world.report(command="plan")["items"]
    assert not both["warnings"] and "nothing asks for it on rel-1.25" in older["warnings"][0]
