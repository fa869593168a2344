"""Decides how far a proposal can be trusted, whoever made it.

A proposal is discarded if it fails one of the `FATAL_CHECKS`. It is `high` if it also passes all
`CONFIDENCE_CHECKS`: it is complete, it has the source commit's tokens, its names exist, it doubles nothing
and leaves nothing behind, and a second method gives the same lines. A check returns its objections, or None
if it has nothing to look at.

The checks compare text. So they miss a bug that both sides fixed in different ways, a new line beside
different control flow, and an indirect dependency or a lock file that needs updating.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from backport.changelog.picked import entry_lines
from backport.changelog.shipped import ShippedVersions
from backport.conflicts.checks.clean_picks import entries_under_shipped, version_changes
from backport.conflicts.checks.names import CleanPick, NameSearch
from backport.conflicts.edits import (
    Lines,
    Span,
    diff,
    read_lines,
    split_lines,
    visible_tokens,
    without_spaces,
)
from backport.conflicts.formats.code import LANGUAGE_WORDS, Code, defined_names, is_code, is_import
from backport.conflicts.formats.pins import (
    is_lock_file,
    is_vendored,
    lists_dependencies,
    lowered_pins,
    versions_in,
)
from backport.conflicts.formats.syntax import parses
from backport.git import Repository, decode
from backport.git.merge import blob_has_new_markers
from backport.kinds import Role, is_changelog, role
from backport.model import Confidence, Entry, ProposalCheck
from backport.text.terminal import count, short_list

Objections = list[str] | None
_CONTEXT = 3  # lines around an edit, as in a diff
# The lines of context before and after an edit that are tried in turn. `patch` also starts with three.
_CONTEXTS = ((3, 3), (2, 2), (1, 1), (3, 0), (0, 3), (2, 0), (0, 2), (1, 0), (0, 1), (0, 0))
_AFTER_SUBJECT = rb"(?<=[\w\"']) ?(?:[(=<>~]|:?=|: | v?\d)"


class Texts(NamedTuple):
    """The four versions of a file, as lines without trailing space. Blank lines are left out."""

    base: Lines
    ours: Lines
    theirs: Lines
    proposed: Lines


@dataclass
class ResolvedFile:
    """A file that the proposal decides about."""

    repo: Repository
    path: str
    base: Entry | None  # before the source commit
    ours: Entry | None  # on the release
    theirs: Entry | None  # after the source commit
    proposed: Entry | None
    by_rules: Entry | None  # what the rules make of it, if something else resolved it

    @cached_property
    def contents(self) -> list[bytes]:
        """The four versions in that order. Empty unless all are text."""
        versions = [
            read_lines(self.repo, each) for each in (self.base, self.ours, self.theirs, self.proposed)
        ]
        return [] if None in versions else [b"".join(lines or []) for lines in versions]

    @cached_property
    def code(self) -> list[Code]:
        return [Code(self.path, text) for text in self.contents]

    @cached_property
    def texts(self) -> Texts | None:
        return Texts(*map(_significant_lines, self.contents)) if self.contents else None

    @cached_property
    def without_imports(self) -> Texts | None:
        """Imports are a set, to which both sides may have made the same change."""
        if not self.texts:
            return None
        return Texts(*([line for line in side if not is_import(self.path, line)] for side in self.texts))


class ProposedPick(NamedTuple):
    """A proposal: the pick with it applied, and the files that it resolves."""

    repo: Repository  # a view that has the proposal's objects
    shipped: ShippedVersions
    result: CleanPick
    files: Sequence[ResolvedFile]


class CheckReport(NamedTuple):
    """The result of all checks. With a `rejection`, the proposal must not be offered."""

    confidence: Confidence
    checks: tuple[ProposalCheck, ...]
    rejection: str = ""


def run_checks(pick: ProposedPick) -> CheckReport:
    results = []
    for name, check in (FATAL_CHECKS | CONFIDENCE_CHECKS).items():
        objections = check(pick)
        if objections and name in FATAL_CHECKS:
            return CheckReport("low", (), objections[0])
        if objections:
            results.append(ProposalCheck(name, "failed", short_list(objections)))
        else:
            results.append(ProposalCheck(name, "skipped" if objections is None else "passed"))
    has_failure = any(result.state == "failed" for result in results)
    return CheckReport("low" if has_failure else "high", tuple(results))


def markers(pick: ProposedPick) -> Objections:
    marked = [
        each for each in pick.files if blob_has_new_markers(pick.repo, each.proposed, each.ours, each.theirs)
    ]
    return [f"{file.path} has conflict markers" for file in marked]


def syntax(pick: ProposedPick) -> Objections:
    """What parses on both sides still does. Code that we cannot parse must keep its brackets balanced."""
    files = [file for file in pick.files if file.contents and file.proposed]
    return [f"{file.path} does not parse" for file in files if _is_broken(file)] if files else None


def _is_broken(file: ResolvedFile) -> bool:
    _, ours, theirs, proposed = file.contents
    is_well_formed = parses(file.path, proposed)
    if is_well_formed is None:
        return any(_unbalances(file, brackets) for brackets in (b"()", b"[]", b"{}"))
    return not is_well_formed and all(parses(file.path, side) for side in (ours, theirs) if side)


def _unbalances(file: ResolvedFile, brackets: bytes) -> bool:
    """Valid code can have lone brackets too, such as a shell's `case`. So compare with the sides."""
    opening, closing = brackets
    base, ours, theirs, proposed = (code.bare.count(opening) - code.bare.count(closing) for code in file.code)
    return proposed not in (ours, theirs, ours + theirs - base)


