"""Checks that the pick and the release's own edits do not do the same thing, or cut each other off."""

import re
from collections import Counter
from collections.abc import Callable

from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedPick,
    Texts,
    quoted,
    with_texts,
)
from backport.conflicts.edits import Lines, Span, diff, doubled, map_span, new_line_indexes
from backport.conflicts.formats.blocks import block_around, depth_of, function_around
from backport.conflicts.formats.changelog import is_changelog
from backport.conflicts.identifiers import LANGUAGE_WORDS, code_of, is_code, words
from backport.conflicts.tokens import without_spaces

_NEARBY = 3  # lines
_CALL = rb"""(?<![\w.>])(?=((?:\w|\.|->)+\((?:"[^"]*"|[^,()"])*[,)]))"""  # up to its first argument
_KEY = rb"""(?x) \s* (?:
      (?:\#\s*define|def|func|fn|function|class) \s+ ([\w.]+)
    | (case\ [^:]+) :
    | (?:(?:const|let|var|export)\ )? ("[^"]+"|'[^']+'|:?[\w.-]+) \s* (?::(?![:/])|=(?![=~]))
)"""
_EXIT = rb"\s*(?:return|raise|throw|break|continue|goto|next|exit|panic)\b(?!\s*[:=.])"
_CONDITION = rb"\b(?:if|unless)\b(?!.*\belse\b)"  # after an exit, as in Ruby
_NOT_A_STATEMENT = rb"\s*(?:$|[#)\]}]|(?:case|default|end)\b|\w+:\s*$)"

_Finder = Callable[[bytes], list[bytes]]  # the items of one kind in a line


def check_overlap(pick: ProposedPick) -> CheckFailures:
    """Looks for what both sides add, and for lines after an exit that only the other side has."""
    files = []
    for path, texts in with_texts(pick.changed):
        if texts.ours not in (texts.base, texts.proposed) and not is_changelog(path):
            files.append((path, texts))
    if not files:
        return None
    failures = []
    for path, texts in files:
        code = Texts(*(code_of(path, b"".join(lines)).split(b"\n") for lines in texts))
        twice = _added_by_both(texts, code.proposed if is_code(path) else None)
        if twice:
            failures.append(CheckFailure(f"in {path}, both the release and the pick add {quoted(twice)}"))
        cut_off = _newly_unreachable(code) or _after_release_exit(code)
        if cut_off:
            failures.append(CheckFailure(f"in {path}, {quoted(cut_off)} may not be reached"))
    return failures


def _added_by_both(texts: Texts, code: Lines | None) -> set[bytes]:
    """What the merge doubles: a key in its block, a call in its function, or a line nearby."""
    proposed = texts.proposed
    versions = (proposed, texts.ours, texts.theirs)
    edits = [diff(proposed, version) for version in versions]

    def doubled_in(span: Span, find: _Finder, depth: int | None = None) -> set[bytes]:
        counts = []
        for version, to_version in zip(versions, edits, strict=True):
            start, end = map_span(span, to_version)
            counts.append(_count(version[start:end], find, depth))
        return set(doubled(*counts))

    whole_file = Span(0, len(proposed))
    keys, calls, statements = (doubled_in(whole_file, find) for find in (_keys, _calls, _statements))
    found: set[bytes] = set()
    for index in new_line_indexes(texts.ours, proposed):
        line = proposed[index]
        nearby = Span(max(index - _NEARBY, 0), min(index + _NEARBY + 1, len(proposed)))
        for key in keys.intersection(_keys(line)):
            found |= {key} & doubled_in(block_around(proposed, index), _keys, depth_of(line))
        for statement in statements.intersection(_statements(line)):
            found |= {statement} & doubled_in(nearby, _statements)
        if code and code[index].strip():
            for call in calls.intersection(_calls(line)):
                found |= {call} & doubled_in(function_around(code, index) or nearby, _calls)
    return found


def _count(lines: Lines, find: _Finder, depth: int | None) -> Counter[bytes]:
    """How often the lines have each item. With a `depth`, only lines with that indentation count."""
    items: Counter[bytes] = Counter()
    for line in lines:
        if depth is None or depth_of(line) == depth:
            items.update(find(line))
    return items


def _keys(line: bytes) -> list[bytes]:
    """The key, variable, function or case that a line defines."""
    match = re.match(_KEY, line)
    if not match:
        return []
    key = match[1] or match[2] or match[3]
    return [] if key in (b"_", b"else", b"try", b"finally") else [key.strip(b"\"'")]


def _calls(line: bytes) -> list[bytes]:
    """The calls in a line, each with only its first argument."""
    return [without_spaces(call[:-1]) + b")" for call in re.findall(_CALL, line)]


def _statements(line: bytes) -> list[bytes]:
    """The line itself, unless it has only brackets and keywords."""
    return [line.strip()] if words(line) - LANGUAGE_WORDS else []


def _newly_unreachable(code: Texts) -> list[bytes]:
    """The statements that follow an exit in the merge, but on neither of its sides."""
    return list(_unreachable(code.proposed) - _unreachable(code.ours) - _unreachable(code.theirs))


def _unreachable(code: Lines) -> Counter[bytes]:
    """The first statement after each unconditional exit, in the same block."""
    statements: Counter[bytes] = Counter()
    exit_depth = None
    for line in filter(bytes.strip, code):
        depth = depth_of(line)
        if exit_depth is not None and depth > exit_depth:
            continue
        if depth == exit_depth and re.fullmatch(rb"\s*[)\]}]+;?\s*", line):  # the end of a long exit
            continue
        if depth == exit_depth and not re.match(_NOT_A_STATEMENT, line):
            statements[line.strip()] += 1
        is_unconditional_exit = re.match(_EXIT, line) and not re.search(_CONDITION, line)
        exit_depth = depth if is_unconditional_exit else None
    return statements


def _after_release_exit(code: Texts) -> list[bytes]:
    """The pick's lines that closely follow an exit, even a conditional one, that the release has added."""
    exits = []
    for edit in diff(code.theirs, code.proposed):
        replaced = code.theirs[edit.start : edit.end]
        added = [
            index for index in range(edit.new_start, edit.new_end) if re.match(_EXIT, code.proposed[index])
        ]
        if len(added) > sum(1 for line in replaced if re.match(_EXIT, line)):
            exits += added
    picked = new_line_indexes(code.ours, code.proposed)
    lines = []
    for exit_index in exits:
        function = function_around(code.proposed, exit_index) or Span(0, len(code.proposed))
        end = min(exit_index + _NEARBY + 1, function.end)
        lines += [code.proposed[index].strip() for index in picked if exit_index < index < end]
    return lines
