"""For `newest_first`: the newer release lines that a change has to reach before this one."""

from collections.abc import Callable, Iterator, Sequence

from backport.git.refs import RefStore
from backport.history.releases.release import Release
from backport.model import CommitId, Pull
from backport.picking.plan.decision import Candidate, Decision, Reason, pending
from backport.picking.plan.standing import classify
from backport.text import marks

# A person has decided that a line does without the change, so the line after it counts.
_DECIDED_AGAINST = (Reason.SKIP_LABEL, Reason.DROPPED, Reason.REVERTED, Reason.BACKPORT_CLOSED)


class NewerLines:
    """The lines after a release, nearest first. `line_after` loads each when it is first needed.

    `labels_of` gives the labels that ask for a line. It gives none if labels do not select its changes.
    """

    def __init__(
        self,
        release: Release,
        remote: RefStore,
        line_after: Callable[[Release], Release | None],
        labels_of: Callable[[Release], Sequence[str]],
    ) -> None:
        self._labels_of = labels_of
        self._remote = remote
        self._line_after = line_after
        self._release = release
        self._loaded: dict[str, Release | None] = {}

    def hold_back(self, decisions: Sequence[Decision]) -> list[Decision]:
        """Mark the changes that the next newer line lacks. A named one only gets a warning."""
        undecided = pending(decisions)
        lacking = {}
        unrequested = set()
        for line in self._lines() if undecided else ():
            there = classify(line, self._remote, undecided)
            undecided = [each.candidate for each in there if each.reason in _DECIDED_AGAINST]
            for each in there:
                if each.status != "present" and each.reason not in _DECIDED_AGAINST:
                    lacking[each.candidate] = line.branch
            unrequested.update(self._unrequested(line, pending(there)))
            if not undecided:
                break
        result = []
        for decision in decisions:
            branch = lacking.get(decision.candidate)
            if branch and decision.candidate.named:
                decision = decision.with_warnings(f"{branch} lacks it, so an upgrade would lose it")
            elif branch:
                decision = decision.because(Reason.WAITS_FOR_NEWER, branch)
                if decision.candidate in unrequested:
                    decision = decision.with_warnings(
                        f"nothing asks for it on {branch}: give it that release's request label or skip label"
                    )
            result.append(decision)
        return result

    def _unrequested(self, line: Release, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The changes that would wait for ever, because no run picks them for that line."""
        labels = self._labels_of(line) if candidates else ()
        return [
            each for each in candidates if labels and each.pull and not any(map(each.pull.has_label, labels))
        ]

    def resolved_pulls(self) -> dict[str, CommitId]:
        """Fetch the next line's merged PRs that resolved a conflict, since a squash hides how they did it."""
        line = next(self._lines(), None)
        if not line:
            return {}
        pulls = [pull for pull in line.pulls.our_merged if pull.trusted and _has_resolution(line, pull)]
        self._remote.fetch(commits=[pull.head_sha for pull in pulls])
        return {f"{line.branch} in PR {pull.number}": pull.head_sha for pull in pulls}

    def _lines(self) -> Iterator[Release]:
        line = self._load_next(self._release)
        while line:
            yield line
            line = self._load_next(line)

    def _load_next(self, release: Release) -> Release | None:
        if release.branch not in self._loaded:
            self._loaded[release.branch] = self._line_after(release)
        return self._loaded[release.branch]


def _has_resolution(line: Release, pull: Pull) -> bool:
    return line.work_branch_names.is_conflict_draft(pull) or marks.RESOLVED_NOTE in pull.body