def version(pick: ProposedPick) -> Objections:
    return list(
        version_changes(pick.repo, pick.result, pick.result.changed_paths(pick.repo), pick.shipped).values()
    )


def changelog(pick: ProposedPick) -> Objections:
    if all(role(path) is not Role.NOTE for path in pick.result.changed_paths(pick.repo)):
        return None
    return list(entries_under_shipped(pick.repo, pick.result, pick.shipped).values())


def pins(pick: ProposedPick) -> Objections:
    objections = []
    for file in pick.files:
        if file.texts:
            lowered = lowered_pins(file.path, file.texts.base, file.texts.ours, file.texts.proposed)
            if lowered:
                objections.append(f"it may lower a version in {file.path}, to {_quoted(lowered)}")
    return objections


def complete(pick: ProposedPick) -> Objections:
    """Names each file in which a part of the change is left out."""
    objections = []
    for file in pick.files:
        texts = file.without_imports
        if not texts:
            if file.proposed == file.ours != file.theirs:
                objections.append(f"the change to {file.path} is left out")
            continue
        wanted, made = _token_changes(texts)
        not_added = {token for token, times in wanted.items() if times > max(made[token], 0)}
        not_removed = {token for token, times in wanted.items() if times < min(made[token], 0)}
        left_out = _lines_with(not_added, set(texts.theirs) - set(texts.base) - set(texts.proposed))
        if not left_out and file.proposed == file.ours:
            left_out = _lines_with(not_removed, set(texts.base) - set(texts.theirs))
        if left_out:
            objections.append(f"it leaves out {count(left_out, 'line')} of the change to {file.path}")
    return objections


def tokens(pick: ProposedPick) -> Objections:
    """Each file gains and loses the same tokens as in the source commit."""
    objections = []
    for file in pick.files:
        if file.without_imports:
            wanted, made = _token_changes(file.without_imports)
            different = (wanted - made) + (made - wanted)
            if different:
                shown = [token for token in different if token[:1].isalnum()] or different
                objections.append(f"{file.path} differs from the source commit in {_quoted(shown)}")
    return objections


def names(pick: ProposedPick) -> Objections:
    """The check of clean picks finds nothing, and no resolved file uses a name that it lacks."""
    if not any(map(is_code, pick.result.changed_paths(pick.repo))):
        return None
    [missing] = NameSearch(pick.repo, [pick.result]).run()
    objections = [f"the release lacks {_quoted(each.name.text for each in missing)}"] if missing else []
    for file in pick.files:
        if file.contents:
            base, ours, _, proposed = file.code
            if lacking := _only_on_source(base, ours, proposed):
                objections.append(f"{file.path} uses {_quoted(lacking)}, which only its source version has")
    return objections


