"""A pick's entries, added to the release's changelog and taken out again. `|` ends a line."""

import pytest

from backport.changelog.picked import file_entries, without_entries
from backport.changelog.shipped import ShippedVersions

SHIPPED = ShippedVersions(lambda: ["v1.24.0"])
OLD = "## 1.24.0||- old"


def lines(text):
    return [f"{line}\n".encode() for line in text.split("|")]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("- main", "- fix|- ours", "- main|- fix|- more", "- fix|- ours|- more"),
        (f"## Next||- main||{OLD}", OLD, f"## Next||- main|- fix||{OLD}", f"## Next||- fix||{OLD}"),
        (f"## 2.0.0||- main||{OLD}", OLD, f"## 2.0.0||- main|- fix||{OLD}", f"## Unreleased||- fix||{OLD}"),
        (f"* main||{OLD}", f"* ours||* own||{OLD}", f"* fix||* main||{OLD}", f"* fix||* ours||* own||{OLD}"),
        ("- main", "- ours", "- main|  goes on", None),
        ("- main", "- ours", "- reworded|- fix", None),
    ],
)
def test_only_new_entries_are_filed(base, ours, theirs, expected):
    filed = file_entries("CHANGES.md", lines(base), lines(ours), lines(theirs), SHIPPED)
    assert filed == (expected and lines(expected))


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ("## 1.24.1||- fix|- later", "## 1.24.1||- later"),
        ("- fix|  and more|- later", None),
        ("- fixed", None),
    ],
)
def test_only_an_unedited_entry_is_taken_out(current, expected):
    left = without_entries("CHANGES.md", lines(OLD), lines(current), lines(f"## Next||- fix||{OLD}"))
    assert left == (expected and b"".join(lines(expected)))
