"""How a config section is declared. docs/config.md is generated from these declarations."""

import copy
from dataclasses import field
from typing import ClassVar, TypeVar

T = TypeVar("T")


class Section:
    """Base of the config dataclasses. Pydantic checks them, but is imported only when there is a file.

    A section may check its values in `__post_init__`: the text of a `ValueError` is shown to the user.
    """

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}


def setting(default: T, doc: str) -> T:
    return field(default_factory=lambda: copy.copy(default), metadata={"doc": doc})
