"""The worktree of a conflict is as sparse as the clone, and the result is still the whole tree."""

from pathlib import Path

import pytest
from world import git

RELEASE = ("--release", "1.24")
STUCK = "far/a [1]/stuck.txt"
PATTERNS = {
    "cone": ["--cone", "mine"],
    "sparse index": ["--sparse-index", "mine"],
    "patterns": ["--no-cone", "/mine/", "/core.txt"],
}


@pytest.fixture(params=PATTERNS)
def sparse(world, request):
    """The clone has only `mine/`, and the branches disagree about a file outside it."""
    files = {"mine/a": "1", STUCK: "old\nnext\n", "big/a": "1", "big/gone": "1", "kept/a": "1"}
    world.commit("main", "Add the files", files)
    world.branch("rel-1.24")
    git(world.local, "sparse-checkout", "set", *PATTERNS[request.param])
    return world


def on_disk(directory):
    return {path.name for path in directory.iterdir()} - {".git", ".github", "core.txt"}


def open_pick(world, *flags):
    world.commit("rel-1.24", "Diverge", {STUCK: "old\nrelease\n"})
    world.land("Stuck", {STUCK: "main\nnext\n", "big/a": "2", "big/new": "1", "big/gone": None})
    return Path(world.json("resolve", 1, *RELEASE, *flags)["worktree"])


def assert_is_whole(world, head):
    assert world.files(head) - {"other/own"} == {"mine/a", STUCK, "big/a", "big/new", "kept/a"}
    assert world.read(head, "big/a") == "2"


def test_a_pick_adds_only_the_conflict_and_keeps_edits_outside(sparse):
    worktree = open_pick(sparse)
    assert on_disk(worktree) == {"mine", "far"} and on_disk(sparse.local) == {"mine"}
    (worktree / STUCK).write_text("both\n")
    git(worktree, "--literal-pathspecs", "add", STUCK)
    (worktree / "kept").mkdir()
    (worktree / "kept/a").write_text("edited")
    sparse.run("continue")
    head = sparse.backports()[0].head
    assert_is_whole(sparse, head)
    assert (sparse.read(head, STUCK), sparse.read(head, "kept/a")) == ("both\n", "edited")


def test_a_proposal_and_kept_paths(sparse):
    sparse.configure('[backport.conflicts]\nkeep = ["big/a", "big/new"]')
    assert "kept" not in on_disk(open_pick(sparse, "--use-proposal"))
    sparse.run("continue")
    head = sparse.backports()[0].head
    assert (sparse.read(head, STUCK), sparse.read(head, "big/a")) == ("main\nrelease\n", "1")
    assert sparse.files(head) == {"mine/a", STUCK, "big/a", "kept/a"}


def test_a_generator_sees_every_file(sparse):
    sparse.configure(f"""[backport.conflicts.generated]\n"stuck.txt" = "cat big/a kept/a > '{STUCK}'" """)
    open_pick(sparse, "--regenerate")
    sparse.run("continue")
    assert sparse.read(sparse.backports()[0].head, STUCK) == "21" and on_disk(sparse.local) == {"mine"}


def test_a_forward_merge(sparse):
    sparse.commit("main", "Diverge", {STUCK: "main\nnext\n", "other/own": "1"})
    sparse.commit("rel-1.24", "Fix", {STUCK: "fixed\nnext\n", "big/a": "2", "big/new": "1", "big/gone": None})
    worktree = Path(sparse.json("resolve", *RELEASE, "--into", "main")["worktree"])
    assert on_disk(worktree) == {"mine", "far"} and "<<<<<<<" in (worktree / STUCK).read_text()
    (worktree / STUCK).write_text("both\n")
    sparse.run("continue")
    assert_is_whole(sparse, sparse.backports("main")[0].head)
