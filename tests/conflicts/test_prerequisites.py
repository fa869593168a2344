"""`needs` and `suspects`."""

from world import git


def explain(world, pull, *args):
    return world.report(pull.number, *args, command="plan", code=1)["items"][-1]


def numbers(changes):
    return [change["pr"] for change in changes]


def test_needs_names_the_writers_of_the_lines_and_not_all_who_touched_the_file(world):
    first = world.land("First", world.core(l5="one"))
    world.land("Far away", world.core(l30="other"))
    second = world.land("Second", world.core(l5="two", l6="six"))
    fix = world.land("Fix", world.core(l5="three"))
    item = explain(world, fix)
    assert [(need["pr"], need["lines"]) for need in item["needs"]] == [(first.number, 2), (second.number, 4)]
    assert item["suspects"] == []


def test_the_search_recurses_into_other_files(world):
    adds = world.land("Add", {"util.txt": "a\n"})
    both = world.land("Both", {"util.txt": "b\n", **world.core(l5="one")})
    assert numbers(explain(world, world.land("Fix", world.core(l5="two")))["needs"]) == [
        adds.number,
        both.number,
    ]


def test_a_change_that_was_undone_is_left_out(world):
    needed = world.land("Needed", world.core(l6="six"))
    world.land("Try", world.core(l4="attempt"))
    world.land("Undo", world.core(l4="line 4"))
    assert numbers(explain(world, world.land("Fix", world.core(l5="five")))["needs"]) == [needed.number]


def test_deleted_lines_are_traced(world):
    deletes = world.land("Delete", {"core.txt": world.read("main", "core.txt").replace("line 6\n", "")})
    assert numbers(explain(world, world.land("Fix", world.core(l5="five")))["needs"]) == [deletes.number]


def test_lines_are_followed_through_a_rename_that_is_not_needed(world):
    before = world.land("Before", world.core(l5="one"))
    text = world.read("main", "core.txt")
    world.land("Move", {"core.txt": None, "lib/moved.txt": text})
    fix = world.land("Fix", {"lib/moved.txt": text.replace("one", "two")})
    assert numbers(explain(world, fix)["needs"]) == [before.number]


def test_earlier_picks_and_what_the_release_holds_are_not_needed_again(world):
    held = world.land("Held already by the release", world.core(l5="one"))
    world.commit("rel-1.24", f"Held\n\n(cherry picked from commit {held.merge_commit})", world.core())
    taken = world.land("Taken", world.core(l5="two"))
    lacking = world.land("Lacking", world.core(l5="three"))
    fix = world.land("Fix", world.core(l5="four"))
    assert numbers(explain(world, fix, taken.number)["needs"]) == [lacking.number]


def test_a_pull_request_of_several_commits_needs_what_any_of_them_needs(world):
    one, two = world.land("One", world.core(l5="a")), world.land("Two", world.core(l20="b"))
    fix = world.land("Fix", world.core(l5="c"), world.core(l5="c", l20="d"), method="rebase")
    assert numbers(explain(world, fix)["needs"]) == [one.number, two.number]


def test_with_no_set_the_suspects_come_from_both_branches(world):
    own = world.commit("rel-1.24", "Hotfix", world.core(l5="hotfix"))
    world.commit("rel-1.24", "Elsewhere", world.core("rel-1.24", l30="x"))
    rewrite = world.land("Rewrite", world.core(l5="one"))
    item = explain(world, world.land("Fix", world.core(l5="two")))
    assert item["needs"] == []
    assert [suspect["commit"] for suspect in item["suspects"]] == [rewrite.merge_commit, own]


def test_trial_merges_leave_no_objects_behind(world):
    for n in range(6):
        last = world.land(f"Step {n}", world.core(l5=f"v{n}", **{f"l{10 + 3 * n}": "x"}))
    world.commit("rel-1.24", "Own", world.core("rel-1.24", l39="own"))
    assert len(explain(world, last)["needs"]) == 5
    trees = git(world.local, "fsck", "--unreachable").count(" tree ")
    assert trees <= 3  # the pick itself, its proposal and the empty tree


def test_a_lead_whose_blob_the_clone_lacks_does_not_fail_the_plan(world):
    world.commit("main", "Base", {"big": "a\n"})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Own", {"big": "b\n"})
    lead = world.commit("main", "Lead", {"big": "c\n", **world.core(l5="one")})
    fix = world.commit("main", "Fix", world.core(l5="two"))
    blob = git(world.path, "rev-parse", "main:big")
    (world.path / "objects" / blob[:2] / blob[2:]).unlink()
    plan = world.json("plan", fix, "--offline", "--branch", "rel-1.24", cwd=world.path, code=1)
    assert [each["commit"] for each in plan["releases"][0]["items"][0]["suspects"]] == [lead]
