"""The text that we share with people: the model, and its promises in each place that uses it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backport.commands import dashboard
from backport.picking.publish import pr_body
from backport.picking.publish.source_prs import with_section
from backport.shipping.notes.deliver import with_notes
from backport.text import marks
from backport.text.document import Document, NoRoom, size_of, take_what_fits

START = marks.mark("notes")
END = marks.mark("end")


def read(text, limit=10_000):
    """Here, the lines in capitals are ours."""
    document = Document(text, "The text", limit)
    return document.claim(position for position, line in enumerate(document.lines) if line.isupper())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "A\nB\n\nC"),
        ("theirs", "theirs\n\nA\nB\n\nC"),
        ("above\nOLD\nbelow", "above\n\nA\nB\n\nC\n\nbelow"),
        ("OLD\none\ntwo\nOLD\n\n\nthree\n", "A\nB\n\nC\n\none\ntwo\n\nthree"),
        ("OLD\n\n    code\n\n\n    more  \n \n", "A\nB\n\nC\n\n    code\n\n\n    more  "),
        ("above\r\nOLD\r\nbelow", "above\n\nA\nB\n\nC\n\nbelow"),
        ("A\r\nbetween\r\nB\r\nC\r\n", "A\r\nbetween\r\nB\r\nC\r\n"),
        ("B\nA\nC", "A\nB\n\nC"),
    ],
)
def test_an_update_replaces_ours_and_keeps_the_rest(old, new):
    assert read(old).update([["A", "B"], [], ["C"]]) == new


@pytest.mark.parametrize(
    ("lines", "blocks"),
    [
        (["a", END], []),
        (["a", START, "b", END, "c"], [range(1, 4)]),
        ([START, "a"], [range(2)]),
        ([START, "a", START, END, END], [range(2), range(2, 4)]),
        ([f"> {START}", f"{START} a", marks.mark("hold")], []),
    ],
)
def test_blocks(lines, blocks):
    assert Document("\r\n".join(lines), "", 0).blocks("notes") == blocks


def test_peoples_text_is_never_cut_to_make_room():
    document = read("x" * 90, limit=100)
    assert document.room < 0 and document.update([["A" * 8]]).endswith("A" * 8)
    with pytest.raises(NoRoom, match="The text has no room"):
        document.update([["A" * 9]])


def test_size_is_counted_as_github_may_count_it():
    assert size_of(["a\nb", "🚢"]) == len("a\r\nb\r\n..\r\n")
    assert take_what_fits(["aa", "bb", "c"], 7) == (["aa"], ["bb", "c"])


# Each place writes a list of changes into a text.


def in_description(text, numbers):
    rows = [f"| {number:010} | #{number} | Fix |" for number in numbers]
    notes = [f"- Left out: [PR 99](../pull/99) Tidy: needs {len(numbers)}"]
    return pr_body.compose(text, pr_body.Content(rows, notes, {"a@b": "Co-authored-by: A <a@b>"})).body


def in_page(text, numbers):
    return pr_body.compose_page(
        text, 1, pr_body.Page([f"| {each:010} | #{each} | Fix |" for each in numbers])
    )


def in_dashboard(text, numbers):
    return dashboard.compose(text, "rel", {"Queued": [f"- #{each} Fix" for each in numbers]})


def in_draft_release(text, numbers):
    notes = "\n".join(f"- Fix (#{number})" for number in numbers)
    return with_notes(text, notes, notes, force=False)


def in_source_comment(text, numbers):
    return with_section([text], "rel", "\n".join(f"- #{number} Fix" for number in numbers))


PLACES = [in_description, in_page, in_dashboard, in_draft_release, in_source_comment]
REMARKS = ["{}", "- {}", "    {}", "| {} | b |", "<details>{}", "```\n{}", "- Left out: {}", "\n{}\n\n> so"]
changes = st.lists(st.integers(1, 9), min_size=1, max_size=4, unique=True)
edits = st.tuples(st.integers(0, 30), st.sampled_from(REMARKS), st.booleans(), changes)


@pytest.mark.parametrize("write", PLACES)
@given(changes, st.lists(edits, min_size=1, max_size=4))
@settings(max_examples=60)
def test_no_remark_is_lost_and_a_second_run_changes_nothing(write, first, edits):
    text = write("", first)
    remarks = []
    for position, form, has_crlf, numbers in edits:
        remarks.append(form.format(f"remark {len(remarks)}"))
        lines = text.replace("\r\n", "\n").split("\n")
        lines.insert(position, remarks[-1])
        text = write("\n".join(lines).replace("\n", "\r\n" if has_crlf else "\n"), numbers)
        assert write(text, numbers) == text
        for index, remark in enumerate(remarks):
            assert text.count(f"remark {index}") == 1
            assert set(filter(None, remark.split("\n"))) <= set(text.splitlines())


@pytest.mark.parametrize("write", PLACES)
@given(changes, changes)
def test_only_the_latest_changes_are_listed(write, old, new):
    text = write(f"Above\n\n{write('', old)}\n\nBelow", new)
    assert list(map(int, re.findall(r"#(\d)\b", text))) == new
    assert text.startswith("Above\n\n") and "\n\nBelow" in text


def test_a_description_overflows_into_pages_that_fit():
    rows = [f"| {number:010} | #{number} | {'🚢' * 100} |" for number in range(1, 1000)]
    credits = {f"{number}@b": f"Co-authored-by: {'A' * 90} <{number}@b>" for number in range(1000)}
    body, pages = pr_body.compose("Mine. " * 3000, pr_body.Content(rows, [], credits))
    texts = [body, *(pr_body.compose_page("", number, page) for number, page in enumerate(pages, 1))]
    assert all(size_of([text]) < 65_536 for text in texts) and body.count("Mine.") == 3000
    assert [row.pr for row in marks.listed_changes("\n".join(texts))] == list(range(1, 1000))
    assert "\n".join(texts).count("Co-authored-by") == 1000
