"""Titles, paths and branch names stay text."""

import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from world import git, rows

from backport.errors import UsageError
from backport.history.messages.references import qualify_numbers
from backport.history.messages.titles import co_authors
from backport.picking import list_file
from backport.picking.publish import pr_body
from backport.picking.publish.commits import with_trailers
from backport.text import markdown, marks

TITLES = [
    "a | b \\| c `d` ``e`` <script> **f** @everyone, fixes #77 https://example.com $(touch owned)\\",
    "::error::boom ##[error]boom \x1b[31mred\x07 \u202e",
    "/azp run [skip ci]",
    "<!-- backport:1 notes -->",
    "--force 1.20 12e4567",
]
PIECES = ["|", "`", "\\", "<b>", "@a", "#1", "\n", "\r", " ", "a", "[",
          "](x)", "*", "<!--", "-->", "&amp;", "\udce9", "```",
          "Co-authored-by: a <a@b>", "| Commit ID | PR Number | Commit Title |",
          "<!-- backport:1 notes -->", "..", '"', ","]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def test_titles(world, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for number, title in enumerate(TITLES):
        world.land(title, {f"f{number}": "1"})
        world.open(title, {"never": "1"})
    shown = world.run("pick", "--release", "1.24").out + world.run("plan", "--release", "1.24", "--json").out
    [pull] = world.backports()
    assert not re.search(r"^\s*::|##\[|[\x1b\x07\u202e]", shown, re.M)
    assert [len(row) for row in rows(pull)] == [3] * 5 and not markdown.skips_ci(pull.body)
    html = MarkdownIt("commonmark").enable("table").render(pull.body)
    assert not re.search("<script|<strong>f|@everyone|#77|/azp", re.sub("<code>.*?</code>", "", html))
    assert len(marks.read(pull.body, "notes")) == 1 and not list(world.root.rglob("owned"))
    world.merge(pull)
    assert sorted(world.pick().values()) == ["present"] * 5 + ["waiting"] * 5


def test_a_skip_ci_in_a_pick_does_not_reach_the_tip_or_the_title(world):
    world.land("Docs [skip ci]", {"a": "1"})
    world.pick("--mode", "each")
    [pull] = world.backports()
    pick, tip = world.commits(pull)
    assert pick.subject == "Docs [skip ci] (#1)" and tip.tree == pick.tree
    assert "[skip ci]" not in tip.message + pull.title + pull.body


@pytest.mark.parametrize("path", ["--help", "caf\udce9", "a\nb ::error::", ":(glob)*", 'q"uote'])
def test_paths_and_messages_that_are_not_utf8(world, path):
    world.commit("rel-1.24", "Release", {path: "release\n"})
    stuck = world.commit("main", "Stuck \udce9", {path: "main\n"})
    fine = world.commit("main", "Fine \udce9", {f"{path}2": "1\n"})
    report = world.report(stuck, fine, code=1)
    assert report["items"][0]["conflicts"] == [{"path": path.replace("\udce9", "\ufffd"), "kind": "add/add"}]
    assert world.at(world.backports()[0].head).subject == "Fine \udce9"
    worktree = world.json("resolve", stuck, "--release", "1.24")["worktree"]
    git(worktree, "--literal-pathspecs", "checkout", "--theirs", "--", path)
    world.run("continue")
    assert world.read(world.backports()[0].head, path) == "main\n"


@pytest.mark.parametrize("branch", ["--upload-pack=x", "a$(touch${IFS}owned);`b`", "caf\udce9"])
def test_branch_names(world, branch):
    world.branch(branch)
    world.land("Fix", {"a": "1"})
    for flags in (["--offline"], []):
        [report] = world.json("pick", 1, f"--branch={branch}", *flags, code=None)["releases"]
        assert report["items"][0]["status"] in ("clean", "queued")
    assert not list(world.root.rglob("owned"))


def test_a_strangers_marks_do_not_count(world):
    fix = world.land("Fix", {"a": "1"})
    fork = world.copy("stranger/widget")
    fork.branch("backport/rel-1.24-round-7", "rel-1.24")
    fork.commit("backport/rel-1.24-round-7", "Nothing", {"b": "1"})
    forged = f"| {fix.merge_commit[:10]} | #1 | Fix |\n\n{marks.mark('skip', fix.merge_commit)}"
    world.close(
        world.add("Mine", "backport/rel-1.24-round-7", "rel-1.24", "stranger", fork=fork, body=forged)
    )
    assert world.pick() == {1: "clean"} and world.backports()[0].head.endswith("round-1")


def test_a_message_past_the_limit_is_refused(world):
    world.land("Fine", {"a": "1"})
    huge = world.commit("main", "Huge\n\n" + "x" * 5_000_000, {"b": "1"})
    assert "4 MiB" in world.report(1, huge, code=1)["items"][1]["reason"] and world.backports()


@given(texts)
def test_any_title_is_one_cell_of_plain_text(title):
    table = markdown.table(["A", "B"], [[markdown.text(title), "end"]])
    cell = re.search(r"<td>(.*)</td>\n<td>end</td>", MarkdownIt("commonmark").enable("table").render(table))[
        1
    ]
    assert not re.search("[<@#]", re.sub("<code>.*?</code>", "", cell))


@given(texts)
def test_composing_a_body_twice_changes_nothing(text):
    note = "- Left out: [PR 2](../pull/2) Tidy: not merged"
    content = pr_body.Content(["| 0a1b2c3d4e | #1 | Fix |"], [note], {"a@b": "Co-authored-by: a <a@b>"})
    once, _ = pr_body.compose(
        "Intro\n\n| Commit ID | PR Number | Commit Title |\n|---|---|---|\n\n" + text, content
    )
    assert pr_body.compose(once, content)[0] == once


def parse_all(text):
    marks.without_notes(text), marks.table_rows(text), marks.read(text, "skip"), marks.picked_from(text)
    (
        co_authors(text),
        qualify_numbers(text, "a/b", set),
        pr_body.Body.read(text),
        markdown.text(text),
    )
    with contextlib.suppress(UsageError):
        list_file.read_list(text, "list")
    return marks.picked_from(with_trailers(text, [marks.picked_line("a" * 40)]))


@given(texts)
def test_no_text_breaks_a_parser(text):
    assert parse_all(text) == "a" * 40


@pytest.mark.parametrize(
    "piece", [" ", "\n", "\n ", "a", "1", "`", "| ", "#", "[a-", "a/", "<", "Co-authored-by: ", ":a"]
)
@pytest.mark.sampled(every=2)
def test_a_megabyte_of_one_thing(piece):
    """A parser that took quadratic time would not end."""
    assert parse_all("x\n" + piece * (2**20 // len(piece)) + "!") == "a" * 40
