"""Tells the source PRs what became of them, with labels and one comment.

The comment has a section for each release branch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from backport.config.root import SourcePrsConfig
from backport.git import Repository
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.model import Change, Comment, CommitId, Pull
from backport.options import Options
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, ReleasePlan
from backport.picking.publish.comments import CommentKeeper, Wanted
from backport.picking.publish.outcome import PublishOutcome
from backport.text import markdown, marks, terminal
from backport.text.command_line import backport_command
from backport.text.document import BODY_LIMIT, Document
from backport.text.terminal import WIDTH

_MAX_COMMITS_IN_COMMAND = 200  # 8,000 characters, so that several releases fit in one comment

# Each line that a section may have, in this release or an earlier one.
_OUR_LINE = re.compile(
    r"""
      Picked\ for\ `.*`(\ in\ \#\d+)?\.
    | Not\ picked\ for\ `.*\.
    | `.*`\ (has|holds)\ this\ change(,\ in\ [0-9a-f]+)?\.
    | This\ conflicts\ with\ `.*`(\ in\ |\ and\ \d+\ more)?\.
    | You\ can\ resolve\ it\ in\ the\ draft\ \#\d+\.
    | (It\ applies|These\ .*\ the\ conflicting\ lines|With\ `backport`|With\ git\ alone).*:
    | -\ (\#\d+|[0-9a-f]{10})\ .*
    | -\ And\ \d+\ more\.
    | \ {4}(backport|git)\ .*
    """,
    re.X,
)


@dataclass(frozen=True)
class SourceComment:
    """Writes the section of one release branch. `source` and `mode` are the flags that its commands need."""

    repo: Repository
    branch: str
    source: str | None
    mode: str | None

    def updated(self, comments: Sequence[str], decision: Decision, backport_pr: int | None) -> str:
        """One comment with the sections of all these, and with this branch's outcome in its own."""
        return with_section(comments, self.branch, self._outcome(decision, backport_pr))

    def _outcome(self, decision: Decision, backport_pr: int | None) -> str:
        branch = markdown.code(self.branch)
        if decision.status == "present":
            if decision.evidence and decision.evidence.kind != "empty":
                return f"{branch} has this change, in {decision.evidence.commit[:10]}."
            return f"{branch} has this change."
        if decision.status in ("clean", "queued"):
            return f"Picked for {branch} in #{backport_pr}." if backport_pr else f"Picked for {branch}."
        if decision.status == "conflict" and decision.conflict and decision.conflict.commits_to_pick:
            return self._conflict(decision.candidate, decision.conflict, backport_pr)
        return f"Not picked for {branch}: {markdown.text(decision.explanation or '')}."

    def _conflict(self, candidate: Candidate, details: ConflictDetails, draft: int | None) -> str:
        branch = markdown.code(self.branch)
        if details.blocked_by:
            names = ", ".join(change.name for change in details.blocked_by)
            return f"Not picked for {branch}: blocked by {names}."
        paths = markdown.code_list(conflict.path for conflict in details.conflicts)
        lines = [f"This conflicts with {branch} in {paths}."]
        if draft:
            lines += ["", f"You can resolve it in the draft #{draft}."]
        whole = details.whole_prerequisites
        if whole:
            size = f"{terminal.count(whole.lines, 'line')} in {terminal.count(whole.files, 'file')}"
            lines += ["", f"It applies cleanly after these changes ({size}):", *_listed(whole.changes)]
        elif details.prerequisites or details.suspects:
            causes = details.prerequisites or details.suspects
            lines += ["", "These changes edited the conflicting lines:", *_listed(causes)]
        commands = self._backport_commands(candidate, details)
        lines += ["", "With `backport`, one of:" if len(commands) > 1 else "With `backport`:", ""]
        lines += [f"    {command}" for command in commands]
        lines += ["", "With git alone:", ""]
        lines += [f"    {command}" for command in self._git_commands(candidate, details)]
        return "\n".join(lines)

    def _backport_commands(self, candidate: Candidate, details: ConflictDetails) -> list[str]:
        """The command for the recommended remedy comes first. Resolving by hand is always possible."""
        options = Options(branch=self.branch, source=self.source)
        flags = {"--mode": self.mode, "--use-proposal": details.remedy == "proposal"}
        resolve = backport_command("resolve", [candidate.pr], options=options, flags=flags)
        if details.remedy != "prerequisites":
            return [resolve]
        flags = {"--mode": self.mode, "--with-prerequisites": True}
        return [backport_command("pick", [candidate.pr], options=options, flags=flags), resolve]

    def _git_commands(self, candidate: Candidate, details: ConflictDetails) -> list[str]:
        commits: list[CommitId] = []
        if details.remedy == "prerequisites" and details.whole_prerequisites:
            commits += details.whole_prerequisites.commits
        if details.failed_commit in candidate.commits:
            commits += candidate.commits
        else:  # it has to be picked as its merge commit
            commits += details.commits_to_pick
        if len(commits) > _MAX_COMMITS_IN_COMMAND:
            return [f"git cherry-pick -x  # and its {len(commits)} commits, which are too many to list here"]
        cherry_pick = ["git", "cherry-pick", "-x"]
        if any(self.repo.commit(sha).is_merge for sha in commits):
            cherry_pick += ["-m", "1"]
        return [
            "git fetch origin",
            terminal.command("git", "switch", "-c", f"backport-{candidate.pr}", f"origin/{self.branch}"),
            terminal.command(*cherry_pick, *commits),
        ]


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


def with_section(comments: Sequence[str], branch: str, text: str) -> str:
    """Join comments, and update a branch's section. Where two have the same section, the first wins."""
    sections: dict[str, str] = {}
    for comment in comments:
        sections = _sections(comment) | sections
    mark = marks.named_mark("release", branch)
    sections[mark] = _read_section(sections.get(mark, "")).update([[mark, text]])
    return "\n\n".join(sections[key] for key in sorted(sections))


def is_untouched(comment: str) -> bool:
    """Whether a comment has only our sections, and nothing that a person wrote."""
    return not any(_read_section(text).foreign for text in _sections(comment).values())


def _sections(comment: str) -> dict[str, str]:
    """The text of each section, by its mark. Text above the first section has an empty key."""
    lines: dict[str, list[str]] = {}
    mark = ""
    for line in comment.replace("\r\n", "\n").split("\n"):
        if marks.kind_of(line) == "release":
            mark = line
        lines.setdefault(mark, []).append(line)
    texts = {mark: "\n".join(section).strip("\n") for mark, section in lines.items()}
    return {mark: text for mark, text in texts.items() if text.strip()}


def _read_section(text: str) -> Document:
    """A section is ours from its mark until a line has another shape. A person wrote the rest."""
    document = Document(text, "The comment", BODY_LIMIT)
    for block in document.blocks("release"):
        lines = document.lines[block.start + 1 : block.stop]
        ours = list(takewhile(lambda line: not line.strip() or _OUR_LINE.fullmatch(line), lines))
        document = document.claim(block[: 1 + len(ours)])
    return document


def _listed(changes: Sequence[Change]) -> list[str]:
    shown = changes[: terminal.MAX_LISTED]
    lines = [f"- {change.name} {markdown.text(change.title, WIDTH)}" for change in shown]
    if len(changes) > len(shown):
        lines.append(f"- And {len(changes) - len(shown)} more.")
    return lines
