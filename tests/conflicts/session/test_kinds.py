"""`resolve` on conflicts that have no markers, and what `continue` records."""

from pathlib import Path

import pytest
from world import git

RELEASE = ("--release", "1.24")


def point_submodule(world, branch, digit):
    clone = world.fresh("--branch", branch)
    git(clone, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},lib")
    git(clone, "commit", "-qm", f"Move the library to {digit}")
    git(world.path, "fetch", "-q", clone, f"{branch}:{branch}")
    return git(clone, "rev-parse", "HEAD")


def test_a_submodule_conflict(world):
    point_submodule(world, "main", "1")
    world.branch("rel-1.24")
    point_submodule(world, "rel-1.24", "3")
    fix = point_submodule(world, "main", "2")
    worktree = Path(world.json("resolve", fix, *RELEASE)["worktree"])
    refusal = world.run("continue", code=1).err
    assert "not resolved yet: lib" in refusal and "update-index" in refusal
    git(worktree, "update-index", "--add", "--cacheinfo", f"160000,{'2' * 40},lib")
    world.run("continue")
    assert git(world.path, "rev-parse", f"{world.backports()[0].head}:lib") == "2" * 40


def test_a_binary_conflict(world):
    world.commit("main", "Add", {"logo": "\0one\n<<<<<<< no marker\n"})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Differ", {"logo": "\0two\n<<<<<<< no marker\n"})
    fix = world.commit("main", "Fix", {"logo": "\0three"})
    worktree = Path(world.json("resolve", fix, *RELEASE)["worktree"])
    assert "not resolved yet: logo" in world.run("continue", code=1).err
    git(worktree, "checkout", "--theirs", "logo")
    world.run("continue")
    assert world.read(world.backports()[0].head, "logo") == "\0three"


@pytest.mark.parametrize("edited", [False, True])
def test_an_unchanged_proposal_is_recorded_as_such_and_not_reused(world, edited):
    world.commit("rel-1.24", "Differ", world.core(l5="line 5\nours"))
    world.branch("rel-1.23", "rel-1.24")
    fix = world.commit("main", "Fix", world.core(l5="line 5\ntheirs"))
    worktree = Path(world.json("resolve", fix, *RELEASE, "--use-proposal")["worktree"])
    if edited:
        (worktree / "core.txt").write_text(world.core("rel-1.24", l6="mine")["core.txt"])
    [item] = world.json("continue")["releases"][0]["items"]
    assert item["reason"] == ("resolved by hand" if edited else "resolved by a proposal, accepted unchanged")
    [pull] = world.backports()
    [commit] = world.commits(pull)
    recorded = (
        "by hand" if edited else "core.txt: both additions (low confidence, proposal accepted unchanged)"
    )
    assert f"Backport-Resolved: {recorded}\n" in commit.message

    world.branch("rel-1.24", pull.head)
    [item] = world.json("plan", fix, "--release", "1.23", code=1)["releases"][0]["items"]
    rule = "as resolved on rel-1.24" if edited else "both additions"
    assert (item["proposal"]["rules"], item["proposal"]["confidence"]) == ({"core.txt": rule}, "low")
