"""A change that was picked is present only while the branch still has it."""

import pytest
from world import git, rows

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
GUARD = "line 5\nif pointer is None:\n    return early"


def ship(world, title, *commits, method="rebase", **details):
    pull = world.land(title, *commits, **details)
    world.pick()
    world.merge(world.backports()[0], method)
    return pull


def edit(world, branch, old, new):
    text = world.read(branch, "core.txt")
    assert old in text
    return {"core.txt": text.replace(old, new)}


def not_picked(world):
    [release] = world.json("audit", *RELEASE, code=None)["releases"]
    return [finding["pr"] for finding in release["findings"] if finding["kind"] == "not-picked"]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.parametrize("fixed", ["fixed", GUARD], ids=["changed line", "added lines"])
def test_an_undo_by_hand_among_other_changes(world, method, fixed):
    ship(world, "Fix it", world.core(l5=fixed), method=method)
    files = {"core.txt": world.read(REL, "core.txt").replace(fixed, "line 5").replace("line 30", "tuned")}
    undo = world.commit(REL, "Stabilise the release", {**files, "other.py": "other()\n"})
    [item] = world.report(command="plan")["items"]
    assert item["status"] == "skipped" and undo[:10] in item["reason"]
    assert not_picked(world) == [1]
    assert 1 not in [entry["pr"] for entry in world.json("notes", *RELEASE)["entries"]]
    assert world.plan(1) == {1: "clean"}


@pytest.mark.parametrize(
    ("old", "new", "others"),
    [
        ("if pointer is None:\n    return early", "check(pointer)", {}),
        (
            "if pointer is None:\n    return early\n",
            "",
            {"guard.py": "  if pointer is None:\n   return early\n"},
        ),
        (f"line 4\n{GUARD}\nline 6\n", "", {}),
    ],
    ids=["rewritten", "moved", "deleted with the code around it"],
)
def test_later_work_on_the_same_lines_is_no_removal(world, old, new, others):
    ship(world, "Guard the pointer", world.core(l5=GUARD))
    world.commit(REL, "Refactor", edit(world, REL, old, new) | others)
    assert world.plan() == {1: "present"}


def test_a_later_pick_may_replace_a_workaround(world):
    ship(world, "Work around it", world.core(l5=GUARD))
    ship(world, "Fix it properly", edit(world, "main", GUARD, "line 5") | {"proper.py": "proper()\n"})
    assert set(world.plan().values()) == {"present"}


@pytest.mark.parametrize(
    "path", ["changelog/12.bugfix.rst", "changelog.d/12.fixed", "tests/test_fix.py", "docs/fix.md"]
)
def test_a_release_may_delete_fragments_tests_and_docs(world, path):
    ship(world, "Fix it", world.core(l5="fixed") | {path: "one\ntwo\nthree\nfour\n"})
    world.commit(REL, "Prepare the release", {path: None})
    assert world.plan() == {1: "present"}


def test_a_partial_undo_needs_a_person_until_it_is_dismissed(world):
    pull = ship(world, "Fix both", world.core(l5="fixed") | {"lock.py": "lock()\nunlock()\n"})
    world.commit(REL, "Does not build", {"lock.py": None})
    [item] = world.report(code=1)["items"]
    assert (item["status"], item["needs_person"]) == ("skipped", True)
    assert world.json("where", 1)["releases"][0]["status"] == "partial"
    assert not_picked(world) == [1]
    world.label(pull, "backport-skip:1.24")
    assert world.pick() == {1: "skipped"}


@pytest.mark.parametrize("method", ["squash", "merge"])
@pytest.mark.parametrize("run_before_merging", [False, True])
def test_a_merge_that_takes_the_other_side(world, method, run_before_merging):
    world.land("Other", {"a": "1"})
    world.land("Fix it", world.core(l5="fixed") | {"lock.py": "lock()\n"})
    world.pick()
    [pull] = world.backports()
    world.commit(REL, "Hotfix", world.core(REL, l5="hotfix"))
    clone = world.fresh("--branch", pull.head)
    git(clone, "merge", "-q", "--no-edit", "-X", "theirs", f"origin/{REL}")
    git(clone, "push", "-q")
    if run_before_merging:
        assert world.pick(code=1) == {1: "queued", 2: "skipped"}
        assert [row[1] for row in rows(pull)] == ["#1"]
    world.merge(pull, method)
    assert world.plan(code=1)[2] != "present"
    assert not_picked(world) == [2]


def test_a_merge_that_combines_both_sides(world):
    world.land("Fix it", world.core(l5="fixed"))
    world.pick()
    [pull] = world.backports()
    world.commit(REL, "Hotfix", world.core(REL, l5="hotfix"))
    clone = world.fresh("--branch", pull.head)
    git(clone, "merge", "-q", f"origin/{REL}", check=False)
    (clone / "core.txt").write_text(world.core(REL, l5="fixed, with the hotfix")["core.txt"])
    git(clone, "commit", "-qam", "Merge the release")
    git(clone, "push", "-q")
    assert world.pick() == {1: "queued"}


def test_a_pick_that_was_amended_to_half_can_still_be_dropped(world):
    world.land("Fix both", {"a.py": "first()\n", "b.py": "second()\n"})
    world.pick()
    [pull] = world.backports()
    [pick] = world.commits(pull)
    world.branch(pull.head, REL)
    world.commit(pull.head, pick.message, {"a.py": "first()\n"})
    assert world.pick(code=1) == {1: "skipped"}
    world.run("drop", 1, *RELEASE)
    assert world.files(pull.head) == set()


