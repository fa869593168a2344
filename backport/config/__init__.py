"""The config file: a dataclass for each of its tables, and the code that loads it.

This module says how a table is declared. docs/config.md is generated from those declarations.
"""

import copy
from dataclasses import field
from typing import ClassVar, TypeVar

T = TypeVar("T")


class Section:
    """The base of the config dataclasses. Pydantic validates them, but only when there is a config file.

    A section may check its values in `__post_init__`: the text of a `ValueError` is shown to the user.
    """

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}


def setting(default: T, doc: str) -> T:
    """Declare one key, with its default and its description for docs/config.md."""
    return field(default_factory=lambda: copy.copy(default), metadata={"doc": doc})
