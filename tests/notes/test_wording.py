"""The section of an entry, the list of contributors, and how a title is escaped."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from backport.model import Person
from backport.shipping.notes.details import contributors, is_bot
from backport.shipping.notes.entry import Categories, Entry, arrange
from backport.text import markdown, other_formats


@pytest.mark.parametrize(
    ("title", "labels", "section"),
    [
        ("[BUGFIX] TSDB: Keep the chunk", [], "Fixes"),
        ("BUG: restore conjugate", [], "Fixes"),
        ("BUG, TST: restore conjugate", [], "Fixes"),
        ("cri,nri: don't drop devices", [], "Fixes"),
        ("[rel-1.7] pkg/oci: Fix the mode", [], "Fixes"),
        ("bugfix:close the log later", [], "Fixes"),
        ("ZOOKEEPER-12. Fix the quorum", [], "Fixes"),
        ("Fix the parser: allow tabs", [], "Fixes"),
        ("Close the file", ["00 - Bug"], "Fixes"),
        ("Update module x to v0.52.0 [SECURITY]", ["dependencies"], "Security"),
        ("Fix CVE-2025-1234", [], "Security"),
        ("[ENHANCEMENT] Sort by name", [], "Features"),
        ("api: Add a search endpoint", [], "Features"),
        ("ci: fix the cache", [], "Maintenance"),
        ("Add a test for the crash", [], "Maintenance"),
        ("runc: Update the binary to v1.3.4", [], "Maintenance"),
        ("Fix typos", [], "Documentation"),
        ("Move the fixture", ["rel-1.24"], "Other changes"),
    ],
)
def test_sections(title, labels, section):
    assert arrange([Entry(1, "c", title, [], "c", labels=tuple(labels))], Categories())[1] == [section]


def test_a_person_appears_once():
    people = [
        Person("ada", "ada@home.example"),
        Person("Adá Lovelace", "1+ada@users.noreply.github.com"),
        Person("Ada Lovelace", "ada@work.example"),
        Person("A. L.", "ada@work.example"),
        Person("Grace", "noreply@example.com"),
        Person("Alan", "noreply@example.com"),
    ]
    assert contributors([Entry(1, "c", "", [], "c", people=people)]) == ["Adá Lovelace", "Alan", "Grace"]


@pytest.mark.parametrize(
    ("name", "email", "expected"),
    [
        ("Claude", "noreply@anthropic.com", True),
        ("Claude Opus 4.7 (1M context)", "x@example.com", True),
        ("Cursor", "cursoragent@cursor.com", True),
        ("Copilot Autofix powered by AI", "x@example.com", True),
        ("Claude Martin", "claude@example.com", False),
        ("Devin Jones", "devin@openai.com", False),
    ],
)
def test_coding_agents_are_no_contributors(name, email, expected):
    assert is_bot(Person(name, email)) is expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("[BUGFIX] Check max_size in `a_b` and ``c``, for C# > 2", None),
        ("Use std::vector::at", None),
        ("Fix __init__ and *args", r"Fix \_\_init\_\_ and \*args"),
        ("Thanks @ada (fixes #7).", "Thanks `@ada` (fixes `#7`)."),
        ("See [it](x) <b> `open", r"See [it\](x) \<b> \`open"),
        ("- 1", r"\- 1"),
        ("1. One", r"1\. One"),
    ],
)
def test_markdown_escapes_only_what_is_dangerous(title, expected):
    assert markdown.text(title) == (expected or title)
    assert markdown.unescaped(markdown.text(title)) == title


PIECES = [*"`\\*_~[]()<>!#-+=:/$& ", "``", "a", "1", ". ", "@a", "#1", "&amp;", "http://a", "[x]"]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_a_title_shows_as_typed_and_has_no_markup_but_code(title):
    page = MarkdownIt("commonmark").enable("strikethrough").render(f"- {markdown.text(title)}")
    shown = re.fullmatch(r"<ul>\n<li>(.*)</li>\n</ul>\n", page)[1]
    assert not re.search(r"<|@a|#1|://", re.sub("<code>.*?</code>", " ", shown))
    ignored = "[` \u2060]"
    assert re.sub(ignored, "", html.unescape(re.sub("</?code>", "", shown))) == re.sub(ignored, "", title)


def test_restructured_text_keeps_inline_code():
    assert other_formats.rst_text("BUG: `a`s max_size, b_ *c") == r"BUG: ``a``\ s max_size, b\_ \*c"
