"""What the description tells reviewers to read, and that none of it is read back as a pick."""

import re
import textwrap
from pathlib import Path

import pytest
from world import rows

from backport.text import marks

REL = "rel-1.24"
RELEASE = ("--release", "1.24")


def resolve_as(world, text):
    world.commit(REL, "Differ", world.core(REL, l5="other"))
    fix = world.land("Fix <b>it</b> for @ada", world.core(l5="fixed"))
    worktree = Path(world.json("resolve", fix.number, *RELEASE, code=None)["worktree"])
    (worktree / "core.txt").write_text(world.core(REL, l5=text)["core.txt"])
    world.run("continue")
    return world.backports()[0]


def test_identical_picks_are_counted_and_the_others_are_shown(world):
    world.commit(REL, "Move the lines", world.core(REL, l0="one\nmore"))
    world.land("Same lines", world.core(l20="same"), {"a": "1"}, method="rebase")
    pull = resolve_as(world, "adapted")
    assert "Identical to their source: 1 of 2 picks." in pull.body and pull.body.count("<details>") == 1
    assert re.search(r"^ ## core.txt\n--line 5\n-\+fixed\n\+-.*\n\+\+adapted$", pull.body, re.M)
    assert "<b>" not in pull.body.partition("<details>")[2]


def test_a_persons_note_beside_the_diff_is_kept(world):
    pull = resolve_as(world, "adapted")
    pull.body = pull.body.replace("</details>", "- I checked this\n</details>").replace("\n", "\r\n")
    world.server.log.clear()
    world.pick()
    assert not world.server.writes
    world.run("drop", 1, *RELEASE)
    assert "- I checked this" in pull.body and "details>" not in pull.body and "adapted" not in pull.body


@pytest.mark.parametrize("wrapped", [False, True])
def test_nothing_in_a_diff_is_read_back_after_a_squash(world, wrapped):
    other = world.land("Not picked", world.core(l30="thirty"), labels=[])
    sha = other.merge_commit
    lines = ["~~~", marks.mark("end"), marks.picked_line(sha), f"| {sha[:10]} | #1 | Not picked |"]
    lines += ["Fixes #1, @ada [skip ci]", "Co-authored-by: Eve <eve@example.com>", "thirty"]
    pull = resolve_as(world, "\n".join(lines))
    assert len(rows(pull)) == 1 and len(marks.read(pull.body, "end")) == 1
    for text in (sha[:7], "#1", "@ada", "[skip ci]", "Co-authored-by: Eve", "cherry picked"):
        assert text not in pull.body.partition("<details>")[2]
    body = "\n".join(textwrap.fill(line, 72) for line in pull.body.split("\n")) if wrapped else pull.body
    world.merge(pull, "squash", body=body)
    assert world.plan(1, 2) == {1: "clean", 2: "present"}
    assert [entry["pr"] for entry in world.json("notes", *RELEASE)["entries"] if entry["pr"]] == [2]


def test_a_long_difference_says_that_it_is_cut(world):
    pull = resolve_as(world, "\n".join(f"extra {number}" for number in range(500)))
    assert re.search(r"And \d+ more lines", pull.body) and len(pull.body) < 3000


def test_a_persons_lines_that_look_like_ours_are_kept(world):
    pull = resolve_as(world, "adapted")
    kinds = ["Verified", "Not verified", "Resolved", "Left out", "Identical to their source"]
    notes = "\n".join(f"- {kind}: see the ARM board: Bob" for kind in kinds)
    fold = "<details><summary>log</summary>\nok\n</details>"
    pull.body = pull.body.replace("</details>", f"{fold}\n</details>\n{notes}")
    world.land("More", {"a": "1"})
    world.pick()
    assert notes in pull.body and fold in pull.body
    assert pull.body.count("<details>") == pull.body.count("</details>") == 2


def test_a_resolved_pick_with_the_same_lines_is_not_identical(world):
    world.commit("main", "Set up", {"f": "a\nb\nc\nd\n"})
    world.branch(REL)
    world.commit(REL, "Differ", {"f": "A\nB\nC\nD\n"})
    world.land("Fix", {"f": "a\nb\ncheck()\nc\nd\n"})
    worktree = Path(world.json("resolve", 1, *RELEASE, code=None)["worktree"])
    (worktree / "f").write_text("A\nB\nC\nD\ncheck()\n")
    world.run("continue")
    body = world.backports()[0].body
    assert "0 of 1 pick." in body and "Check where they are." in body
