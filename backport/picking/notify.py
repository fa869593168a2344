"""Tells the source PRs what became of them, with labels and one comment."""

from functools import partial

from backport import marks
from backport.github import pulls, writes
from backport.github.client import GitHubClient
from backport.model import Item, Pull
from backport.picking.job import Job
from backport.picking.journal import Journal
from backport.views.text import markdown, terminal


def record_drops(job: Job, github: GitHubClient, journal: Journal) -> None:
    """The skip label keeps a drop in force; naming a PR lifts it. Both come before the push."""
    label = job.release.label(job.workspace.config.skip_label)
    kept_out = [item for plan in job.plans for item in plan.kept_out] + [
        i for i in job.drops if i.status == "waiting"
    ]
    for item in kept_out:
        if item.pull and not job.release.skip_labels(item.pull):
            journal.attempt(
                f"label {item.name}: {label}", partial(writes.add_labels, github, item.pull.number, [label])
            )
    for item in job.report.items:
        if item.pull and item.named and item.status == "clean":
            for name in job.release.skip_labels(item.pull):
                journal.attempt(
                    f"unlabel {item.name}: {name}",
                    partial(writes.remove_label, github, item.pull.number, name),
                )


def notify(job: Job, github: GitHubClient, journal: Journal) -> None:
    # A change may stand in its own PR and, as a prerequisite, in a later one. The first speaks for it.
    first = {item.pr: (item, item.pull) for item in reversed(job.report.items) if item.pull and item.commits}
    items = list(reversed(first.values()))
    for item, pull in items:
        _label(job, github, journal, item, pull)
    if job.workspace.config.source_prs.comment and items:
        comments = pulls.comments_of(github, (pull.number for _, pull in items))
        for item, pull in items:
            existing = next(
                (c for c in comments[pull.number] if c.trusted and marks.read(c.body, "release")), None
            )
            if existing or item.status != "present":
                text = _with_section(
                    existing.body if existing else "", job.release.branch, _outcome(job, item)
                )
                journal.comment(github, pull.number, text, existing, "tell the outcome")


def _label(job: Job, github: GitHubClient, journal: Journal, item: Item, pull: Pull) -> None:
    config, release = job.workspace.config.source_prs, job.release
    picked, conflict = release.label(config.picked_template), release.label(config.conflict_label)
    is_in = item.status in ("clean", "queued", "present")
    wanted = {picked: is_in, conflict: item.status == "conflict"}
    if add := [name for name, on in wanted.items() if name and on and not pull.has_label(name)]:
        write = partial(writes.add_labels, github, pull.number, add)
        if not journal.attempt(f"label {item.name}: {', '.join(add)}", write):
            return  # refused: without the picked label, the request label is all that finds this PR
    remove = [conflict] if conflict and not wanted[conflict] else []
    if picked and not is_in and not config.remove_request_label:
        remove.append(picked)
    if is_in and config.remove_request_label and job.request.by_label:
        remove += release.request_labels
    for name in filter(pull.has_label, remove):
        journal.attempt(
            f"unlabel {item.name}: {name}", partial(writes.remove_label, github, pull.number, name)
        )


def _with_section(comment: str, branch: str, text: str) -> str:
    """The comment has a section for each release branch."""
    sections: dict[str, list[str]] = {}
    current = ""
    for line in comment.replace("\r\n", "\n").split("\n"):
        current = line if marks.kind_of(line) == "release" else current
        sections.setdefault(current, []).append(line)
    own = marks.mark("release", branch.encode(errors="replace").hex())
    sections[own] = [own, text]
    return "\n\n".join(filter(None, ("\n".join(sections[key]).strip() for key in sorted(sections))))


def _outcome(job: Job, item: Item) -> str:
    branch = markdown.code(job.release.branch)
    if item.status == "present":
        holder = item.evidence.commit[:10] if item.evidence and item.evidence.kind != "empty" else ""
        return f"{branch} holds this change{f', in {holder}' * bool(holder)}."
    if item.status in ("clean", "queued"):
        return f"Picked for {branch}" + (f" in #{item.backport_pr}." if item.backport_pr else ".")
    if item.status != "conflict":
        return f"Not picked for {branch}: {markdown.text(item.reason or '')}."
    paths = ", ".join(markdown.code(conflict.path, 200) for conflict in item.conflicts[:20])
    lines = [f"This conflicts with {branch} in {paths}."]
    if leads := item.needs or item.suspects:
        lines += ["", "It applies after these:" if item.needs else "These wrote the conflicting lines:"]
        lines += [f"- {change.name} {markdown.text(change.title, 200)}" for change in leads[:20]]
    release = ["--branch", job.release.branch]
    release += ["--source", job.workspace.source_name] * bool(job.workspace.options.source)
    release += ["--mode", job.request.mode] if job.request.mode else []
    ours = [terminal.command("backport", "pick", item.pr, *release, "--with-prerequisites")] * bool(
        item.needs
    )
    ours.append(terminal.command("backport", "resolve", item.pr, *release))
    picks = [
        *(change.commit for change in item.needs),
        *(item.commits if item.stuck_at in item.commits else [item.commit]),
    ]
    merges = ("-m", "1") if any(len(job.repo.commit(sha or "").parents) > 1 for sha in picks) else ()
    plain = [
        "git fetch origin",
        terminal.command("git", "switch", "-c", f"backport-{item.pr}", f"origin/{job.release.branch}"),
        terminal.command("git", "cherry-pick", "-x", *merges, *picks[:200]),
    ]
    for heading, commands in (
        ("With `backport`" + ", one of:" * bool(item.needs), ours),
        ("With git alone", plain),
    ):
        lines += ["", heading.rstrip(":") + ":", "", *(f"    {command}" for command in commands)]
    return "\n".join(lines)
