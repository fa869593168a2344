"""Splits text into tokens, and compares lines whatever their spacing."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

SIMILAR = 0.6  # two versions of one line have at least this `similarity`
# A version number, a word, a run of spaces, or any other single character.
_TOKEN = rb"(?s)\d+(?:\.\d+)+[\w.+-]*|[\w\x80-\xff]+|[ \t]+|."
_MAX_COMPARED_LENGTH = 1000  # comparing is quadratic


def tokens_of(lines: Iterable[bytes]) -> list[bytes]:
    """The tokens, with the spaces and line ends between them. Joined, they give the text again."""
    return re.findall(_TOKEN, b"".join(lines))


def visible_tokens(lines: Iterable[bytes]) -> list[bytes]:
    return [token for token in tokens_of(lines) if not token.isspace()]


def without_spaces(line: bytes) -> bytes:
    return b"".join(line.split())


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def similarity(one: bytes, other: bytes) -> float:
    """The share of their text that two lines have in common, from 0 to 1. Only whole tokens match."""
    first = visible_tokens([one[:_MAX_COMPARED_LENGTH]])
    second = visible_tokens([other[:_MAX_COMPARED_LENGTH]])
    if first == second:
        return 1
    shared = 0
    for start, _, size in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks():
        shared += sum(map(len, first[start : start + size]))
    return 2 * shared / sum(map(len, first + second))
