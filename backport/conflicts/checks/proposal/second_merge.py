"""Checks that a merge by another method gives the same files as the proposal."""

from collections import Counter

from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedFile,
    ProposedPick,
    Texts,
)
from backport.conflicts.edits import Lines, split_lines
from backport.conflicts.formats.changelog import is_changelog, sections_of
from backport.conflicts.formats.imports import imports_in, is_import
from backport.conflicts.hunks import Target, hunks_between
from backport.conflicts.tokens import tokens_of
from backport.git import Repository
from backport.git.merge import merge_texts

_MIN_LETTERS = 12  # that must match where a hunk is applied
_LINE_END = b"\1line end"  # in place of a line end, which separates the tokens


def check_agreement(pick: ProposedPick) -> CheckFailures:
    if not pick.resolved:
        return None
    unconfirmed = [file.path for file in pick.resolved if not _is_confirmed(pick, file)]
    return [CheckFailure(f"no other method gives this {path}") for path in unconfirmed]


def _is_confirmed(pick: ProposedPick, file: ProposedFile) -> bool:
    if (file.ours, file.proposed) == (file.base, file.theirs):
        return True
    texts = file.texts
    if not texts or not file.proposed:
        return False
    if _significant(texts.ours) == _significant(texts.theirs) == _significant(texts.proposed):
        return True
    if _is_list(file.path):
        return _agrees_as_list(file.path, texts)
    if _agrees_on_imports(file.path, texts):
        rest = Texts(*(_without_imports(file.path, lines) for lines in texts))
        if _agrees_by_hunks(rest) or _agrees_by_words(pick.repo, rest):
            return True
    return pick.merged_by_rules().get(file.path) == file.proposed


def _is_list(path: str) -> bool:
    return is_changelog(path) or path.endswith("go.sum")


def _agrees_as_list(path: str, texts: Texts) -> bool:
    """Merge the entries without regard to their order. The `changelog` check looks at their place."""
    base, ours, theirs, proposed = (Counter(_entries(path, lines)) for lines in texts)
    removed = base - theirs
    return removed <= ours and proposed == ours - removed + (theirs - base)


def _entries(path: str, lines: Lines) -> Lines:
    headings: set[int] = set()
    for section in sections_of(path, lines) if is_changelog(path) else ():
        for heading in section.headings:
            headings.update(range(heading.start, heading.end))
    return [line.strip() for index, line in enumerate(lines) if line.strip() and index not in headings]


def _agrees_by_hunks(texts: Texts) -> bool:
    """Apply each hunk where its lines are, as `patch` does."""
    return Target(texts.ours).apply(hunks_between(texts.base, texts.theirs), _MIN_LETTERS) == texts.proposed


def _agrees_by_words(repo: Repository, texts: Texts) -> bool:
    """Let git merge the files with one token on each line."""
    base, ours, theirs = map(_one_token_per_line, texts[:3])
    merged = merge_texts(repo, base, ours, theirs)
    if not merged or not merged.clean:
        return False
    text = merged.text.replace(b"\n", b"").replace(_LINE_END, b"\n")
    return _significant(split_lines(text)) == texts.proposed


def _agrees_on_imports(path: str, texts: Texts) -> bool:
    """Merge the imports as a set."""
    base, ours, theirs, proposed = (imports_in(path, lines).keys() for lines in texts)
    return proposed == (ours - (base - theirs)) | (theirs - base)


def _without_imports(path: str, lines: Lines) -> Lines:
    return [line for line in _significant(lines) if not is_import(path, line)]


def _one_token_per_line(lines: Lines) -> bytes:
    return b"".join((_LINE_END if token == b"\n" else token) + b"\n" for token in tokens_of(lines))


def _significant(lines: Lines) -> Lines:
    """The lines without blank ones, and without trailing space."""
    return [line.rstrip() + b"\n" for line in lines if line.strip()]
