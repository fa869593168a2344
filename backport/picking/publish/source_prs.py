"""Tells the source PRs what became of them, with labels and one comment.

The comment has a section for each release branch.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile

from backport.history.releases.release import Release
from backport.model import Change, Comment, CommitId, Pull
from backport.options import Options
from backport.picking.plan.decision import Candidate, ConflictDetails, Decision, Reason
from backport.picking.plan.forecast import is_awaited
from backport.picking.publish.publication import Publication, WantedComment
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
    | This\ (conflicts|will\ conflict|no\ longer\ conflicts)\ with\ `.*`(\ in\ |\ and\ \d+\ more)?\.
    | This\ cannot\ be\ tried\ on\ `.*`\ at\ present\.
    | You\ can\ resolve\ it\ in\ the\ draft\ \#\d+\.
    | (It\ applies|These\ .*\ the\ conflicting\ lines|With\ `backport`|With\ git\ alone).*:
    | -\ (\#\d+|[0-9a-f]{10})\ .*
    | -\ And\ \d+\ more\.
    | \ {4}(backport|git)\ .*
    """,
    re.X,
)


def update_skip_labels(run: Publication) -> None:
    """The skip label keeps a drop in force, and naming a PR lifts it. Do this before the push."""
    labels = run.release.labels
    dropped = [candidate for branch in run.plan.branches for candidate in branch.dropped]
    # A PR may be dropped before it is even merged.
    dropped += [
        each.candidate for each in run.plan.decisions if each.candidate.to_drop and each.status == "waiting"
    ]
    for candidate in dropped:
        if candidate.pull and not labels.skip_labels_on(candidate.pull):
            with run.outcome.optional():
                run.github.add_labels(candidate.pull.number, [labels.skip])
    for decision in run.plan.decisions:
        pull = decision.candidate.pull
        if pull and decision.candidate.named and decision.status == "clean":
            _remove_labels(run, pull, labels.skip_labels_on(pull))


def report_outcomes(run: Publication) -> None:
    """Set the picked and conflict labels, and write the comment. Do this after the push."""
    outcomes: dict[int, Decision] = {}
    for decision in run.plan.decisions:
        pull = decision.candidate.pull
        # A change may have a backport PR of its own, and be a prerequisite in a later one.
        if pull and pull.number not in outcomes:
            outcomes[pull.number] = decision
            if decision.candidate.commits:
                with run.outcome.optional():
                    _update_labels(run, pull, decision)
    for pull in run.release.requests.withdrawn:
        candidate = Candidate(pr=pull.number, commit=None, title=pull.title, pull=pull)
        outcomes.setdefault(pull.number, Decision(candidate, Reason.WITHDRAWN))
    if run.job.config.source_prs.comment and outcomes:
        _write_comments(run, outcomes)


def _write_comments(run: Publication, outcomes: Mapping[int, Decision]) -> None:
    """The forecast label is on for as long as a comment may forecast a conflict, so that a run finds it."""
    label = run.release.labels.forecast
    settled = []
    for decision in outcomes.values():
        pull = decision.candidate.pull
        assert pull
        if _will_conflict(decision):
            if not pull.has_label(label):
                with run.outcome.optional():
                    run.github.add_labels(pull.number, [label])
        elif pull.has_label(label) and (decision.forecast or not is_awaited(run.job, decision)):
            settled.append(pull)
    run.keep_comments(
        list(outcomes),
        lambda number, comments: _wanted(run, outcomes[number], comments),
        "report the outcome",
    )
    for pull in settled:
        _remove_labels(run, pull, [label])


def _will_conflict(decision: Decision) -> bool:
    return decision.forecast is not None and decision.forecast.status == "conflict"


def _update_labels(run: Publication, pull: Pull, decision: Decision) -> None:
    """Adding comes first: if it is refused, the request label must stay, or nothing finds the PR."""
    labels = run.release.labels
    removes_request = run.job.config.source_prs.remove_request_label
    is_picked = decision.is_going_in or decision.status == "present"
    to_add = [labels.picked] if is_picked else []
    to_remove = []
    if decision.status == "conflict":
        to_add.append(labels.conflict)
    else:
        to_remove.append(labels.conflict)
    if decision.status == "broken":  # so that a run without --verify keeps it out
        to_add.append(labels.broken)
    elif is_picked:
        to_remove.append(labels.broken)
    if is_picked and removes_request:
        to_remove += run.release.requests.labels
    if not is_picked and not removes_request:
        to_remove.append(labels.picked)
    missing = [label for label in to_add if label and not pull.has_label(label)]
    if missing:
        run.github.add_labels(pull.number, missing)
    _remove_labels(run, pull, [label for label in to_remove if label and pull.has_label(label)])


def _remove_labels(run: Publication, pull: Pull, labels: Sequence[str]) -> None:
    for label in labels:
        with run.outcome.optional():
            run.github.remove_label(pull.number, label)


# The comment and its sections


