"""`keep` and `generated` paths, in picks with and without conflicts."""

from pathlib import Path

import pytest
from world import git

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
VERIFY = ("--verify-command", "true")
KEEP = '[backport.conflicts]\nkeep = ["VERSION"]'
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
    assert world.plan() == {1: "clean"}  # it comes out as on the source
    world.commit(REL, "Add y", {"y.src": "y\n", "all.gen": "a\nb\nc\nd\ny\n"})
    [item] = world.report(command="plan", code=1)["items"]
    assert item["conflicts"] == [{"path": "all.gen", "kind": "generated"}]
    world.pick("--verify-command", script("grep z all.gen").command)
    [pull] = world.backports()
    assert world.read(pull.head, "all.gen") == "0\na\nb\nc\nd\ny\nz\n"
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


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_change_with_a_keep_only_commit_stays_queued(world, method):
    on_both(world, {"VERSION": "1\n"})
    world.configure(KEEP)
    world.commit(REL, "Release", {"VERSION": "1.24\n"})
    world.land("Fix", {"b": "1"}, {"VERSION": "2\n"}, method="merge")
    world.land("Bump", {"VERSION": "3\n"})
    assert world.pick() == {1: "clean", 2: "skipped"}
    assert world.pick("--rebuild") == {1: "queued", 2: "skipped"}
    world.merge(world.backports()[0], method)
    assert world.plan() == {1: "present", 2: "skipped"}


def test_a_mostly_kept_pick_is_present_after_a_squash(world):
    world.configure(KEEP)
    world.land("Fix", {"VERSION": "".join(f"package number{n} = 1.{n}\n" for n in range(6)), "a": "1"})
    world.land("More", {"b": "1"})
    world.pick()
    world.merge(world.backports()[0], "squash")
    assert world.plan() == {1: "present", 2: "present"}


def test_a_pick_whose_generator_fails_is_left_to_a_person(world):
    world.configure('[backport.conflicts]\ngenerated = { "*.gen" = "echo no protoc; false" }')
    world.land("Add", {"a.src": "a\n", "all.gen": "a\n"})
    [item] = world.report(*VERIFY, code=1)["items"]
    assert item["status"] == "skipped" and "no protoc" in item["reason"]
    assert not world.backports()


def regenerated_pick(world):
    on_both(world, {"a.src": "a\n", "all.gen": "a\n"})
    world.configure(GENERATED)
    world.land("Add b", {"b.src": "b\n", "all.gen": "a\nb\nonly on main\n"})
    world.pick(*VERIFY)
    return world.backports()[0]


@pytest.mark.parametrize("output", [{}, {"all.gen": "a\nc\n"}], ids=["clean", "conflicting"])
def test_a_rebuild_regenerates_on_the_new_base(world, output):
    pull = regenerated_pick(world)
    world.commit(REL, "Add c", {"c.src": "c\n"} | output)
    assert world.pick("--rebuild", *VERIFY) == {1: "queued"}
    assert world.read(pull.head, "all.gen") == "a\nb\nc\n"


@pytest.mark.parametrize(("output", "code"), [({}, 0), ({"all.gen": "a\nc\n"}, 1)])
def test_a_rebuild_keeps_an_amendment_to_generated_output(world, output, code):
    pull = regenerated_pick(world)
    pick = world.tip(pull.head)
    world.commit(pull.head, "Edit", {"all.gen": "a\nb\nby hand\n"})
    message = git(world.path, "log", "-1", "--format=%B", pick)
    amended = git(world.path, "commit-tree", f"{pull.head}^{{tree}}", "-p", f"{pick}^", "-m", message)
    git(world.path, "update-ref", f"refs/heads/{pull.head}", amended)
    world.commit(REL, "Add c", {"c.src": "c\n"} | output)
    world.run("pick", *RELEASE, "--rebuild", *VERIFY, code=code)
    assert "by hand" in world.read(pull.head, "all.gen")