def _only_on_source(base: Code, ours: Code, proposed: Code) -> set[bytes]:
    """The names that a file had on the source before the pick, and gets on the release only as a use."""
    new_here = proposed.names - ours.names - LANGUAGE_WORDS
    return (new_here & base.names) - defined_names(proposed.bare)


def duplicates(pick: ProposedPick) -> Objections:
    """The pick adds no call, key or definition that the release has added close by."""
    objections = []
    for file in pick.files:
        if file.texts and not is_lock_file(file.path) and (doubled := _added_by_both(file.path, file.texts)):
            objections.append(f"both sides add {_quoted(doubled)} to {file.path}")
    return objections


def _added_by_both(path: str, texts: Texts) -> set[bytes]:
    """The subjects that both sides add within each other's context, if the proposal has them from both."""
    _, ours, theirs, proposed = ([_subject(path, line) for line in side] for side in texts)
    both = set()
    for own, picked in product(diff(texts.base, texts.ours), diff(texts.base, texts.theirs)):
        if own.touches(Span(picked.start - _CONTEXT, picked.end + _CONTEXT)):
            both |= set(ours[own.new_start : own.new_end]) & set(theirs[picked.new_start : picked.new_end])
    doubled = both.intersection(Counter(proposed) - (Counter(ours) | Counter(theirs)))
    return {subject for subject in doubled if set(re.findall(rb"[A-Za-z]\w*", subject)) - LANGUAGE_WORDS}


def _subject(path: str, line: bytes) -> bytes:
    """What a line calls, sets or defines: its text before a value or arguments. An entry counts whole."""
    if is_changelog(path):
        return line.strip() if re.match(rb" ?[-*+] ", line) else b""
    subject = re.split(_AFTER_SUBJECT, line)[0].strip()
    return re.sub(rb"[-_.]+", b"-", subject.lower()) if role(path) is Role.MANIFEST else subject


def leftovers(pick: ProposedPick) -> Objections:
    """What the source commit removes from a file is gone: a name from that file, a version from all pins."""
    objections = []
    versions: set[bytes] = set()
    for file in pick.files:
        if file.contents:
            base, _, theirs, proposed = (code.names - LANGUAGE_WORDS for code in file.code)
            if left := (base - theirs) & proposed:
                objections.append(f"{file.path} still has {_quoted(left)}, which the source commit removes")
            old, _, new, _ = (set(versions_in(file.path, text)) for text in file.contents)
            versions |= old - new
    return objections + (_stale_pins(pick, versions) if versions else [])


def _stale_pins(pick: ProposedPick, versions: set[bytes]) -> list[str]:
    """Names each file that has one of these old versions on the release, and not on the source."""
    source = pick.repo.tree_of(pick.result.commits[-1])
    resolved = {file.path for file in pick.files}
    objections = []
    for path in (change.path for change in pick.repo.changes_between(source, pick.result.after)):
        if not is_vendored(path) and (path in resolved or lists_dependencies(path)):
            texts = (pick.repo.objects.file(tree, path) or b"" for tree in (source, pick.result.after))
            on_source, proposed = (versions.intersection(versions_in(path, text)) for text in texts)
            if stale := proposed - on_source:
                objections.append(f"{path} still has {_quoted(stale)}, which the source commit replaces")
    return objections


def second_method(pick: ProposedPick) -> Objections:
    """Applying the change as `patch` does gives the same lines. Imports and changelogs are sets."""
    if not pick.files:
        return None
    return [f"no other method gives this {file.path}" for file in pick.files if not _is_confirmed(file)]


