"""Templates with `{name}` placeholders. Other braces, and the values that are filled in, are plain text."""

import re
from collections.abc import Mapping, Sequence

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, **values: object) -> str:
    """Replace each placeholder that has a value, and leave the others as they are."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def pattern(template: str, parts: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """A regex for the texts that a template can give. `parts` has a regex for each placeholder.

    Each placeholder becomes a named group. One that occurs twice must match the same text twice.
    """
    pieces = _PLACEHOLDER.split(template)  # text, name, text, name, ..., text
    regex = re.escape(pieces[0])
    seen = set()
    for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if name in seen:
            regex += f"(?P={name})"
        else:
            regex += f"(?P<{name}>{parts[name]})"
        regex += re.escape(text)
        seen.add(name)
    return re.compile(regex, flags)


def check_allowed(key: str, template: str, allowed: Sequence[str]) -> None:
    """Raise a `ValueError` if the setting `key` has any other placeholder than these."""
    unknown = set(_PLACEHOLDER.findall(template)).difference(allowed)
    if unknown:
        known = ", ".join(map(_in_braces, allowed))
        raise ValueError(f"`{key}` has the placeholder {_in_braces(min(unknown))}; it takes {known}")


def check_needed(key: str, template: str, *one_of: str) -> None:
    """Raise a `ValueError` if the setting `key` has none of these placeholders."""
    if set(_PLACEHOLDER.findall(template)).isdisjoint(one_of):
        raise ValueError(f"`{key}` needs " + " or ".join(map(_in_braces, one_of)))


def _in_braces(name: str) -> str:
    return "{" + name + "}"
