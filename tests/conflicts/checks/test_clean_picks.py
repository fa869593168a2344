"""Warnings about picks that apply."""

import pytest

PYTHON = ("lib.py", "def parse_mode():\n    pass\n")


def missing(world, *pulls):
    items = world.report(*(pull.number for pull in pulls), command="plan")["items"]
    return {symbol["name"]: symbol["introduced_by"]["pr"] for symbol in items[-1]["missing_symbols"]}


@pytest.mark.parametrize(
    ("library", "user"),
    [
        (PYTHON, ("app.py", "x = parse_mode()\n")),
        (PYTHON, ("app.py", "from lib import parse_mode\n")),
        (("lib.go", "func parse_mode() {}\n"), ("app.go", "func run() { parse_mode() }\n")),
        (("lib.h", "struct parse_mode {};\n"), ("app.cc", "void f(const parse_mode& m);\n")),
        (("lib.rs", "fn parse_mode() {}\n"), ("app.rs", "fn f<'a>(x: &'a u8) { parse_mode() }\n")),
        (("lib.zz", "proc parse_mode\n"), ("app.zz", "call parse_mode\n")),
    ],
)
def test_a_name_that_only_the_source_has_is_reported_with_its_origin(world, library, user):
    origin = world.land("Add", dict([library]))
    world.land("Use it too", {f"other{library[0][3:]}": "parse_mode()\n"})
    assert missing(world, world.land("Use", dict([user]))) == {"parse_mode": origin.number}


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "x = 1  # parse_mode\n"},
        {"app.py": 'x = "parse_mode"\n'},
        {"app.c": "/* see\n parse_mode */\n"},
        {"app.zz": "This one uses parse_mode later.\n"},
        {"README.md": "Call parse_mode()\n"},
        {"app.py": "def parse_mode():\n    return parse_mode()\n"},
        {"app.py": "never_seen_before()\n"},
    ],
)
def test_comments_prose_and_the_picks_own_names_do_not_count(world, files):
    world.land("Add", dict([PYTHON]))
    assert missing(world, world.land("Use", files)) == {}


def test_a_line_added_inside_an_old_docstring_is_prose(world):
    world.commit("main", "App", {"app.py": '"""\nOld.\n"""\n'})
    world.branch("rel-1.24")
    world.land("Add", dict([PYTHON]))
    assert missing(world, world.land("Use", {"app.py": '"""\nOld.\nSee parse_mode\n"""\n'})) == {}


def test_an_earlier_pick_provides_the_name(world):
    origin = world.land("Add", dict([PYTHON]))
    assert missing(world, origin, world.land("Use", {"app.py": "parse_mode()\n"})) == {}


@pytest.mark.parametrize(("text", "reported"), [(PYTHON[1], False), ("# parse_mode is to come\n", True)])
def test_the_release_may_have_the_name_anywhere_in_its_code(world, text, reported):
    world.commit("rel-1.24", "Own", {"far/away.py": text})
    world.land("Add", dict([PYTHON]))
    assert bool(missing(world, world.land("Use", {"app.py": "parse_mode()\n"}))) == reported


def test_the_origin_is_found_through_a_rename_in_a_partial_clone(world):
    origin = world.land("Add", dict([PYTHON]))
    world.land("Move", {"lib.py": None, "pkg/lib.py": PYTHON[1]})
    use = world.land("Use", {"app.py": "parse_mode()\n"})
    clone = world.fresh("--filter=blob:none", "--no-checkout")
    [item] = world.report(use.number, command="plan", cwd=clone)["items"]
    assert item["missing_symbols"][0]["introduced_by"]["pr"] == origin.number


@pytest.mark.parametrize(("line", "warned"), [("l5", True), ("l30", False)])
def test_a_pick_that_is_clean_only_through_union_gets_a_warning(world, line, warned):
    world.commit("rel-1.24", "Own", {".gitattributes": "core.txt merge=union\n", **world.core(l5="ours")})
    [item] = world.report(world.land("Fix", world.core(**{line: "theirs"})).number, command="plan")["items"]
    assert (item["status"], any("merge=union" in warning for warning in item["warnings"])) == (
        "clean",
        warned,
    )
