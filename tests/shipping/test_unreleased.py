"""What moves out of a changelog's "Unreleased" section."""

import pytest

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
