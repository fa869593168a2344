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
        (PYTHON, ("app.py", 'x = getattr(module, "parse_mode")\n')),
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
        {"app.py": 'x = "call parse_mode"\n'},
        {"app.c": "/* see\n parse_mode */\n"},
        {"app.zz": "This one uses parse_mode later.\n"},
        {"README.md": "Call parse_mode()\n"},
        {"app.py": "def parse_mode():\n    return parse_mode()\n"},
        {"app.py": "parse_mode, rest = split()\n"},
        {"app.py": "for _, parse_mode in pairs:\n    pass\n"},
        {"app.py": "never_seen_before()\n"},
    ],
)
def test_comments_prose_and_the_picks_own_names_do_not_count(world, files):
    world.land("Add", dict([PYTHON]))
    assert missing(world, world.land("Use", files)) == {}


BODY = "".join(f"// {number}\n" for number in range(9))
PYTHON_BODY = BODY.replace("//", "#")
NEEDS = {  # the files of both branches, of the change that is left out, and of the pick
    "shutil": (
        {"app.py": PYTHON_BODY, "tool.py": "import shutil\n"},
        {"app.py": f"import shutil\n{PYTHON_BODY}"},
        {"app.py": f"import shutil\n{PYTHON_BODY}shutil.rmtree(out)\n"},
    ),
    "errors": (
        {"app.go": BODY, "tool.go": 'import "errors"\nvar e = errors.New()\n'},
        {"app.go": f'import "errors"\n{BODY}'},
        {"app.go": f'import "errors"\n{BODY}var f = errors.New()\n'},
    ),
    "clean": (
        {"pkg/util.py": "aa = 1\n", "tool.py": "def clean():\n    pass\n"},
        {"pkg/util.py": "aa = 1\ndef clean():\n    pass\n"},
        {"pkg/app.py": "from .util import aa, clean\n"},
    ),
    "render": (
        {"lib/view.ts": "export const aa = 1\n", "tool.ts": "render()\n"},
        {"lib/view.ts": "export const aa = 1\nexport function render() {}\n"},
        {"src/app.ts": "import { aa, render } from '../lib/view'\n"},
    ),
    "0002_coupon": (
        {"migrations/0001_initial.py": "needs = []\n"},
        {"migrations/0002_coupon.py": 'needs = ["0001_initial"]\n'},
        {"migrations/0003_index.py": 'needs = ["0002_coupon"]\n'},
    ),
    "8be2047c": (
        {"versions/orders.py": "revision = '3c1d90aa'\nparent = None\n"},
        {"versions/coupons.py": "revision = '8be2047c'\nparent = '3c1d90aa'\n"},
        {"versions/index.py": "revision = '51f6e3b9'\nparent = '8be2047c'\n"},
    ),
    "0002": (
        {"versions/orders.py": "revision = '0001'\n"},
        {"versions/coupons.py": "revision = '0002'\n"},
        {"versions/index.py": "parent = '0002'\n"},
    ),
    "fs": (
        {"app.js": BODY, "tool.js": "const fs = require('fs')\n"},
        {"app.js": f"\ufeffconst fs = require('fs')\n{BODY}"},
        {"app.js": f"\ufeffconst fs = require('fs')\n{BODY}fs.rm(out)\n"},
    ),
    "lib/retry.js": (
        {"src/app.js": BODY},
        {"lib/retry.js": "export default 1\n"},
        {"src/app.js": f"import again from '../lib/retry'\n{BODY}"},
    ),
    "pkg/retry.py": (
        {"pkg/util.py": "retry = 1\n"},
        {"pkg/retry.py": "aa = 1\n"},
        {"pkg/app.py": "from . import retry\n"},
    ),
    "net/retry.h": (
        {"net/io.c": "int io;\n"},
        {"net/retry.h": "int io;\n"},
        {"app.c": '#include "net/retry.h"\n'},
    ),
}


@pytest.mark.parametrize("name", NEEDS)
def test_an_import_or_a_name_in_a_string_is_reported_until_its_origin_is_picked(world, name):
    shared, left_out, picked = NEEDS[name]
    world.commit("main", "Base", shared)
    world.branch("rel-1.24")
    origin = world.land("Add", left_out)
    use = world.land("Use", picked)
    assert missing(world, use) == {name: origin.number}
    assert missing(world, origin, use) == {}


def test_a_library_that_the_source_only_used_first_is_not_missing(world):
    world.land("Add", {"tool.py": "import shutil\nshutil.rmtree(one)\n"})
    assert missing(world, world.land("Use", {"app.py": "import shutil\nshutil.rmtree(two)\n"})) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_new_version_number_is_a_conflict_however_the_file_is_saved(world, encoding):
    world.commit("main", "Base", {"VERSION": "1.24.0\r\n".encode(encoding)})
    world.branch("rel-1.24")
    bump = world.land("Fix", {"VERSION": "1.25.0\r\n".encode(encoding)})
    [item] = world.report(bump.number, command="plan", code=1)["items"]
    assert item["warnings"] == ["it changes the release's version number in VERSION"]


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


@pytest.mark.parametrize(("line", "status"), [("l5", "conflict"), ("l30", "clean")])
def test_a_pick_whose_lines_union_doubles_is_a_conflict(world, line, status):
    world.commit("rel-1.24", "Own", {".gitattributes": "core.txt merge=union\n", **world.core(l5="ours")})
    fix = world.land("Fix", world.core(**{line: "theirs"}))
    assert world.plan(code=None) == {fix.number: status}


def test_union_may_keep_the_additions_of_both(world):
    text = world.read("main", "core.txt")
    world.commit("rel-1.24", "Own", {".gitattributes": "core.txt merge=union\n", "core.txt": text + "ours\n"})
    assert world.plan(world.land("Fix", {"core.txt": text + "theirs\n"}).number) == {1: "clean"}


def test_a_change_does_not_go_into_a_file_that_only_looks_like_its_own(world):
    licence = "".join(f"# line {n} of the licence\n" for n in range(12))
    world.land("Add alpha", {"alpha.py": f"{licence}NAME = 'alpha'\n"}, labels=[])
    world.land("Fix alpha", {"alpha.py": f"import os\n{licence}NAME = 'alpha'\n"})
    world.land("Add beta", {"beta.py": f"{licence}NAME = 'beta'\n"})
    for first in ("clean", "queued"):
        assert world.pick(code=1) == {2: "conflict", 3: first}
    assert "import" not in world.read(world.backports()[0].head, "beta.py")
