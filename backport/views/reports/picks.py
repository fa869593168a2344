"""The report of `plan`, `pick` and `drop`, as a release manager reads it."""

from collections import Counter

from backport.model import Change, Item
from backport.options import Options
from backport.picking.report import PickReport, ReleaseReport
from backport.views.text.terminal import command, count, lines, style, table, text

_COLOURS = {"clean": "green", "conflict": "red", "queued": "cyan", "waiting": "yellow", "skipped": "yellow"}


def show(report: PickReport) -> str:
    blocks = [block for release in report.releases for block in _release(report, release) if block]
    return "\n\n".join(blocks) or "No label asks for a release."


def _release(report: PickReport, release: ReleaseReport) -> list[str]:
    counts = ", ".join(
        f"{n} {status}" for status, n in Counter(item.status for item in release.items).items()
    )
    place = f" ({release.branch})" if release.branch and release.branch != release.release else ""
    heading = style(text(f"Release {release.release}{place}"), "bold")
    heading += f": {counts or 'nothing is asked for'}" if release.branch and not release.error else ""
    rows = [
        [style(item.status, _COLOURS.get(item.status, "dim")), f"#{item.pr}" if item.pr else "",
         (item.commit or "")[:10], text(item.title, 56), text(remark(item))]
        for item in release.items
    ]  # fmt: skip
    ending = [f"{style('Note:', 'yellow')} {text(notice)}" for notice in release.notices]
    ending += [f"{'Would' if report.options.dry_run else 'Done'}: {text(write)}" for write in release.writes]
    ending += [f"Pull request: {text(pull.url)}" for pull in release.pull_requests]
    if error := release.error:
        ending += [
            f"{style('error:', 'red')} {text(error.message)}",
            f"{style('hint:', 'cyan')} {text(error.hint)}",
        ]
    elif release.branch:
        ending.append(f"{style('Next:', 'bold')} {next_command(report, release)}")
    return [
        heading,
        table(["Status", "PR", "Commit", "Title", "Why"], rows) if rows else "",
        *("\n".join(details(item)) for item in release.items),
        "\n".join(ending),
    ]


def remark(item: Item) -> str:
    if item.status == "conflict":
        return (
            f"needs {' '.join(dict.fromkeys(c.name for c in item.needs))}"
            if item.needs
            else count(len(item.conflicts), "file")
        )
    if item.status == "present" and item.evidence:
        return (
            "nothing left to pick"
            if item.evidence.kind == "empty"
            else f"{item.evidence.kind} in {item.evidence.commit[:10]}"
        )
    return item.reason or (f"needed for {item.needed_for.name}" if item.needed_for else "")


def details(item: Item) -> list[str]:
    """What there is to say about an item beyond its row."""
    said = []
    if item.status == "conflict":
        said += [f"{text(conflict.path)} ({conflict.kind})" for conflict in item.conflicts[:20]]
        said += [f"and {len(item.conflicts) - 20} more files"] * (len(item.conflicts) > 20)
        said += [text(item.reason)] * bool(item.reason)
        if leads := item.needs or item.suspects:
            said.append(
                "It applies after (tried):" if item.needs else "These wrote the conflicting lines (untried):"
            )
            said += [f"  {_change(change)}" for change in leads]
        if item.proposal:
            said.append(f"Proposal, {item.proposal.confidence} confidence:")
            said += [f"  {text(path)}: {text(rule)}" for path, rule in item.proposal.rules.items()]
        said += [f"  | {line}" for line in lines(item.diff).split("\n")] if item.diff else []
    for symbol in item.missing_symbols[:10]:
        origin = f", from {_change(symbol.introduced_by)}" if symbol.introduced_by else ""
        said.append(f"uses `{text(symbol.name)}`, which the release lacks{origin}")
    said += map(text, item.warnings)
    heading = style("conflicts in", "red") if item.status == "conflict" else style("warning", "yellow")
    return [f"{item.name} {heading}:", *(f"  {line}" for line in said)] if said else []


def _change(change: Change) -> str:
    size = "" if change.lines is None else f" ({count(change.lines, 'line')})"
    return (
        " ".join(filter(None, [change.name if change.pr else "", change.commit[:10], text(change.title, 60)]))
        + size
    )


def flags(options: Options, release: str, *, choosing: bool = True) -> list[object]:
    """The options that lead another command to the same release."""
    words: list[object] = ["--branch", options.branch] if options.branch else ["--release", release]
    words += _given({"--source": options.source, "--source-repo": options.source_repo}) + _place(options)
    if choosing:
        words += [word for label in options.labels for word in ("--label", label)]
        words += ["--milestone", options.milestone] * bool(options.milestone) + ["--fork"] * options.fork
    return words + ["--offline"] * options.offline


def _place(options: Options) -> list[object]:
    """The options that lead to the same clone and repository."""
    directory = options.directory if str(options.directory) != "." else None
    return _given(
        {"--repo": options.repo, "--remote": options.remote, "--config": options.config, "-C": directory}
    )


def _given(values: dict[str, object]) -> list[object]:
    return [word for flag, value in values.items() if value for word in (flag, value)]


def next_command(report: PickReport, release: ReleaseReport) -> str:
    options, request = report.options, report.request
    how = ["--mode", request.mode] * bool(request.mode) + ["--no-push"] * request.no_push
    same = flags(options, release.release) + how + ["--signoff"] * request.signoff
    conflicts = [item for item in release.items if item.status == "conflict"]
    published = report.published and not options.dry_run
    to_pick = [
        item
        for item in release.items
        if item.status == "conflict" or (item.status == "clean" and not published)
    ]
    refs = [_ref(item) for item in to_pick if item.named]
    taken = ["--draft"] * request.draft + ["--with-prerequisites"] * request.with_prerequisites
    taken += ["--accept-proposals", request.accept_proposals] if request.accept_proposals else []
    if request.drops and not published:
        how += ["--fork"] * options.fork
        return command(
            "backport", "drop", *request.drops, *flags(options, release.release, choosing=False), *how
        )
    if (
        release.stale
        or any("--rebuild" in (item.reason or "") for item in conflicts)
        or (request.rebuild and not published)
    ):
        return command("backport", "pick", *refs, *same, *taken, "--rebuild")
    if any(item.needs for item in conflicts) and not request.with_prerequisites:
        return command("backport", "pick", *refs, *same, *taken, "--with-prerequisites")
    if len(to_pick) > len(conflicts):
        return command("backport", "pick", *refs, *same, *taken)
    if conflicts:
        return command("backport", "resolve", *(refs or [_ref(conflicts[0])]), *same)
    if release.pull_requests and not request.no_push:
        return command("backport", "ci", *(pull.number for pull in release.pull_requests), *_place(options))
    if release.work_branch:
        return command("git", "log", f"{(release.base or '')[:10]}..{release.work_branch}")
    return command("backport", "audit", *flags(options, release.release, choosing=False))


def _ref(item: Item) -> object:
    """A number, unless the item is one commit out of its PR."""
    return item.pr if item.pull or len(item.commits) > 1 else (item.commit or "")[:10]
