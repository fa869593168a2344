"""Checks that the names and imports in a proposal exist on the release."""

import re
from collections import Counter

from backport.conflicts import identifiers
from backport.conflicts.checks import name_search
from backport.conflicts.checks.missing_symbols import names_only_on_source
from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedPick,
    Texts,
    quoted,
    with_texts,
)
from backport.conflicts.edits import Lines, Span, diff, map_span, new_line_indexes
from backport.conflicts.formats.blocks import function_around
from backport.conflicts.formats.imports import doubled_imports, imported_module, imports_in
from backport.conflicts.identifiers import LANGUAGE_WORDS, code_of, is_code, words

# A name that may be a local variable, even of one letter: not a member, and not in upper case.
_VARIABLE = rb"(?<![\w.])(?<!->)(?<!::)[a-z_]\w*"


def check_names(pick: ProposedPick) -> CheckFailures:
    """Looks for names that the release lacks or has renamed, and for uses of one that the pick removes."""
    code = _code_files(pick)
    if not code:
        return None
    failures = []
    new_names: set[bytes] = set()
    defined: set[bytes] = set()
    for path, texts in code:
        base, ours, theirs, proposed = (_code_lines(path, lines) for lines in texts)
        known_lines = set(ours)
        added = b"\n".join(line for line in proposed if line not in known_lines)
        defined_here = identifiers.defined_names(added)
        defined |= defined_here
        in_base, in_ours, in_theirs, in_proposal = map(_names, (base, ours, theirs, proposed))
        new_here = words(identifiers.without_prose(added)) - in_ours - LANGUAGE_WORDS
        new_names |= new_here
        # On the source, another line of this file may declare or import these.
        undeclared = (new_here & in_base) - defined_here
        if ours and undeclared:
            failures.append(
                CheckFailure(f"{path} uses {quoted(undeclared)}, which only its source version has")
            )
        renamed = _renamed_on_release(base, ours) & _added_words(ours, proposed)
        if renamed:
            failures.append(
                CheckFailure(f"{path} uses {quoted(renamed)}, which has another name on the release")
            )
        lost = _lost_variables(base, ours, proposed) - renamed - undeclared
        if lost:
            failures.append(
                CheckFailure(f"{path} uses {quoted(lost)}, which that function lacks on the release")
            )
        left_over = (in_base - in_theirs) & in_proposal
        if theirs and left_over:
            failures.append(
                CheckFailure(f"{path} still uses {quoted(left_over)}, which the source commit removes")
            )
    for parent in pick.commit.parents[:1]:
        missing = names_only_on_source(pick.source, pick.onto, parent, new_names - defined)
        if missing:
            failures.append(CheckFailure(f"the release lacks {quoted(missing)}"))
    return failures


def check_imports(pick: ProposedPick) -> CheckFailures:
    """Looks for an import that is doubled, and for one of a module that only the source uses."""
    code = _code_files(pick)
    if not code:
        return None
    failures = []
    modules = set()
    for path, texts in code:
        doubled = doubled_imports(path, texts.proposed, texts.ours, texts.theirs)
        if doubled:
            failures.append(CheckFailure(f"{path} has {quoted(doubled)} twice"))
        for line in imports_in(path, texts.proposed).keys() - imports_in(path, texts.ours).keys():
            modules.add(imported_module(line))
    unknown = _only_on_source(pick, set(filter(None, modules)))
    if unknown:
        failures.append(CheckFailure(f"it imports {quoted(unknown)}, which only the source branch uses"))
    return failures


def _renamed_on_release(base: Lines, ours: Lines) -> set[bytes]:
    """The words that the release has replaced with the same other word in several lines."""
    replacements: Counter[tuple[bytes, bytes]] = Counter()
    for edit in diff(base, ours):
        old_lines = base[edit.start : edit.end]
        new_lines = ours[edit.new_start : edit.new_end]
        for old, new in zip(old_lines, new_lines, strict=False):
            gone = words(old) - words(new)
            came = words(new) - words(old)
            if len(gone) == len(came) == 1 and words(old) != gone:
                replacements[gone.pop(), came.pop()] += 1
    return {old for (old, _), times in replacements.items() if times > 1}


def _lost_variables(base: Lines, ours: Lines, proposed: Lines) -> set[bytes]:
    """The variables in new lines that their function has on the source, but not on the release.

    The release has renamed or removed such a parameter or local variable. Other functions may still have it.
    """
    to_base = diff(proposed, base)
    to_ours = diff(proposed, ours)
    added_by_function: dict[Span, Lines] = {}
    for index in new_line_indexes(ours, proposed):
        function = function_around(proposed, index)
        if function:
            added_by_function.setdefault(function, []).append(proposed[index])
    lost: set[bytes] = set()
    for function, added in added_by_function.items():
        on_source = _variables(base[slice(*map_span(function, to_base))])
        on_release = _variables(ours[slice(*map_span(function, to_ours))])
        lost |= (_variables(added) & on_source) - on_release
    return lost


def _variables(code: Lines) -> set[bytes]:
    return set(re.findall(_VARIABLE, b"\n".join(code))) - LANGUAGE_WORDS


def _added_words(old: Lines, new: Lines) -> set[bytes]:
    """The words that more lines have afterwards."""
    uses: Counter[bytes] = Counter()
    for edit in diff(old, new):
        for line in new[edit.new_start : edit.new_end]:
            uses.update(words(line))
        for line in old[edit.start : edit.end]:
            uses.subtract(words(line))
    return set(+uses)


def _only_on_source(pick: ProposedPick, modules: set[bytes]) -> set[bytes]:
    """The modules that some file of the source branch names, and none of the release."""
    repo = pick.repo
    modules = modules - name_search.paths_mentioning(repo, pick.onto, modules).keys()
    return set(name_search.paths_mentioning(repo, repo.parent_tree(pick.commit), modules))


def _code_files(pick: ProposedPick) -> list[tuple[str, Texts]]:
    return with_texts([file for file in pick.changed if is_code(file.path)])


def _code_lines(path: str, lines: Lines) -> Lines:
    return code_of(path, b"".join(lines)).splitlines()


def _names(code: Lines) -> set[bytes]:
    return words(b"\n".join(code)) - LANGUAGE_WORDS
