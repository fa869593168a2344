"""Checks that a proposal makes the source commit's change: all of it, nothing else, and in its place."""

from collections import Counter
from collections.abc import Iterable, Sequence

from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedFile,
    ProposedPick,
    Texts,
    quoted,
    with_texts,
)
from backport.conflicts.edits import Edit, Lines, diff
from backport.conflicts.formats.blocks import misplaced_lines
from backport.conflicts.formats.imports import import_key, imports_in, is_import
from backport.conflicts.identifiers import code_of, is_code
from backport.conflicts.tokens import visible_tokens, without_spaces
from backport.views.text.terminal import count

Tokens = Counter[bytes]


def check_complete(pick: ProposedPick) -> CheckFailures:
    """Names each file of which a part of the change is left out."""
    source, proposal = _token_changes(pick.resolved)
    not_added = +source - +proposal
    not_removed = -source - -proposal
    failures = []
    for file in pick.resolved:
        if not file.texts:
            if file.proposed == file.ours != file.theirs and file.base != file.theirs:
                failures.append(CheckFailure(f"the change to {file.path} is left out"))
            continue
        added, removed = _source_lines(file.path, file.texts)
        taken, _ = _changed_lines(file.texts.ours, file.texts.proposed)
        left_out = _lines_with(not_added, (added - taken).elements())
        if file.proposed == file.ours:
            left_out = left_out or _lines_with(not_removed, removed.elements())
        if left_out:
            failures.append(
                CheckFailure(f"it leaves out {count(left_out, 'line')} of the change to {file.path}")
            )
    return failures


def check_tokens(pick: ProposedPick) -> CheckFailures:
    """The tokens of all files count together, so that code may have moved between them."""
    failures = []
    for file in pick.resolved:
        if not file.texts and (file.ours, file.proposed) != (file.base, file.theirs):
            failures.append(CheckFailure(f"{file.path} cannot be compared as text"))
    source, proposal = _token_changes(pick.resolved)
    differences = (source - proposal) + (proposal - source)
    if differences:
        names = [token for token in differences if token[:1].isalnum()] or differences
        failures.append(CheckFailure(f"it differs from the source commit in {quoted(names)}"))
    return failures


def check_context(pick: ProposedPick) -> CheckFailures:
    """The same tokens can mean something else among other code."""
    code = [(path, texts) for path, texts in with_texts(pick.resolved) if is_code(path)]
    if not code:
        return None
    failures = []
    for path, texts in code:
        misplaced = misplaced_lines(texts.base, texts.theirs, texts.ours, texts.proposed)
        if misplaced:
            failures.append(CheckFailure(f"in {path}, {quoted([misplaced[0].line])} is in another block"))
        if _deletes_next_to_other_code(path, texts):
            failures.append(
                CheckFailure(f"in {path}, it deletes code next to code that differs on the release")
            )
    return failures


def _deletes_next_to_other_code(path: str, texts: Texts) -> bool:
    """Code is often deleted because its neighbour took over its job, which the release's may not have."""
    base_code = code_of(path, b"".join(texts.base)).split(b"\n")

    def removes_code(edit: Edit) -> bool:
        lines = range(edit.start, edit.end)
        return any(base_code[index].strip() and not is_import(path, texts.base[index]) for index in lines)

    base, ours, theirs = (list(map(without_spaces, lines)) for lines in texts[:3])
    differences = [edit for edit in diff(base, ours) if removes_code(edit)]
    for edit in diff(base, theirs):
        is_deletion = not any(theirs[edit.new_start : edit.new_end]) and removes_code(edit)
        if is_deletion and any(other.touches(edit.span) for other in differences):
            return True
    return False


def _token_changes(files: Sequence[ProposedFile]) -> tuple[Tokens, Tokens]:
    """How many more of each token there are after the source commit, and after the proposal."""
    source: Tokens = Counter()
    proposal: Tokens = Counter()
    for file in files:
        if file.texts:
            _add_tokens(source, *_source_lines(file.path, file.texts))
            _add_tokens(proposal, *_changed_lines(file.texts.ours, file.texts.proposed))
    return source, proposal


def _add_tokens(total: Tokens, added: Counter[bytes], removed: Counter[bytes]) -> None:
    for line in added.elements():
        total.update(visible_tokens([line]))
    for line in removed.elements():
        total.subtract(visible_tokens([line]))


def _source_lines(path: str, texts: Texts) -> tuple[Counter[bytes], Counter[bytes]]:
    """The lines that the source commit adds and removes, without what the release needs no change for."""
    if texts.ours and without_spaces(b"".join(texts.ours)) == without_spaces(b"".join(texts.theirs)):
        return Counter(), Counter()
    added, removed = _changed_lines(texts.base, texts.theirs)
    on_release = imports_in(path, texts.ours)
    for line in list(added):
        if is_import(path, line) and import_key(line) in on_release and line not in texts.base:
            del added[line]
    for line in list(removed):
        if texts.ours and is_import(path, line) and import_key(line) not in on_release:
            del removed[line]
    return added, removed


def _changed_lines(old: Lines, new: Lines) -> tuple[Counter[bytes], Counter[bytes]]:
    return Counter(new) - Counter(old), Counter(old) - Counter(new)


def _lines_with(tokens: Tokens, lines: Iterable[bytes]) -> int:
    return sum(1 for line in lines if not tokens.keys().isdisjoint(visible_tokens([line])))
