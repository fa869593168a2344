"""The tags that belong to a release: its family, and how that is chosen among a repository's tags."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from backport.config.patterns import fill
from backport.git import Repository
from backport.model import CommitId
from backport.tags import FINAL, Spelling, Tag, parse_tag, parse_version
from backport.versions import line_numbers

Line = tuple[int, ...]  # the numbers that all versions of a release line start with

_USUAL_PARTS = 3  # major, minor and patch


class TagFamily:
    """The release tags of one product, lowest first, without those of other components.

    `template` is the config's `tag`, if it has one. `rivals` has a tag of each other family that fits the
    release as well, so that this one is only a guess.
    """

    def __init__(self, tags: Iterable[Tag], template: str = "", rivals: Sequence[str] = ()) -> None:
        self.tags: list[Tag] = sorted(tags)
        self.template = template
        self.rivals = list(rivals)

    def find(self, version: str) -> Tag | None:
        """The tag of a version, however either is spelled."""
        wanted = parse_version(version)
        found = [tag for tag in self.tags if wanted and tag.rank == wanted.rank]
        return found[-1] if found else None

    def last_before(self, version: str) -> Tag | None:
        """The highest tag of a version's line that is below it."""
        own = parse_version(version)
        lower = [tag for tag in self.tags if own and tag.is_in(own.number[:2]) and tag.rank < own.rank]
        return lower[-1] if lower else None

    def name_for(self, version: str) -> str:
        """The name that a version's tag has, or will get. A code name stays as it is."""
        existing = self.find(version)
        if existing:
            return existing.name
        wanted = parse_version(version)
        if not wanted:
            return version
        spelled = str(self._spell(wanted))
        if self.template:
            return self.template.replace("{version}", spelled)
        model = _nearest(self.tags, wanted)
        return (model.prefix if model else "v") + spelled

    def of_line(self, line: Line) -> list[Tag]:
        """The tags of a release line."""
        return [tag for tag in self.tags if tag.is_in(line)]

    def is_line(self, version: str) -> bool:
        """Whether a number has versions below it, as `0.6.5` has `0.6.5.1` where tags have four parts."""
        wanted = parse_version(version)
        if not wanted or wanted.stage != FINAL:
            return False
        length = len(wanted.parts)
        if length < _USUAL_PARTS or any(len(tag.parts) > length for tag in self.of_line(wanted.parts)):
            return True
        return bool(self.tags) and all(len(tag.parts) > length for tag in self.tags)

    def first_version(self, line: str) -> str:
        """The first version of a line: `1.25.0`, or `1.25` if the line before began with `1.24`."""
        wanted = parse_version(line)
        if not wanted:
            return line
        digits = list(wanted.spelling.digits)
        length = max(_USUAL_PARTS, len(digits) + 1)
        model = _nearest(self.tags, wanted._replace(stage=FINAL + 1))
        if model:
            length = len(self.of_line(model.number[: len(digits)])[0].parts)
        return ".".join(digits + ["0"] * (length - len(digits)))

    def version_after(self, previous: Tag, line: Line) -> str:
        """The patch release that follows a tag of this line. A pre-release is followed by its final."""
        digits = list(previous.spelling.digits)
        if not previous.final:
            return ".".join(digits)
        # The shortest tag shows the usual length: after the hotfix 7.0.8.1 comes 7.0.9.
        shortest = min(len(tag.parts) for tag in (previous, *self.of_line(line)))
        length = max(shortest, len(line) + 1)
        digits = (digits + ["0"] * length)[:length]
        digits[-1] = str(int(digits[-1]) + 1).zfill(len(digits[-1]))
        return ".".join(digits)

    def _spell(self, wanted: Tag) -> Spelling:
        """A version, with the separators, leading zeros and pre-release style of the nearest tags."""
        dotted = [tag for tag in self.tags if len(tag.parts) > 1]
        model = _nearest(dotted, wanted)
        spelling = wanted.spelling
        if model:
            spelling = spelling._replace(digits=self._padded(wanted), separator=model.spelling.separator)
        same_stage = _nearest([tag for tag in self.tags if tag.stage == wanted.stage], wanted)
        if same_stage:
            return _with_stage_style(spelling, same_stage.spelling, same_stage.spelling.word)
        pre_release = _nearest([tag for tag in self.tags if tag.ships and not tag.final], wanted)
        if pre_release and wanted.ships and not wanted.final:
            return _with_stage_style(spelling, pre_release.spelling, spelling.word)
        return spelling

    def _padded(self, wanted: Tag) -> tuple[str, ...]:
        """The parts of a number, with leading zeros where the family has them, as in `24.04`."""
        digits = []
        for index, part in enumerate(wanted.spelling.digits):
            short = [tag for tag in self.tags if index < len(tag.parts) and tag.parts[index] < 10]
            model = _nearest(short, wanted)
            digits.append(str(int(part)).zfill(len(model.spelling.digits[index])) if model else part)
        return tuple(digits)


def _nearest(tags: Sequence[Tag], wanted: Tag) -> Tag | None:
    """The highest of these sorted tags that is not above a version, or else the lowest."""
    below = [tag for tag in tags if tag.rank <= wanted.rank]
    if below:
        return below[-1]
    return tags[0] if tags else None


def _with_stage_style(spelling: Spelling, model: Spelling, word: str) -> Spelling:
    before_serial = model.before_serial if spelling.serial else ""
    return spelling._replace(before_word=model.before_word, word=word, before_serial=before_serial)


class _Fit(NamedTuple):
    """How well a family suits a release. An earlier field outweighs all later ones."""

    is_named: bool  # the release or its branch has the component's name
    has_line: bool  # it has a tag of the release's line
    leads_to_line: bool  # it has a tag of this major version or the one before, and not above the line
    is_plain: bool  # its tags name no component
    has_patch_number: bool  # its tags do not only mark where a line began


