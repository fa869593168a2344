"""Columns that people add to the table of a backport PR."""

import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from world import rows

from backport.picking.publish import pr_body
from backport.shipping.notes.build_entries import read_rows
from backport.text import marks

FIRST = "| aaaaaaaaaa | #1 | First |"
SECOND = "| bbbbbbbbbb | #2 | Second |"
PLAIN_HEAD = "| Commit ID | PR Number | Commit Title |\n|---|---|---|"
QA_HEAD = "| Commit ID | PR Number | Commit Title | QA |\n|---|---|---|---|"

STYLES = {
    "compact": lambda cells: "| " + " | ".join(cells) + " |",
    "padded": lambda cells: "| " + " | ".join(cell.ljust(30) for cell in cells) + " |",
    "tight, with CRLF": lambda cells: "|" + "|".join(cells) + "|\r",
}


def add_column(text, position, heading, cell_for, style=STYLES["compact"]):
    """Edit a table as a person would. `cell_for` gets the PR number of a row, as `#1`."""
    lines = []
    for line in text.split("\n"):
        if line.startswith("|"):
            cells = [cell.strip() for cell in line.split("|")[1:-1]]
            added = {"Commit ID": heading, "---": ":-:"}.get(cells[0]) or cell_for(cells[1])
            cells.insert(position, added)
            line = style(cells)
        lines.append(line)
    return "\n".join(lines)


def compose(body, *table_rows):
    content = pr_body.Content(table_rows, [], {})
    once = pr_body.compose(body, content).body
    assert pr_body.compose(once, content).body == once
    return once


def assert_settled(world):
    world.server.log.clear()
    world.pick()
    assert not world.server.writes


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("position", range(4))
def test_a_cell_stays_with_its_row_and_then_in_a_note(position, style):
    body = add_column(compose("", FIRST), position, "QA", {"#1": r"a \| b"}.get, STYLES[style])
    assert compose(body, FIRST) == body
    longer = compose(body, SECOND, FIRST)
    assert [row[position] for row in rows(SimpleNamespace(body=longer))] == ["", r"a \| b"]
    assert r"- From the table, [PR 1](../pull/1): QA: a \| b" in compose(longer, SECOND)


def test_a_column_lasts_through_the_life_of_a_pull_request(world):
    position, style = 2, "tight, with CRLF"
    world.land("First", {"a": "1"})
    world.land("Second", {"b": "1"})
    world.pick()
    [pull] = world.backports()
    cells = {"#1": r"yes \| tested", "#2": "fails on arm"}
    pull.body = add_column(pull.body, position, "QA", cells.get, STYLES[style])
    assert_settled(world)

    third = world.land("Third, with a title that is long enough to be wrapped in a squash commit", {"c": "1"})
    world.pick()
    assert [row[position] for row in rows(pull)] == [*cells.values(), ""]
    assert pull.body.count("Commit ID") == 1
    assert ":-:" in pull.body

    world.run("drop", 2, "--release", "1.24")
    assert [row[position] for row in rows(pull)] == [cells["#1"], ""]
    assert "- From the table, [PR 2](../pull/2): QA: fails on arm" in pull.body
    assert "#2" not in pull.body
    assert_settled(world)

    world.merge(pull)
    message = world.at("rel-1.24").message
    assert [row.pr for row in marks.listed_changes(message)] == [1, third.number]
    assert [row.title for row in read_rows(message)] == ["First", third.title]
    assert world.pick() == {1: "present", 2: "skipped", third.number: "present"}
    notes = world.json("notes", "--release", "1.24", "--offline", cwd=world.path)
    assert [entry["pr"] for entry in notes["entries"]] == [1, third.number]


words = st.lists(st.sampled_from(["ok", "not signed off", "#77", "abcdef1234", "x" * 30]), max_size=4).map(
    " ".join
)


