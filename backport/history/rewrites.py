"""Finds the later source changes that rewrite lines which a backported change added.

That is the only trace of a follow-up fix whose message names no cause.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from backport.git import FileChange
from backport.history.change_kinds import is_feature, is_fix, is_tidying, is_version_update
from backport.history.commit_range import CommitRange, title_of
from backport.history.dates import DAY
from backport.history.diffs.paths import is_pinned_or_generated, is_product_file, main_files
from backport.history.diffs.reader import DiffReader
from backport.history.presence import Presence
from backport.model import CommitId

_SOON = 7 * DAY
_MAX_FILES = 20  # a larger change rewrites many people's lines, and is no follow-up to any of them
_MAX_COMMITS = 6
_WEEKS_IN_A_BATCH = 5
_MIN_SHARE = 0.25  # of the lines that the later change removes
_MAX_WRITERS = 30  # so many earlier changes to a file are searched for the origin of a line


class Rewrite(NamedTuple):
    """The source commit `later` replaces or deletes lines that `earlier` added to a file."""

    later: CommitId
    earlier: CommitId
    path: str


def follow_ups_of(source: CommitRange, diffs: DiffReader, picks: Sequence[CommitId]) -> list[Rewrite]:
    """The follow-ups of these source commits, whatever branch has them."""
    index = diffs.index_by_path([sha for sha in picks if sha in source.commits])
    rewrites: list[Rewrite] = []
    for sha in diffs.touching(possible_follow_ups(source, picks), index):
        for file in _files_to_check(source, diffs, sha):
            writers = [each for each in index.get(file.path, ()) if _landed_before(source, each, sha)]
            rewrites += _rewrites_in(source, diffs, sha, file, writers)
    return rewrites


def possible_follow_ups(source: CommitRange, picks: Sequence[CommitId]) -> list[CommitId]:
    """The commits whose files `follow_ups_of` has to read."""
    picked = {sha for sha in picks if sha in source.commits}
    if not picked:
        return []
    times = sorted({_landing_time(source, sha) for sha in picked})
    oldest = min(map(source.position, picked))
    later = [sha for sha in source.ordinary_commits if sha not in picked and source.position(sha) >= oldest]
    return [sha for sha in later if _may_follow(source, sha, times)]


def follow_ups_on_release(
    presence: Presence, later: Iterable[CommitId], *, skip_named: bool = False
) -> list[Rewrite]:
    """Those of these source commits that are follow-ups of a change which the release has taken.

    With `skip_named`, those that the release claims to have are not looked at.
    """
    source = presence.source
    diffs = presence.diffs
    changed_on_release = diffs.index_of(presence.own)
    picked_times = _landing_times_of_picks(presence)
    shas = [sha for sha in later if changed_on_release and _may_follow(source, sha, picked_times)]
    if skip_named:
        shas = [sha for sha in shas if not presence.origins.is_named(sha)]
    diffs.load(shas)
    files = []
    for sha in shas:
        files += [
            (sha, file) for file in _files_to_check(source, diffs, sha) if file.path in changed_on_release
        ]
    diffs.load_deltas(file for _, file in files)
    suspects = [(sha, file) for sha, file in files if _removes_line_of_release(presence, file)]
    if not suspects:
        return []
    index = diffs.index_of(source)
    rewrites: list[Rewrite] = []
    for sha, file in suspects:
        writers = [each for each in index.get(file.path, ()) if _landed_before(source, each, sha)]
        rewrites += _rewrites_in(source, diffs, sha, file, writers[-_MAX_WRITERS:])
    present = presence.find_present(rewrite.earlier for rewrite in rewrites)
    return [rewrite for rewrite in rewrites if rewrite.earlier in present]


def rewritten_lines(diffs: DiffReader, earlier: CommitId, file: FileChange) -> frozenset[bytes]:
    """The lines that `earlier` added to a file, and that a later change of it removes."""
    written = diffs.files(earlier).get(file.path)
    if not written:
        return frozenset()
    added = diffs.delta(written)
    rewritten = [line for line in _removed(diffs, file) if added.get(line, 0) > 0]
    counts = diffs.count_after(written, rewritten)
    # A line that occurs twice does not show where it came from.
    return frozenset(line for line in rewritten if counts[line] == 1)


def _removes_line_of_release(presence: Presence, file: FileChange) -> bool:
    """Whether a change removes a line that the release has, and did not have at its branch point."""
    diffs = presence.diffs
    at_tip = diffs.count_at(presence.tip, file.path, _removed(diffs, file))
    on_release = [line for line, count in at_tip.items() if count]
    at_base = diffs.count_at(presence.own.base, file.path, on_release)
    return 0 in at_base.values()


def _may_follow(source: CommitRange, sha: CommitId, picked_times: Sequence[int]) -> bool:
    """A test that reads no diff: is it a fix, or did it land soon after one of these sorted times?"""
    time = _landing_time(source, sha)
    earlier = bisect_right(picked_times, time)
    is_soon = earlier > 0 and time - picked_times[earlier - 1] <= _SOON
    return is_soon or _is_fix(source, sha)


def _landing_times_of_picks(presence: Presence) -> list[int]:
    """When the release's picks reached the source. For a commit that names none, its last weeks count."""
    times: set[int] = set()
    for sha, commit in presence.own.commits.items():
        named = presence.origins.named_by(sha)
        times.update(_landing_time(presence.source, each) for each in named)
        if not named and not commit.is_merge:
            times.update(commit.time - weeks * _SOON for weeks in range(_WEEKS_IN_A_BATCH))
    return sorted(times)


