"""The groups and entries of a section."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.changelog.entries import Body

ENTRIES = "Read this\nfirst.\n\n### Fixed\n\n- A\n  - more\n\n  Even more.\n- B"


@pytest.mark.parametrize(
    "current, at_last_release, moved, rest",
    [
        (ENTRIES, "", ENTRIES, ""),
        ("Nothing yet.", "Nothing yet.", "", "Nothing yet."),
        (
            "### Added\n\n### Fixed\n\n- A",
            "### Added\n\n### Fixed",
            "### Fixed\n\n- A",
            "### Added\n\n### Fixed",
        ),
        ("* Stale\n* New", "* Stale", "* New", "* Stale"),
    ],
)
def test_only_new_text_moves(current, at_last_release, moved, rest):
    body = Body.parse(current)
    assert str(body.only(lambda entry: entry.text not in at_last_release, "")) == moved
    assert str(body.only(lambda entry: entry.text in at_last_release, at_last_release)) == rest


LINES = ["### Fixed", "BUG FIXES:", "- a", "  more", " * b", "Text.", "", " ", "Sub", "---"]


@given(st.lists(st.sampled_from(LINES)).map("\n".join), st.booleans())
def test_parsing_loses_nothing(text, rst):
    text = f"Start.\n{text}\nEnd."
    assert str(Body.parse(text, rst=rst)) == text


def test_paragraphs_with_the_same_indentation_are_entries_of_their_own():
    body = Body.parse("FIXES:\n  BUG-1 The first\n  goes on.\n\n    A detail.\n\n  BUG-2 The second.")
    assert [entry.text.split()[0] for _, entry in body.items()] == ["BUG-1", "BUG-2"]
