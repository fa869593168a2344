"""The messages of the commits that we write."""

import re
from collections.abc import Callable, Collection, Sequence

from backport.model import Person

_TRAILER = re.compile(r"[A-Za-z0-9-]+[ \t]*:")
_GIT_MADE = ("Signed-off-by: ", "(cherry picked from commit ")
_CO_AUTHOR = re.compile(r"^co-authored-by:([^<>\n]{0,200})<([^<>\s]{1,200})>", re.I | re.M)
# Code and URLs come first, so that what is inside them is passed over.
_REFERENCE = re.compile(
    r"^(?:    |\t).*|`[^`\n]{1,500}`|https?://\S+"
    r"|(?<![\w/&#=\"'-])(?<!color )(?<!colour )(?<!color: )(?:#|GH-)([1-9]\d{0,8})(?![\w-])",
    re.M,
)


def with_trailers(message: str, lines: Sequence[str]) -> str:
    """Add lines as `git cherry-pick -x` does: to the last paragraph, if git reads that as trailers."""
    text = message.rstrip()
    *before, last = re.split(r"\n[ \t\r]*\n", text.lstrip())
    rows = [row for row in last.split("\n") if not row.startswith(("#", " ", "\t"))]
    trailers = sum(bool(row.startswith(_GIT_MADE) or _TRAILER.match(row)) for row in rows)
    git_made = any(row.startswith(_GIT_MADE) for row in rows)
    is_block = before and trailers and (trailers == len(rows) or (git_made and trailers * 4 >= len(rows)))
    return "\n".join([text, *([] if is_block else [""]), *lines, ""]).lstrip("\n")


def co_authors(message: str) -> list[Person]:
    return [Person(name.strip(), email) for name, email in _CO_AUTHOR.findall(message)]


def link_upstream(text: str, slug: str, real: Callable[[Collection[int]], Collection[int]]) -> str:
    """`#12` becomes `owner/name#12`, outside code and URLs, for the numbers that `real` confirms."""
    parts = text.split("```")
    numbers = real({int(number) for part in parts[::2] for number in _REFERENCE.findall(part) if number})

    def rewrite(found: re.Match[str]) -> str:
        return f"{slug}#{found[1]}" if found[1] and int(found[1]) in numbers else found[0]

    parts[::2] = [_REFERENCE.sub(rewrite, part) for part in parts[::2]]
    return "```".join(parts)
