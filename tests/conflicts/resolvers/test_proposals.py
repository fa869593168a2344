"""Proposed resolutions."""

import pytest
from conflicts.conflicting import conflict, lines, planned, proposed
from world import git

TEXT = [  # path, base, ours, theirs, result, rule, confidence
    ("f.txt", "a|b|c", "A|b|c", "a|B|c", "A|B|c", "lines changed in place", "high"),
    ("f.txt", "a|b|c", "a|B|c", "a|b|new|c", "a|B|new|c", "adjacent lines", "high"),
    ("f.txt", "a|b|c", "a|c", "a|b|new|c", "a|new|c", "adjacent lines", "low"),
    (
        "f.py",
        "helper = 1|y = 2",
        "x = 1|y = 2",
        "helper = 1|y = helper",
        "x = 1|y = helper",
        "lines changed in place",
        "low",
    ),
    ("f.txt", "f(a, b)", "f(x, b)", "f(a, y)", "f(x, y)", "distinct words", "high"),
    ("f.txt", "a |b", "a|b", "A |b", "A |b", "trailing space", "high"),
    ("f.txt", "a|b|c", "a\r|b\r|c\r", "a|B|c", "a\r|B\r|c\r", "line ends", "high"),
    (
        "NEWS.md",
        "# News|- main",
        "# News|- release",
        "# News|- fix|- main",
        "# News|- fix|- release",
        "changelog entries",
        "high",
    ),
    (
        "f.py",
        "import a|import z",
        "import a|import m|import z",
        "import a|import b|import z",
        "import a|import b|import m|import z",
        "import list",
        "high",
    ),
    (
        "requirements.txt",
        "a==1.5|b==2.0",
        "a==1.2|b==1.0",
        "a==1.6|b==2.0",
        "a==1.6|b==1.0",
        "version pins",
        "low",
    ),
    (
        "requirements.txt",
        "a==1.5|b==1.0",
        "a==2.0|b==1.0",
        "a==1.6|b==1.1",
        "a==2.0|b==1.1",
        "version pins",
        "low",
    ),
    (
        "go.sum",
        "m v1.1.0 h1:b",
        "m v0.9.0 h1:z|m v1.0.0 h1:a",
        "m v1.2.0 h1:c",
        "m v0.9.0 h1:z|m v1.2.0 h1:c",
        "version pins",
        "low",
    ),
    ("f.txt", "a", "a|ours", "a|theirs", "a|ours|theirs", "both additions", "low"),
    ("f.txt", "a|b|c|d", "a|B|c|d", "a|d", "a|d", "deleted by the pick", "low"),
    (
        "f.rst",
        "T|=======|a|b",
        "T|=======|A|b",
        "T|=======|a|B",
        "T|=======|A|B",
        "lines changed in place",
        "high",
    ),
]


@pytest.mark.parametrize(("path", "base", "ours", "theirs", "result", "rule", "confidence"), TEXT)
def test_text_rules(world, path, base, ours, theirs, result, rule, confidence):
    item = conflict(world, *({path: lines(side)} for side in (base, ours, theirs)))
    assert proposed(world, item) == {path: lines(result)}
    assert (item["proposal"]["rules"], item["proposal"]["confidence"]) == ({path: rule}, confidence)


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
    assert item["proposal"]["rules"] == {"tests/test_new.py": "test that the release never had"}
    assert proposed(world, item) == {"tests/test_new.py": None}


def test_a_file_that_moved_too_far_for_git_is_found(world):
    original = world.read("main", "core.txt")
    world.commit("main", "Move", {"core.txt": None, "new.txt": original})
    grown = original + "".join(f"more text, number {n}\n" for n in range(80))
    world.commit("main", "Grow", {"new.txt": grown})
    item = planned(world, world.commit("main", "Fix", {"new.txt": grown.replace("line 5\n", "five\n")}))
    assert proposed(world, item) == {"new.txt": None, "core.txt": original.replace("line 5\n", "five\n")}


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
