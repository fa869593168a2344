"""Takes a rule out of the running product, which needs no switch for that.

A rule is named by where it is defined, with or without the leading `backport.`:

    MODULE:FUNCTION         the function finds nothing: None, False or empty, as its annotation allows
    MODULE:CLASS.METHOD     the same for a method or a property
    MODULE:TABLE            each function in that list, tuple or dict, at any depth
    MODULE:FUNCTION=VALUE   the function returns this Python literal
    MODULE:CONSTANT=VALUE   the constant has this value

A function is changed in place, so that the tables and modules which already hold it see the change. A
`functools.cache` in front of it keeps earlier results: use `--without` for such a rule, and not `--worth`.
"""

import ast
import builtins
import collections.abc
import pkgutil
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType, NoneType
from typing import Any
from unittest import mock

_EMPTY_VALUES: dict[object, Callable[[], object]] = {
    **{kind: kind for kind in (NoneType, bool, int, float, str, bytes, list, tuple, set, frozenset, dict)},
    collections.abc.Iterator: lambda: iter(()),
    collections.abc.Iterable: tuple,
    collections.abc.Collection: tuple,
    collections.abc.Sequence: tuple,
    collections.abc.Mapping: dict,
}


@dataclass
class FunctionRule:
    """A function, and what it returns when it is taken out."""

    name: str
    function: FunctionType
    nothing: Callable[[], object]
    had_effect: bool = False

    @contextmanager
    def taken_out(self) -> Iterator[None]:
        with _redirected(self.function, lambda *_, **__: self.nothing()):
            yield

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Note whether it finds anything. If it does not, taking it out cannot change the answer."""
        function = self.function
        original = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
        original.__kwdefaults__ = function.__kwdefaults__

        def watch(*args: Any, **kwargs: Any) -> object:
            result = original(*args, **kwargs)
            self.had_effect = self.had_effect or result != self.nothing()
            return result

        self.had_effect = False
        with _redirected(function, watch):
            yield


@dataclass
class ConstantRule:
    """A constant, and the value to try instead."""

    name: str
    attribute: str
    original: object
    value: object
    had_effect: bool = True  # reading a constant leaves no trace

    @contextmanager
    def taken_out(self) -> Iterator[None]:
        with ExitStack() as patches:
            for name, module in list(sys.modules.items()):
                if name.startswith("backport.") and vars(module).get(self.attribute) is self.original:
                    patches.enter_context(mock.patch.object(module, self.attribute, self.value))
            yield

    @contextmanager
    def watched(self) -> Iterator[None]:
        yield


Rule = FunctionRule | ConstantRule


def find_rules(name: str) -> list[Rule]:
    """The rules that a name stands for. Raises ValueError if there is none."""
    place, _, literal = name.partition("=")
    try:
        target = pkgutil.resolve_name("backport." + place.removeprefix("backport."))
    except (ImportError, AttributeError) as error:
        raise ValueError(f"{place} was not found: {error}") from error

    def given_value() -> object:
        return ast.literal_eval(literal)

    functions = list(dict.fromkeys(_functions_in(target)))
    if literal and not functions:
        return [ConstantRule(name, place.rpartition(":")[2], target, given_value())]
    if not functions:
        raise ValueError(f"{place} is no function, and holds none. For a constant, give {place}=VALUE.")
    rules: list[Rule] = []
    for function in functions:
        if function.__closure__ or function.__name__ == "<lambda>":
            raise ValueError(f"{place} has a closure or a lambda. Name a plain function instead.")
        nothing = given_value if literal else _nothing_for(function)
        module = function.__module__.rpartition(".")[2]
        rules.append(FunctionRule(f"{module}:{function.__qualname__}", function, nothing))
    return rules


def _functions_in(target: object) -> Iterator[FunctionType]:
    if isinstance(target, cached_property):
        target = target.func
    elif isinstance(target, property):
        target = target.fget
    elif isinstance(target, dict):
        target = list(target.items())
    if isinstance(target, list | tuple):
        for entry in target:
            yield from _functions_in(entry)
    elif isinstance(target, FunctionType):
        yield target


def _nothing_for(function: FunctionType) -> Callable[[], object]:
    """What makes the empty value of a function's return type."""
    returned = function.__annotations__.get("return")
    if isinstance(returned, str):  # its module imports some types only for the type checker
        returned = (
            None if returned.endswith("None") else getattr(builtins, returned.partition("[")[0], returned)
        )
    is_optional = returned is None or NoneType in typing.get_args(returned)
    kind = typing.get_origin(returned) or returned
    if kind in _EMPTY_VALUES:
        return _EMPTY_VALUES[kind]
    if is_optional:
        return NoneType
    raise ValueError(f"{function.__qualname__} returns {returned}, which has no empty value. Add =VALUE.")


def _trampoline(*args: Any, _replacement: Callable[..., object], **kwargs: Any) -> object:
    return _replacement(*args, **kwargs)


@contextmanager
def _redirected(function: FunctionType, replacement: Callable[..., object]) -> Iterator[None]:
    """Make every call of a function go to its replacement."""
    saved = function.__code__, function.__kwdefaults__
    function.__code__ = _trampoline.__code__
    function.__kwdefaults__ = {"_replacement": replacement}
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = saved