def _rewrites_in(
    source: CommitRange, diffs: DiffReader, sha: CommitId, file: FileChange, writers: Sequence[CommitId]
) -> Iterator[Rewrite]:
    """`writers` changed the file before `sha` did, oldest first. A line belongs to the last that added it."""
    unexplained = _removed(diffs, file) if writers else frozenset()
    for earlier in reversed(writers):
        if not unexplained:
            return
        lines = rewritten_lines(diffs, earlier, file) & unexplained
        unexplained -= lines
        if lines and _is_follow_up(source, diffs, sha, earlier, len(lines)):
            yield Rewrite(sha, earlier, file.path)


def _is_follow_up(
    source: CommitRange, diffs: DiffReader, sha: CommitId, earlier: CommitId, line_count: int
) -> bool:
    """Whether a rewrite fixes code, or comes soon after and is largely about those lines."""
    has_code = any(map(is_product_file, diffs.files(sha)))
    if has_code and _is_fix(source, sha):
        return True
    title = title_of(source.commits[sha])
    if is_feature(title) or is_tidying(title) or is_version_update(title):
        return False
    is_soon = _landing_time(source, sha) - _landing_time(source, earlier) <= _SOON
    all_removed = sum(len(_removed(diffs, file)) for file in diffs.files(sha).values())
    return is_soon and line_count >= _MIN_SHARE * all_removed


def _files_to_check(source: CommitRange, diffs: DiffReader, sha: CommitId) -> list[FileChange]:
    files = diffs.files(sha)
    landing = source.landing(sha)
    if len(files) > _MAX_FILES or is_feature(title_of(source.commits[landing])):
        return []
    if len(source.brought_by(landing)) > _MAX_COMMITS:
        return []
    return [
        file
        for file in main_files(files.values())
        if file.status != "A" and not is_pinned_or_generated(file.path)
    ]


def _is_fix(source: CommitRange, sha: CommitId) -> bool:
    """By the title of the whole PR. One commit's title counts only where the merge gives none."""
    landing = source.commits[source.landing(sha)]
    has_title = not landing.is_merge or title_of(landing) != landing.subject
    return is_fix(title_of(landing if has_title else source.commits[sha]))


def _removed(diffs: DiffReader, file: FileChange) -> frozenset[bytes]:
    return frozenset(line for line, count in diffs.delta(file).items() if count < 0)


def _landed_before(source: CommitRange, earlier: CommitId, later: CommitId) -> bool:
    return source.position(source.landing(earlier)) < source.position(source.landing(later))


def _landing_time(source: CommitRange, sha: CommitId) -> int:
    return source.commits[source.landing(sha)].time
