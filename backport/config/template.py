"""Templates with `{name}` placeholders. Other braces, and whatever is filled in, stay text."""

import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, **values: object) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def pattern(template: str, parts: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """A regex for the texts that a template gives. `parts` has a regex for each placeholder."""
    pieces, seen = _PLACEHOLDER.split(template), set()
    regex = re.escape(pieces[0])
    for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
        regex += (f"(?P={name})" if name in seen else f"(?P<{name}>{parts[name]})") + re.escape(text)
        seen.add(name)
    return re.compile(regex, flags)


def check_template(key: str, template: str, allowed: str, *needed: str) -> None:
    """`allowed` lists the placeholders. Each of `needed` lists some, of which one must be there."""
    used = set(_PLACEHOLDER.findall(template))
    if unknown := sorted(used - set(allowed.split())):
        known = ", ".join(f"{{{name}}}" for name in allowed.split())
        raise ValueError(f"`{key}` has the placeholder {{{unknown[0]}}}; it takes {known}")
    for names in map(str.split, needed):
        if not used.intersection(names):
            raise ValueError(f"`{key}` needs " + " or ".join(f"{{{name}}}" for name in names))
