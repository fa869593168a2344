"""`resolve`, `continue`, `skip` and `abort`."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from world import git, rows


@pytest.fixture
def opened(world):
    """#2 conflicts, and #3 is blocked behind it. Gives the worktree."""
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Fine", {"a": "1"})
    world.land("Stuck", {**world.core(l5="main"), "new": "1\n"}, author="grace")
    world.land("Blocked", {"new": "2\n"})
    world.pick(code=1)
    return Path(world.json("resolve", 2, "--release", "1.24")["worktree"])


def settle(world, worktree, text="both"):
    (worktree / "core.txt").write_text(world.core(l5=text)["core.txt"])


def test_the_whole_way(world, opened):
    [pull] = world.backports()
    assert "|||||||" in (opened / "core.txt").read_text() and (opened / "a").exists()
    assert not git(world.local, "status", "--porcelain")
    assert "markers are left in core.txt" in world.run("continue", code=1).err
    settle(world, opened)
    assert world.json("resolve", 2, "--release", "1.24")["worktree"] == str(opened)
    (opened / "scratch.txt").write_text("mine")
    assert "scratch.txt" in world.run("continue", code=1).err
    (opened / "scratch.txt").unlink()

    world.run("continue", cwd=opened)

    _, resolved, _ = world.commits(pull)
    assert (
        resolved.author.name == "Grace" and f"from commit {world.pulls[2].merge_commit}" in resolved.message
    )
    assert "\nboth\n" in world.read(pull.head, "core.txt") and world.read(pull.head, "new") == "2\n"
    assert [row[1] for row in rows(pull)] == ["#1", "#2", "#3"] and not pull.draft and not opened.exists()

    world.commit("rel-1.24", "Moves on", {"z": "1"})
    world.pick("--rebuild")
    assert "\nboth\n" in world.read(pull.head, "core.txt") and "z" in world.files(pull.head)


def test_commits_that_the_person_made_stay(world, opened):
    settle(world, opened)
    git(opened, "commit", "-qam", "My own words")
    (opened / "more").write_text("1")
    git(opened, "add", "more")
    git(opened, "commit", "-qm", "And more")
    world.run("continue")
    commits = world.commits(world.backports()[0])
    assert [commit.subject for commit in commits[1:3]] == ["My own words", "And more"]
    assert commits[1].author.name == "Grace" and "cherry picked from" in commits[1].message


def test_the_branch_moves_meanwhile(world, opened):
    [pull] = world.backports()
    settle(world, opened)
    world.land("Scheduled", {"b": "1"})
    world.pick(code=1, cwd=world.fresh())
    world.commit(pull.head, "A colleague", world.core(pull.head, l5="colleague"))
    assert "moved meanwhile" in world.run("continue", code=1).out
    assert all(side in (opened / "core.txt").read_text() for side in ("both", "colleague"))
    settle(world, opened, "all three")
    world.run("continue")
    assert "all three" in world.read(pull.head, "core.txt") and world.files(pull.head) == {"a", "b", "new"}
    assert len(rows(pull)) == 4


def test_work_survives_a_refused_push(world, opened):
    settle(world, opened)
    git(world.local, "config", "remote.origin.pushurl", str(world.root / "nowhere"))
    world.run("continue", code=3)
    world.run("abort", code=1)
    git(world.local, "config", "--unset", "remote.origin.pushurl")
    world.run("continue")
    assert "\nboth\n" in world.read(world.backports()[0].head, "core.txt")


@pytest.mark.parametrize("command", ["abort", "skip"])
def test_work_is_deleted_only_by_force(world, opened, command):
    settle(world, opened)
    assert "--force" in world.run(command, code=1).err and opened.exists()
    world.run(command, "--force", code=None)
    assert not opened.exists() and "No conflict is open" in world.run("continue", code=2).err
    assert world.plan(code=1)[2] == ("skipped" if command == "skip" else "conflict")


def test_an_untouched_or_deleted_worktree_needs_no_force(world, opened):
    world.run("abort")
    world.run("resolve", 2, "--release", "1.24")
    shutil.rmtree(opened)
    assert "is gone" in world.run("continue", code=2).err
    world.run("abort")
    assert "does not conflict" in world.run("resolve", 1, "--release", "1.24", code=2).err


def test_a_conflict_without_markers_needs_a_decision(world):
    world.commit("rel-1.24", "Remove it", {"core.txt": None})
    world.land("Edit", {**world.core(l5="main"), "a": "1"})
    worktree = world.json("resolve", 1, "--release", "1.24", "--offline")["worktree"]
    assert "not resolved yet: core.txt" in world.run("continue", code=1).err
    git(worktree, "rm", "-q", "core.txt")
    world.run("continue")
    assert git(world.local, "ls-tree", "--name-only", "backport/rel-1.24-round-1") == "a"


def test_each_conflicting_commit_in_turn_with_its_proposal(world):
    world.land("Neighbours", world.core(l5="main", l25="main"), labels=[])
    world.land("Two", world.core(l6="one"), world.core(l6="one", l26="two"), method="rebase")
    world.run("resolve", 2, "--release", "1.24", "--use-proposal")
    said = world.run("continue", code=1).out
    assert "next commit conflicts too" in said
    world.run(*shlex.split(said.partition("Take it:  backport")[2].partition("\n")[0]))
    world.run("continue")
    assert (
        world.read(world.backports()[0].head, "core.txt")
        == world.core("rel-1.24", l6="one", l26="two")["core.txt"]
    )


def test_generated_files_are_rebuilt_only_on_request(world):
    for branch in ("rel-1.24", "main"):
        sha = world.commit(branch, f"On {branch}", {"lock": f"{branch}\n", "VERSION": f"{branch}\n"})
    command = f"{sys.executable} -c \\\"open('lock', 'w').write('rebuilt')\\\""
    world.configure(f'[backport.conflicts]\nkeep = ["VERSION"]\ngenerated = {{lock = "{command}"}}')
    worktree = Path(world.json("resolve", sha, "--release", "1.24")["worktree"])
    assert (worktree / "lock").read_text() == "rel-1.24\n"
    world.run("continue", code=1)
    world.run("resolve", sha, "--release", "1.24", "--regenerate")
    world.run("continue")
    assert [world.read(world.backports()[0].head, name) for name in ("lock", "VERSION")] == [
        "rebuilt",
        "rel-1.24\n",
    ]


def test_several_open_conflicts_are_told_apart(world, opened):
    world.branch("rel-1.23", "rel-1.24")
    assert world.json("resolve", 2)["worktree"] == str(opened)
    world.run("resolve", 2, "--release", "1.23", cwd=opened)
    assert "Several conflicts" in world.run("abort", 2, code=2).err
    assert "not open" in world.run("abort", 3, code=2).err
    world.run("abort", "--release", "1.24")
    assert not opened.exists()
    world.run("abort")
