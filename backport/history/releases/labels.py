"""The labels and milestones of a release: those that ask for a backport, and those that we read or set."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from backport.config.patterns import fill, pattern
from backport.config.root import Config
from backport.errors import UsageError
from backport.github.overview import Milestone, Overview
from backport.history.releases.branches import ReleaseBranches
from backport.history.releases.naming import BROKEN_LABEL, FORECAST_LABEL, Naming, RequestLabel
from backport.model import Pull
from backport.text.terminal import MAX_LISTED
from backport.versions import line_of, normalize

_MAX_LABEL_LENGTH = 50  # GitHub's limit
_MAX_LABEL_START = _MAX_LABEL_LENGTH - len("@0123456789")  # leaves room for a short SHA


class NoLabel(UsageError):
    """No label asks for a release, or a label that the user named does not exist."""


class RequestLabelFinder:
    """Finds request labels among the labels of the repository that has the source PRs."""

    def __init__(self, overview: Overview, naming: Naming, config: Config, branches: ReleaseBranches) -> None:
        self._overview = overview
        self._naming = naming
        self._config = config
        self._branches = branches

    def read_all(self) -> dict[str, list[str]]:
        """The request labels of every release that has any."""
        return self._by_release(self._overview.read_all_labels())

    def find(self, release: str) -> list[str]:
        """The labels whose PRs are wanted in a release. Reads all labels only if it has to."""
        labels = self._for_release(release, self._overview.known_labels)
        if not labels or not self._overview.has_searched:
            labels = self._for_release(release, self._overview.read_all_labels())
        if labels:
            return labels
        if self._config.label:
            return [fill(self._config.label, release=release)]
        raise self._error(f"There is no label for release {release}.", release)

    def check(self, names: Sequence[str], release: str) -> list[str]:
        """The labels that the user named, as GitHub spells them. Raises if one does not exist."""
        spellings = _by_folded_name(self._overview.known_labels)
        if any(name.casefold() not in spellings for name in names):
            spellings = _by_folded_name(self._overview.read_all_labels())
        for name in names:
            if name.casefold() not in spellings:
                raise self._error(f"There is no label {name}.", release)
        return [spellings[name.casefold()] for name in names]

    def _for_release(self, release: str, existing: Iterable[str]) -> list[str]:
        """A line also gets the labels of its patch releases that have no branch of their own.

        A patch release with no label gets that of its line.
        """
        by_release = self._by_release(existing)
        chosen = self._branches.sharing_branch(release, by_release)
        if not chosen:
            chosen = [name for name in by_release if name == line_of(release)]
        labels = []
        for name in chosen:
            if len(by_release[name]) > 1 and not self._config.label_pattern:
                hint = 'Choose with --label, or set a template in the config: label = "release:{release}"'
                raise UsageError(f"Release {name} has several labels: {', '.join(by_release[name])}.", hint)
            labels += by_release[name]
        return labels

    def _by_release(self, existing: Iterable[str]) -> dict[str, list[str]]:
        """The request labels of each release. A bare `1.24` counts only where no clearer label exists."""
        requests: dict[str, list[RequestLabel]] = {}
        for name in existing:
            label = self._naming.parse_label(name)
            if label:
                requests.setdefault(label.release, []).append(label)
        by_release = {}
        for release, labels in requests.items():
            clear = [label for label in labels if not label.is_bare]
            by_release[release] = [label.name for label in clear or labels]
        return by_release

    def _error(self, message: str, release: str) -> NoLabel:
        requests = [name for name in self._overview.known_labels if self._naming.of_label(name)]
        known = "No label names a release."
        if requests:
            known = f"Labels that name a release: {', '.join(requests[-MAX_LISTED:])}."
        advice = f"Label PRs `release:{release}`, give --label or --milestone, or name the PRs."
        return NoLabel(message, f"{known} {advice}")


def _by_folded_name(labels: Iterable[str]) -> dict[str, str]:
    return {label.casefold(): label for label in labels}


@dataclass(frozen=True)
class StatusLabels:
    """The config's label templates, filled in for one release. An empty label is one that is not in use."""

    skip: str
    approval: str
    picked: str
    conflict: str
    freeze: str
    broken: str
    forecast: str
    _skip_spellings: frozenset[str]
    _approval_spellings: frozenset[str]

    @classmethod
    def of(cls, config: Config, release: str, line: str) -> "StatusLabels":
        """`line` is the release that the branch is named for. We write that, so `1.24.3` and `1.24` agree."""
        skip_names = (release, line, line_of(line) or line)
        return cls(
            skip=fill(config.skip_label, release=line),
            approval=fill(config.approval_label, release=line),
            picked=fill(config.source_prs.picked_template, release=line),
            conflict=fill(config.source_prs.conflict_label, release=line),
            freeze=config.freeze_label,
            broken=fill(BROKEN_LABEL, release=line)[:_MAX_LABEL_LENGTH],
            forecast=fill(FORECAST_LABEL, release=line)[:_MAX_LABEL_LENGTH],
            _skip_spellings=frozenset(
                fill(config.skip_label, release=name).casefold() for name in skip_names
            ),
            _approval_spellings=frozenset(
                fill(config.approval_label, release=name) for name in (release, line)
            ),
        )

    def skip_labels_on(self, pull: Pull | None) -> list[str]:
        """The labels of a source PR that keep it out of this release."""
        return [label for label in pull.labels if label.casefold() in self._skip_spellings] if pull else []

    def skip_for_commit(self, sha: str) -> str:
        """The label whose mere existence keeps a commit without a PR out of this release."""
        return f"{self.skip[:_MAX_LABEL_START]}@{sha[:10]}"

    def skips_commit(self, sha: str, existing_labels: Iterable[str]) -> bool:
        wanted = self.skip_for_commit(sha).casefold()
        return any(label.casefold() == wanted for label in existing_labels)

    def approves(self, pull: Pull | None) -> bool:
        """Whether a source PR has the approval label, or needs none."""
        if not self.approval:
            return True
        return pull is not None and any(map(pull.has_label, self._approval_spellings))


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
        by_release = self.read_open()
        for name in self._branches.sharing_branch(release, by_release):
            found += by_release[name]
        return list(dict.fromkeys(found))

    def named(self, title: str) -> Milestone:
        """The milestone with this title. Raises if there is none."""
        found = self._with_title(title)
        if found:
            return found[0]
        newest = self._overview.read_milestones()[-MAX_LISTED:]
        titles = ", ".join(milestone.title for milestone in newest)
        hint = f"Its milestones are: {titles or 'none'}."
        raise UsageError(f"{self._overview.github.slug} has no milestone {title}.", hint)

    def _with_title(self, title: str) -> list[Milestone]:
        return [
            each for each in self._overview.read_milestones() if each.title.casefold() == title.casefold()
        ]
