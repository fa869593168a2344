"""The merge of a release's changelog into that of a newer branch."""

import pytest

from backport.changelog.merging import merge_changelogs
from backport.changelog.sections import Changelog

OLD = "## 1.0.0 (2026-01-01)\n\n- First.\n"
PATCH = "## 1.0.1 (2026-02-01)\n\n- A fix.\n\n"
MINOR = "## 1.1.0 (2026-01-20)\n\n- A feature.\n\n"


def unreleased(*entries):
    return "## Unreleased\n\n" + "".join(f"- {entry}\n" for entry in entries) + "\n" * bool(entries)


def merge(*texts, line_end="\n"):
    files = [Changelog(f"# Log\n\n{text}".replace("\n", line_end).encode(), "CHANGELOG.md") for text in texts]
    merged = merge_changelogs(*files, lambda *_: None)
    return merged and merged.data.decode().replace(line_end, "\n").removeprefix("# Log\n\n")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("base", "target", "release", "expected"),
    [
        ("", MINOR, PATCH, MINOR + PATCH),
        ("", unreleased("A fix.", "More."), PATCH, unreleased("More.") + PATCH),
        (unreleased("A fix."), unreleased("A fix.", "More."), PATCH, unreleased("More.") + PATCH),
        (unreleased("A."), unreleased("A.", "B."), unreleased("A.", "C."), unreleased("A.", "B.", "C.")),
        ("", unreleased("B."), unreleased("B.", "C."), unreleased("B.", "C.")),
        ("", MINOR, unreleased("A feature.", "C."), unreleased("C.") + MINOR),
        ("", MINOR + PATCH, PATCH, MINOR + PATCH),
    ],
)
def test_sections_keep_their_order_and_no_entry_comes_twice(base, target, release, expected, line_end):
    assert merge(base + OLD, target + OLD, release + OLD, line_end=line_end) == expected + OLD


@pytest.mark.parametrize(
    ("base", "target", "release"),
    [
        (PATCH, PATCH.replace("A fix", "One fix"), PATCH.replace("A fix", "The fix")),
        ("", PATCH.replace("02-01", "02-02"), PATCH),
        (PATCH, MINOR, PATCH.replace("A fix.", "A fix.\n- Another.")),
        ("", "## 1.0.1 (unreleased)\n\n- More.\n\n", PATCH.replace("1.0.1", "1.0.2")),
    ],
)
def test_a_dispute_has_no_result(base, target, release):
    assert merge(base + OLD, target + OLD, release + OLD) is None


def test_link_targets_are_joined():
    def links(*versions):
        return "\n" + "".join(
            f"[{version}]: https://example.com/{version}\n" for version in (*versions, "1.0.0")
        )

    merged = merge(OLD + links(), MINOR + OLD + links("1.1.0"), PATCH + OLD + links("1.0.1"))
    assert merged == MINOR + PATCH + OLD + links("1.1.0", "1.0.1")
