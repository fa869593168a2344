"""The text of a section, as groups of entries. To parse it and render it again loses nothing.

An entry is a bullet with the lines that continue it, or a paragraph. A group is the entries below one
sub-heading. `with_entry` is the only way in which an entry is added: for a pick, a refresh or a release.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from backport.changelog.headings import Heading, sub_headings

BULLET = re.compile(r"( {0,3})[-*+] {1,4}(?=\S)")


class Entry(NamedTuple):
    text: str  # without its last line end
    gap: str = ""  # the empty lines after it

    @property
    def is_ellipsis(self) -> bool:
        """Whether it only keeps a place for entries."""
        return self.text.strip("-*+ ") in ("...", "\u2026")

    @property
    def is_bullet(self) -> bool:
        return bool(BULLET.match(self.text))


class Group(NamedTuple):
    title: str
    heading: str  # as it is written, with the empty lines after it
    entries: tuple[Entry, ...] = ()

    @property
    def name(self) -> str:
        return re.sub(r"\W", "", self.title).casefold()

    @property
    def bullets(self) -> list[int]:
        return [index for index, entry in enumerate(self.entries) if entry.is_bullet]


class Body(NamedTuple):
    """The first group has no heading, and may be empty."""

    groups: tuple[Group, ...]

    @classmethod
    def parse(cls, text: str, *, rst: bool = False) -> "Body":
        lines = text.strip("\n").split("\n") if text.strip() else []
        headings = [Heading(0, 0, 0, "", ""), *sub_headings(lines, rst=rst)]
        ends = [*(heading.start for heading in headings[1:]), len(lines)]
        return cls(tuple(_group(lines, heading, end) for heading, end in zip(headings, ends, strict=True)))

    def __str__(self) -> str:
        texts = []
        for group in self.groups:
            texts.append(group.heading)
            texts += [f"{entry.text}\n{entry.gap}" for entry in group.entries]
        return "".join(texts).strip("\n")

    def items(self) -> Iterator[tuple[Group, Entry]]:
        return ((group, entry) for group in self.groups for entry in group.entries)

    def only(self, keeps: Callable[[Entry], bool], headings: str | None = None) -> "Body":
        """Without the other entries. A heading that has none left goes, unless it is in `headings`."""
        groups = []
        for group in self.groups:
            entries: list[Entry] = []
            for entry in group.entries:
                if keeps(entry):
                    entries.append(entry)
                elif entries and entry.gap:
                    entries[-1] = entries[-1]._replace(gap=entry.gap)
            if entries or not group.heading or headings is None or group.heading.strip() in headings:
                groups.append(group._replace(entries=tuple(entries)))
        return Body(tuple(groups))

    def without(self, text: str) -> "Body":
        return self.only(lambda entry: entry.text != text)

    def with_entry(self, origin: Group, entry: Entry, *, on_top: bool = False) -> "Body":
        """With an entry of another text. Its heading comes along, unless this is a list without headings."""
        groups = list(self.groups)
        lists = [index for index, group in enumerate(groups) if group.bullets]
        named = [index for index, group in enumerate(groups) if origin.name and group.name == origin.name]
        if named:
            index = named[0]
        elif not origin.heading or (lists and len(groups) == 1):
            index = lists[0] if lists else 0
        else:
            index = lists[-1] + 1 if lists else len(groups)
            groups[index - 1] = _with_gap_below(groups[index - 1])
            groups.insert(index, origin._replace(entries=()))
        groups[index] = _with_entry(groups[index], entry, on_top, _is_spaced(origin))
        if index + 1 < len(groups) and len(groups[index].entries) == 1:
            groups[index] = _with_gap_below(groups[index])
        return Body(tuple(groups))


def _group(lines: list[str], heading: Heading, end: int) -> Group:
    start = next((index for index in range(heading.end, end) if lines[index].strip()), end)
    indent = next((len(bullet[1]) for line in lines[start:end] if (bullet := BULLET.match(line))), 0)
    entries: list[Entry] = []
    for line in lines[start:end]:
        last = entries[-1] if entries else None
        bullet = BULLET.match(line)
        is_new_bullet = bullet and len(bullet[1]) <= indent + 1
        if last and not line.strip():
            entries[-1] = last._replace(gap=f"{last.gap}{line}\n")
        elif last and not is_new_bullet and (not last.gap or _indent(line) > _indent(last.text)):
            entries[-1] = Entry(f"{last.text}\n{last.gap}{line}")
        else:
            entries.append(Entry(line))
    text = "".join(f"{line}\n" for line in lines[heading.start : start])
    return Group(re.sub(" #+$", "", heading.title), text, tuple(entries))


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _with_entry(group: Group, entry: Entry, on_top: bool, is_spaced: bool) -> Group:
    """The entry joins the group's list, and is spaced as that is."""
    entries = list(group.entries)
    bullets = group.bullets
    is_tight = bullets and entry.is_bullet and not (_is_spaced(group) if len(bullets) > 1 else is_spaced)
    gap = "" if is_tight else "\n"
    if on_top and bullets:
        entries.insert(bullets[0], entry._replace(gap=gap))
    elif entries:
        last = bullets[-1] if bullets else len(entries) - 1
        entries[last : last + 1] = [entries[last]._replace(gap=gap), entry._replace(gap=entries[last].gap)]
    else:
        entries = [entry._replace(gap="")]
    return group._replace(entries=tuple(entries))


def _is_spaced(group: Group) -> bool:
    """Whether empty lines separate all of its bullets."""
    gaps = [group.entries[index].gap for index in group.bullets[:-1]]
    return bool(gaps) and all(gaps)


def _with_gap_below(group: Group) -> Group:
    if not group.entries:
        return group._replace(heading=group.heading and group.heading.rstrip("\n") + "\n\n")
    last = group.entries[-1]
    return group._replace(entries=(*group.entries[:-1], last._replace(gap=last.gap or "\n")))