@pytest.mark.parametrize("title", ['Revert "Guard the pointer"', "Back it out"])
@pytest.mark.parametrize("shipped", range(4))
@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.sampled(every=5)
def test_any_sequence_of_on_and_off_ends_as_the_source_does(world, title, shipped, count):
    for index in range(count):
        is_on = index % 2 == 0
        files = edit(world, "main", *(("line 5\n", GUARD + "\n") if is_on else (GUARD, "line 5")))
        world.land("Guard the pointer" if is_on else title, files)
        if index < shipped or index == count - 1:
            world.pick()
            for pull in world.backports():
                world.merge(pull)
    assert world.read(REL, "core.txt") == world.read("main", "core.txt")
    assert "clean" not in world.plan().values()
    assert not_picked(world) == []


def test_a_revert_is_not_picked_after_its_reapplication(world):
    world.land("Guard the pointer", world.core(l5=GUARD), labels=[])
    revert = world.land('Revert "Guard the pointer"', edit(world, "main", GUARD, "line 5"), labels=[])
    reland = world.land("Guard the pointer again", world.core(l5=GUARD), labels=[])
    world.pick(reland.number)
    world.label(revert, "release:1.24")
    assert world.pick()[revert.number] != "clean"
    world.merge(world.backports()[0])
    assert world.pick() == {revert.number: "skipped"}


@pytest.mark.parametrize("title", ['Revert "Guard the pointer"', "Back it out"])
def test_a_revert_from_before_the_branch_point(world, title):
    world.land("Guard the pointer", world.core(l5=GUARD))
    world.land(title, edit(world, "main", GUARD, "line 5"), labels=[])
    world.branch(REL)
    [item] = world.report(command="plan")["items"]
    assert item["status"] == "skipped" and "#2 undoes it" in item["reason"]
    assert world.json("where", 1)["releases"][0]["status"] == "reverted"


def on_off_on(world, title, extra, *flags):
    """A shipped fix, its labelled revert, and a labelled reapplication with `extra` files."""
    ship(world, "Guard the pointer", world.core(l5=GUARD))
    revert = world.land(title, edit(world, "main", GUARD, "line 5"))
    if flags:
        world.pick(*flags)
    return revert, world.land("Guard it again", edit(world, "main", "line 5\n", GUARD + "\n") | extra)


@pytest.mark.parametrize("mode", ["batch", "each"])
@pytest.mark.parametrize("title", ['Revert "Guard the pointer"', "Back it out"])
def test_a_reapplication_that_adds_a_test_never_loses_the_fix(world, title, mode):
    on_off_on(world, title, {"tests/test_guard.py": "check_guard()\n"})
    for _ in range(2):
        world.pick("--mode", mode)
        for pull in world.backports():
            world.merge(pull)
        assert world.at(REL).tree == world.at("main").tree


def test_a_revert_in_a_pull_of_its_own_needs_a_person_once_the_fix_is_back(world):
    revert, reland = on_off_on(world, "Back it out", {}, "--mode", "each")
    items = {item["pr"]: item for item in world.report("--mode", "each", code=1)["items"]}
    assert "do not merge it alone" in items[revert.number]["warnings"][0]
    assert items[reland.number]["status"] == "skipped"


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_an_undo_of_a_fix_that_only_reorders_lines(world, method):
    ship(world, "Lock first", world.core(l5="line 6", l6="line 5"), method=method)
    world.commit(REL, "Stabilise", world.core(REL, l5="line 5", l6="line 6", l30="tuned"))
    assert world.plan() == {1: "skipped"}


def test_an_undo_where_the_release_has_another_file_name(world):
    text = world.read("main", "core.txt")
    world.commit("main", "Move the core", {"core.txt": None, "moved.txt": text})
    ship(world, "Fix it", {"moved.txt": text.replace("line 5\n", "fixed\n")}, method="squash")
    world.commit(REL, "Stabilise", {"core.txt": text, "other.py": "other()\n"})
    assert world.plan() == {1: "skipped"}


def test_a_large_test_does_not_hide_the_undo_of_the_code(world):
    test = "".join(f"check({n});\n" for n in range(50))
    ship(world, "Fix it", world.core(l5="fixed") | {"src/WorkerTest.java": test})
    world.commit(REL, "Stabilise", world.core(REL, l5="line 5"))
    assert world.plan() == {1: "skipped"}


def test_a_part_that_the_source_deleted_too_is_not_missed(world):
    block = "hook {0} do\n  on_start do\n    set {0}\n  end\nend\n".format
    old = block("a") + block("b")
    for branch in ("main", REL):
        world.commit(branch, "Add hooks", {"hooks.rb": old})
    ship(world, "Load safely", {"hooks.rb": old + block("safe"), "load.rb": "safe_load\nor_raise\n"})
    world.commit("main", "Rework the hooks", {"hooks.rb": old + block("c") + block("d")})
    world.commit(REL, "Remove a needless hook", {"hooks.rb": old})
    assert world.plan() == {1: "present"}


def test_a_partial_undo_stays_one_when_the_source_reverts_the_whole(world):
    ship(world, "Fix both", world.core(l5="fixed") | {"lock.py": "lock()\nunlock()\n"})
    world.commit(REL, "Does not build", {"lock.py": None})
    world.land("Back it out", world.core(l5="line 5") | {"lock.py": None}, labels=[])
    assert world.plan(code=None) == {1: "skipped"}
