"""Proposed resolutions."""

import pytest
from conflicts.conflicting import conflict, failed, lines, planned, proposed
from world import git

SMALL_DIFFERENCE = "the pick's lines, over a small difference"
TEXT = [  # path, base, ours, theirs, result, rule, confidence
    ("f.txt", "a|b|c", "A|b|c", "a|B|c", "A|B|c", "adjacent lines", "high"),
    ("f.txt", "a|b|c", "a|B|c", "a|b|new|c", "a|B|new|c", "adjacent lines", "high"),
    ("f.rst", "T|=======|a|b", "T|=======|A|b", "T|=======|a|B", "T|=======|A|B", "adjacent lines", "high"),
    ("f.py", "aa = 1|y = 2", "x = 1|y = 2", "aa = 1|y = aa", "x = 1|y = aa", "adjacent lines", "low"),
    ("f.sh", "a) x;;", "b) x;;|a) y;;", "a) x;;|c) x;;", "b) x;;|a) y;;|c) x;;", "adjacent lines", "low"),
    ("f.txt", "f(a, b)", "f(x, b)", "f(a, y)", "f(x, y)", "distinct words", "low"),
    ("f.txt", "a |b", "a|b", "A |b", "A|b", "distinct words", "high"),
    ("f.txt", "a|b|c", "a\r|b\r|c\r", "a|B|c", "a\r|B\r|c\r", "line ends", "high"),
    ("f.txt", "a|b", "\ufeffa|b", "new|a|b", "\ufeffnew|a|b", "adjacent lines", "high"),
    ("NEWS.md", "- main", "- ours", "- fix|- main", "- fix|- ours", "changelog entries", "high"),
    ("history.py", "a(x)|b(x)", "a(1)|b(1)", "a(x)|c()|b(x)", "a(1)|c()|b(1)", "distinct words", "low"),
    (
        "f.py",
        "import a|import z",
        "import a|import m|import z",
        "import a|import b|import z",
        "import a|import b|import m|import z",
        "import list",
        "high",
    ),
    ("requirements.txt", "a==1.5", "a==1.2", "a==1.6", "a==1.6", "version pins", "low"),
    ("f.txt", "a", "a|ours", "a|theirs", "a|ours|theirs", "both additions", "low"),
    ("f.txt", "a|b|c|d", "a|d", "a|b|new|C|d|e", "a|d|e", "less the lines that the release lacks", "low"),
    ("f.txt", "a|b|c|d", "a|B|c|d", "a|d", "a|d", "deleted by the pick", "low"),
    ("f.txt", "f(a, b, 1)", "f(a, b, 2)", "f(a, b, 3)", "f(a, b, 3)", SMALL_DIFFERENCE, "low"),
]


@pytest.mark.parametrize(("path", "base", "ours", "theirs", "result", "rule", "confidence"), TEXT)
def test_text_rules(world, path, base, ours, theirs, result, rule, confidence):
    item = conflict(world, *({path: lines(side)} for side in (base, ours, theirs)))
    assert proposed(world, item) == {path: lines(result)}
    assert (item["proposal"]["rules"], item["proposal"]["confidence"]) == ({path: rule}, confidence)


def test_a_byte_order_mark_does_not_hide_a_shipped_version(world):
    shipped = "## 1.24.0 - 2024-01-01||- old"
    sides = (f"## Unreleased||- main||{shipped}", shipped, f"## Unreleased||- main|- fix||{shipped}")
    item = conflict(world, *({"NEWS.md": lines(f"\ufeff{side}")} for side in sides))
    assert proposed(world, item) == {"NEWS.md": lines(f"\ufeff## Unreleased||- fix||{shipped}")}


def test_a_missing_last_line_end_stays_missing(world):
    assert proposed(world, conflict(world, {"f": "a\nb"}, {"f": "A\nb"}, {"f": "a\nB"})) == {"f": "A\nB"}


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs"),
    [
        ("f.txt", "one", "two", "three"),
        ("f.json", "[|]", "[|1|]", "[|2|]"),
        ("f.toml", "a = 1", "a = 1|b = 2", "a = 1|b = 3"),
        ("f.py", "if a:|    b|    c", "if a:|    c", "if a:|    b"),
        ("f.bin", "\0a|b", "\0A|b", "\0a|B"),
    ],
)
def test_no_proposal_where_none_is_sound(world, path, base, ours, theirs):
    assert conflict(world, *({path: lines(side)} for side in (base, ours, theirs)))["proposal"] is None


