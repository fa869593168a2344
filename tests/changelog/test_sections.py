"""Where a version's section goes in a changelog."""

import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backport.changelog.sections import Changelog
from backport.shipping.notes.entry import Entry
from backport.shipping.notes.formats import Notes, learn_style

DAY = datetime.date(2026, 3, 4)


def update(path, data):
    return Changelog(data, path.name).with_section("1.24.1", "NEW", DAY).data


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "## 1.24.1\n\nNEW\n"),
        ("# Log", "# Log\n\n## 1.24.1\n\nNEW\n"),
        ("## Unreleased\n\n## v1.24.0\nold", "## Unreleased\n\n## v1.24.1\n\nNEW\n\n## v1.24.0\nold"),
        ("# 1.24.10\na\n\n# 1.24.0\nb\n", "# 1.24.10\na\n\n# 1.24.1\n\nNEW\n\n# 1.24.0\nb\n"),
        ("## 1.25.0\na\n\n[1.25.0]: url\n", "## 1.25.0\na\n\n## 1.24.1\n\nNEW\n\n[1.25.0]: url\n"),
        (
            "## [1.24.1] - 2025-01-02\nold\n### Sub\nold\n\n[1.24.1]: url\n",
            "## [1.24.1] - 2025-01-02\nNEW\n\n[1.24.1]: url\n",
        ),
        ("## 1.24.1rc1\nkept\n", "## 1.24.1\n\nNEW\n\n## 1.24.1rc1\nkept\n"),
        ("```\n## 1.24.1\n```\n", "```\n## 1.24.1\n```\n\n## 1.24.1\n\nNEW\n"),
        ("1.24.0\n------\nold\n", "1.24.1\n------\n\nNEW\n\n1.24.0\n------\nold\n"),
        ("## 1.24.1\nold\n### Python 3.12\nold\n## 1.24.0\n", "## 1.24.1\nNEW\n\n## 1.24.0\n"),
        ("## 1.24.1\nold\n### 1.24.0\nkept\n", "## 1.24.1\nNEW\n\n### 1.24.0\nkept\n"),
        (
            "## 1.25.0\n### Python 1.2\na\n## 1.24.0\n",
            "## 1.25.0\n### Python 1.2\na\n\n## 1.24.1\n\nNEW\n\n## 1.24.0\n",
        ),
    ],
)
def test_markdown(tmp_path, before, after):
    assert update(tmp_path / "log.md", before.encode()).decode() == after


