"""Tells reviewers what to read: a count of the identical picks, and a folded diff for each of the others."""

import difflib
import html
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from backport.git import Merger, Repository
from backport.git.objects import MISSING_MODE
from backport.history.landings import title_of
from backport.history.presence import PickedCommit
from backport.model import Change, CommitId
from backport.picking.publish.commits import CommittedBranch
from backport.picking.todo import Entry
from backport.text import markdown, marks, terminal
from backport.text.terminal import SCREEN, WIDTH

IDENTICAL = "- Identical to their source: "
_MAX_COMPARED_LINES = 10_000  # of one file; the time grows with their square

_START = "<details><summary>How it differs from its source: <code>"
_SUMMARY = re.compile(rf"{_START}[^<]*</code></summary>")
_FENCE = "~~~"
_OPENING_FENCE = "~~~diff"
_CODE_SPAN = re.compile(r"`[^`]*`")
_SAME_LINES = " The same lines, but they were not placed by a clean pick. Check where they are."
_END = "</details>"
_CUT_NOTE = re.compile(r"And \d+ more lines?\. `git range-diff` shows all\.")


def review_notes(
    repo: Repository, committed: CommittedBranch, change_of: Callable[[PickedCommit], Change]
) -> tuple[list[str], list[str]]:
    """The line that counts the identical picks, and the folded diffs. `change_of` gives a pick's row."""
    known = [entry for entry in committed.entries if entry.picks and all(map(repo.resolve, entry.sources))]
    differences = _compare(repo, committed, known)
    same = {entry.commit.sha for entry in known} - differences.keys()
    picks = committed.unreverted_picks
    changes = {change_of(pick).commit for pick in picks}
    identical = changes - {change_of(pick).commit for pick in picks if pick.commit.sha not in same}
    summary = f"{IDENTICAL}{len(identical)} of {terminal.count(len(changes), 'pick')}."
    folded = [_folded(title_of(repo.commit(sha)), lines) for sha, lines in differences.items()]
    return [summary] if changes else [], folded


def _compare(
    repo: Repository, committed: CommittedBranch, entries: Sequence[Entry]
) -> dict[CommitId, list[str]]:
    """For each commit that adds or removes other lines than its sources: the diff of the two patches.

    As in `git range-diff`, the first column marks a line of the source's patch (`-`) or the pick's (`+`).
    A commit with the same lines differs too, unless a clean pick puts them in the same place.
    """
    merger = Merger(repo, committed.plan.state.attributes)
    steps = zip(committed.plan.state.steps, committed.added, strict=False)
    plain = {commit.sha for step, commit in steps if step.kind == "pick" and not step.resolutions}
    changes = repo.changes(sha for entry in entries for sha in (entry.commit.sha, *entry.sources))
    doubtful = [entry for entry in entries if repo.all_changes(entry.sources) != changes[entry.commit.sha]]
    repo.patches(sha for entry in doubtful for sha in (entry.commit.sha, *entry.sources))  # all at once
    differences = {}
    for entry in doubtful:
        sha = entry.commit.sha
        if lines := _diff_of_patches(_patch_lines(repo, entry.sources), _patch_lines(repo, [sha])):
            differences[sha] = lines
        elif sha not in plain and not _is_plain_pick(merger, entry):
            differences[sha] = [_SAME_LINES]
    return differences


def _folded(title: str, difference: Sequence[str]) -> str:
    """A folded section for the description. Nothing in it reads as a pick or a reference."""
    shown = [markdown.unlinked(line, WIDTH) for line in difference[:SCREEN]]
    summary = f"{_START}{html.escape(markdown.unlinked(title, WIDTH), quote=False)}</code></summary>"
    lines = [summary, "", _OPENING_FENCE, *shown, _FENCE]
    if len(difference) > len(shown):
        rest = terminal.count(len(difference) - len(shown), "more line")
        lines.append(f"And {rest}. `git range-diff` shows all.")
    return "\n".join([*lines, _END, ""])


def find_folded(lines: Sequence[str]) -> set[int]:
    """The positions of the lines that `_folded` wrote. A person's text between them is not included."""
    starts = [position for position, line in enumerate(lines) if _SUMMARY.fullmatch(line)]
    positions: set[int] = set()
    for start, end in pairwise([*starts, len(lines)]):
        positions.update(start + offset for offset in _find_in_section(lines[start:end]))
    return positions


def _find_in_section(lines: Sequence[str]) -> list[int]:
    """The positions of our lines, in a text that starts with the summary of a folded section."""
    positions = [0]
    rest = 1
    if _OPENING_FENCE in lines[:3] and _FENCE in lines[2:]:
        opening = lines.index(_OPENING_FENCE)
        closing = lines.index(_FENCE, 2)
        diff = [position for position in range(opening + 1, closing) if lines[position][:1] in " +-"]
        positions += [opening, *diff, closing]
        rest = closing + 1
    nested = 0  # the sections that a person has opened inside ours
    for position, line in enumerate(lines[rest:], rest):
        if line == _END and nested <= 0:
            return [*positions, position]
        if _CUT_NOTE.fullmatch(line):
            positions.append(position)
        markup = _CODE_SPAN.sub("", line).lower()
        nested += markup.count("<details") - markup.count(_END)
    return positions


def _is_plain_pick(merger: Merger, entry: Entry) -> bool:
    """Whether picking the sources gives this commit, without a conflict."""
    if marks.trailers(entry.commit.message, marks.RESOLVED_TRAILER):
        return False
    amendments = entry.amendments(merger)
    return not (amendments.kept or amendments.lost or amendments.resolved)


def _diff_of_patches(source: Mapping[str, list[str]], pick: Mapping[str, list[str]]) -> list[str]:
    lines = []
    for path in sorted(source.keys() | pick.keys()):
        old = source.get(path, [])
        new = pick.get(path, [])
        if old == new:
            continue
        lines.append(f" ## {path}")
        if len(old) + len(new) > _MAX_COMPARED_LINES:
            lines.append(" (too large to compare here)")
            continue
        body = list(difflib.unified_diff(old, new, lineterm=""))[3:]  # without the headers
        lines += [" ..." if line.startswith("@@") else line for line in body]
    return lines


def _patch_lines(repo: Repository, shas: Sequence[CommitId]) -> dict[str, list[str]]:
    """The removed and added lines of these commits, by path."""
    by_path: dict[str, list[str]] = {}
    for patches in repo.patches(shas).values():
        for patch in patches:
            change = patch.change
            lines = by_path.setdefault(change.path, [])
            if change.old_mode != change.new_mode:
                lines.append("deleted" if change.new_mode == MISSING_MODE else f"mode {change.new_mode}")
            if not patch.hunks and change.old != change.new:
                lines.append(f"content {change.new[:6]}")  # a binary file
            for hunk in patch.hunks:
                lines += [f"-{line.decode(errors='replace')}" for line in hunk.removed]
                lines += [f"+{line.decode(errors='replace')}" for line in hunk.added]
    return by_path
