"""Diffs, and following lines through them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.conflicts.edits import Edit, Span, diff, map_span

sequences = st.lists(st.sampled_from([b"a", b"b", b"c", b"d", b"e", b"f"]), max_size=14)


@given(sequences, sequences)
def test_a_diff_rebuilds_the_new_side(old, new):
    rebuilt = list(old)
    for edit in reversed(diff(old, new)):
        rebuilt[edit.start : edit.end] = new[edit.new_start : edit.new_end]
    assert rebuilt == new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Span(0, 2), Span(0, 2)),  # just before the edit
        (Span(5, 6), Span(8, 9)),  # after it
        (Span(3, 5), Span(2, 8)),  # starts inside it
        (Span(1, 3), Span(1, 7)),  # ends inside it
    ],
)
def test_a_span_moves_with_an_edit_and_grows_to_cover_it(old, new):
    assert map_span(old, [Edit(2, 4, 2, 7)]) == new
