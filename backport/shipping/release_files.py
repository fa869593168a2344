"""Release files: what a project's last releases changed says what this one needs.

    version lines   followed the version from one release to the next           version/learn.py
    companions      changed with them, such as a build number or a date         version/companions.py
    records         gained the version, and keep the earlier ones               records.py
    fragments       wait for the project's own tool                             changelog/fragments.py

One that this release has not changed is unfinished, whether or not we can write it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from backport.changelog.fragments import FragmentTool, find_fragment_tool
from backport.changelog.headings import UNRELEASED
from backport.config.root import PrepareConfig
from backport.conflicts.formats.pins import is_lock_file
from backport.git import Repository
from backport.git.refs import RefStore
from backport.git.search import file_paths, grep_words
from backport.kinds import is_product
from backport.model import TreeId
from backport.shipping.records import Precedents, Records, find_records, read_changelog, read_text
from backport.shipping.version.companions import Companion, unfinished_companions
from backport.shipping.version.declarations import configured_places, declared_places, places_in_new_packages
from backport.shipping.version.learn import (
    RECENT_RELEASES,
    Learned,
    Released,
    follow_places,
    learn_places,
    may_pin_dependencies,
)
from backport.shipping.version.places import SHORT, Place, Template, Version, read_lines
from backport.tags import Tag, mention_of, parse_tag
from backport.text.files import MAX_LINE_LENGTH
from backport.text.terminal import short_list

SETTLE = "`version_files` in [backport.prepare] settles this."


class VersionPlaces(NamedTuple):
    """The version lines of a tree."""

    places: list[Place]
    basis: str  # how we know, such as "the config"
    doubts: list[str]
    unknown: Sequence[str] = ()  # the doubts that stand in the way

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(place.path for place in self.places))


@dataclass(frozen=True)
class ReleaseFiles:
    """The files of `tree`, for the release of `version`. `tags` are those of the release's family."""

    repo: Repository
    remote: RefStore
    config: PrepareConfig
    tags: Sequence[Tag]
    version: Version
    tree: TreeId

    @cached_property
    def records(self) -> Records:
        return find_records(
            self.repo, self.tree, self.config, self.version, Precedents(self._earlier, self._last_patch)
        )

    @cached_property
    def tool(self) -> FragmentTool | None:
        return find_fragment_tool(self._text)

    @cached_property
    def waiting_fragments(self) -> list[str]:
        """Those that came since the last release, and that the tool has yet to build."""
        if not self.tool or not self.tool.command:
            return []
        fragments = self.tool.fragments(file_paths(self.repo, self.tree))
        return [path for path in fragments if not self.repo.objects.entry(self._last_tree, path)]

    @cached_property
    def unwritten(self) -> list[str]:
        """The records, apart from the changelog, that do not have this version yet."""
        missing = [path for path in self.records.own_files if not self._is_written(path)]
        for path in self.records.others:
            file = read_changelog(self.repo, self.tree, path)
            if file.is_undated(str(self.version)) or not self._has_version(path):
                missing.append(path)
        return missing

    @cached_property
    def companions(self) -> list[Companion]:
        """Those that still stand as in the last release."""
        if self.config.version_files:
            return []
        return unfinished_companions(self.repo, self._earlier, self._learned.places, self.version, self.tree)

    @cached_property
    def version_lines(self) -> VersionPlaces:
        if self.config.version_files:
            places = configured_places(self.repo, self.tree, self.config.version_files)
            return VersionPlaces(places, "the config", [])
        near = [self.version, *(release.version for release in self._earlier[-1:])]
        declared = declared_places(self.repo, self.tree, near)
        if self._learned.places:
            return self._from_history(near, declared)
        unknown = [*self._about_dependencies(), *self._about_other_declarations(declared)]
        found = VersionPlaces(declared, "the usual files", [], unknown)
        if declared:
            paths = short_list(found.paths)
            found.doubts.append(
                f"No earlier release shows where the version is, so {paths} is a guess. {SETTLE}"
            )
        return found

    def _from_history(self, near: Sequence[Version], declared: Sequence[Place]) -> VersionPlaces:
        last = self._earlier[-1]
        places, lost = follow_places(self.repo, self._learned.places, self._last_tree, self.tree, near)
        places += places_in_new_packages(self.repo, self._last_tree, self.tree, places, self.version)
        paths = {place.path for place in places}
        others = [place for place in declared if place.path not in paths]
        doubts = []
        if not places:  # the version has moved
            places = others
        elif outdated := [place for place in others if place.template.fill(self.version) != place.line]:
            doubts.append(
                f"{_names(outdated)} looks like a version, but {last.version} left it alone. {SETTLE}"
            )
        if partial := [place for place in places if self._leaves_something_out(place)]:
            doubts.append(f"{_names(partial)} has only a part of {self.version}. Check the lines around it.")
        if behind := self._lines_with_old_release_line(places):
            doubts.append(f"{_names(behind)} still says {SHORT.write(last.version)}. {SETTLE}")
        is_in_pins = places and all(may_pin_dependencies(place.path) for place in self._learned.doubtful)
        unknown: list[str] = []
        (doubts if is_in_pins else unknown).extend(self._about_dependencies())
        if lost:
            is_harmless = places and all(
                self._text(each.path) is None or self._has_version(each.path) for each in lost
            )
            doubt = f"{last.version} had its version in {_names(lost)}, which is gone. {SETTLE}"
            (doubts if is_harmless else unknown).append(doubt)
        return VersionPlaces(
            places, f"the changes from {self._earlier[-2].version} to {last.version}", doubts, unknown
        )

    def _has_version(self, path: str) -> bool:
        """Whether a file has changed since the last release, and names this one as released."""
        entry, before = (self.repo.objects.entry(tree, path) for tree in (self.tree, self._last_tree))
        own = mention_of(self.version.digits)
        lines = [line for line in read_lines(self.repo, self.tree, path) if self.version.digits in line]
        lines = [line for line in lines if self.version.suffix or own.search(line)]
        return entry != before and bool(lines) and not UNRELEASED.search(lines[0])

    def _is_written(self, path: str) -> bool:
        text = self._text(path)
        return text is not None and not UNRELEASED.search(text.strip().partition("\n")[0])

    def _text(self, path: str) -> str | None:
        return read_text(self.repo, self.tree, path)

    def _leaves_something_out(self, place: Place) -> bool:
        """Whether a line has no room for the version's suffix or fourth number."""
        if self.version.is_plain or not place.template.spellings:
            return False
        plain = Version(".".join(self.version.digits.split(".")[:3]))
        return place.template.fill(self.version) == place.template.fill(plain)

    def _lines_with_old_release_line(self, places: Sequence[Place]) -> list[Place]:
        """Lines such as `SOVERSION 1.24`. A patch release leaves them alone, so it cannot teach them."""
        last = self._earlier[-1].version
        if SHORT.write(last) == SHORT.write(self.version):
            return []
        known = {(place.path, place.number) for place in places}
        found = []
        for path in dict.fromkeys(place.path for place in places if not is_lock_file(place.path)):
            for number, line in enumerate(read_lines(self.repo, self.tree, path), 1):
                template = Template.of(line[:MAX_LINE_LENGTH], last)
                if SHORT in template.spellings and (path, number) not in known:
                    found.append(Place(path, number, line, template))
        return found

    def _about_dependencies(self) -> list[str]:
        doubtful = [place for place in self._learned.doubtful if place.line in (self._text(place.path) or "")]
        if not doubtful:
            return []
        return [f"{_names(doubtful)} changed with the version once, but may be a dependency's. {SETTLE}"]

    def _about_other_declarations(self, known: Sequence[Place]) -> list[str]:
        """One release shows no habit. So any code that still calls it the version may have to follow."""
        if len(self._earlier) != 1:
            return []
        old = str(self._earlier[0].version)
        stated = re.compile(rf"(?i:version).*{mention_of(old).pattern}")
        paths = {path for path, _ in grep_words(self.repo, self.tree, [old.encode()])}
        paths -= {place.path for place in known}
        stale = sorted(path for path in paths if is_product(path) and stated.search(self._text(path) or ""))
        return [f"{short_list(stale)} still says {old}. {SETTLE}"] if stale else []

    @property
    def _last_tree(self) -> TreeId:
        return self.repo.tree_of(self._earlier[-1].commit) if self._earlier else self.repo.empty_tree

    @cached_property
    def _learned(self) -> Learned:
        return learn_places(self.repo, self._earlier)

    @cached_property
    def _earlier(self) -> list[Released]:
        return self._fetched(self._releases[-RECENT_RELEASES:])

    @property
    def _last_patch(self) -> list[Released]:
        pairs = [
            pair for pair in pairwise(self._releases) if len({each.version.numbers[:2] for each in pair}) == 1
        ]
        return self._fetched(pairs[-1] if pairs else ())

    def _fetched(self, releases: Sequence[Released]) -> list[Released]:
        self.remote.fetch(commits=[release.commit for release in releases])
        return list(releases)

    @cached_property
    def _releases(self) -> list[Released]:
        """The final releases before this one. Those with four numbers teach only another such."""
        own = parse_tag(str(self.version)) or parse_tag(self.version.digits)
        releases = []
        for tag in self.tags:
            version = Version.parse(tag.version)
            if not version or not own or not tag.final or tag.rank >= own.rank:
                continue
            if version.is_plain or self.version.numbers[3]:
                releases.append(Released(version, tag.commit))
        return releases


def _names(places: Sequence[Place]) -> str:
    return short_list([f"{place.path}:{place.number}" for place in places])
