"""A rebuild or a drop keeps what people put into our commits."""

import pytest
from world import git

REL = "rel-1.24"
RELEASE = ("--release", "1.24")


def amend(world, pull, files):
    clone = world.fresh("--branch", pull.head)
    for path, text in files.items():
        (clone / path).write_text(text)
    git(clone, "add", "-A")
    git(clone, "commit", "-q", "--amend", "--no-edit")
    git(clone, "push", "-qf")


@pytest.mark.parametrize("ours", ["pick", "revert", "empty commit"])
def test_work_amended_into_our_commit_survives_a_rebuild(world, ours):
    world.land("Keep", {"a": "1"})
    world.land("Last [skip ci]" if ours == "empty commit" else "Last", {"b": "1"})
    world.pick()
    if ours == "revert":
        world.run("drop", 2, *RELEASE)
    [pull] = world.backports()
    amend(world, pull, {"mine": "work"})
    world.commit(REL, "Bump", {"version": "1"})
    old_tip = world.tip(pull.head)
    report = world.report("--rebuild")
    assert world.files(pull.head) == {"a", "mine", "version"} | (set() if ours == "revert" else {"b"})
    assert any(old_tip in notice for notice in report["notices"])


@pytest.mark.parametrize("with_rebuild", [False, True])
def test_a_drop_keeps_an_amendment_and_says_so(world, with_rebuild):
    world.land("Keep", {"a": "1"})
    dropped = world.land("Drop", world.core(l5="dropped"))
    world.pick()
    [pull] = world.backports()
    amend(world, pull, {"mine": "work"} | world.core(pull.head, l30="mine too"))
    world.commit(REL, "Bump", {"version": "1"})
    world.label(dropped, "backport-skip:1.24")
    report = world.report("--rebuild") if with_rebuild else world.report()
    [item] = [item for item in report["items"] if item["pr"] == dropped.number]
    assert "core.txt, mine" in item["warnings"][0]
    assert world.read(pull.head, "core.txt") == world.core(REL, l30="mine too")["core.txt"]
    assert "mine" in world.files(pull.head)
    tip = world.tip(pull.head)
    assert world.pick() == {1: "queued", 2: "skipped"} and world.tip(pull.head) == tip


def test_a_drop_is_refused_if_it_cannot_keep_an_amendment(world):
    world.land("Drop", world.core(l5="dropped"))
    world.pick()
    [pull] = world.backports()
    amend(world, pull, world.core(pull.head, l5="dropped, and adapted"))
    amended = world.tip(pull.head)
    said = world.run("drop", 1, *RELEASE, code=1).out
    assert f"revert {amended[:10]} by hand" in said and world.tip(pull.head) == amended
    world.commit(pull.head, f'Revert "Drop"\n\nThis reverts commit {amended}.', world.core(REL), "grace")
    assert world.pick("--dry-run") == {1: "skipped"}


def test_a_refused_rebuild_names_the_files(world):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.commit(REL, "Bump", {"version": "1"})
    world.merge_branch(pull.head, REL)
    amend(world, pull, {"mine": "work"})
    tip = world.tip(pull.head)
    assert "mine" in world.report("--rebuild", code=1)["error"]["message"]
    assert world.tip(pull.head) == tip


@pytest.mark.parametrize("arrival", ["before the picks", "by a merge"])
def test_a_commit_that_was_force_pushed_off_the_release_is_named(world, arrival):
    start = world.tip(REL)
    world.land("Fix", {"a": "1"})
    if arrival == "by a merge":
        world.pick()
    leaked = world.commit(REL, "Add the key", {"key": "secret"})
    if arrival == "by a merge":
        world.merge_branch(world.backports()[0].head, REL)
    assert world.report()["notices"] == []
    world.branch(REL, start)
    world.commit(REL, "Bump", {"version": "1"})
    for flags in ((), ("--rebuild",)):
        assert any(leaked[:10] in notice for notice in world.report(*flags)["notices"])


def test_our_revert_is_not_taken_for_a_pick_of_the_sources_revert(world):
    world.land("Keep", {"a": "1"})
    world.land("Fix", world.core(l5="fixed"))
    world.pick()
    world.run("drop", 2, *RELEASE)
    world.land("Back it out", world.core(l5="line 5"), labels=["release:1.24", "backport-skip:1.24"])
    [pull] = world.backports()
    tip = world.tip(pull.head)
    world.pick()
    assert world.tip(pull.head) == tip
