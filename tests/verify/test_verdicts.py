"""A verdict is about what a merge would give, and only a build of the same run blames or clears a pick."""

import pytest
from world import git

REL = "rel-1.24"
BROKEN = "backport-broken:1.24"


@pytest.fixture
def outage(world):
    """While this file exists, every build fails."""
    return world.root / "outage"


@pytest.fixture
def verify(script, outage):
    return "--verify-command", script(f"test ! -e {outage} && test ! -e bad").command


@pytest.mark.parametrize("mode", ["batch", "each"])
def test_an_outage_overturns_no_verdict(world, verify, outage, mode):
    bad = world.land("Bad", {"bad": "1"})
    world.pick(*verify, "--mode", mode, code=1)
    outage.touch()
    report = world.report(*verify, "--mode", mode, code=1)
    assert (report["verification"]["state"], report["items"][0]["status"]) == ("base-failed", "broken")
    assert BROKEN in bad.labels and not world.backports()


def test_an_outage_lets_no_broken_prerequisite_in(world, verify, outage):
    world.land("Bad", {"bad": "1"}, labels=[])
    world.pick(1, *verify, code=1)
    world.land("More", {"bad": "2"})
    outage.touch()
    assert world.pick(*verify, "--with-prerequisites", code=1) == {2: "conflict"}


def test_a_remembered_pass_blames_no_pick_in_an_outage(world, verify, outage):
    world.land("Good", {"a": "1"})
    world.pick(*verify)
    good = world.land("Also good", {"b": "1"})
    outage.touch()
    assert world.report(*verify, code=1)["verification"]["state"] == "base-failed"
    assert BROKEN not in good.labels


@pytest.mark.parametrize("mode", ["batch", "each"])
def test_an_outage_that_begins_during_the_search_blames_no_good_pick(world, script, outage, mode):
    """It begins after the first build that passes, which is that of the release."""
    world.land("Bad", {"bad": "1"})
    world.land("Good", {"a": "1"})
    build = script(f"test ! -e {outage} && test ! -e bad && touch {outage}")
    assert world.plan("--verify-command", build.command, "--mode", mode, code=1)[2] == "clean"


@pytest.mark.parametrize("flag", ["--no-push", "--offline"])
@pytest.mark.parametrize("has_good_pick", [False, True])
def test_a_verdict_that_was_not_pushed_holds_in_its_clone(world, verify, flag, has_good_pick):
    world.land("Bad", {"bad": "1"})
    refs = [1, world.land("Good", {"a": "1"}).number] if has_good_pick else [1]
    git(world.local, "fetch")
    world.pick(*refs, *verify, flag, code=1)
    assert world.pick(code=1)[1] == "broken"
    assert [world.files(pull.head) for pull in world.backports()] == [{"a"}] * has_good_pick
    assert world.pick("--verify-command", "true")[1] == "clean"
    assert not git(world.local, "for-each-ref", "refs/backport-broken")


@pytest.mark.parametrize("judged_with", [["--no-push"], []])
@pytest.mark.parametrize("way_out", ["name", "pass", "drop"])
def test_a_broken_pick_on_a_local_branch_is_not_pushed(world, verify, judged_with, way_out):
    world.land("Bad", {"bad": "1"})
    world.land("Good", {"a": "1"})
    world.pick("--no-push")
    world.run("pick", "--release", "1.24", *verify, *judged_with, code=1)
    assert "#1, which failed" in world.run("pick", "--release", "1.24", code=1).out
    assert not world.backports()
    if way_out == "drop":
        world.run("drop", 1, "--release", "1.24", "--no-push")
    arguments = {"name": [1], "pass": ["--verify-command", "true"], "drop": []}
    world.pick(*arguments[way_out])
    [pull] = world.backports()
    assert world.files(pull.head) == ({"a"} if way_out == "drop" else {"a", "bad"})


def test_a_pick_that_breaks_only_the_moved_release_is_left_out(world, script):
    verify = "--verify-command", script("test ! -e use || test ! -e gone").command
    world.land("Good", {"a": "1"})
    world.pick(*verify)
    world.commit(REL, "Remove what it uses", {"gone": "1"})
    use = world.land("Use", {"use": "1"})
    assert world.pick(*verify, code=1)[use.number] == "broken"
    [pull] = world.backports()
    assert world.files(pull.head) == {"a"} and "merged with the release branch" in pull.body


def test_a_release_that_has_moved_can_cure_a_pick(world, script):
    verify = "--verify-command", script("test ! -e use || test -e lib").command
    world.land("Good", {"a": "1"})
    world.land("Use", {"use": "1"})
    world.pick(*verify, code=1)
    world.commit(REL, "Add what it uses", {"lib": "1"})
    assert world.pick(*verify)[2] == "clean"
    assert world.report(*verify)["verification"]["runs"] == 0


def test_a_pass_ends_when_the_release_moves(world, script):
    verify = "--verify-command", script("test ! -e use || test ! -e gone").command
    world.land("Use", {"use": "1"})
    world.pick(*verify)
    world.commit(REL, "Remove what it uses", {"gone": "1"})
    [item] = world.report(*verify, command="plan", code=1)["items"]
    assert item["status"] == "queued" and item["verification"]
    world.pick()
    assert "Verified" not in world.backports()[0].body