@given(
    st.integers(0, 3), words, st.lists(words, min_size=3, max_size=3), words, st.sampled_from(list(STYLES))
)
def test_a_wrapped_table_is_read_by_its_headings(position, heading, cells, title, style):
    table = "\n".join([PLAIN_HEAD, *[f"| {str(n) * 10} | #{n} | Fix {title} |" for n in (1, 2, 3)]])
    table = add_column(table, position, f"QA {heading}", lambda pr: cells[int(pr[1]) - 1], STYLES[style])
    lines = [
        textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in table.split("\n")
    ]
    for text in (table, "\n".join(lines)):
        assert marks.table_rows(f"Intro\n\n{text}\n\nMore") == [(str(n) * 10, n) for n in (1, 2, 3)]


def test_two_tables_become_one():
    body = f"Intro\n\n{QA_HEAD}\n{FIRST} good |\n\nBetween\n\n{PLAIN_HEAD}\n{FIRST}\n{SECOND}"
    assert compose(body, FIRST, SECOND) == f"Intro\n\n{QA_HEAD}\n{FIRST} good |\n{SECOND}  |\n\nBetween"


def test_the_columns_of_both_tables_are_kept():
    other_head = "| Risk | Commit ID | PR Number | Commit Title | QA |\n|-|-|-|-|-|"
    body = f"{QA_HEAD}\n{FIRST} good |\n\n{other_head}\n| low {FIRST} again |"
    assert compose(body, FIRST).endswith(f"| QA | Risk |\n|---|---|---|---|---|\n{FIRST} good; again | low |")


@pytest.mark.parametrize("own_row", [FIRST, "| cccccccccc | #3 | Not picked yet |"])
def test_a_persons_own_table_is_left_alone(own_row):
    body = f"{QA_HEAD}\n{FIRST} a |\n{SECOND} b |\n\nTo test:\n\n{PLAIN_HEAD}\n{own_row}"
    assert compose(body, FIRST, SECOND) == body


def test_rows_that_nobody_widened():
    body = f"| QA | Commit ID | PR Number | Commit Title |\n|---|---|---|\n| good {FIRST}\n{SECOND}"
    assert [row.pr for row in marks.table_rows(body)] == [1, 2]
    assert compose(body, FIRST, SECOND).endswith(f"|---|---|---|---|\n| good {FIRST}\n|  {SECOND}")


def test_a_table_without_outer_pipes():
    body = (
        "**Commit ID** | PR Number | QA | Commit Title\n--- | --- | --- | ---\naaaaaaaaaa | #1 | good | First"
    )
    updated = compose(body, FIRST, SECOND)
    assert updated == f"{body}\n| bbbbbbbbbb | #2 |  | Second |"
    assert [row.pr for row in marks.table_rows(updated)] == [1, 2]


def test_a_cell_beyond_the_header_is_kept():
    assert f"{FIRST} remark |" in compose(f"{PLAIN_HEAD}\n{FIRST} remark |", FIRST, SECOND)


def test_a_cell_follows_its_pull_request_to_another_commit():
    moved = FIRST.replace("aaaaaaaaaa", "dddddddddd")
    assert compose(f"{QA_HEAD}\n{FIRST} good |", moved) == f"{QA_HEAD}\n{moved} good |"


def test_cells_outlast_the_overflow_into_comments(world, monkeypatch):
    for number in range(1, 7):
        world.land(f"Fix {number} " + "long " * 40, {f"f{number}": "1"})
    world.pick()
    [pull] = world.backports()
    pull.body = add_column(pull.body, 0, "QA", lambda pr: f"checked-{pr[1:]}")
    monkeypatch.setattr(pr_body, "BODY_LIMIT", 2_700)
    world.pick()
    assert all(f"checked-{number}" in pull.body for number in range(1, 7))
    texts = "\n".join([pull.body, *[note.body for note in pull.comments]])
    assert [row.pr for row in marks.listed_changes(texts)] == [1, 2, 3, 4, 5, 6]
    assert_settled(world)

    page = pull.comments[0]
    page.body = add_column(page.body, 3, "Risk", lambda pr: f"risk-{pr[1:]}") + "\n\nA remark"
    edited = page.body
    assert_settled(world)
    listed = [row.pr for row in marks.table_rows(edited)]
    monkeypatch.setattr(pr_body, "BODY_LIMIT", 65_536)
    world.pick()
    assert not marks.table_rows(page.body)
    assert all(text in page.body for text in ["A remark", *[f"risk-{number}" for number in listed]])
