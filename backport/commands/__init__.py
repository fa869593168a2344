"""The Python API: one module for each command, with a function that returns a report and prints nothing.

    from backport.commands import Options, Request
    from backport.commands.pick import plan

    report = plan(Options(releases=["1.24"]), Request(with_prerequisites=True))

Every request and report type can be imported from here. The values inside reports that all commands share,
such as `Item`, are in `backport.model`, and the errors are in `backport.errors`.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backport.commands.exports import *  # noqa: F403


def __getattr__(name: str) -> object:
    """Serve `__all__` and the types from `exports.py`, so that running one command does not load them all."""
    is_type_name = name[0].isupper()
    if not is_type_name and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("backport.commands.exports"), name)
