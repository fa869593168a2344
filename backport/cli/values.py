"""Options that take a number or a choice. Typer's own errors for those differ between its versions."""

import math
from typing import Any, get_args

from typer import BadParameter, Option


def choice_option(flag: str, literal: Any, *, help: str) -> Any:
    """An option that takes one of the values of a `Literal` type."""
    choices: tuple[str, ...] = get_args(literal)

    def parse(text: str) -> str:
        if text not in choices:
            raise BadParameter(f"{text!r} is not one of {', '.join(map(repr, choices))}.")
        return text

    def complete() -> list[str]:
        return list(choices)

    return Option(flag, metavar="|".join(choices), parser=parse, autocompletion=complete, help=help)


def number_option(flag: str, kind: type[int] | type[float], *, minimum: int, metavar: str, help: str) -> Any:
    """An option that takes a number of at least `minimum`."""
    expected = "a whole number" if kind is int else "a number"

    def parse(text: str) -> float:
        try:
            number = kind(text)
        except ValueError:
            number = math.nan
        if number >= minimum:  # never true for NaN
            return number
        raise BadParameter(f"{text!r} is not {expected} of {minimum} or more.")

    return Option(flag, metavar=metavar, parser=parse, help=help)