def test_a_proposal_covers_every_path_or_none(world):
    sides = [{"f": lines(f), "g": g} for f, g in (("a|b", "one"), ("A|b", "two"), ("a|B", "three"))]
    assert conflict(world, *sides)["proposal"] is None


def test_a_test_that_the_release_never_had_is_left_out(world):
    world.commit("main", "Add", {"tests/test_new.py": "a = 1\n"})
    item = planned(world, world.commit("main", "Fix", {"tests/test_new.py": "a = 2\n", **world.core(l5="x")}))
    assert item["proposal"]["rules"] == {"tests/test_new.py": "file that the release lacks"}
    assert proposed(world, item) == {"tests/test_new.py": None}


def test_a_file_that_moved_too_far_for_git_is_found(world):
    original = world.read("main", "core.txt")
    world.commit("main", "Move", {"core.txt": None, "new.txt": original})
    grown = original + "".join(f"more text, number {n}\n" for n in range(80))
    world.commit("main", "Grow", {"new.txt": grown})
    item = planned(world, world.commit("main", "Fix", {"new.txt": grown.replace("line 5\n", "five\n")}))
    assert proposed(world, item) == {"new.txt": None, "core.txt": original.replace("line 5\n", "five\n")}


def test_a_file_that_was_split_off_is_found_in_the_one_that_it_came_from(world):
    original = world.read("main", "core.txt")
    head, _, tail = original.partition("line 10\n")
    world.commit("main", "Split", {"core.txt": tail, "head.txt": head})
    item = planned(world, world.commit("main", "Fix", {"head.txt": head.replace("line 5\n", "five\n")}))
    assert proposed(world, item) == {"head.txt": None, "core.txt": original.replace("line 5\n", "five\n")}


def test_a_copy_is_not_changed_and_the_part_that_is_left_out_is_named(world):
    original = world.read("main", "core.txt")
    world.commit("main", "Copy", {"copy.txt": original})
    fix = world.commit("main", "Fix", {"copy.txt": original.replace("line 5\n", "five\n"), "other": "1"})
    item = planned(world, fix)
    assert proposed(world, item) == {"copy.txt": None}
    assert failed(item)["complete"] == "it leaves out 1 line of the change to copy.txt"


def test_no_proposal_that_leaves_out_the_whole_fix(world):
    world.commit("main", "Add", {"new.py": "a = 1\n"})
    assert planned(world, world.commit("main", "Fix", {"new.py": "a = 2\n"}))["proposal"] is None


def test_a_file_that_the_pick_deletes_goes_although_it_differs(world):
    item = conflict(world, {"f": "one\n"}, {"f": "two\n"}, {"f": None})
    assert (proposed(world, item), item["proposal"]["confidence"]) == ({"f": None}, "low")


def test_a_new_file_follows_its_renamed_directory(world):
    item = conflict(world, {"old/a": "a\n"}, {"old/a": None, "new/a": "a\n"}, {"old/b": "b\n"})
    assert proposed(world, item) == {"new/b": "b\n"}


@pytest.mark.parametrize(
    ("trailer", "reused"), [("", True), ("\nBackport-Resolved: f: x (low confidence)", False)]
)
def test_a_persons_resolution_on_another_release_is_reused(world, trailer, reused):
    assert conflict(world, {"f": "one\n"}, {"f": "two\n"}, {"f": "three\n"})["proposal"] is None
    fix = world.tip("main")
    world.branch("rel-1.25", "rel-1.24")
    world.commit("rel-1.25", f"Fix\n\n(cherry picked from commit {fix}){trailer}", {"f": "by hand\n"})
    item = planned(world, fix)
    assert (item["proposal"] and item["proposal"]["rules"]) == (
        {"f": "as resolved on rel-1.25"} if reused else None
    )
    assert not reused or proposed(world, item) == {"f": "by hand\n"}


@pytest.mark.parametrize(
    ("setting", "kept"), [('keep = ["VERSION"]', True), ('generated = { "pkg/*" = "touch ran" }', False)]
)
def test_configured_paths_get_no_text_merge(world, setting, kept):
    base, release, source = ({"pkg/VERSION": lines(side)} for side in ("a|b", "A|b", "a|B"))
    conflict(world, base, release, source | {"fix": "1"})
    world.configure(f"conflicts.{setting}")
    [item] = world.report(world.tip("main"), command="plan", code=1)["items"]
    blobs = {"pkg/VERSION": git(world.path, "rev-parse", "rel-1.24:pkg/VERSION")}
    assert (item["proposal"] and item["proposal"]["blobs"]) == (blobs if kept else None)
    assert not (world.local / "ran").exists()
