"""Records that a change is accepted or rejected for a release, with labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from backport.errors import UsageError
from backport.github.writer import GitHubWriter
from backport.picking.plan.decision import Candidate
from backport.releases.release import Release


@dataclass(frozen=True)
class DecisionWriter:
    """`request_label` asks for the release. `existing_labels` are all that the repository has."""

    release: Release
    request_label: str
    existing_labels: Sequence[str]
    github: GitHubWriter

    def record(self, accepted: Sequence[Candidate], rejected: Sequence[Candidate]) -> None:
        """Everything is checked before the first write."""
        for candidate in accepted:
            if any(candidate.commit == other.commit and candidate.pr == other.pr for other in rejected):
                raise UsageError(f"{candidate.name} is both accepted and rejected.", "Name it only once.")
            if not candidate.pull:
                hint = (
                    f"Pick it by name: backport pick {' '.join(candidate.refs)} --release {self.release.name}"
                )
                raise UsageError(f"{candidate.name} has no pull request to label.", hint)
        for candidate in accepted:
            self._accept(candidate)
        for candidate in rejected:
            self._reject(candidate)

    def _accept(self, candidate: Candidate) -> None:
        pull = candidate.pull
        if pull is None:
            return
        if not pull.has_label(self.request_label):
            self.github.add_labels(pull.number, [self.request_label])
        for label in self.release.labels.skip_labels_on(pull):
            self.github.remove_label(pull.number, label)

    def _reject(self, candidate: Candidate) -> None:
        """A commit with no PR cannot have a label, so a label is created that has the commit in its name."""
        labels = self.release.labels
        if candidate.pull:
            if not labels.skip_labels_on(candidate.pull):
                self.github.add_labels(candidate.pull.number, [labels.skip])
        elif not labels.skips_commit(candidate.summary().commit, self.existing_labels):
            description = f"Keeps this commit out of {self.release.line}"
            self.github.create_label(labels.skip_for_commit(candidate.summary().commit), description)
