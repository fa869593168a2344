"""Tells the source PRs what became of them, with labels and one comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from backport import marks
from backport.config.root import SourcePrsConfig
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Comment, Pull
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.plan.release_plan import ReleasePlan
from backport.picking.publish.comments import CommentKeeper, Wanted
from backport.picking.publish.outcome import PublishOutcome
from backport.picking.publish.source_comment import SourceComment, is_untouched


@dataclass(frozen=True)
class SourcePrUpdater:
    """Updates the source PRs of one plan."""

    plan: ReleasePlan
    config: SourcePrsConfig
    comment: SourceComment
    github: GitHubWriter
    reader: GitHubClient
    outcome: PublishOutcome

    def update_skip_labels(self) -> None:
        """The skip label keeps a drop in force, and naming a PR lifts it. Do this before the push."""
        labels = self.plan.release.labels
        for dropped in self._dropped_pulls():
            if not labels.skip_labels_on(dropped):
                with self.outcome.optional():
                    self.github.add_labels(dropped.number, [labels.skip])
        for decision in self.plan.decisions:
            pull = decision.candidate.pull
            if pull and decision.candidate.named and decision.status == "clean":
                self._remove_labels(pull, labels.skip_labels_on(pull))

    def report_outcomes(self) -> None:
        """Set the picked and conflict labels, and write the comment. Do this after the push."""
        outcomes: dict[int, tuple[Pull, Decision]] = {}
        for decision in self.plan.decisions:
            pull = decision.candidate.pull
            if pull and decision.candidate.commits:
                # A change may have a backport PR of its own, and be a prerequisite in a later one.
                outcomes.setdefault(pull.number, (pull, decision))
        for pull, decision in outcomes.values():
            with self.outcome.optional():
                self._update_labels(pull, decision)
        if self.config.comment and outcomes:
            keeper = CommentKeeper(self.github, self.reader, self.outcome, "report the outcome")
            keeper.keep(list(outcomes), lambda number, comments: self._wanted(outcomes[number][1], comments))

    def _dropped_pulls(self) -> list[Pull]:
        """A PR may be dropped before it is even merged."""
        dropped: list[Candidate] = []
        for branch in self.plan.branches:
            dropped += branch.dropped
        for decision in self.plan.decisions:
            if decision.candidate.to_drop and decision.status == "waiting":
                dropped.append(decision.candidate)
        return [candidate.pull for candidate in dropped if candidate.pull]

    def _update_labels(self, pull: Pull, decision: Decision) -> None:
        """Adding comes first: if it is refused, the request label must stay, or nothing finds the PR."""
        release = self.plan.release
        is_picked = decision.status in ("clean", "queued", "present")
        to_add = []
        to_remove = []
        if is_picked:
            to_add.append(release.labels.picked)
        if decision.status == "conflict":
            to_add.append(release.labels.conflict)
        else:
            to_remove.append(release.labels.conflict)
        if is_picked and self.config.remove_request_label:
            to_remove += release.requests.labels
        if not is_picked and not self.config.remove_request_label:
            to_remove.append(release.labels.picked)
        missing = [label for label in to_add if label and not pull.has_label(label)]
        if missing:
            self.github.add_labels(pull.number, missing)
        self._remove_labels(pull, [label for label in to_remove if label and pull.has_label(label)])

    def _remove_labels(self, pull: Pull, labels: Sequence[str]) -> None:
        for label in labels:
            with self.outcome.optional():
                self.github.remove_label(pull.number, label)

    def _wanted(self, decision: Decision, comments: Sequence[Comment]) -> list[Wanted]:
        """One comment, with the section of every release."""
        ours = list(filter(_is_outcome_comment, comments))
        if not ours and decision.status == "present":  # old news, which is not worth a notification
            return []
        duplicates = [each for each in ours[1:] if is_untouched(each.body)]
        old_texts = [each.body for each in (*ours[:1], *duplicates)]
        compose = partial(self.comment.updated, old_texts, decision, self.outcome.backport_pr(decision))
        return [Wanted(ours[0] if ours else None, compose, duplicates)]


def _is_outcome_comment(comment: Comment) -> bool:
    """Whether `backport` wrote a comment. All workflows share one account, and one may quote our mark."""
    if not comment.trusted:
        return False
    if comment.mine and not comment.by_bot:  # the user may have written above the mark
        return bool(marks.read(comment.body, "release"))
    first_line = comment.body.lstrip().partition("\n")[0]
    return marks.kind_of(first_line) == "release"
