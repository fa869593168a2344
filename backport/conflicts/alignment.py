"""Refines a diff by pairing the lines that are two versions of the same line."""

from backport.conflicts.edits import Edit, Lines, diff
from backport.conflicts.tokens import SIMILAR, similarity

_MAX_PAIRS = 2500  # of lines that are compared, for one edit


def aligned_diff(old: Lines, new: Lines) -> list[Edit]:
    """Like `diff`, but each line that was only modified is an edit of its own."""
    edits = []
    for edit in diff(old, new):
        start, new_start = edit.start, edit.new_start
        for index, new_index in _similar_pairs(edit, old, new):
            if start < index or new_start < new_index:
                edits.append(Edit(start, index, new_start, new_index))
            start, new_start = index + 1, new_index + 1
            edits.append(Edit(index, start, new_index, new_start))
        if start < edit.end or new_start < edit.new_end:
            edits.append(Edit(start, edit.end, new_start, edit.new_end))
    return edits


def _similar_pairs(edit: Edit, old: Lines, new: Lines) -> list[tuple[int, int]]:
    """The pairs of an old and a new line, in order, that have the greatest total similarity."""
    if (edit.end - edit.start) * (edit.new_end - edit.new_start) > _MAX_PAIRS:
        return []
    nothing: tuple[float, list[tuple[int, int]]] = (0, [])
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {}  # for the lines up to these two
    for index in range(edit.start, edit.end):
        for new_index in range(edit.new_start, edit.new_end):
            options = [best.get((index - 1, new_index), nothing), best.get((index, new_index - 1), nothing)]
            score = similarity(old[index], new[new_index])
            if score >= SIMILAR:
                total, pairs = best.get((index - 1, new_index - 1), nothing)
                options.append((total + score, [*pairs, (index, new_index)]))
            best[index, new_index] = max(options, key=lambda option: option[0])
    return best.get((edit.end - 1, edit.new_end - 1), nothing)[1]
