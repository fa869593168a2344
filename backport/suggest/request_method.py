"""Works out how a pull request asks for a release: with a label, a milestone, or both."""

from collections.abc import Collection
from typing import NamedTuple

from backport.errors import UsageError
from backport.github.overview import Milestone
from backport.github.release_pulls import Selection
from backport.releases.milestones import MilestoneFinder
from backport.releases.versions import line_of, version_key


class RequestMethod(NamedTuple):
    """What to give a pull request, so that `pick` takes it."""

    label: str = ""
    milestone: Milestone | None = None
    rival_milestones: frozenset[str] = frozenset()  # the titles of those that ask for other release branches


def request_method_for(
    selection: Selection, finder: MilestoneFinder, releases_with_branch: Collection[str]
) -> RequestMethod:
    """`selection` is what `pick` selects by. Of several milestones, the next to be released is used."""
    label = selection.labels[0] if selection.labels else ""
    if not selection.milestones:
        return RequestMethod(label)
    still_open = [milestone for milestone in selection.milestones if milestone.is_open]
    if not still_open:
        raise UsageError(f"The milestone {selection.milestone} is closed.", "Open one for the next release.")
    milestone = min(still_open, key=lambda each: version_key(each.title))
    rivals: set[str] = set()
    for name, milestones in finder.read_open().items():
        if name in releases_with_branch or line_of(name) in releases_with_branch:
            rivals.update(each.title for each in milestones if each not in selection.milestones)
    return RequestMethod(label, milestone, frozenset(rivals))
