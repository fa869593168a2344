"""How releases are spelled in the names of branches, labels and tags."""

import re
from collections.abc import Iterable

from backport.config.root import Config
from backport.config.template import pattern

_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,3}"
_BRANCH_WORD = r"(?:releases?|rel|stable|maintenance|maint|support|branch|lts)"
_LABEL_WORD = (
    r"(?:(?:needs?|kind|status|type)[-_ :/]{1,2})?"
    r"(?:releases?|rel|back-?ports?|cherry[- ]?picks?|target|stable)"
    rf"(?:[-_ :/]{{1,2}}(?:to|for|needed|requested))?[-_ :/]{{0,3}}(?:{_BRANCH_WORD}[-_/]?)?"
)


def plain(release: str) -> str:
    """`v1.24` and `1.24.x` are `1.24`."""
    found = re.fullmatch(rf"[vV]?({_NUMBER})(?:\.[xX])?", release.strip())
    return found[1] if found else release.strip()


def version_key(release: str) -> tuple[int, ...]:
    return tuple(int(part[:18]) for part in re.findall(r"\d+", release, re.A))


def line_of(release: str) -> str | None:
    """`1.24` for the patch release `1.24.3`."""
    return release.rpartition(".")[0] if re.fullmatch(r"\d+(\.\d+){2,}", release) else None


def is_tagged(release: str, tags: Iterable[str]) -> bool:
    final = re.compile(rf"(?:v|V|{_BRANCH_WORD}[-_/]v?)?{re.escape(release)}")
    return any(map(final.fullmatch, tags))


class Naming:
    """`names` are releases that are no version number, such as `jazzy`."""

    def __init__(self, config: Config, names: Iterable[str] = ()) -> None:
        self._config = config
        release = "|".join([_NUMBER, *map(re.escape, names)])
        version = rf"v?(?P<release>{release})(?:\.x)?"
        self._bare = rf"(?!\d+$){version}"
        parts = {"release": rf"{release}|[\w.-]+"}
        usual_branch = rf"(?!\d+$)(?:{_BRANCH_WORD}[-_/]?|r)?{version}(?:[-_/](?:{_BRANCH_WORD}|x))?"
        self._branch = (
            pattern(config.branch, {"release": release}) if config.branch else re.compile(usual_branch, re.I)
        )
        usual_labels = (
            rf"{_LABEL_WORD}{version}(?:-todo)?",
            rf"{version}[-_ ](?:back-?port|cherry-pick)",
            self._bare,
        )
        self._labels = (
            [pattern(config.label, parts, re.I)]
            if config.label
            else [re.compile(p, re.I) for p in usual_labels]
        )
        if config.label_pattern:
            self._labels.insert(0, re.compile(config.label_pattern, re.I))
        picked = config.source_prs.picked_template
        ours = (config.skip_label, config.approval_label, config.source_prs.conflict_label, picked)
        self._ours = [pattern(template, parts, re.I) for template in ours if template]

    def of_branch(self, name: str) -> str | None:
        """The release that a branch is for."""
        return _release(self._branch.fullmatch(name))

    def of_label(self, name: str) -> str | None:
        """The release that a label asks for."""
        return self.ranked(name)[1]

    def ranked(self, label: str) -> tuple[bool, str | None]:
        """Whether a label is a bare version, which may mean much else, and the release that it asks for."""
        if not any(ours.fullmatch(label) for ours in self._ours):
            for regex in self._labels:
                if release := _release(regex.fullmatch(label.strip())):
                    return regex.pattern == self._bare, self.of_branch(release) or release
        return False, None

    def steers(self, label: str) -> bool:
        """Whether a label asks for, or reports on, backports."""
        known = self.of_label(label) or label.casefold() == self._config.freeze_label.casefold()
        return bool(known) or any(ours.fullmatch(label) for ours in self._ours)

    def retired(self, release: str) -> bool:
        return any(f"{release}.".startswith(f"{plain(old)}.") for old in self._config.retired)


def _release(found: re.Match[str] | None) -> str | None:
    if not found or not found.re.groups:
        return None
    return plain(found["release" if "release" in found.re.groupindex else 1] or "") or None
