"""The three-way merge, in each of its units."""

import pytest
from conflicts.conflicting import lines
from hypothesis import given
from hypothesis import strategies as st

from backport.conflicts.edits import split_lines
from backport.conflicts.resolvers.merge3 import LINES, TOKENS, Entries, merge3

LARGER = Entries(key=lambda line: line.partition(b"=")[0], settle=max)
UNSETTLED = LARGER._replace(settle=lambda ours, theirs: None)


def as_lines(text):
    return split_lines(lines(text).encode())


@pytest.mark.parametrize(
    ("unit", "base", "ours", "theirs", "result"),
    [
        (LINES, "a|b", "A|b", "a|B", "A|B"),
        (LINES, "a|b|c", "a|c", "a|b|C", "a|C"),
        (LINES, "a|b", "a|B", "a|new|b", "a|new|B"),
        (LINES, "a|b|c", "A|b|c", "A|b|C", "A|b|C"),  # the same change on both sides counts once
        (LINES, "f(a, b)", "f(x, b)", "f(a, y)", None),
        (LINES, "a", "a|ours", "a|theirs", None),
        (LINES, "a|b|c|d", "a|d", "a|b|new|c|d", None),
        (TOKENS, "f(a, b)", "f(x, b)", "f(a, y)", "f(x, y)"),
        (TOKENS, "f(a)", "f(x)", "f(y)", None),
        (TOKENS, "v = 1.2.3", "v = 2.2.3", "v = 1.2.4", None),  # a version is one token
        (LARGER, "a=1|z=1", "a=1|m=1|z=1", "a=1|b=1|z=1", "a=1|b=1|m=1|z=1"),
        (LARGER, "a=1|b=1", "b=1|a=1", "a=2|b=1", "b=1|a=2"),
        (LARGER, "a=1|b=1", "a=2|b=1", "b=1", "b=1"),
        (LARGER, "a=1|b=1", "b=1", "a=2|b=1", "b=1"),
        (LARGER, "a=1", "a=3", "a=2", "a=3"),
        (UNSETTLED, "a=1", "a=3", "a=2", None),
        (LARGER, "a=1", "a=1|a=2", "a=3", None),
    ],
)
def test_each_piece_takes_the_side_that_changed_it(unit, base, ours, theirs, result):
    assert merge3(as_lines(base), as_lines(ours), as_lines(theirs), unit) == (result and as_lines(result))


texts = st.lists(st.sampled_from([b"a\n", b"a b\n", b"c\n", b"\n", b"d(a)\n"]), max_size=8)


@given(texts, texts, st.sampled_from([LINES, TOKENS]))
def test_a_change_on_one_side_or_the_same_on_both_is_taken_whole(base, changed, unit):
    for ours, theirs in ((base, changed), (changed, base), (changed, changed)):
        assert merge3(base, ours, theirs, unit) == changed
