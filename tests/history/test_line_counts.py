"""Counting the lines of a text, and those that differ between two texts."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from backport.history.diffs.line_counts import net_counts, search_counts

LONG = b"long " * 60  # only longer texts take the short cuts
pieces = st.sampled_from([b"a", b"b", LONG, b"\n", b"\n\n", b"\r", b"\r\n"])
texts = st.lists(pieces, max_size=12).map(b"".join)


@given(texts, texts, texts, texts, texts)
def test_skipping_common_ends_and_paragraphs_changes_no_count(start, old, new, middle, end):
    old = start + old + middle + old + end
    new = start + new + middle + new + end
    counts = Counter(new.splitlines())
    counts.subtract(old.splitlines())
    assert net_counts(old, new) == {line: count for line, count in counts.items() if line and count}


@given(texts)
def test_searching_finds_only_whole_lines(text):
    lines = [b"a", b"ab", LONG]
    assert search_counts(text, lines) == {line: text.splitlines().count(line) for line in lines}


def test_searching_counts_equal_lines_in_a_row():
    assert search_counts(b"a\na\na", [b"a"]) == {b"a": 3}
