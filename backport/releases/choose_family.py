"""Chooses which of a repository's tags belong to a release."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backport.config.template import fill
from backport.git import Repository
from backport.model import CommitId
from backport.releases.tag_family import Line, TagFamily
from backport.releases.tags import Tag, parse_tag
from backport.releases.versions import line_numbers


class _Fit(NamedTuple):
    """How well a family suits a release. An earlier field outweighs all later ones."""

    is_named: bool  # the release or its branch has the component's name
    has_line: bool  # it has a tag of the release's line
    leads_to_line: bool  # it has a tag of this major version or the one before, and not above the line
    is_plain: bool  # its tags name no component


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
            if any(fit):
                fits[component] = fit
        if not fits:
            return TagFamily([])
        best = max(fits, key=lambda component: (fits[component], len(families[component])))
        rivals = [families[other][-1].name for other in fits if other != best and fits[other] == fits[best]]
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
        )


def _without_aliases(tags: Sequence[Tag]) -> list[Tag]:
    """Leave out a moving tag, such as `v1` or `v1.2`, that only stands for `v1.2.3`."""
    kept = []
    for tag in tags:
        longer = []
        if len(tag.parts) < 3:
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
