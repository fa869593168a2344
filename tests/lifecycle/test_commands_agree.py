"""Every command gives the same answer to "does this release have this change?"."""

from pathlib import Path

import pytest

RELEASE = ("--release", "1.24")


def resolve_and_squash(world, pull, release="1.24"):
    """Resolve a PR's conflict to lines that neither side has, and squash the backport PR."""
    branch = f"rel-{release}"
    worktree = Path(world.json("resolve", pull.number, "--release", release)["worktree"])
    (worktree / "core.txt").write_text(world.core(branch, l5="unlike either")["core.txt"])
    world.run("continue")
    [backport] = world.backports(branch)
    world.merge(backport)


def findings(world):
    [release] = world.json("audit", *RELEASE, code=None)["releases"]
    return [(finding["kind"], finding["pr"]) for finding in release["findings"]]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_pick_that_was_resolved_and_then_squashed(world, method):
    world.commit("rel-1.24", "Update the version", world.core(l5="release"))
    stuck = world.land("Close the socket on errors", world.core(l5="main"), method=method)
    resolve_and_squash(world, stuck)

    assert world.plan() == {1: "present"}
    [place] = world.json("where", 1)["releases"]
    assert place["status"] == "present"
    [release] = world.json("status")["releases"]
    assert [item["status"] for item in release["items"]] == ["present"]
    assert [entry["pr"] for entry in world.json("notes", *RELEASE)["entries"]] == [None, 1]
    assert findings(world) == []

    fix = world.land("Fix a regression from #1", {"fix.txt": "fixed\n"}, labels=[])
    assert findings(world) == [("missed-fix", fix.number)]


def test_audit_sees_a_resolved_pick_on_the_next_release(world):
    world.branch("rel-1.25")
    world.commit("rel-1.25", "Update the version", world.core(l5="release"))
    pull = world.land("Close the socket on errors", world.core(l5="main"))
    world.pick()
    world.merge(world.backports()[0])
    assert findings(world) == [("not-forward-ported", pull.number)]

    resolve_and_squash(world, pull, "1.25")
    assert [place["status"] for place in world.json("where", 1)["releases"]] == ["present", "present"]
    assert findings(world) == []


def test_a_fix_whose_pick_would_be_empty(world):
    world.land("Add a cache", {"cache.py": "get()\n"})
    world.pick()
    world.merge(world.backports()[0])
    # The source has the added line twice and the release only once, so counting lines would miss it.
    world.commit("main", "Unrelated", world.core(l30="close()"))
    fix = world.land("Fix a regression from #1", world.core(l5="close()", l6="flush()"), labels=[])
    assert findings(world) == [("missed-fix", fix.number)]

    world.commit("rel-1.24", "Update the version", world.core("rel-1.24", l5="close()"))
    world.commit("rel-1.24", "Update the version again", world.core("rel-1.24", l6="flush()"))
    assert world.plan(fix.number) == {fix.number: "present"}
    assert findings(world) == []
