"""Names the commits that most likely caused a conflict, for when no prerequisites resolve it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, islice

from backport.conflicts.file_history import FileHistory
from backport.conflicts.prerequisites.blame import BlameCandidates, Candidates
from backport.model import CommitId, Conflict

MAX_SUSPECTS = 3  # on each branch
_SPARE_SUSPECTS = 2  # to replace those that the release turns out to have


def suspects_on_source(
    blame: BlameCandidates,
    commit: CommitId,
    conflicts: Sequence[Conflict],
    taken: Collection[CommitId],
    find_present: Callable[[Collection[CommitId]], Collection[CommitId]],
) -> list[CommitId]:
    """The source commits that the release lacks. `find_present` tells which of some commits it has."""
    places = chain.from_iterable(blame.on_source(commit, conflicts))
    suspects = _most_likely_first(places, depth=2)[: MAX_SUSPECTS + _SPARE_SUSPECTS]
    on_release = {*taken, *find_present(suspects)}
    return [sha for sha in suspects if sha not in on_release][:MAX_SUSPECTS]


def suspects_on_release(
    blame: BlameCandidates, release: FileHistory, conflicts: Sequence[Conflict]
) -> list[CommitId]:
    """The release's own commits."""
    return _most_likely_first(blame.on_release(release, conflicts), depth=1)[:MAX_SUSPECTS]


def _most_likely_first(places: Iterable[Candidates], depth: int) -> list[CommitId]:
    """The last commit of every place, then the one before it, up to `depth` commits back.

    At each depth, the commit that changed the most places comes first.
    """
    counts_by_depth: list[Counter[CommitId]] = [Counter() for _ in range(depth)]
    for candidates in places:
        for index, sha in enumerate(islice(candidates, depth)):
            counts_by_depth[index][sha] += 1
    ranked = []
    for counts in counts_by_depth:
        ranked += [sha for sha, _ in counts.most_common()]
    return list(dict.fromkeys(ranked))
