"""Cases and the product's answers to them: drawing, adding up, storing and comparing."""

import json
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tabulate import tabulate

T = TypeVar("T")


class Share(NamedTuple):
    """So many out of so many."""

    hits: int
    total: int

    def __str__(self) -> str:
        return f"{self.hits}/{self.total} ({self.hits / (self.total or 1):.1%})"


@dataclass
class Answer:
    """How one case counts towards each figure, and what the product said, for a person to read."""

    figures: dict[str, bool | Share]
    said: Any = None

    def share(self, figure: str) -> Share:
        value = self.figures.get(figure, Share(0, 0))
        return Share(int(value), 1) if isinstance(value, bool) else value


Answers = dict[str, Answer]  # by the name of the case


@dataclass(frozen=True)
class Trial:
    """Work that can be repeated, and that answers one case, or several by their names."""

    name: str
    run: Callable[[], Answer | Answers] = field(repr=False)

    def answers(self) -> Answers:
        """Run it. A failure is an answer too, since a product without one of its rules may fail."""
        try:
            result = self.run()
        except Exception as error:
            result = Answer({"errors": True}, repr(error))
        return {self.name: result} if isinstance(result, Answer) else result


@dataclass(frozen=True)
class Sample:
    """A repeatable random choice. A larger limit gives the same cases first, and 0 gives all."""

    seed: int
    limit: int

    def draw(self, candidates: Iterable[T], is_case: Callable[[T], object] = lambda _: True) -> Iterator[T]:
        shuffled = list(candidates)
        random.Random(self.seed).shuffle(shuffled)
        return islice(filter(is_case, shuffled), self.limit or None)


def totals(answers: Iterable[Answer]) -> dict[str, Share]:
    """Each figure over all these answers."""
    sums: dict[str, Share] = {}
    for answer in answers:
        for figure in answer.figures:
            before = sums.get(figure, Share(0, 0))
            share = answer.share(figure)
            sums[figure] = Share(before.hits + share.hits, before.total + share.total)
    return sums


def table(rows: Mapping[str, Answers]) -> str:
    """A row of figures for each set of answers."""
    cells = []
    for label, answers in rows.items():
        figures = {figure: str(share) for figure, share in totals(answers.values()).items()}
        cells.append({"": label, **figures})
    return tabulate(cells, headers="keys")


def differences(old: Answers, new: Answers) -> list[str]:
    """A line for each case of both that counts differently, or has another answer."""
    lines = []
    for name in sorted(old.keys() & new.keys()):
        before, after = old[name], new[name]
        changes = [
            f"{figure}: {before.figures.get(figure)} -> {after.figures.get(figure)}"
            for figure in before.figures | after.figures
            if before.share(figure) != after.share(figure)
        ]
        if changes or before.said != after.said:
            lines.append(f"{name}: {'; '.join(changes) or 'another answer, which counts the same'}")
    return lines


def save(answers: Answers, path: Path) -> None:
    document = {name: vars(answer) for name, answer in answers.items()}
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")


def load(path: Path) -> Answers:
    answers = {}
    for name, stored in json.loads(path.read_text(encoding="utf-8")).items():
        figures = {
            figure: value if isinstance(value, bool) else Share(*value)
            for figure, value in stored["figures"].items()
        }
        answers[name] = Answer(figures, stored["said"])
    return answers
