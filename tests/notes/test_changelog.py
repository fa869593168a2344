"""Where a version's section goes in a changelog."""

import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backport.notes.changelog import ChangelogFile

DAY = datetime.date(2026, 3, 4)


def update(path, data):
    return ChangelogFile(data, path.name).with_section("1.24.1", "NEW", DAY)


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
            "## [1.24.1] - 2025-01-02\n\nNEW\n\n[1.24.1]: url\n",
        ),
        ("## 1.24.1rc1\nkept\n", "## 1.24.1\n\nNEW\n\n## 1.24.1rc1\nkept\n"),
        ("```\n## 1.24.1\n```\n", "```\n## 1.24.1\n```\n\n## 1.24.1\n\nNEW\n"),
        ("1.24.0\n------\nold\n", "1.24.1\n------\n\nNEW\n\n1.24.0\n------\nold\n"),
        ("## 1.24.1\nold\n### Python 3.12\nold\n## 1.24.0\n", "## 1.24.1\n\nNEW\n\n## 1.24.0\n"),
        ("## 1.24.1\nold\n### 1.24.0\nkept\n", "## 1.24.1\n\nNEW\n\n### 1.24.0\nkept\n"),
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
    changelog = ChangelogFile(path.read_bytes(), path.name)
    shown = changelog.with_section("1.24.1", f"rule {changelog.style('1.24.1').rule}", DAY).decode()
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
