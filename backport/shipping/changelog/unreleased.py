"""Separates what people have added to a changelog's "Unreleased" section from what always stands there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backport.releases.headings import markdown_headings, rst_headings

_TOP_BULLET = re.compile(r" ?[-*+] ")
_LABEL = re.compile(r"\*\*[^*]+\*\*:?|[A-Z][A-Z ]+:")  # `**Fixes**`, `BUG FIXES:`


class Block(NamedTuple):
    """An entry or a paragraph, with the empty lines after it."""

    heading: tuple[str, ...]  # the lines of the sub-heading above it, in the same way
    lines: list[str]


class Split(NamedTuple):
    """An "Unreleased" section in two parts."""

    new: list[Block]
    rest: str


def split_unreleased(current: str, at_last_release: str, *, rst: bool) -> Split:
    """Split the section. What the last release left there, such as a placeholder, is not new."""
    old_lines = set(at_last_release.split("\n"))
    new = []
    rest = []
    for block in _blocks(current.split("\n"), rst=rst):
        first_line = (block.lines or block.heading)[0]
        if first_line in old_lines:
            rest.append(block)
        elif block.lines:
            new.append(block)
    return Split(new, as_text(rest))


def as_text(blocks: Sequence[Block]) -> str:
    """The blocks, each run of them below its heading."""
    lines: list[str] = []
    heading: tuple[str, ...] = ()
    for block in blocks:
        if block.heading != heading:
            heading = block.heading
            if lines and lines[-1].strip():
                lines.append("")
            lines += heading
        lines += block.lines
    return "\n".join(lines).strip("\n")


def _blocks(lines: Sequence[str], *, rst: bool) -> list[Block]:
    """Each heading also gives a block with no lines, so that an empty one is not overlooked."""
    headings = rst_headings(lines) if rst else markdown_headings(lines)
    ends = {heading.start: heading.end for heading in headings}
    ends.update((index, index + 1) for index, line in enumerate(lines) if _LABEL.fullmatch(line))
    blocks: list[Block] = []
    heading: tuple[str, ...] = ()
    index = 0
    while index < len(lines):
        line = lines[index]
        end = ends.get(index, index + 1)
        while end < len(lines) and not lines[end].strip():
            end += 1
        if index in ends:
            heading = tuple(lines[index:end])
            blocks.append(Block(heading, []))
        elif blocks and _continues(blocks[-1], line):
            blocks[-1].lines.extend(lines[index:end])
        elif line.strip():
            blocks.append(Block(heading, list(lines[index:end])))
        index = end
    return blocks


def _continues(block: Block, line: str) -> bool:
    if not block.lines or _TOP_BULLET.match(line):
        return False
    return line.startswith((" ", "\t")) or bool(block.lines[-1].strip())
