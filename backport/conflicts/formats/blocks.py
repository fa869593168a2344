"""Finds the block or the function that a line belongs to. It reads only the indentation."""

import re
from typing import NamedTuple

from backport.conflicts.edits import Lines, Span, diff
from backport.conflicts.tokens import SIMILAR, indentation, similarity

# A line that goes on with the statement above it, at the same depth.
_BRANCH = rb"\s*(?:\}\s*)?(?:else|elif|elsif|except|catch|finally|rescue|ensure)\b"
_BRACKETS_ONLY = rb"[\s{}()\[\];,]*"
_NO_DEPTH = rb"\s*(?:$|#)"  # a blank line, a comment or a directive
# In a function, also its opening brace, the end of its signature, and a label.
_NO_DEPTH_IN_FUNCTION = _NO_DEPTH + rb"|\s*(?:\{\s*$|\))|\w+:\s*$"
_CONTAINER = rb"\s*(?:[\w()]+ )*(?:class|module|namespace|impl|interface|trait|mod|object)\b"


class Misplaced(NamedTuple):
    """A new line that is in another block than in the source commit."""

    line: bytes

    @property
    def is_branch(self) -> bool:
        """Whether it is an `else` or the like, which then belongs to another condition."""
        return bool(re.match(_BRANCH, self.line))


def misplaced_lines(base: Lines, theirs: Lines, ours: Lines, merged: Lines) -> list[Misplaced]:
    """The lines that both the pick and the merge add, but below different opening lines."""
    on_source = _openers_of_new_lines(base, theirs)
    misplaced = []
    for line, openers in _openers_of_new_lines(ours, merged).items():
        expected = on_source.get(line)
        if expected and not all(_is_one_of(opener, expected) for opener in openers):
            misplaced.append(Misplaced(line))
    return misplaced


def depth_of(line: bytes) -> int:
    """The width of a line's indentation."""
    return len(indentation(line).expandtabs())


def block_around(lines: Lines, index: int, ignored: bytes = _NO_DEPTH) -> Span:
    """The lines around one, up to those that are indented less and do not match `ignored`."""
    depth = depth_of(lines[index])
    start = end = index
    while start > 0 and not _is_outside(lines[start - 1], depth, ignored):
        start -= 1
    while end < len(lines) and not _is_outside(lines[end], depth, ignored):
        end += 1
    return Span(start, end)


def function_around(code: Lines, index: int) -> Span | None:
    """The outermost block around a line that is not a class or the like, with its opening line."""
    function = None
    while depth_of(code[index]):
        block = block_around(code, index, _NO_DEPTH_IN_FUNCTION)
        if block.start == 0:
            break
        index = block.start - 1
        if not re.match(_CONTAINER, code[index]):
            function = Span(index, block.end)
    return function


def _is_outside(line: bytes, depth: int, ignored: bytes) -> bool:
    return depth_of(line) < depth and not re.match(ignored, line)


def _is_one_of(opener: bytes, expected: set[bytes]) -> bool:
    return opener in expected or any(similarity(opener, other) >= SIMILAR for other in expected)


def _openers_of_new_lines(old: Lines, new: Lines) -> dict[bytes, set[bytes]]:
    openers = _openers(new)
    by_line: dict[bytes, set[bytes]] = {}
    for edit in diff(old, new):
        for index in range(edit.new_start, edit.new_end):
            if index in openers:
                by_line.setdefault(new[index].strip(), set()).add(openers[index])
    return by_line


def _openers(lines: Lines) -> dict[int, bytes]:
    """For each statement: the nearest line above that is indented less, or for an `else`, as much."""
    openers = {}
    open_blocks: list[tuple[int, bytes]] = []
    for index, line in enumerate(lines):
        if re.fullmatch(_BRACKETS_ONLY, line) or line.lstrip().startswith((b"#", b"//", b"/*", b"* ", b"*/")):
            continue
        depth = depth_of(line)
        deepest_opener = depth if re.match(_BRANCH, line) else depth - 1
        while open_blocks and open_blocks[-1][0] > deepest_opener:
            open_blocks.pop()
        openers[index] = open_blocks[-1][1] if open_blocks else b""
        open_blocks.append((depth, line.strip()))
    return openers
