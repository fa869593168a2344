"""Lists of path patterns in the config file, which work like the lines of a `.gitignore`."""

import re
import warnings
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# What can make a pattern invalid, or a comment: a backslash, `[` and `#`.
_SPECIAL = re.compile(r"[\\\[#]")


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