def test_restructured_text_follows_the_files_own_headings(tmp_path):
    (path := tmp_path / "log.rst").write_text(
        "===\nLog\n===\n\n.. _old:\n\npkg 1.24.0\n==========\n\nFixes\n~~~~~\n"
    )
    changelog = Changelog(path.read_bytes(), path.name)
    shown = changelog.with_section(
        "1.24.1", f"rule {learn_style(changelog, '1.24.1').rule}", DAY
    ).data.decode()
    assert shown.startswith("===\nLog\n===\n\npkg 1.24.1\n==========\n\nrule ~\n\n.. _old:\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_encoding_stays(tmp_path, encoding):
    data = update(tmp_path / "log.md", "## 1.24.0\r\né".encode(encoding))
    assert data == "## 1.24.1\r\n\r\nNEW\r\n\r\n## 1.24.0\r\né".encode(encoding)


LINES = [b"# Log", b"## 1.25.0", b"## 1.24.0", b"### Fixes", b"- caf\xe9  ", b"", b"[x]: url", b"\x0c"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n"])).map(b"".join)))
def test_one_insertion_and_then_no_change(tmp_path, lines):
    once = update(tmp_path / "log.md", b"".join(lines))
    assert any(
        once.startswith(b"".join(lines[:n])) and once.endswith(b"".join(lines[n:]))
        for n in range(len(lines) + 1)
    )
    assert once.count(b"NEW") == 1 and update(tmp_path / "log.md", once) == once


@pytest.mark.parametrize(
    ("neighbours", "expected"),
    [
        (["1.24.0 / 2025-11-20"], "1.24.1 / 2026-03-04"),
        (["[1.24.0] - 2025-11-20 [YANKED]"], "[1.24.1] - 2026-03-04"),
        (["Widget 1.24.0 (November 20, 2025) ##"], "Widget 1.24.1 (March 4, 2026) ##"),
        (["v1.24.0 (Nov 2nd 2025)"], "v1.24.1 (Mar 4th 2026)"),
        (["1.24.0 (02 November 2025)"], "1.24.1 (04 March 2026)"),
        (["1.24.0 - 02/11/2025", "1.23.0 - 20/10/2025"], "1.24.1 - 04/03/2026"),
        (["1.24.0 - 11/20/2025"], "1.24.1 - 03/04/2026"),
        (['1.24.0 "Blue Heron" (2025-11-20)'], "1.24.1 (2026-03-04)"),
        (["1.24.0, released 2025-11-20"], "1.24.1, released 2026-03-04"),
        (["2025-11-20, Version 1.24.0"], "2026-03-04, Version 1.24.1"),
        (["1.24.0 Release Notes", "1.23.0 Release Notes"], "1.24.1 Release Notes"),
        (
            ["[1.24.0](https://h/compare/v1.23.2...v1.24.0) (2025-11-20)"],
            "[1.24.1](https://h/compare/v1.24.0...v1.24.1) (2026-03-04)",
        ),
    ],
)
def test_a_new_heading_copies_its_neighbours(neighbours, expected):
    old = "".join(f"## {title}\n\nold\n\n" for title in neighbours)
    new = Changelog(old.encode(), "log.md").with_section("1.24.1", "NEW", DAY).data.decode()
    assert new == f"## {expected}\n\nNEW\n\n{old}"


def test_a_heading_that_is_a_link_gets_its_target():
    old = "## [1.24.0]\n\nold\n\n[1.24.0]: https://h/compare/v1.23.0...v1.24.0\n"
    new = Changelog(old.encode(), "log.md").with_section("1.24.1", "NEW", DAY).data.decode()
    target = "[1.24.1]: https://h/compare/v1.24.0...v1.24.1\n"
    assert new == "## [1.24.1]\n\nNEW\n\n" + old.replace("[1.24.0]: ", f"{target}[1.24.0]: ")


@pytest.mark.parametrize(
    ("neighbour", "expected"),
    [
        ("* Old.", "* Add it (#1)\n* Mend it (#2)"),
        ("*   Old.\n\n    * More.", "*   Add it (#1)\n*   Mend it (#2)"),
        ("- [BUGFIX] Old. #7\n- [FEATURE] Old. #8", "- [FEATURE] Add it #1\n- [BUGFIX] Mend it #2"),
        ("### Added\n- a\n\n### Fixed\n- b", "### Added\n- Add it (#1)\n\n### Fixed\n- Mend it (#2)"),
        ("BUG FIXES:\n\n* Old", "Features:\n\n* Add it (#1)\n\nBUG FIXES:\n\n* Mend it (#2)"),
    ],
)
def test_entries_copy_the_style_of_the_neighbours(neighbour, expected):
    entries = [
        Entry(1, "a", "Add it", [], "a", section="Features"),
        Entry(2, "b", "Mend it", [], "b", section="Fixes"),
    ]
    notes = Notes("1.24.1", entries, ["Features", "Fixes"], ["Ada"])
    changelog = Changelog(f"## 1.24.0\n\n{neighbour}\n".encode(), "log.md")
    assert changelog.releases and not changelog.find("1.24.1")
    assert learn_style(changelog, "1.24.1").render(notes) == expected
    written = changelog.with_section("1.24.1", expected, DAY)
    assert written.text(written.find("1.24.1")) == learn_style(written, "1.24.1").render(notes) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("## 1.23.0\n\na\n\n## 1.24.0\n\nb\n", "## 1.23.0\n\na\n\n## 1.24.0\n\nb\n\n## 1.24.1\n\nNEW\n"),
        ("## 1.24.0\n\na\n\n## 1.25.0\n\nb\n", "## 1.24.0\n\na\n\n## 1.24.1\n\nNEW\n\n## 1.25.0\n\nb\n"),
        (
            "Version 1.24.0 (2025-01-02)\n\na\n",
            "Version 1.24.1 (2026-03-04)\n\nNEW\n\nVersion 1.24.0 (2025-01-02)\n\na\n",
        ),
        ("= Log\n\n== 1.24.0\n\na\n", "= Log\n\n== 1.24.1\n\nNEW\n\n== 1.24.0\n\na\n"),
        ("======\n1.24.0\n======\n\na\n", "======\n1.24.1\n======\n\nNEW\n\n======\n1.24.0\n======\n\na\n"),
    ],
)
def test_oldest_first_and_plain_text(before, after):
    assert Changelog(before.encode(), "NEWS").with_section("1.24.1", "NEW", DAY).data.decode() == after


def test_a_heading_gets_its_date_and_the_links_follow():
    old = "## [1.24.0] - 2025-01-02\n\nb\n\n[#7]: u/7\n"
    link = "[1.24.0]: u/v1.23.0...v1.24.0\n"
    text = f"## [1.24.1] - Unreleased\n\nSee [#7].\n\n{old}[Unreleased]: u/v1.24.0...HEAD\n{link}"
    changelog = Changelog(text.encode(), "CHANGELOG.md")
    assert changelog.is_undated("1.24.1") and not changelog.is_undated("1.24.0")
    assert changelog.link_targets(changelog.text(changelog.find("1.24.1"))) == ["[#7]: u/7"]
    links = f"[Unreleased]: u/v1.24.1...HEAD\n[1.24.1]: u/v1.24.0...v1.24.1\n{link}"
    dated = changelog.dated("1.24.1", DAY)
    assert dated.data.decode() == f"## [1.24.1] - 2026-03-04\n\nSee [#7].\n\n{old}{links}"
    assert dated.renamed("1.24.1", "1.24.2").data == dated.data.replace(b"1.24.1", b"1.24.2")


def test_a_sentence_with_a_version_is_no_heading():
    text = (
        b"# Releases\n\nAs of widget 2.0, the API has its own version.\n\nAs of widget 2.1, it is stable.\n"
    )
    assert Changelog(text, "RELEASES.md").releases == []
