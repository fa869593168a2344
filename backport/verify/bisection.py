"""Finds the picks that break a build. Here a pick is only a number, in the order of picking."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Protocol

Picks = frozenset[int]

_MAX_GROUPS_TO_RESTORE = 20


class Trials(Protocol):
    """Builds the release with some of the picks."""

    def applying(self, picks: Picks) -> Picks:
        """Those of these picks that apply when the others are left out."""

    def passes(self, picks: Picks) -> bool:
        """Whether the build passes with the ones that apply."""

    def fails_again(self, picks: Picks) -> bool:
        """Repeat a build that failed."""


class Bisection:
    """One search. The build must pass with none of the `count` picks."""

    def __init__(self, trials: Trials, count: int) -> None:
        self._trials = trials
        self._all = frozenset(range(count))
        self._failures: set[Picks] = set()

    def find_culprits(self) -> dict[int, Picks]:
        """The picks to leave out, each with a set that fails because of it. The build passes without them."""
        culprits: dict[int, Picks] = {}
        passing: Picks = frozenset()
        while not self._passes(remaining := self._trials.applying(self._all.difference(culprits))):
            if remaining <= passing:  # no pick is left to blame
                break
            passing, culprit = self._bisect(passing, sorted(remaining - passing))
            if self._is_confirmed(culprit, passing | {culprit}):
                culprits[culprit] = passing | {culprit}
            else:
                passing |= {culprit}
        return {pick: culprits[pick] for pick in sorted(self._without_harmless(frozenset(culprits)))}

    def _bisect(self, passing: Picks, later: list[int]) -> tuple[Picks, int]:
        """Find a pick among `later` that makes a passing build fail, and the picks before it."""
        while len(later) > 1:
            middle = len(later) // 2
            if self._passes(passing.union(later[:middle])):
                passing = passing.union(later[:middle])
                later = later[middle:]
            else:
                later = later[:middle]
        return passing, later[0]

    def _is_confirmed(self, culprit: int, failing: Picks) -> bool:
        """One failure may be chance, so a pick is blamed only after two."""
        failures_with_it = [picks for picks in self._failures if culprit in picks]
        return len(failures_with_it) > 1 or self._trials.fails_again(failing)

    def _without_harmless(self, culprits: Picks) -> Picks:
        """Clear the picks that only failed for lack of a later one, or of each other."""
        for group in islice(_groups(culprits), _MAX_GROUPS_TO_RESTORE):
            picks = self._trials.applying(self._all - (culprits - group))
            if group <= picks and self._passes(picks):
                return self._without_harmless(culprits - group)
        return culprits

    def _passes(self, picks: Picks) -> bool:
        passed = self._trials.passes(picks)
        if not passed:
            self._failures.add(picks)
        return passed


def _groups(culprits: Picks) -> Iterator[Picks]:
    """The sets that may work together, the likeliest first: each alone, all but one, and pairs."""
    ordered = sorted(culprits)
    for size in dict.fromkeys([1, len(ordered) - 1, 2]):
        if 0 < size < len(ordered):
            yield from map(frozenset, combinations(ordered, size))
