"""Which versions of a project have shipped."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from backport.tags import Tag, parse_tag

if TYPE_CHECKING:  # most picks read no changelog
    from backport.changelog.sections import Section


class ShippedVersions:
    """The versions that the project has released. `tag_names` is called only when they are needed."""

    def __init__(self, tag_names: Callable[[], Iterable[str]], line: tuple[int, ...] = ()) -> None:
        self._tag_names = tag_names
        self._line = line

    @property
    def line(self) -> tuple[int, ...]:
        """The major and minor number of the release. A branch with no number has those of the last tag."""
        return self._line[:2] or (max(self._tags).number[:2] if self._tags else ())

    def has(self, version: Tag) -> bool:
        """Whether this version is tagged, or a later one of its release line."""
        return any(tag.number[:2] == version.number[:2] and tag.rank >= version.rank for tag in self._tags)

    def has_section(self, section: "Section") -> bool:
        """A date counts too, unless the tags show that this version is the next to ship."""
        version = section.version
        if not version or section.is_unreleased:
            return False
        is_line_tagged = any(tag.number[:2] == version.number[:2] for tag in self._tags)
        return self.has(version) if is_line_tagged else section.is_dated

    @cached_property
    def _tags(self) -> list[Tag]:
        return [tag for tag in map(parse_tag, self._tag_names()) if tag and tag.ships]
