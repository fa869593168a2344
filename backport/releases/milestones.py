"""The milestones of a release, in a project that requests backports with them."""

import re

from backport.config.template import fill, pattern
from backport.errors import UsageError
from backport.github.overview import Milestone, Overview
from backport.releases.branches import ReleaseBranches
from backport.releases.versions import line_of, normalize

_MAX_MILESTONES_IN_HINT = 20


class MilestoneFinder:
    """Finds milestones in the repository that has the source PRs. `template` is the config's `milestone`."""

    def __init__(self, overview: Overview, template: str, branches: ReleaseBranches) -> None:
        self._overview = overview
        self._template = template
        self._branches = branches

    def read_open(self) -> dict[str, list[Milestone]]:
        """The open milestones of every release that has any. A closed milestone is a finished release."""
        by_release: dict[str, list[Milestone]] = {}
        if "{release}" not in self._template:
            return by_release
        regex = pattern(self._template, {"release": r"[\w.-]+"}, re.I)
        for milestone in self._overview.read_milestones():
            match = regex.fullmatch(milestone.title.strip())
            if match and milestone.is_open:
                by_release.setdefault(normalize(match["release"]), []).append(milestone)
        return by_release

    def find(self, release: str) -> list[Milestone]:
        """A release's own milestone, even if it is closed, and the open ones of its patch releases.

        A patch release that has a branch of its own is left out.
        """
        found = self._with_title(fill(self._template, release=release))
        with_branch = set(self._branches.all().values())
        for name, milestones in self.read_open().items():
            is_patch = line_of(name) == release and name not in with_branch
            if name == release or is_patch:
                found += milestones
        return list(dict.fromkeys(found))

    def named(self, title: str) -> Milestone:
        """The milestone with this title. Raises if there is none."""
        found = self._with_title(title)
        if found:
            return found[0]
        newest = self._overview.read_milestones()[-_MAX_MILESTONES_IN_HINT:]
        titles = ", ".join(milestone.title for milestone in newest)
        hint = f"Its milestones are: {titles or 'none'}."
        raise UsageError(f"{self._overview.github.slug} has no milestone {title}.", hint)

    def _with_title(self, title: str) -> list[Milestone]:
        return [
            each for each in self._overview.read_milestones() if each.title.casefold() == title.casefold()
        ]
