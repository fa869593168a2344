"""The checks that every proposal goes through."""

import shlex
import sys

import pytest
from conflicts.conflicting import conflict, failed, lines, planned, proposed, text_conflict

from backport.conflicts.formats.syntax import count_errors


@pytest.mark.parametrize(
    ("path", "valid"),
    [
        ("a.sh", "f() { echo 1; }"),
        ("a.c", "int f(void) { return 1; }"),
        ("a.h", "template <class T> struct A { T a; };"),
        ("a.cpp", "namespace a { int f(); }"),
        ("a.cs", "class A { int F() { return 1; } }"),
        ("a.go", "package a\nfunc f() { g() }"),
        ("A.java", "class A { int a; }"),
        ("a.js", "function f() { return 1; }"),
        ("a.ts", "function f(a: number) { return a; }"),
        ("a.tsx", "function f() { return <b />; }"),
        ("a.rb", "h = { a: 1 }"),
        ("a.rs", "fn f() { g(); }"),
        ("a.yml", "a: { b: 1 }"),
    ],
)
def test_each_parser_finds_a_missing_brace(path, valid):
    assert count_errors(path, f"{valid}\n".encode()) == 0
    assert count_errors(path, f"{valid}\n".replace("}", "", 1).encode()) > 0


def test_the_checks_are_in_the_json_and_the_text(world):
    item = text_conflict(
        world, "a.go", *(f"package a|var one = {a}|var two = {b}" for a, b in ("12", "32", "14"))
    )
    states = {check["name"]: check["state"] for check in item["proposal"]["checks"]}
    assert not failed(item)
    assert (states["syntax"], states["independent-merge"], states["changelog"]) == (
        "passed",
        "passed",
        "skipped",
    )
    out = world.run("plan", world.tip("main"), "--release", "1.24", code=1).out
    assert "Checks passed: markers, syntax, version, complete, tokens" in out


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("var a = f(|\tone,|)", "var a = 1", "var a = f(|\tone,|\ttwo,|)"),  # it would not parse
        # The `else` would belong to the inner `if`.
        (
            "func f() {|\tif result != nil {|\t\tif err := stop(); err != nil {|\t\t\tfail()|\t\t}|\t}|}",
            "func f() {|\tif err := stop(); err != nil {|\t\tfail()|\t}|}",
            "func f() {|\tif result != nil {|\t\tif err := stop(); err != nil {|\t\t\tfail()|\t\t}"
            "|\t} else {|\t\twarn()|\t}|}",
        ),
    ],
)
def test_no_proposal_with_a_broken_structure(world, base, ours, theirs):
    item = text_conflict(world, "a.go", *(f"package a|{side}" for side in (base, ours, theirs)))
    assert item["proposal"] is None


def test_an_import_that_the_release_has_is_not_doubled(world):
    file = 'package a|import (|\t"errors"|{})'
    sides = ('\t"strconv"|', '\t"fmt"|', '\t"fmt"|\t"strconv"|\t"time"|')
    item = text_conflict(world, "a.go", *map(file.format, sides))
    assert proposed(world, item) == {"a.go": lines(file.format('\t"fmt"|\t"time"|'))}


@pytest.mark.parametrize(
    ("check", "detail", "base", "ours", "theirs"),
    [
        ("context", "deletes code", "unlock()|done_and_unlock()", "unlock()|done()", "done_and_unlock()"),
        ("names", "still uses `old`", "aa = old|bb = 1", "aa = old|bb = 2|cc = old", "aa = new|bb = 1"),
        (
            "names",
            "`Box`, which has another name",
            "Box = 1|aa = Box|bb = Box",
            "Box = 1|aa = Crate|bb = Crate",
            "Box = 1|aa = Box|bb = Box|cc = Box",
        ),
        ("tokens", "differs", "aa = 1|bb = 2", "aa = 1|bb = 3", "aa = 1"),
        (
            "complete",
            "leaves out 1 line",
            "aa = 1|bb = 2|cc = 3",
            "aa = 1|cc = 3",
            "aa = 1|bb = 4|cc = 3|dd = 6",
        ),
        ("independent-merge", "a.py", "aa = 1", "aa = 1|bb = 2", "aa = 1|cc = 3"),
    ],
)
def test_a_failed_check_makes_it_low(world, check, detail, base, ours, theirs):
    assert detail in failed(text_conflict(world, "a.py", base, ours, theirs))[check]


def test_a_name_or_module_that_only_the_source_has(world):
    world.commit("main", "Base", {"a.py": "aa = 1\nbb = 2\n"})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Differ", {"a.py": "aa = 3\nbb = 2\n"})
    world.commit("main", "Add", {"other.py": "import newlib\nlimit = 1\n"})
    item = planned(world, world.commit("main", "Fix", {"a.py": "import newlib\naa = 1\nbb = limit\n"}))
    assert "`limit`" in failed(item)["names"] and "`newlib`" in failed(item)["imports"]


@pytest.mark.parametrize(
    ("others", "stale"),
    [
        ({}, None),
        ({"go.sum": "x.io/lib v1.0.0 h1:a\n"}, "go.sum needs regenerating"),
        ({"vendor/modules.txt": "# x.io/lib v1.0.0\n"}, "vendor/modules.txt needs regenerating"),
    ],
)
def test_a_bump_is_low_while_derived_files_are_stale(world, others, stale):
    pins = "x.io/first v{}.0.0\nx.io/lib v{}.0.0\n"
    item = conflict(
        world,
        {"go.mod": pins.format(2, 1), **others},
        {"go.mod": pins.format(1, 1)},
        {"go.mod": pins.format(2, 3)},
    )
    assert failed(item).get("dependencies") == stale


def test_a_lock_file_that_was_merged_as_text_is_low(world):
    item = text_conflict(world, "yarn.lock", "aa 1|bb 1", "aa 2|bb 1", "aa 1|bb 2")
    assert failed(item) == {"dependencies": "yarn.lock needs regenerating"}


@pytest.mark.parametrize(
    ("path", "answer", "failures"),
    [
        ("a.py", "aa = 1|cc = 3|bb = 2", {"independent-merge"}),
        ("a.py", "aa = 1|bb = 2|cc = 3", set()),
        ("a.unknown", "aa = 1|bb = 2|cc = 3", {"syntax"}),
        ("a.py", "aa = (", None),
    ],
)
def test_the_checks_decide_about_a_resolvers_answer(world, path, answer, failures):
    text_conflict(world, path, "aa = 1", "aa = 1|bb = 2", "aa = 1|cc = 3")
    write = f"open({path!r}, 'w', newline='').write({lines(answer)!r})"
    item = planned(world, world.tip("main"), "--resolver-command", shlex.join([sys.executable, "-c", write]))
    if failures is None:
        assert item["warnings"] == ["the resolver's answer was discarded: a.py does not parse"]
    else:
        assert item["proposal"]["rules"] == {path: "resolver command"} and failed(item).keys() == failures
