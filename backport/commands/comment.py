"""`backport comment`: turns `/backport 1.24` into a label, which any later run acts on.

On a batch PR, it carries out `/backport add`, `drop` and `rebuild` at once. An answer also says why a label
will not get a PR picked, so that no request waits in silence.

A job can be rerun at any time. So a comment that has its answer is not acted on again, and no comment
overrules what people did after it.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from typing import Literal, NamedTuple

from backport.commands.pick import drop, pick
from backport.commands.workspace.find_targets import active_branches, fetch_targets, find_forward_port_labels
from backport.commands.workspace.load import Workspace, open_github, open_workspace
from backport.commands.workspace.load_release import (
    find_selection,
    load_release,
    request_label,
    status_labels,
    work_branch_names,
)
from backport.commands.workspace.wiring import make_selector
from backport.errors import BackportError, Exit, HubError, NeedsPerson, UsageError
from backport.github import pulls, trust
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.labels import StatusLabels
from backport.model import Comment, Item, Json, Pull
from backport.options import Options
from backport.picking.plan.standing import classify
from backport.picking.report import ReleaseReport
from backport.picking.request import Request
from backport.recorder import WriteRecorder
from backport.text import markdown, marks
from backport.text.command_line import backport_command
from backport.text.comment_commands import (
    Arguments,
    Command,
    Refused,
    parse_command,
    pull_numbers,
    read_later_lines,
    read_pulls,
    read_releases,
)
from backport.text.terminal import short_list

_IGNORED_LINES = "Nothing was done about the commands on later lines. Write another comment for each."


@dataclass
class CommentReport:
    """The labels that were added for a comment, and the answer that it got, such as a refusal."""

    labels: list[str] = field(default_factory=list)
    answer: str | None = None
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {"labels": self.labels, "answer": self.answer}


class _Event(NamedTuple):
    """What we need of an `issue_comment` event."""

    number: int
    is_pull: bool
    comment_id: int
    login: str
    text: str
    created: str


class _Wish(NamedTuple):
    """The label for one requested release, and why it alone will not get the PR picked."""

    label: str
    obstacle: str | None
    target: Target | None = None  # if the label is for one release


def comment(options: Options, event: Path, request: Request | None = None) -> CommentReport:
    """`event` is the file with an `issue_comment` event. A refusal is answered once, and is not a failure.

    `request` says how `add` and `rebuild` verify their picks. A run that saves builds writes nothing else.
    """
    request = request or Request()
    if request.save_builds:
        options = replace(options, dry_run=True)
    said = _read_event(event)
    command = parse_command(said.text)
    if not command:
        return CommentReport()
    if options.offline:
        raise UsageError("This needs GitHub.", "Leave out --offline.")
    with open_github(options) as github:
        writer = GitHubWriter(github, WriteRecorder(dry_run=options.dry_run))
        kind: Literal["pullRequest", "issue"] = "pullRequest" if said.is_pull else "issue"
        comments = pulls.comments_of(github, [said.number], kind)[said.number]
        if said.comment_id in _answered(comments):
            return CommentReport()
        try:
            _check_may_act(github, said, command, comments)
            report = _act(options, said, command, request)
        except Refused as refusal:
            report = CommentReport(answer=str(refusal))
        except BackportError as error:
            answer = markdown.text(f"That failed. {error.message} {error.hint}")
            with suppress(HubError):  # the first error says more
                _post_answer(writer, said, CommentReport(answer=answer, exit_code=error.code))
            raise
        _post_answer(writer, said, report)
        return report


def _post_answer(writer: GitHubWriter, said: _Event, report: CommentReport) -> None:
    """The answer to a failed attempt has another mark, so that a rerun still acts."""
    if report.answer:
        mark = marks.mark("answer" if report.exit_code == Exit.DONE else "failure", said.comment_id)
        writer.post_comment_once(said.number, f"{mark}\n{report.answer}", is_pull=said.is_pull)


def _answered(comments: Sequence[Comment]) -> set[int]:
    """The ids of the comments that we have answered."""
    answers = "\n".join(each.body for each in comments if each.trusted)
    return {int(value) for value in marks.first_values(answers, "answer") if value.isdecimal()}


def _check_may_act(github: GitHubClient, said: _Event, command: Command, comments: Sequence[Comment]) -> None:
    if not said.is_pull:
        raise Refused("Only a pull request can be backported.")
    if not trust.surely_can_write(github, said.login):
        raise Refused("Only people with write access can ask for a backport.")
    answered = _answered(comments)
    for later in comments:
        if later.id > said.comment_id and later.id in answered:
            is_opposed = _contradict(command, parse_command(later.body.strip()))
            if is_opposed and trust.can_write(github, later.author):
                raise Refused("Nothing was done, because a later comment asked for the opposite.")


def _contradict(command: Command, other: Command | None) -> bool:
    """Whether one adds a pull request that the other drops."""
    if not other or {command.verb, other.verb} != {"add", "drop"}:
        return False
    return not pull_numbers(command).isdisjoint(pull_numbers(other))


def _act(options: Options, said: _Event, command: Command, request: Request) -> CommentReport:
    later = read_later_lines(said.text)
    with open_workspace(options, needs_history=False) as workspace:
        writer = GitHubWriter(workspace.require_connection().github, WriteRecorder(dry_run=options.dry_run))
        if command.verb == "request":
            report = _request(workspace, writer, said, [command, *later.requests])
        else:
            report = _steer(workspace, writer, said.number, command, request)
    _add_to_answer(report, _IGNORED_LINES if later.has_ignored else None)
    return report


def _request(
    workspace: Workspace, writer: GitHubWriter, said: _Event, commands: Sequence[Command]
) -> CommentReport:
    """Add the labels that these lines ask for. If one name is refused, none is added."""
    known = workspace.release_branches.all()
    names = {*known, *known.values(), workspace.source_name}
    releases = Arguments([], [])
    for command in commands:
        line = read_releases(command.words, lambda word: word in names)
        releases.taken.extend(line.taken)
        releases.ignored.extend(line.ignored)
    github = workspace.require_connection().github
    pull = pulls.read_backport_pull(github, said.number)
    if not pull:
        raise Refused("Only a pull request can be backported.")
    wishes = [_wish_for(workspace, pull, name) for name in releases.taken]
    removed = pulls.labels_removed_since(github, pull.number, said.created) if said.created else set()
    labels = dict.fromkeys(wish.label for wish in wishes if wish.label.casefold() not in removed)
    report = _add_labels(writer, pull.number, list(labels))
    remarks = []
    for wish in wishes:
        if wish.label in labels:
            remarks.append(wish.obstacle or _why_left_out(workspace, pull, wish.target))
        else:
            remarks.append(f"{markdown.code(wish.label)} was removed after this comment, and stays off.")
    for remark in dict.fromkeys(remarks):
        _add_to_answer(report, remark)
    return _with_ignored(report, releases.ignored)


def _steer(
    workspace: Workspace, writer: GitHubWriter, number: int, command: Command, request: Request
) -> CommentReport:
    """Run `pick` or `drop` for the batch PR `number`."""
    target = _target_of_batch(workspace, number)
    options = replace(workspace.options, branch=target.branch)
    refs = Arguments([], []) if command.verb == "rebuild" else read_pulls(command)
    try:
        if command.verb == "drop":
            run = drop(options, refs.taken, mode="batch")
        else:
            is_rebuild = command.verb == "rebuild"
            request = replace(request, refs=refs.taken, mode="batch")
            run = pick(options, replace(request, rebuild=is_rebuild, takes_nothing=is_rebuild))
    except (UsageError, NeedsPerson) as error:
        raise Refused(markdown.text(f"{error.message} {error.hint}")) from None
    [outcome] = run.releases
    report = CommentReport(answer=_describe_run(outcome, is_rebuild=command.verb == "rebuild"))
    if run.exit_code in (Exit.OUTSIDE, Exit.PENDING):  # a rerun has to act on the comment
        report.exit_code = Exit.OUTSIDE
    if command.verb == "add":
        _label_added(workspace, writer, target, outcome.items)
    return _with_ignored(report, refs.ignored)


def _target_of_batch(workspace: Workspace, number: int) -> Target:
    pull = pulls.read_backport_pull(workspace.require_connection().github, number)
    if pull and pull.state == "OPEN":
        target = workspace.target_of(pull.base)
        names = work_branch_names(workspace, target)
        if names.is_ours(pull) and names.round_of(pull.head) is not None:
            return target
    raise Refused("`add`, `drop` and `rebuild` work only on the open pull request of a round of backports.")


def _label_added(workspace: Workspace, writer: GitHubWriter, target: Target, items: Sequence[Item]) -> None:
    """The request label keeps a PR in view: a later run picks it if it could not be picked now."""
    if workspace.config.milestone or workspace.options.source_repo:
        return
    label = request_label(workspace, target.release)
    for item in items:
        is_picked = item.status in ("clean", "queued")
        if item.status == "present" or (is_picked and workspace.config.source_prs.remove_request_label):
            continue
        if item.named and item.pull and not item.pull.has_label(label):
            _add_labels(writer, item.pull.number, [label])


def _with_ignored(report: CommentReport, ignored: Sequence[str]) -> CommentReport:
    if ignored:
        listed = ", ".join(map(markdown.code, ignored))
        advice = "Write another comment for that."
        _add_to_answer(report, f"Nothing was done about {listed}, since other words come first. {advice}")
    return report


def _add_to_answer(report: CommentReport, paragraph: str | None) -> None:
    report.answer = "\n\n".join(filter(None, [report.answer, paragraph])) or None


def _add_labels(writer: GitHubWriter, number: int, labels: list[str]) -> CommentReport:
    """Add the labels one by one, so that a refusal of one does not stop the others."""
    report = CommentReport()
    for label in labels:
        try:
            writer.add_labels(number, [label])
            report.labels.append(label)
        except HubError as error:
            if not error.final:
                raise
            _add_to_answer(report, _explain_refused_label(label, error))
    return report


def _explain_refused_label(label: str, error: HubError) -> str:
    problem = f"The label {markdown.code(label)} could not be added."
    if error.status != HTTPStatus.FORBIDDEN:
        return f"{problem} {markdown.text(error.message)}"
    return (
        f"{problem} If it does not exist yet, create it, or give the workflow `issues: write`. "
        "Then comment again."
    )


def _read_event(path: Path) -> _Event:
    try:
        payload = json.loads(path.read_bytes())
        return _Event(
            number=int(payload["issue"]["number"]),
            is_pull="pull_request" in payload["issue"],
            comment_id=int(payload["comment"]["id"]),
            login=payload["comment"]["user"]["login"],
            text=payload["comment"]["body"].strip(),
            created=payload["comment"].get("created_at", ""),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        hint = "Run this from a workflow with `on: issue_comment`."
        raise UsageError(f"{path} is not an issue_comment event.", hint) from None


def _wish_for(workspace: Workspace, pull: Pull, name: str) -> _Wish:
    """The request label of a release, which may be named by its branch. The label need not exist yet."""
    source = workspace.source_name
    is_on_release = pull.base != source and bool(workspace.naming.of_branch(pull.base))
    if name == source and pull.base in active_branches(workspace):
        existing = find_forward_port_labels(workspace)
        own = [label for label in existing if not workspace.naming.is_shared_label(label)]
        return _Wish(own[0] if own else f"backport {source}", None)
    wrong_base = _describe_wrong_base(pull, source) if source and is_on_release else None
    if name.lower() == "all" and workspace.config.all_label:
        return _Wish(workspace.config.all_label, wrong_base)
    try:
        target = _target_named(workspace, name)
        label = request_label(workspace, target.release)
    except UsageError as error:
        raise Refused(markdown.text(f"{error.message} {error.hint}")) from None
    if wrong_base and pull.base == target.branch:
        raise Refused(wrong_base)
    labels = status_labels(workspace, target)
    obstacle = wrong_base or _find_obstacle(pull, target, labels, _milestones_of(workspace, target))
    return _Wish(label, obstacle, target)


def _target_named(workspace: Workspace, name: str) -> Target:
    naming = workspace.naming
    release = naming.of_branch(name) or name
    target = workspace.release_branches.find(release)
    if naming.is_retired(target.release) or not naming.of_branch(target.branch):
        raise Refused(f"{markdown.code(release)} is not a release that takes backports.")
    return target


def _milestones_of(workspace: Workspace, target: Target) -> list[str]:
    """The titles of the milestones that select a release's PRs. Empty if its label does."""
    if not workspace.config.milestone:
        return []
    try:
        return [milestone.title for milestone in find_selection(workspace, target).milestones]
    except UsageError:  # it has no milestone
        return []