class FamilyChooser:
    """Finds the tag family of a release. `tag_template` and `branch_template` are the config's."""

    def __init__(self, tags: Mapping[str, CommitId], tag_template: str, branch_template: str = "") -> None:
        self._tags = tags
        self._tag_template = tag_template
        self._branch_template = branch_template

    def by_name(self, release: str) -> TagFamily:
        """The family that the names alone suggest. It reads no history."""
        return self._choose(release, self._parse(release), set())

    def by_history(self, repo: Repository, release: str, tip: CommitId, like: str = "") -> TagFamily:
        """The family of the release at `tip`. `like` is a tag that the user named, which settles it."""
        tags = self._parse(release)
        model = parse_tag(like)
        if model and any(tag.component == model.component for tag in tags):
            tags = [tag for tag in tags if tag.component == model.component]
        line = line_numbers(release)
        in_history: set[CommitId] = set()
        if len({tag.component for tag in tags}) > 1 or not line:
            in_history = repo.ancestors_among([tag.commit for tag in tags if tag.is_in(line)], tip)
        family = self._choose(release, tags, in_history)
        if not line:  # a code name: its number is that of its newest tag
            own = [tag for tag in family.tags if tag.commit in in_history]
            line = own[-1].number[:1] if own else ()
        return TagFamily(_without_mirrors(repo, family.tags, line), family.template, family.rivals)

    def _parse(self, release: str) -> list[Tag]:
        template = fill(self._tag_template, release=release)
        parsed = [parse_tag(name, sha, template) for name, sha in self._tags.items()]
        return sorted(tag for tag in parsed if tag)

    def _choose(self, release: str, tags: Sequence[Tag], in_history: set[CommitId]) -> TagFamily:
        if self._tag_template:
            return TagFamily(_without_aliases(tags), fill(self._tag_template, release=release))
        families: dict[str, list[Tag]] = {}
        for tag in tags:
            families.setdefault(tag.component, []).append(tag)
        fits = {}
        for component, members in families.items():
            fit = self._fit(release, members, in_history)
            if any(fit[:-1]):
                fits[component] = fit
        if not fits:
            return TagFamily([])
        best = max(fits, key=lambda component: (fits[component], len(families[component])))
        equals = [families[other] for other in fits if other != best and fits[other] == fits[best]]
        rivals = [other[-1].name for other in equals if not _is_second_name(other, families[best])]
        return TagFamily(_without_aliases(families[best]), rivals=rivals)

    def _fit(self, release: str, tags: Sequence[Tag], in_history: set[CommitId]) -> _Fit:
        line = line_numbers(release)
        component = tags[0].component
        words = "-".join(re.findall(r"[a-z\d]+", f"{self._branch_template} {release}".lower()))
        of_line = [tag for tag in tags if tag.is_in(line)]
        if in_history or not line:
            of_line = [tag for tag in of_line if tag.commit in in_history]
        earlier = [tag for tag in tags if line and tag.number[: len(line)] <= line]
        return _Fit(
            is_named=bool(component) and f"-{component}-" in f"-{words}-",
            has_line=bool(of_line),
            leads_to_line=bool(earlier) and earlier[-1].number[0] >= line[0] - 1,
            is_plain=not component,
            has_patch_number=any(len(tag.parts) >= _USUAL_PARTS for tag in tags),
        )


def _is_second_name(tags: Sequence[Tag], family: Sequence[Tag]) -> bool:
    """Whether the last of these tags only repeats a family's last, as `docker/1.2.3` does for `v1.2.3`."""
    last = [tag for tag in family if tag.ships][-1:]
    return any((tag.rank, tag.commit) == (tags[-1].rank, tags[-1].commit) for tag in last)


def _without_aliases(tags: Sequence[Tag]) -> list[Tag]:
    """Leave out a moving tag, such as `v1` or `v1.2`, that only stands for `v1.2.3`."""
    kept = []
    for tag in tags:
        longer = []
        if len(tag.parts) < _USUAL_PARTS:
            longer = [other for other in tags if len(other.parts) > len(tag.parts) and other.is_in(tag.parts)]
        is_alias = any(
            other.rank == tag.rank or (other.commit == tag.commit and other.final) for other in longer
        )
        if not is_alias:
            kept.append(tag)
    return kept


def _without_mirrors(repo: Repository, tags: Sequence[Tag], line: Line) -> list[Tag]:
    """Leave out a second numbering of the same releases, such as a Go module's `v0.313.2` for `v3.13.2`.

    History gives it away: its tags descend from a tag with a higher major version.
    """
    relevant = [tag for tag in tags if line and tag.number[0] <= line[0]]
    majors = sorted({tag.number[0] for tag in relevant})
    if len(majors) < 2:
        return list(tags)
    times = repo.commit_times(tag.commit for tag in relevant)
    by_age = sorted((tag for tag in relevant if tag.commit in times), key=lambda tag: times[tag.commit])
    mirrors: set[Tag] = set()
    for major in majors[:-1]:
        higher = next((tag for tag in by_age if tag.number[0] > major and tag.ships), None)
        if not higher:
            continue
        later = [
            tag for tag in by_age if tag.number[0] == major and times[tag.commit] >= times[higher.commit]
        ]
        if later and repo.is_ancestor(higher.commit, max(later).commit):
            before = repo.ancestors_among([tag.commit for tag in later], higher.commit) - {higher.commit}
            mirrors.update(tag for tag in later if tag.commit not in before)
    return [tag for tag in tags if tag not in mirrors]
