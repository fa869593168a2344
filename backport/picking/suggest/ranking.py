"""Scores the undecided changes of a release. `Ranker.rank` shows the steps."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from backport.errors import GitError
from backport.git import Repository
from backport.git.tree_builder import FailedPick
from backport.github.client import GitHubClient
from backport.github.pulls import linked_issues
from backport.history.presence import Presence
from backport.kinds import is_about_security
from backport.picking.plan.decision import Candidate
from backport.picking.plan.job import Picker
from backport.picking.plan.remedies import measure
from backport.picking.suggest.habits import Habits, read_past_decisions
from backport.picking.suggest.signs import (
    ChangeFacts,
    Neighbour,
    Sign,
    prefetch_code,
    signs_from_code,
    signs_from_history,
    signs_from_labels,
)
from backport.picking.suggest.suggestion import Suggestion
from backport.text.terminal import progress_bar

log = logging.getLogger(__name__)

_LOOKED_AT_CLOSELY = 100  # the best-ranked changes, whose issues are read and whose picks are tried
_PROGRESS_STEP = 25  # changes between two lines in the log


@dataclass(frozen=True)
class Ranker:
    """Ranks changes for one release. `neighbours` are the other release branches.

    `github` has the source PRs, and is None when offline.
    """

    repo: Repository
    presence: Presence
    neighbours: Sequence[Neighbour]
    github: GitHubClient | None

    def rank(self, candidates: Sequence[Candidate], limit: int) -> list[Suggestion]:
        """The best `limit` changes, or with 0, all. Of two with the same score, the newer comes first."""
        if not candidates:
            return []
        facts = self._read_facts(candidates)

        # 1. What the project did with similar changes.
        log.info("Reading earlier backports")
        habits = Habits(read_past_decisions(self.presence, self.neighbours))

        # 2. How each change relates to the release's picks, and to the other releases.
        log.info("Looking for follow-up fixes")
        signs = signs_from_history(self.presence, candidates, self.neighbours)

        # 3. What each change says about itself, and whether the release has its code.
        prefetch_code(self.presence, [facts[candidate].files for candidate in candidates])
        for number, candidate in enumerate(candidates):
            if number % _PROGRESS_STEP == 0:
                log.info("Ranking %s", progress_bar(number, len(candidates)))
            own = facts[candidate]
            signs[candidate] += [*own.signs(), habits.sign_for(candidate.summary().commit, own.traits())]
            signs[candidate] += signs_from_code(self.presence, own.files)
            signs[candidate] += signs_from_labels(candidate.pull.labels if candidate.pull else (), "it")

        # 4. What their issues say.
        closing = [each for each in _best_first(candidates, signs) if "closes-issue" in facts[each].kinds]
        for candidate, more in self._signs_from_issues(closing[:_LOOKED_AT_CLOSELY]).items():
            signs[candidate] += more

        # 5. Whether the best ones apply.
        log.info("Trying the picks")
        return self._describe_best(_best_first(candidates, signs), signs, limit)

    def _read_facts(self, candidates: Sequence[Candidate]) -> dict[Candidate, ChangeFacts]:
        self.repo.changes(sha for candidate in candidates for sha in candidate.all_commits)
        facts = {}
        for candidate in candidates:
            shas = dict.fromkeys([*candidate.commits, *candidate.diff_commits])
            facts[candidate] = ChangeFacts(
                title=candidate.title,
                commits=[self.repo.commit(sha) for sha in shas],
                files=self.repo.all_changes(candidate.diff_commits),
                description=candidate.pull.body if candidate.pull else "",
            )
        return facts

    def _signs_from_issues(self, candidates: Sequence[Candidate]) -> dict[Candidate, list[Sign]]:
        by_number = {candidate.pull.number: candidate for candidate in candidates if candidate.pull}
        if not self.github or not by_number:
            return {}
        signs = {}
        for number, issues in linked_issues(self.github, by_number).items():
            for issue in issues:
                owner = f"its issue #{issue.number}"
                found = signs_from_labels(issue.labels, owner)
                if is_about_security(issue.title):
                    found.append(Sign.named("security", f"{owner} is about security"))
                if found:
                    signs[by_number[number]] = found
                    break
        return signs

    def _describe_best(
        self, ranked: Sequence[Candidate], signs: Mapping[Candidate, list[Sign]], limit: int
    ) -> list[Suggestion]:
        """A change whose pick turns out to be empty is left out, since the release has it."""
        picker = Picker(self.presence)
        chosen: dict[Candidate, bool | None] = {}
        for index, candidate in enumerate(ranked):
            if limit and len(chosen) == limit:
                break
            if index >= _LOOKED_AT_CLOSELY:
                chosen[candidate] = None
                continue
            try:
                result = picker.pick(picker.start, candidate)
            except GitError:  # an offline partial clone lacks a blob
                chosen[candidate] = None
                continue
            if isinstance(result, FailedPick) or result.steps:
                chosen[candidate] = not isinstance(result, FailedPick)
        self.repo.patches(sha for candidate in chosen for sha in candidate.diff_commits)
        return [replace(self._describe(each, signs[each]), applies=chosen[each]) for each in chosen]

    def _describe(self, candidate: Candidate, signs: Sequence[Sign]) -> Suggestion:
        size = measure(self.repo, [candidate])
        ordered = sorted(signs, key=lambda sign: (-sign.weight, len(sign.reason)))
        return Suggestion(
            change=size.changes[0],
            commits=size.commits,
            ref=str(candidate.pr) if candidate.pr else size.commits[-1][:10],
            score=_score(signs),
            reasons=tuple(sign.reason for sign in ordered if sign.reason),
            merged_at=self.repo.commit(size.commits[-1]).time,
        )


def _best_first(candidates: Sequence[Candidate], signs: Mapping[Candidate, list[Sign]]) -> list[Candidate]:
    newest_first = candidates[::-1]
    return sorted(newest_first, key=lambda candidate: -_score(signs[candidate]))


def _score(signs: Sequence[Sign]) -> float:
    return sum(sign.weight for sign in signs)