# Our answers


def _describe_run(report: ReleaseReport, *, is_rebuild: bool) -> str:
    """A line for each change that the comment named, or that needs a person."""
    if report.error:
        return markdown.text(f"{report.error.message} {report.error.hint}")
    lines = []
    if is_rebuild:
        lines.append("Rebuilt on the release's tip." if report.writes else "There was nothing to rebuild.")
    for item in report.items:
        if item.named or (is_rebuild and item.status == "conflict"):
            lines.append(f"- {item.name}: {_outcome(item, report.branch)}")
    return "\n\n".join(["\n".join(lines), *map(markdown.text, report.notices)])


def _outcome(item: Item, branch: str | None) -> str:
    if item.status == "conflict":
        paths = short_list([markdown.code(each.path) for each in item.conflicts])
        if item.backport_pr:
            return f"conflicts in {paths}. Remove the markers in #{item.backport_pr}."
        resolve = backport_command("resolve", [item.ref], options=Options(branch=branch))
        return f"conflicts in {paths}. Run {markdown.code(resolve)}."
    if item.needs_person and item.warnings:
        return markdown.text("; ".join(item.warnings)) + "."
    if item.status == "clean":
        return "added."
    if item.status == "present":
        return "the release already has it."
    return markdown.text(item.reason or item.status) + "."


