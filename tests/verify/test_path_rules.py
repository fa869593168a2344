"""`keep` and `generated` paths, in picks with and without conflicts."""

from pathlib import Path

import pytest

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
GENERATED = '[backport.conflicts]\ngenerated = { "*.gen" = "cat *.src | sort >all.gen; touch junk" }'


def on_both(world, files):
    world.commit("main", "Set up", files)
    world.branch(REL)


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_clean_picks_leave_a_kept_path_alone(world, method):
    on_both(world, {"VERSION": "1.24\n"})
    world.configure('[backport.conflicts]\nkeep = ["VERSION"]')
    world.land("Fix a", {"a": "1", "VERSION": "1.25\n"})
    world.land("Fix b", {"b": "1", "VERSION": "1.26\n"})
    world.land("Bump", {"VERSION": "1.27\n"})
    items = world.report()["items"]
    assert [item["status"] for item in items] == ["clean", "clean", "skipped"]
    assert "VERSION" in items[0]["warnings"][0] and "keeps" in items[2]["reason"]
    [pull] = world.backports()
    assert world.read(pull.head, "VERSION") == "1.24\n" and not pull.draft
    world.server.log.clear()
    assert world.pick() == {1: "queued", 2: "queued", 3: "skipped"} and not world.server.writes
    world.merge(pull, method)
    assert world.plan() == {1: "present", 2: "present", 3: "skipped"}


def test_a_resolution_by_hand_leaves_a_kept_path_alone(world):
    on_both(world, {"VERSION": "1.24\n"})
    world.configure('[backport.conflicts]\nkeep = ["VERSION"]')
    world.commit(REL, "Differ", world.core(REL, l5="other"))
    world.land("Fix", world.core(l5="fixed") | {"VERSION": "1.25\n"})
    worktree = Path(world.json("resolve", 1, *RELEASE, code=None)["worktree"])
    assert (worktree / "VERSION").read_text() == "1.24\n"


def test_a_clean_pick_is_regenerated_only_with_verify(world, script):
    on_both(world, {"a.src": "a\nb\nc\nd\n", "all.gen": "a\nb\nc\nd\n"})
    world.commit(REL, "Forget to regenerate", {"z.src": "z\n"})
    world.configure(GENERATED)
    world.land("Add", {"0.src": "0\n", "all.gen": "0\na\nb\nc\nd\n"})
    assert "all.gen" in world.report(command="plan")["items"][0]["warnings"][0]
    world.pick("--verify-command", script("grep z all.gen").command)
    [pull] = world.backports()
    assert world.read(pull.head, "all.gen") == "0\na\nb\nc\nd\nz\n"
    assert "junk" not in world.files(pull.head) and "all.gen: regenerated" in pull.body


def test_a_conflict_in_a_generated_path_gets_a_proposal_with_verify(world, script):
    on_both(world, {"a.src": "a\n", "all.gen": "a\n"})
    world.commit(REL, "Add c", {"c.src": "c\n", "all.gen": "a\nc\n"})
    world.configure(GENERATED)
    world.land("Add b", {"b.src": "b\n", "all.gen": "a\nb\n"})
    assert world.report(command="plan", code=1)["items"][0]["proposal"] is None
    [item] = world.report("--verify-command", script("true").command, "--accept-proposals", "high")["items"]
    assert item["proposal"]["verified"] is True
    assert world.read(world.backports()[0].head, "all.gen") == "a\nb\nc\n"