def _wanted(run: Publication, decision: Decision, comments: Sequence[Comment]) -> list[WantedComment]:
    """One comment, with the section of every release."""
    ours = list(filter(_is_outcome_comment, comments))
    if not ours and decision.status == "present":  # old news, which is not worth a notification
        return []
    has_section = any(marks.named_mark("release", run.release.branch) in each.body for each in ours)
    if not decision.candidate.commits and not has_section and not _will_conflict(decision):
        return []  # it is not merged, and there is nothing to warn of or to correct
    # Two runs at once may each post one. The oldest stays, and so does any that a person has written in.
    duplicates = [each for each in ours[1:] if is_untouched(each.body)]
    old_texts = [each.body for each in (*ours[:1], *duplicates)]
    compose = partial(with_section, old_texts, run.release.branch, _outcome(run, decision))
    return [WantedComment(ours[0] if ours else None, compose, duplicates)]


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


# What a section says


def _outcome(run: Publication, decision: Decision) -> str:
    branch = markdown.code(run.release.branch)
    backport_pr = run.outcome.applied_to(decision).backport_pr
    details = decision.conflict
    if decision.status == "waiting":
        return _forecast(run, decision)
    if decision.status == "present":
        if decision.evidence and decision.evidence.kind != "empty":
            return f"{branch} has this change, in {decision.evidence.commit[:10]}."
        return f"{branch} has this change."
    if decision.is_going_in:
        return f"Picked for {branch} in #{backport_pr}." if backport_pr else f"Picked for {branch}."
    if decision.status != "conflict" or not details or not details.commits_to_pick:
        return f"Not picked for {branch}: {markdown.text(decision.explanation or '')}."
    if details.blocked_by:
        return f"Not picked for {branch}: blocked by {', '.join(each.name for each in details.blocked_by)}."
    lines = [
        f"This conflicts with {branch} in {markdown.code_list(each.path for each in details.conflicts)}."
    ]
    if backport_pr:
        lines += ["", f"You can resolve it in the draft #{backport_pr}."]
    if whole := details.whole_prerequisites:
        size = f"{terminal.count(whole.lines, 'line')} in {terminal.count(whole.files, 'file')}"
        lines += ["", f"It applies cleanly after these changes ({size}):", *_listed(whole.changes)]
    elif details.causes:
        lines += ["", "These changes edited the conflicting lines:", *_listed(details.causes)]
    commands = _backport_commands(run, decision.candidate, details)
    lines += ["", "With `backport`, one of:" if len(commands) > 1 else "With `backport`:", ""]
    lines += [f"    {command}" for command in commands]
    lines += ["", "With git alone:", ""]
    lines += [f"    {command}" for command in _git_commands(run.release, decision.candidate, details)]
    return "\n".join(lines)


def _forecast(run: Publication, decision: Decision) -> str:
    branch = markdown.code(run.release.branch)
    forecast = decision.forecast
    if not is_awaited(run.job, decision):
        return f"Not picked for {branch}: {Reason.WITHDRAWN.template}."
    if not forecast:
        return f"This cannot be tried on {branch} at present."
    if forecast.status == "clean":
        return f"This no longer conflicts with {branch}."
    paths = markdown.code_list(each.path for each in forecast.conflicts)
    lines = [f"This will conflict with {branch} in {paths}."]
    if forecast.needs:
        lines += ["", "It applies cleanly after these changes:", *_listed(forecast.needs)]
    [resolve] = _backport_commands(run, decision.candidate, ConflictDetails(forecast.conflicts))
    return "\n".join([*lines, "", "With `backport`, once it is merged:", "", f"    {resolve}"])


def _backport_commands(run: Publication, candidate: Candidate, details: ConflictDetails) -> list[str]:
    """The command for the recommended remedy comes first. Resolving by hand is always possible."""
    source = run.job.selector.source_name if run.options.source else None
    options = Options(branch=run.release.branch, source=source)
    flags = {"--mode": run.job.request.mode, "--use-proposal": details.remedy == "proposal"}
    resolve = backport_command("resolve", [candidate.pr], options=options, flags=flags)
    if details.remedy != "prerequisites":
        return [resolve]
    flags = {"--mode": run.job.request.mode, "--with-prerequisites": True}
    return [backport_command("pick", [candidate.pr], options=options, flags=flags), resolve]


def _git_commands(release: Release, candidate: Candidate, details: ConflictDetails) -> list[str]:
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
    if any(release.repo.commit(sha).is_merge for sha in commits):
        cherry_pick += ["-m", "1"]
    return [
        "git fetch origin",
        terminal.command("git", "switch", "-c", f"backport-{candidate.pr}", f"origin/{release.branch}"),
        terminal.command(*cherry_pick, *commits),
    ]


def _listed(changes: Sequence[Change]) -> list[str]:
    shown = changes[: terminal.MAX_LISTED]
    lines = [f"- {change.name} {markdown.text(change.title, WIDTH)}" for change in shown]
    if len(changes) > len(shown):
        lines.append(f"- And {len(changes) - len(shown)} more.")
    return lines
