"""The search for the picks that break a build, on builds that are plain functions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.picking.verify import Bisection


class Trials:
    def __init__(self, works, needs=None):
        self.works = works
        self.needs = needs or {}
        self.built = set()

    def applying(self, picks):
        return frozenset(pick for pick in picks if self.needs.get(pick, pick) in picks)

    def passes(self, picks):
        self.built.add(self.applying(picks))
        return self.works(self.applying(picks))

    passes_from_scratch = passes

    def fails_again(self, picks):
        return not self.passes(picks)


def culprits(count, works, needs=None):
    return set(Bisection(Trials(works, needs), count).find_culprits())


@given(st.sets(st.integers(0, 29), max_size=6))
def test_independent_culprits_are_found_exactly(bad):
    assert culprits(30, bad.isdisjoint) == bad


@given(st.permutations(range(10)))
def test_a_pick_that_works_only_with_another_stays_in(order):
    first, second, bad = order[:3]
    assert culprits(10, lambda picks: bad not in picks and (first not in picks or second in picks)) == {bad}
    assert culprits(10, lambda picks: bad not in picks and (first in picks) == (second in picks)) == {bad}


def test_a_pick_stays_in_if_its_repair_does_not_apply_without_it():
    def works(picks):
        return 5 not in picks and (1 not in picks or 6 in picks)

    assert culprits(8, works, needs={6: 1}) == {5}


def test_of_two_picks_that_clash_the_later_is_left_out():
    assert culprits(8, lambda picks: not {2, 6} <= picks) == {6}


@pytest.mark.parametrize("bad", [0, 31, 63])
def test_one_culprit_among_64_takes_few_builds(bad):
    trials = Trials(lambda picks: bad not in picks)
    assert list(Bisection(trials, 64).find_culprits()) == [bad]
    assert len(trials.built) <= 8
