"""Which open conflict a REF, a branch or a release means."""

import json
from pathlib import Path

import pytest
from world import git

URL = "https://github.com/acme/widget"


def diverge(world, *branches):
    for branch in branches:
        world.branch(branch)
        world.commit(branch, "Diverge", world.core(l5="release", l20="release"))


def resolve(world, ref, branch="rel-1.24"):
    return Path(world.json("resolve", ref, "--branch", branch)["worktree"])


def found(world, *words):
    """The worktree that `abort` would remove, if any."""
    answer = world.json("abort", *words, "--dry-run", code=None)
    return Path(answer["worktree"]) if "worktree" in answer else None


def test_a_branch_must_match_exactly(world):
    diverge(world, "1.2", "11.2", "release/1.2")
    world.land("Stuck", world.core(l5="main"))
    worktree = resolve(world, 1, "1.2")
    for same in ("1.2", "origin/1.2", "refs/heads/1.2", "refs/remotes/origin/1.2"):
        assert found(world, "--branch", same) == worktree, same
        assert resolve(world, 1, same) == worktree, same
    for other in ("11.2", "release/1.2", "origin/release/1.2", "refs/heads/origin/1.2", "nowhere/1.2", "2"):
        for command in (["abort", "--force"], ["skip", "--force"], ["continue"]):
            assert "not open" in world.run(*command, "--branch", other, code=2).err
    assert worktree.exists()


def test_a_remote_that_is_named_like_a_folder_of_branches(world):
    diverge(world, "1.2", "release/1.2")
    world.land("Stuck", world.core(l5="main"))
    git(world.local, "remote", "add", "release", world.path)
    resolve(world, 1, "1.2")
    assert not found(world, "--branch", "release/1.2")


def test_branches_with_similar_names_get_a_worktree_each(world):
    diverge(world, "release/1.2", "release-1.2")
    world.land("Stuck", world.core(l5="main"))
    first = resolve(world, 1, "release/1.2")
    assert resolve(world, 1, "release-1.2") != first
    assert found(world, "--branch", "release/1.2") == first


def test_a_patch_release_with_its_own_branch_is_not_its_line(world):
    diverge(world, "rel-1.24", "rel-1.24.3")
    world.land("Stuck", world.core(l5="main"))
    world.run("resolve", 1, "--release", "1.24.3")
    assert not found(world, "--release", "1.24")
    on_the_line = Path(world.json("resolve", 1, "--release", "1.24.4")["worktree"])
    assert found(world, "--release", "1.24") == on_the_line


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.parametrize("opened_by", ["url", "sha"])
@pytest.mark.sampled(every=2)
def test_every_form_of_ref_names_the_same_conflict(world, method, opened_by):
    diverge(world, "rel-1.24")
    sha = world.land("Stuck", world.core(l5="main"), method=method).merge_commit
    other = world.land("Other", {"a": "1"}).merge_commit
    worktree = resolve(world, f"{URL}/pull/1" if opened_by == "url" else sha)
    by_number = ["1", "#1", "acme#1", "Acme/Widget#1", f"{URL}/pull/1", f"{URL}/pull/1/files"]
    by_commit = [sha, sha[:8], sha.upper(), f"{URL}/commit/{sha}", f"{sha}^..{sha}", "origin/main~1"]
    for ref in by_number + by_commit:
        assert found(world, ref) == worktree, ref
    for ref in ("1", sha):
        assert resolve(world, ref) == worktree, ref
    for ref in ("2", "11", other, f"{sha}^..{other}", "else/where#1", "https://github.com/else/where/pull/1"):
        assert not found(world, ref), ref


def test_a_number_is_no_prefix_of_another_number(world):
    diverge(world, "rel-1.24")
    pull = world.open("Stuck", world.core(l5="main"))
    pull.number = 12345678
    world.pulls = {pull.number: pull}
    world.merge(pull)
    worktree = resolve(world, 12345678)
    assert found(world, 12345678) == worktree
    assert not found(world, 1234567)


def test_two_commits_of_one_pull_request_are_two_conflicts(world):
    diverge(world, "rel-1.24")
    pull = world.land("Stuck", world.core(l5="a"), world.core(l5="a", l20="b"), method="merge")
    first, second = (resolve(world, sha) for sha in pull.landed[:2])
    assert first != second
    assert found(world, pull.landed[1]) == second
    assert "Several" in world.run("abort", 1, code=2).err


def test_a_session_of_an_earlier_release_is_found(world):
    diverge(world, "rel-1.24")
    sha = world.land("Stuck", world.core(l5="main")).merge_commit
    worktree = resolve(world, 1)
    [file] = world.local.glob(".git/worktrees/*/backport-resolve.json")
    stored = json.loads(file.read_text())
    for key in ("pr", "commits", "repositories"):
        del stored[key]
    file.write_text(json.dumps(stored))
    for ref in ("1", f"{URL}/pull/1", sha[:9]):
        assert found(world, ref) == worktree
        assert resolve(world, ref) == worktree


def test_a_number_in_another_source_repository_is_another_change(world):
    diverge(world, "rel-1.2")
    world.land("Stuck", world.core(l5="main"))
    worktree = resolve(world, 1, "rel-1.2")
    world.run("abort", 1, "--source-repo", "up/other", "--force", code=2)
    assert found(world, 1) == worktree
