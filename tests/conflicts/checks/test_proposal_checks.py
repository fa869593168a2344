"""The checks that every proposal goes through."""

import shlex
import sys

import pytest
from conflicts.conflicting import conflict, failed, lines, planned, proposed, text_conflict

from backport.conflicts.formats.code import Code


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
    out = world.run("plan", world.tip("main"), "--release", "1.24", "-v", code=1).out
    assert "Checks passed: markers, syntax, version, pins, complete, tokens" in out


@pytest.mark.parametrize(
    ("path", "answer", "is_discarded"),
    [
        ("a.py", "aa = = 1", True),
        ("a.json", "[1 2]", True),
        ("a.yml", "a: { b: 1", True),
        ("a.xml", "<a><b></a>", True),
        ("a.go", "func f() {|\tg(|}", True),
        ("a.go", 'func f() {|\tg("(") // }|}', False),
        ("a.txt", "1) one", False),
    ],
)
def test_a_file_that_no_longer_parses_is_discarded(world, path, answer, is_discarded):
    side = "<a>{}</a>" if path == "a.xml" else "{}"
    text_conflict(world, path, *map(side.format, "123"))
    item = answered(world, path, answer)
    assert item["warnings"] == [f"the resolver's answer was discarded: {path} does not parse"] * is_discarded


def answered(world, path, answer):
    write = f"open({path!r}, 'w', newline='').write({lines(answer)!r})"
    return planned(world, world.tip("main"), "--resolver-command", shlex.join([sys.executable, "-c", write]))


def test_an_import_that_the_release_has_is_not_doubled(world):
    file = 'package a|import (|\t"errors"|{})'
    sides = ('\t"strconv"|', '\t"fmt"|', '\t"fmt"|\t"strconv"|\t"time"|')
    item = text_conflict(world, "a.go", *map(file.format, sides))
    assert proposed(world, item) == {"a.go": lines(file.format('\t"fmt"|\t"time"|'))}


@pytest.mark.parametrize(
    ("check", "detail", "base", "ours", "theirs"),
    [
        ("independent-merge", "a.py", "unlock()|done_and_unlock()", "unlock()|done()", "done_and_unlock()"),
        ("names", "uses `size`", "size = 1|aa = 1", "count = 1|aa = 1", "size = 1|aa = size"),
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


@pytest.mark.parametrize(
    ("check", "path", "base", "ours", "theirs"),
    [
        ("duplicates", "a.py", "a()|b()", "unlock()|A()|b()", "a()|unlock()|b()"),
        ("duplicates", "a.py", "a()|b()", "a()|b()|n += 1", "a()|n += 1|b(2)"),
        ("duplicates", "a.yml", "a: 1|b: 2", "t: 5|a: 2|b: 2", "a: 1|t: 9|b: 2"),
        ("duplicates", "requirements.txt", "x==1.0", "x==1.0|y>=6.0", "x==1.0|y==5.4"),
        ("leftovers", "a.py", "old = 1|aa = 2", "old = 1|aa = old", "new = 1|aa = 2"),
        ("leftovers", "a.yml", "go: 1.2.1|x: 1", "go: 1.2.1|x: 2|too: 1.2.1", "go: 1.2.2|x: 1"),
        ("independent-merge", "a.c", '#include "a1.h"', '#include "a2.h"', '#include "a3.h"'),
    ],
)
def test_changes_that_merge_as_text_but_not_in_meaning_are_low(world, check, path, base, ours, theirs):
    assert failed(text_conflict(world, path, base, ours, theirs)).keys() == {check}


def test_a_second_pin_in_another_file_of_the_release_makes_it_low(world):
    base, ours, theirs = ({"go.mod": lines(f"a v1.{a}.0|b v2.{b}.0")} for a, b in ("11", "10", "21"))
    item = conflict(world, base, ours | {"client/go.mod": "a v1.1.0\n"}, theirs)
    assert failed(item) == {"leftovers": "client/go.mod still has `v1.1.0`, which the source commit replaces"}


def test_a_name_or_module_that_only_the_source_has(world):
    world.commit("main", "Base", {"a.py": "aa = 1\nbb = 2\n"})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Differ", {"a.py": "aa = 3\nbb = 2\n"})
    world.commit("main", "Add", {"other.py": "import newlib\nlimit = 1\n"})
    item = planned(world, world.commit("main", "Fix", {"a.py": "import newlib\naa = 1\nbb = limit\n"}))
    assert failed(item)["names"] == "the release lacks `limit`, `newlib`"


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "from t import (\n    A,  # why\n    B as C,\n)", "A C"),
        ("a.py", "import sys, xml.path", "sys xml.path"),
        ("a.ts", "import C, {\n  A,\n  B,\n} from 't'", "A B C"),
        ("a.rs", "use t::{self, A, v::B};", "A B"),
        ("A.java", "import java.util.List;", "List"),
        ("a.go", 'import (\n\t"math/rand"\n\tcrand "crypto/rand"\n\t"x.io/lib/v2"\n)', "crand lib rand"),
        ("a.go", 'import (\n\t"x.io/yaml.v3"\n\t"x.io/go-units"\n)', "units yaml"),
    ],
)
def test_the_names_that_imports_bind(path, text, names):
    assert sorted(Code(path, f"{text}\n".encode()).imported) == names.encode().split()


@pytest.mark.parametrize(
    ("answer", "failures"),
    [
        ("aa = 1|bb = 2|cc = 3", set()),
        ("cc = 3|aa = 1|bb = 2", {"independent-merge"}),
        ("aa = 1|bb = 2|cc = 3|dd = 4", {"tokens", "independent-merge"}),
    ],
)
def test_the_checks_decide_about_a_resolvers_answer(world, answer, failures):
    text_conflict(world, "a.py", "aa = 1", "aa = 1|bb = 2", "aa = 1|cc = 3")
    item = answered(world, "a.py", answer)
    assert item["proposal"]["rules"] == {"a.py": "resolver command"}
    assert failed(item).keys() == failures
