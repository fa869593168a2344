"""Says which lines of a tree state the project's version, and how sure that is."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from backport.config.root import PrepareConfig
from backport.conflicts.formats.pins import is_lock_file
from backport.git import Repository
from backport.git.refs import RefStore
from backport.model import TreeId
from backport.shipping.version.declarations import configured_places, declared_places
from backport.shipping.version.learn import Learned, Released, follow_places, learn_places
from backport.shipping.version.places import Place, Template, read_lines
from backport.shipping.version.spellings import SHORT, Version
from backport.tags import Tag, parse_tag
from backport.text.files import MAX_LINE_LENGTH
from backport.text.terminal import short_list

_EARLIER_RELEASES = 4
_SETTLE = "`version_files` in [backport.prepare] settles this."


class VersionPlaces(NamedTuple):
    """The version lines of a tree."""

    places: list[Place]
    basis: str  # how we know, such as "the config"
    doubts: list[str]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(place.path for place in self.places))


class VersionFinder:
    """Finds the version lines for the release of `version`. `tags` are those of the release's family."""

    def __init__(
        self, repo: Repository, remote: RefStore, config: PrepareConfig, tags: Sequence[Tag], version: Version
    ) -> None:
        self.version = version
        self._repo = repo
        self._remote = remote
        self._config = config
        self._tags = tags

    def places_in(self, tree: TreeId) -> VersionPlaces:
        if self._config.version_files:
            places = configured_places(self._repo, tree, self._config.version_files)
            return VersionPlaces(places, "the config", [])
        near = [self.version, *(release.version for release in self._earlier[-1:])]
        declared = declared_places(self._repo, tree, near)
        if self._learned.places:
            return self._from_history(tree, near, declared)
        found = VersionPlaces(declared, "the usual files", self._about_dependencies())
        if declared:
            paths = short_list(found.paths)
            found.doubts.append(
                f"No earlier release shows where the version is, so {paths} is a guess. {_SETTLE}"
            )
        return found

    def _from_history(
        self, tree: TreeId, near: Sequence[Version], declared: Sequence[Place]
    ) -> VersionPlaces:
        last = self._earlier[-1]
        old_tree = self._repo.tree_of(last.commit)
        places, lost = follow_places(self._repo, self._learned.places, old_tree, tree, near)
        paths = {place.path for place in places}
        doubts = self._about_dependencies()
        if lost:
            doubts.append(f"{last.version} had its version in {_names(lost)}, which is gone. {_SETTLE}")
        others = [place for place in declared if place.path not in paths]
        if not places:  # the version has moved
            places = others
        elif outdated := [place for place in others if place.template.fill(self.version) != place.line]:
            doubts.append(
                f"{_names(outdated)} looks like a version, but {last.version} left it alone. {_SETTLE}"
            )
        partial = [place for place in places if self._leaves_something_out(place)]
        if partial:
            doubts.append(f"{_names(partial)} has only a part of {self.version}. Check the lines around it.")
        if behind := self._lines_with_old_release_line(tree, places):
            doubts.append(f"{_names(behind)} still says {SHORT.write(last.version)}. {_SETTLE}")
        return VersionPlaces(
            places, f"the changes from {self._earlier[-2].version} to {last.version}", doubts
        )

    def _leaves_something_out(self, place: Place) -> bool:
        """Whether a line has no room for the version's suffix or fourth number."""
        if self.version.is_plain or not place.template.spellings:
            return False
        plain = Version(".".join(self.version.digits.split(".")[:3]))
        return place.template.fill(self.version) == place.template.fill(plain)

    def _lines_with_old_release_line(self, tree: TreeId, places: Sequence[Place]) -> list[Place]:
        """Lines such as `SOVERSION 1.24`. A patch release leaves them alone, so it cannot teach them."""
        last = self._earlier[-1].version
        if SHORT.write(last) == SHORT.write(self.version):
            return []
        known = {(place.path, place.number) for place in places}
        found = []
        for path in dict.fromkeys(place.path for place in places if not is_lock_file(place.path)):
            for number, line in enumerate(read_lines(self._repo, tree, path), 1):
                template = Template.of(line[:MAX_LINE_LENGTH], last)
                if SHORT in template.spellings and (path, number) not in known:
                    found.append(Place(path, number, line, template))
        return found

    def _about_dependencies(self) -> list[str]:
        doubtful = self._learned.doubtful
        if not doubtful:
            return []
        return [f"{_names(doubtful)} changed with the version once, but may be a dependency's. {_SETTLE}"]

    @cached_property
    def _learned(self) -> Learned:
        return learn_places(self._repo, self._earlier)

    @cached_property
    def _earlier(self) -> list[Released]:
        """The latest final releases before this one. Those with four numbers teach only another such."""
        own = parse_tag(str(self.version)) or parse_tag(self.version.digits)
        releases = []
        for tag in self._tags:
            version = Version.parse(tag.version)
            if not version or not own or not tag.final or tag.rank >= own.rank:
                continue
            if version.is_plain or self.version.numbers[3]:
                releases.append(Released(version, tag.commit))
        latest = releases[-_EARLIER_RELEASES:]
        self._remote.fetch(commits=[release.commit for release in latest])
        return latest


def _names(places: Sequence[Place]) -> str:
    return short_list([f"{place.path}:{place.number}" for place in places])