def _describe_wrong_base(pull: Pull, source: str) -> str:
    """For a request on a PR against a release branch, such as a backport."""
    return (
        f"This pull request is against {markdown.code(pull.base)}, but changes are picked from "
        f"{markdown.code(source)}. Write the comment on the original pull request."
    )


def _find_obstacle(pull: Pull, target: Target, labels: StatusLabels, milestones: Sequence[str]) -> str | None:
    """`milestones` are the titles of those that select the release's PRs, in place of its label."""
    release = markdown.code(target.release)
    skip_labels = labels.skip_labels_on(pull)
    if skip_labels:
        pick = backport_command("pick", [pull.number], options=Options(releases=[target.release]))
        return (
            f"The label {markdown.code(skip_labels[0])} keeps this pull request out of {release}. "
            f"To take it anyway, run {markdown.code(pick)}."
        )
    if milestones and not (pull.milestone and pull.milestone[1] in milestones):
        return (
            f"Milestones select the changes for {release}. Set the milestone {markdown.code(milestones[0])}."
        )
    if not labels.approves(pull):
        return f"It is picked for {release} once it has the label {markdown.code(labels.approval)}."
    return None


def _why_left_out(workspace: Workspace, pull: Pull, target: Target | None) -> str | None:
    """What the release's history says against a merged PR, such as a drop. `pick` asks the same."""
    if not target or pull.state != "MERGED" or workspace.options.source_repo or not workspace.source_name:
        return None
    workspace.source_remote.fetch([workspace.source.name])
    release = load_release(workspace, fetch_targets(workspace, [target])[0])
    named = make_selector(workspace, release).named([f"#{pull.number}"])
    [decision] = classify(release, workspace.remote, [replace(each, named=False) for each in named])
    name = markdown.code(target.release)
    if decision.status == "present":
        return f"{name} already has this change."
    if decision.status != "skipped":
        return None
    pick = backport_command("pick", [pull.number], options=Options(releases=[target.release]))
    why = markdown.text(decision.explanation or "")
    return f"The label alone does not get this into {name}: {why}. To name it, run {markdown.code(pick)}."
