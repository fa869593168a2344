"""How releases are spelled in the names of branches and labels, and which labels only seem to name one."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from backport.config.patterns import pattern
from backport.config.root import Config
from backport.text.marks import DASHBOARD_LABEL
from backport.text.terminal import MAX_LISTED
from backport.versions import JOINED_NUMBER, NUMBER, line_of, normalize

_BRANCH_WORD = r"(?:releases?|rel|stable|maintenance|maint|support|branch|lts)"
_LABEL_GROUP = r"(?:(?:needs?|kind|status|type)[-_ :/]{1,2})?"
# What comes before the version in `release:1.24`, `needs backport to 1.24` or `cherry-pick/release-1.24`.
_LABEL_PREFIX = (
    rf"{_LABEL_GROUP}(?:releases?|rel|back-?ports?|cherry[- ]?picks?|target|stable)"
    rf"(?:[-_ :/]{{1,2}}(?:to|for|needed|requested))?[-_ :/]{{0,3}}(?:{_BRANCH_WORD}[-_/]?)?"
)
_NOT_ONLY_DIGITS = r"(?![\d_-]+$)"  # `123` or `12-3` could be anything
_LINE_OF_PRODUCT = re.compile(rf"(?P<word>[a-z]+)[-_/]v?{NUMBER}(?:\.x|[-_]{_BRANCH_WORD})", re.I)
_ENDS_IN_SHA = re.compile(r"@[0-9a-f]{10}$")  # the skip label for a commit

BROKEN_LABEL = "backport-broken:{release}"  # on a source PR whose pick failed `--verify`
FORECAST_LABEL = "backport-will-conflict:{release}"  # on an open PR whose comment says so
STRAY_ADVICE = "Rename such a label, or set `label`, `label_pattern` or `code_names` in the config."

_REQUEST = re.compile(
    rf"{_LABEL_GROUP}(?:back-?ports?|cherry[- ]?picks?)"
    r"[-_ :/]{1,3}(?P<preposition>(?:to|for)[-_ :/]{1,3})?(?P<target>.+)",
    re.I,
)
_FORWARD_PORT = re.compile(
    r"(?:needs?[-_ :/]{1,2})?forward[- ]?port(?:[-_ :/]{1,3}(?:to[-_ :/]{1,3})?(?P<target>.+))?", re.I
)
_HAS_VERSION = re.compile(r"\d[._-][\dx]|(?<![a-z])v\d|^\d+$", re.I)
# Such a label records an outcome, and asks for nothing.
_OUTCOME = re.compile(
    r"\b(?:done|merged|picked|completed?|skip|no|not|failed|conflicts?|declined|rejected|approved)\b", re.I
)


class RequestLabel(NamedTuple):
    """A label that asks for a backport to `release`."""

    name: str
    release: str
    is_bare: bool  # it is only a version, such as `1.24`, which may mean much else


class Naming:
    """Reads release names from branches and labels: by the config's templates, or else the usual spellings.

    `code_names` are releases that are not a version number, such as `jazzy`. A usual spelling may start with
    the name of the `product`, as `widget-1.24.x` does. `widget-123` is a ticket.
    """

    def __init__(self, config: Config, code_names: Iterable[str] = (), product: str = "") -> None:
        self._config = config
        self.product = product
        release = "|".join([JOINED_NUMBER, NUMBER, *map(re.escape, code_names)])
        version = rf"v?(?P<release>{release})(?:[._-]x)?"
        product = rf"(?:{re.escape(product)}[-_/](?!\d+$))?" if product else ""
        any_release = {"release": rf"{release}|[\w.-]+"}

        if config.branch:
            self._branch = pattern(config.branch, {"release": release})
        else:  # rel-1.24, release/v1.24, 1.24.x, 1.24-stable
            prefix = rf"{_NOT_ONLY_DIGITS}{product}(?:{_BRANCH_WORD}[-_/]?|r)?"
            self._branch = re.compile(rf"{prefix}{version}(?:[-_/](?:{_BRANCH_WORD}|x))?", re.I)

        self._bare_label = re.compile(_NOT_ONLY_DIGITS + version, re.I)
        self._request_labels = []
        if config.label_pattern:
            self._request_labels.append(re.compile(config.label_pattern, re.I))
        if config.label:
            self._request_labels.append(pattern(config.label, any_release, re.I))
        else:
            self._request_labels.append(re.compile(rf"{_LABEL_PREFIX}{product}{version}(?:-todo)?", re.I))
            self._request_labels.append(re.compile(rf"{version}[-_ ](?:back-?port|cherry-pick)", re.I))
            self._request_labels.append(self._bare_label)

        source_prs = config.source_prs
        templates = (
            config.skip_label,
            config.approval_label,
            source_prs.conflict_label,
            source_prs.picked_template,
            BROKEN_LABEL,
            FORECAST_LABEL,
        )
        self._status_labels = [pattern(template, any_release, re.I) for template in templates if template]

    def of_branch(self, name: str) -> str | None:
        """The release that a branch is for."""
        return _release_in(self._branch.fullmatch(name))

    def of_label(self, name: str) -> str | None:
        """The release that a label asks for."""
        label = self.parse_label(name)
        return label.release if label else None

    def parse_label(self, name: str) -> RequestLabel | None:
        """What a label asks for, if it is a request."""
        if self._is_status_label(name) or self.is_shared_label(name):
            return None
        if self._config.release and name.strip().casefold() == self._config.label.casefold():
            return RequestLabel(name, normalize(self._config.release), is_bare=False)  # it names no release
        for regex in self._request_labels:
            release = _release_in(regex.fullmatch(name.strip()))
            if release:  # a label may spell out the branch's name
                return RequestLabel(name, self.of_branch(release) or release, regex is self._bare_label)
        return None

    def is_backport_label(self, name: str) -> bool:
        """Whether a label asks for backports, controls them or reports on them."""
        return bool(self.of_label(name)) or self._is_status_label(name) or self.is_shared_label(name)

    def is_shared_label(self, name: str) -> bool:
        """Whether a label asks for several releases."""
        shared = [self._config.all_label, *self._config.label_groups]
        return name.casefold() in (label.casefold() for label in shared if label)

    def shared_labels(self, release: str, branch: str) -> list[str]:
        """The labels that ask for this release among others."""
        names = {release, line_of(release), self.of_branch(branch), branch}
        groups = self._config.label_groups
        labels = [label for label in groups if not names.isdisjoint(map(normalize, groups[label]))]
        if self._config.all_label and self.of_branch(branch) and not self.is_retired(release):
            labels.append(self._config.all_label)
        return labels

    def is_retired(self, release: str) -> bool:
        return any(f"{release}.".startswith(f"{normalize(old)}.") for old in self._config.retired)

    def _is_status_label(self, name: str) -> bool:
        """Whether it is one of our other labels, such as a skip label. Most of those name a release too."""
        if _ENDS_IN_SHA.search(name) or name.casefold() in (
            DASHBOARD_LABEL,
            self._config.freeze_label.casefold(),
        ):
            return True
        return any(regex.fullmatch(name) for regex in self._status_labels)


def find_product(branches: Collection[str], repository: str) -> str:
    """The word that release branches start with, such as the `widget` of `widget-1.24.x`.

    It is the repository's name. Any other word may be a topic, as in `fix-1.24`. So that counts only if no
    branch has a usual name, and it is the only word in front of a name that is clearly a line's.
    """
    usual = Naming(Config(), product=repository)
    if any(map(usual.of_branch, branches)):
        return repository
    words = {match["word"] for match in map(_LINE_OF_PRODUCT.fullmatch, branches) if match}
    return words.pop() if len(words) == 1 else repository


def _release_in(match: re.Match[str] | None) -> str | None:
    """The group `release` of a match, or else its first group that took part."""
    if not match or not match.re.groups:
        return None
    groups = [match["release"]] if "release" in match.re.groupindex else match.groups()
    return normalize(next(filter(None, groups), "")) or None


def find_code_names(
    config: Config, branches: Collection[str], labels: Iterable[str], development: Collection[str]
) -> list[str]:
    """The code names that the config lists, or that its templates show.

    Any branch could have such a name. So it needs a request label too, unless the template for branches has
    text of its own, as `stable/{release}` does. The `development` branches are no releases.
    """
    candidates: set[str] = set()
    if config.label or config.label_pattern:
        naming = Naming(config)
        candidates.update(filter(None, map(naming.of_label, labels)))
    if "{release}" in config.branch and config.branch != "{release}":
        one_word = pattern(config.branch, {"release": "[A-Za-z]+"})
        candidates.update(match["release"] for match in map(one_word.fullmatch, branches) if match)
    words = {name for name in candidates if not re.fullmatch(NUMBER, name)}
    if not words:
        return list(config.code_names)
    naming = Naming(config, sorted(words))
    with_branch = {naming.of_branch(branch) for branch in branches if branch not in development}
    return [*config.code_names, *sorted(words & with_branch)]


def stray_labels(labels: Iterable[str], naming: Naming, branches: Collection[str], source: str) -> list[str]:
    """Those of the labels whose PRs no run would pick. `source` is the name of the source branch."""
    usual = Naming(Config())
    strays = []
    for name in labels:
        if naming.is_backport_label(name) or asks_for_source(name, naming, source):
            continue
        common = usual.parse_label(name)  # a form that the config's template rules out
        if common and not common.is_bare:
            if not naming.is_retired(common.release):
                strays.append(name)
        elif _names_a_target(name, branches):
            strays.append(name)
    return strays


def asks_for_source(label: str, naming: Naming, source: str) -> bool:
    """Whether a label asks for a forward-port, as `backport main` and `needs-forward-port` do."""
    request = _REQUEST.fullmatch(label.strip())
    forward = _FORWARD_PORT.fullmatch(label.strip())
    targets = [
        naming.of_label(label),
        request and request["target"],
        forward and (forward["target"] or source),
    ]
    return bool(source) and source in targets


def describe_strays(strays: list[str]) -> str:
    """One sentence about these labels."""
    shown = ", ".join(strays[-MAX_LISTED:])
    if len(strays) == 1:
        return f"The label {shown} looks like a request for a backport, but matches no release."
    return f"{len(strays)} labels look like requests for a backport, but match no release: {shown}."


def _names_a_target(label: str, branches: Collection[str]) -> bool:
    match = _REQUEST.fullmatch(label.strip())
    if not match or _OUTCOME.search(match["target"]):
        return False
    return bool(match["preposition"] or match["target"] in branches or _HAS_VERSION.search(match["target"]))
