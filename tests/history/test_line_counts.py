"""Counting the lines that differ between two texts."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from backport.history.diffs.line_counts import net_counts

texts = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r", b"\r\n"]), max_size=6).map(b"".join)


@given(texts, texts, texts, texts)
def test_skipping_the_common_ends_changes_no_count(start, old, new, end):
    old, new = start + old + end, start + new + end
    counts = Counter(new.splitlines())
    counts.subtract(old.splitlines())
    assert net_counts(old, new) == {line: count for line, count in counts.items() if count}
