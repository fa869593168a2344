"""A change to code that is in another file on the release."""

from conflicts.conflicting import failed, planned, proposed


def function(name, check="value"):
    guard = f"    if not {check}:\n        raise ValueError('{name} needs a value')\n"
    return f"def {name}(value):\n{guard}    return value\n\n\n"


FILLER = "".join(f"constant_{number} = {number}\n" for number in range(60))


def start(world, files):
    world.commit("main", "Base", files)
    world.branch("rel-1.24")


def test_each_hunk_goes_to_the_file_that_has_its_code(world):
    start(world, {"a.py": function("read") + FILLER, "b.py": function("write") + FILLER})
    world.commit(
        "main", "Gather", {"a.py": FILLER, "b.py": FILLER, "io.py": function("read") + function("write")}
    )
    fixed = function("read", "value.ok") + function("write", "value.ok")
    item = planned(world, world.commit("main", "Fix", {"io.py": fixed}))
    assert proposed(world, item) == {
        "io.py": None,
        "a.py": function("read", "value.ok") + FILLER,
        "b.py": function("write", "value.ok") + FILLER,
    }
    assert "complete" not in failed(item)


def test_code_that_moved_into_a_file_that_the_release_has(world):
    start(world, {"a.py": function("read") + FILLER, "b.py": FILLER})
    world.commit("main", "Move", {"a.py": FILLER, "b.py": function("read") + FILLER})
    item = planned(world, world.commit("main", "Fix", {"b.py": function("read", "value.ok") + FILLER}))
    assert proposed(world, item) == {"b.py": FILLER, "a.py": function("read", "value.ok") + FILLER}


def test_a_copy_is_not_changed_and_the_part_that_is_left_out_is_named(world):
    start(world, {"a.py": function("read") + FILLER})
    world.commit("main", "Copy", {"a.py": function("read"), "copy.py": function("read")})
    fix = world.commit("main", "Fix", {"copy.py": function("read", "value.ok"), **world.core(l5="x")})
    item = planned(world, fix)
    assert proposed(world, item) == {"copy.py": None}
    assert failed(item)["complete"] == "it leaves out 1 line of the change to copy.py"


def test_no_proposal_that_leaves_out_the_whole_fix(world):
    world.commit("main", "Add", {"new.py": function("read")})
    assert planned(world, world.commit("main", "Fix", {"new.py": function("read", "ok")}))["proposal"] is None