def _is_confirmed(file: ResolvedFile) -> bool:
    if (file.ours, file.proposed) == (file.base, file.theirs):
        return True
    if not file.texts or not file.without_imports or not file.proposed:
        return False
    if file.texts.ours == file.texts.theirs == file.texts.proposed:
        return True
    if is_changelog(file.path):
        return _agrees_as_set(Texts(*(entry_lines(file.path, split_lines(text)) for text in file.contents)))
    if file.proposed == file.by_rules:
        return True
    imports = Texts(*([line for line in side if is_import(file.path, line)] for side in file.texts))
    if not _agrees_as_set(imports) or _replace_the_same_line(imports):
        return False
    if _deletes_beside_a_difference(file.path, file.without_imports):
        return False
    return _agrees_by_patch(file.without_imports)


def _deletes_beside_a_difference(path: str, texts: Texts) -> bool:
    """Code often goes because its neighbour took over its job, and no merge of text can see that."""

    def statements(lines: Lines) -> Lines:
        return list(map(without_spaces, _significant_lines(Code(path, b"".join(lines)).bare)))

    base = statements(texts.base)
    differences = [edit for edit in diff(base, statements(texts.ours)) if not edit.is_insertion]
    deletions = [edit for edit in diff(base, statements(texts.theirs)) if edit.new_start == edit.new_end]
    return any(edit.touches(deletion.span) for deletion in deletions for edit in differences)


def _replace_the_same_line(texts: Texts) -> bool:
    """Whether a line is gone on both sides, and each has a new one. A set would keep both."""
    base, ours, theirs, _ = map(set, texts)
    return bool(base - ours - theirs and ours - base - theirs and theirs - base - ours)


def _agrees_as_set(texts: Texts) -> bool:
    base, ours, theirs, proposed = map(set, texts)
    return proposed == (ours - (base - theirs)) | (theirs - base)


def _agrees_by_patch(texts: Texts) -> bool:
    """Apply each edit at the one place that has its lines with the most context, as `patch` does."""
    text = b"\n" + b"".join(texts.ours)
    placed = []
    for edit in diff(texts.base, texts.theirs):
        for before, after in _CONTEXTS:
            start = max(0, edit.start - before)
            window = b"\n" + b"".join(texts.base[start : edit.end + after])
            if window.strip() and window in text:
                break
        if text.count(window) != 1:
            return False
        placed.append((text.count(b"\n", 0, text.index(window)) + edit.start - start, edit))
    patched = list(texts.ours)
    for index, edit in sorted(placed, reverse=True):
        patched[index : index + edit.end - edit.start] = texts.theirs[edit.new_start : edit.new_end]
    return patched == texts.proposed


# By their names in the output. docs/accuracy.md says what each is worth.
FATAL_CHECKS: dict[str, Callable[[ProposedPick], Objections]] = {
    "markers": markers,
    "syntax": syntax,
    "version": version,
    "changelog": changelog,
    "pins": pins,
}
CONFIDENCE_CHECKS: dict[str, Callable[[ProposedPick], Objections]] = {
    "complete": complete,
    "tokens": tokens,
    "names": names,
    "duplicates": duplicates,
    "leftovers": leftovers,
    "independent-merge": second_method,
}


def _token_changes(texts: Texts) -> tuple[Counter[bytes], Counter[bytes]]:
    """How many more of each token there are after the source commit, and after the proposal."""

    def change(old: Lines, new: Lines) -> Counter[bytes]:
        gained = Counter(visible_tokens((Counter(new) - Counter(old)).elements()))
        gained.subtract(visible_tokens((Counter(old) - Counter(new)).elements()))
        return gained

    if texts.ours and texts.ours == texts.theirs:  # the release has the change already
        return Counter(), change(texts.ours, texts.proposed)
    return change(texts.base, texts.theirs), change(texts.ours, texts.proposed)


def _lines_with(wanted: set[bytes], lines: Iterable[bytes]) -> int:
    """How many of these lines have one of the wanted tokens."""
    return sum(1 for line in lines if not wanted.isdisjoint(visible_tokens([line])))


def _significant_lines(text: bytes) -> Lines:
    return [line.rstrip() + b"\n" for line in text.split(b"\n") if line.strip()]


def _quoted(texts: Iterable[bytes]) -> str:
    """Names or lines for a message, such as: `a`, `b` and 3 more."""
    return short_list([f"`{decode(text):.60}`" for text in sorted(texts)])
