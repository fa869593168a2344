"""Refreshing a changelog section keeps what people did to it."""

import pytest

from backport.shipping.notes.refresh import checksums, refresh, withdrawn_entries

OLD = "### Fixes\n\n- Fix a (#1)\n- Fix b (#2)\n\n### Other\n\n- Tidy c (#3)"
NEW = "### Security\n\n- Guard e (#5)\n\n### Fixes\n\n- Fix a (#1)\n- Fix b (#2)\n- Fix d (#4)"
SECURITY = "\n\n### Security\n\n- Guard e (#5)"


@pytest.mark.parametrize(
    "current, expected",
    [
        (OLD, NEW),
        (  # reworded, with a second line, and one deleted
            "Thanks!\n\n### Fixes\n\n- A no longer crashes\n  at all.",
            "Thanks!\n\n### Fixes\n\n- A no longer crashes\n  at all.\n- Fix d (#4)" + SECURITY,
        ),
        ("- Fix a (#1)\n- Tidy c (#3)\n\nThe end.", "- Fix a (#1)\n- Guard e (#5)\n- Fix d (#4)\n\nThe end."),
        (  # a person has written the new one, and reworded the one that was dropped
            "### Fixes\n\n- D works, see #4\n\n### Other\n\n- C is tidy (#3)",
            "### Fixes\n\n- D works, see #4\n\n### Other\n\n- C is tidy (#3)" + SECURITY,
        ),
    ],
)
def test_refresh(current, expected):
    assert refresh(current, NEW, checksums(OLD)) == expected
    assert refresh(expected, NEW, checksums(NEW)) == expected


def test_an_entry_that_was_moved_stays_there():
    moved = "### Fixes\n\n- Fix a (#1)\n\n### Other\n\n- Fix b (#2)\n- Tidy c (#3)"
    assert refresh(moved, OLD, checksums(OLD)) == moved


def test_indented_bullets_are_entries_too():
    old = " * Fix a (#1)\n * Fix b (#2)"
    new = " * Fix a (#1)\n * Fix c (#3)"
    assert withdrawn_entries(old, new, checksums(old)) == [" * Fix b (#2)"]
    assert refresh(f"Thanks!\n\n{old}", new, checksums(old)) == f"Thanks!\n\n{new}"
