"""Proposals in which the pick and the release's own edits do not go together."""

import pytest
from conflicts.conflicting import failed, text_conflict

from backport.conflicts.formats.imports import doubled_imports


@pytest.mark.parametrize(
    ("path", "frame", "base", "ours", "theirs", "detail"),
    [
        (
            "a.c",
            "void f() {|%s|}",
            "\tdone();",
            "\tdone();|\tfree(p);",
            "\tfree(p);|\tdone(1);",
            "add `free(p)`",
        ),
        (
            "a.go",
            "package a|func f() {|%s|}",
            "\ta()",
            "\tdefer mu.Unlock()|\ta(1)",
            "\ta()|\tmu.Unlock()",
            "add `mu.Unlock()`",
        ),
        ("a.json", '{|%s| "z": 0|}', ' "a": 1,', ' "c": 5,| "a": 3,', ' "a": 1,| "c": 4,', "add `c`"),
        ("a.yml", "top:|%s", "  a: 1", "  c: 5|  a: 3", "  a: 1|  c: 4", "add `c`"),
        ("a.py", "def f():|%s", "  a(1)", "  used += 1|  a(2)", "  a(1)|  used += 1", "add `used += 1`"),
        ("a.py", "def f():|%s", "  a(x)", "  return a(x)", "  a(x)|  log(x)", "`log(x)` may not be reached"),
        (
            "a.py",
            "def f():|%s",
            "  a(x)",
            "  a(x, 1)|  log(x)",
            "  return a(x)",
            "`log(x)` may not be reached",
        ),
        ("a.py", "def f():|%s", "  a(1)", "  if x:|    return|  a(1, 2)", "  a(1)|  b()", "`b()` may not be"),
    ],
)
def test_overlapping_edits_are_low(world, path, frame, base, ours, theirs, detail):
    item = text_conflict(world, path, frame % base, frame % ours, frame % theirs)
    assert item["proposal"]["confidence"] == "low"
    assert detail in failed(item)["overlap"]


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs"),
    [
        ("a.py", "def f():|  a(1)", "def f():|  free(p)|  a(2)", "def f():|  a(1)|  free(q)"),
        ("a.yml", "x:|  a: 1|y:|  b: 1", "x:|  a: 2|y:|  b: 1|  c: 1", "x:|  a: 1|  c: 2|y:|  b: 1"),
    ],
)
def test_another_argument_or_block_is_no_overlap(world, path, base, ours, theirs):
    assert not failed(text_conflict(world, path, base, ours, theirs))


@pytest.mark.parametrize("name", ["n", "size"])
def test_a_parameter_that_the_release_renamed(world, name):
    file = "def f({0}):|    a = {1}|    return 0|def g({2}):|    return {2}"
    sides = [(name, "1"), ("count", "1"), (name, f"{name} + 1")]
    item = text_conflict(world, "a.py", *(file.format(*side, name) for side in sides))
    assert f"`{name}`, which that function lacks" in failed(item)["names"]


@pytest.mark.parametrize(
    ("path", "ours", "theirs", "names"),
    [
        ("a.py", "from t import A, B", "from t import B, c", [b"B"]),
        ("a.py", "from t import (\n    A,  # why\n    B,\n)", "from u import C as B", [b"B"]),
        ("a.py", "import os.path", "import sys, xml.path", []),
        ("a.py", "from t import A as B", "from t import A", []),
        ("a.ts", "import {\n  A,\n  B,\n} from 't'", "import C, { B } from 't';", [b"B"]),
        ("a.js", "import A from 't'", "import B from 't'", []),
        ("a.rs", "use t::{self, A, B};", "use u::{self, v::B};", [b"B"]),
        ("A.java", "import java.util.List;", "import java.awt.List;", [b"List"]),
        ("a.go", 'import (\n\t"math/rand"\n)', 'import "crypto/rand"', [b"rand"]),
        ("a.go", 'import (\n\t"math/rand"\n)', 'import crand "crypto/rand"', []),
    ],
)
def test_imports_are_compared_by_name(path, ours, theirs, names):
    our_lines = f"{ours}\n".encode().splitlines(keepends=True)
    their_lines = f"{theirs}\n".encode().splitlines(keepends=True)
    assert doubled_imports(path, our_lines + their_lines, our_lines, their_lines) == names
