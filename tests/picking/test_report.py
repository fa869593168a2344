"""A field of the JSON explains every exit code 1."""


def flags(report):
    return report["stale"], report["needs_person"], [item["needs_person"] for item in report["items"]]


def test_nothing_is_flagged_when_all_is_well(world):
    world.land("Fine", {"a": "1"})
    assert flags(world.report()) == (False, False, [False])


def test_a_conflict(world):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Fine", {"a": "1"})
    world.land("Stuck", world.core(l5="main"))
    assert flags(world.report(code=1)) == (False, True, [False, True])


def test_a_work_branch_that_conflicts_with_the_release(world):
    world.land("Fine at first", world.core(l5="main"))
    world.pick()
    world.commit("rel-1.24", "Hotfix", world.core(l5="hotfix"))
    assert flags(world.report(code=1)) == (True, True, [False])


def test_a_drop_that_cannot_be_done(world):
    base = world.land("Base", world.core(l5="one"))
    world.land("Above", world.core(l5="two"))
    world.pick()
    report = world.report(base.number, command="drop", code=1)
    assert [item["status"] for item in report["items"]] == ["queued", "queued"]
    assert flags(report) == (False, True, [True, False])


def test_a_rebuild_that_is_refused(world):
    world.land("Fine", {"a": "1"})
    world.pick()
    world.commit(world.backports()[0].head, "By hand", world.core(l5="mine"), "grace")
    world.commit("rel-1.24", "Hotfix", world.core(l5="hotfix"))
    assert flags(world.report("--rebuild", code=1)) == (False, True, [])


def test_a_usage_error_in_one_release_after_a_write_for_another(world):
    world.land("Fine", {"a": "1"})
    done, failed = world.json("pick", "--release", "1.24", "--release", "9.9", code=1)["releases"]
    assert done["writes"]
    assert (done["needs_person"], failed["needs_person"]) == (False, True)
    assert "9.9" in failed["error"]["message"]
