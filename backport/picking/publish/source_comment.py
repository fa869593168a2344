"""The text of our comment on a source PR. It has a section for each release branch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from backport import marks
from backport.git import Repository
from backport.model import Change, CommitId
from backport.options import Options
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision
from backport.text.document import BODY_LIMIT, Document
from backport.views.text import markdown, terminal
from backport.views.text.command_line import backport_command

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
    lines = [f"- {change.name} {markdown.text(change.title, markdown.WIDTH)}" for change in shown]
    if len(changes) > len(shown):
        lines.append(f"- And {len(changes) - len(shown)} more.")
    return lines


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
