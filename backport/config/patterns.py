"""The three kinds of pattern in the config file: templates, regexes and path globs.

A template has `{name}` placeholders. Other braces, and the values that are filled in, are plain text.
A list of globs works like the lines of a `.gitignore`.
"""

import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

_PLACEHOLDER = re.compile(r"\{(\w+)\}")

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# What can make a pattern invalid, or a comment: a backslash, `[` and `#`.
_SPECIAL = re.compile(r"[\\\[#]")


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


def compile_regex(key: str, regex: str) -> re.Pattern[str]:
    """Raise a `ValueError` if the setting `key` is not a regex."""
    try:
        return re.compile(regex)
    except re.error as error:
        raise ValueError(f"`{key}` is not a regex: {error}") from None


def matches(globs: Sequence[str], path: str) -> bool:
    """Whether a list of globs selects a path. A glob that starts with `!` undoes earlier ones."""
    return bool(globs) and _compile(tuple(globs)).match_file(path)


@cache
def _compile(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    lines = []
    for glob in globs:
        lines += _with_the_directory_itself(glob)
    spec = _parse_line("")
    for line in lines:
        parsed = _parse_line(line)
        if all(pattern.include is None for pattern in parsed.patterns):
            # Git would skip this line, as for an unclosed `[`. Take such characters literally instead.
            parsed = _parse_line(_SPECIAL.sub(r"\\\g<0>", line))
        spec += parsed
    return spec


def _with_the_directory_itself(glob: str) -> list[str]:
    """Make `lib/` and `lib/**` match the path `lib` too, which is how a change to a submodule appears."""
    if glob.startswith("!"):
        return [glob]
    glob = glob.rstrip("/")
    if glob.endswith("/**"):
        return ["/" + glob.removesuffix("/**").lstrip("/"), glob]
    return [glob]


def _parse_line(line: str) -> "GitIgnoreSpec":
    """One line of a `.gitignore`. An invalid one matches nothing."""
    from pathspec import GitIgnoreSpec  # slow to import, and most runs match no glob

    try:
        with warnings.catch_warnings(action="ignore"):  # `re` warns about `[[`
            return GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return GitIgnoreSpec([])
