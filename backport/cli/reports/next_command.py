"""Chooses the command to suggest after `plan`, `pick` or `drop`."""

from collections.abc import Sequence
from dataclasses import replace

from backport.cli.reports import merges
from backport.model import Item
from backport.picking.report import PickReport, ReleaseReport
from backport.picking.request import DROP_OPTIONS, PICK_OPTIONS, RESOLVE_OPTIONS, flags_of
from backport.text.command_line import backport_command, for_release, for_repository, git_command


def next_command(report: PickReport, release: ReleaseReport) -> str | None:
    """The command that takes a release one step further. None if that step is a person's own."""
    if release.forward and release.forward.method == "merge":
        return merges.next_command(report, release, release.forward)
    origin = release.forward_port or report
    request = origin.request
    options = for_release(origin.options, release.release)
    without_selection = replace(options, labels=(), milestone=None)
    published = report.published and not report.options.dry_run
    conflicts = [item for item in release.items if item.status == "conflict"]
    unpicked = [item for item in release.items if _is_unpicked(item, published)]
    refs = [item.ref for item in unpicked if item.named or release.forward]

    is_batch = release.tree is not None  # in `each` mode, the changes would not share a PR

    drop_flags = flags_of(request, DROP_OPTIONS)
    resolve_flags = flags_of(request, RESOLVE_OPTIONS)
    pick_flags = flags_of(request, PICK_OPTIONS)

    if request.takes_nothing and not published:
        return None
    if request.takes_nothing and not release.work_branch:
        return backport_command("ready", options=replace(options, fork=False))
    refused = [item for item in release.items if item.needs_person and (item.named or item.dependents)]
    if refused and (request.drops or any(item.dependents for item in refused)):
        together = _with_dependents(refused)
        return (
            backport_command("drop", together, options=without_selection, flags=drop_flags)
            if together
            else None
        )
    if request.drops and not published:
        return backport_command("drop", request.drops, options=without_selection, flags=drop_flags)
    if release.next_pick:
        return report.pick_command(release, release.next_pick.request)
    rebuild_is_pending = request.rebuild and not published
    needs_rebuild = release.stale or any(item.needs_rebuild for item in conflicts)
    if rebuild_is_pending or (needs_rebuild and not request.rebuild):
        return report.pick_command(release, replace(request, refs=refs, rebuild=True))
    is_stopped = request.strict and release.blocked  # the same `pick` would stop again
    if not is_stopped and any(item.status == "clean" for item in unpicked):
        return report.pick_command(release, replace(request, refs=refs, rebuild=False))
    for item in release.items:
        if item.status == "broken" and item.verification and item.verification.is_advised and is_batch:
            needed = [change.pr or change.commit[:10] for change in item.verification.tried]
            return backport_command("pick", [*needed, item.ref], options=without_selection, flags=pick_flags)
        if item.status == "queued" and item.verification:
            return backport_command("drop", [item.ref], options=without_selection, flags=drop_flags)
    first = next((item for item in conflicts if item.remedy != "blocked" and item.stuck_at), None)
    if first:
        refs = [first.ref, *(ref for ref in refs if ref != first.ref)]
        flags = {**resolve_flags, "--use-proposal": first.remedy == "proposal"}
        return backport_command("resolve", refs, options=options, flags=flags)
    if any(item.needs_person for item in release.items):
        return None
    if release.pull_requests and not request.no_push:
        numbers = [pull.number for pull in release.pull_requests]
        return backport_command("ci", numbers, options=for_repository(options))
    if release.work_branch:
        base = (release.base or "")[:10]
        return git_command("log", f"{base}..{release.work_branch}", options=options)
    if release.forward:
        return None
    return backport_command("audit", options=replace(options, fork=False))


def rebuild_command(report: PickReport, release: ReleaseReport) -> str:
    options = for_release(report.options, release.release)
    request = report.request
    queued = [item.ref for item in release.items if item.status == "queued"]
    refs = queued[:1] if options.offline or options.source else []  # there may be no label
    flags = {**flags_of(request, DROP_OPTIONS), "--rebuild": True}
    return backport_command("pick", refs, options=options, flags=flags)


def _with_dependents(refused: Sequence[Item]) -> list[object]:
    """The REFs of a drop that can work. Empty if there is none."""
    refs: list[object] = []
    for item in refused:
        if item.dependents:
            refs += [item.ref, *(change.pr or change.name for change in item.dependents)]
    return list(dict.fromkeys(map(str, refs)))


def _is_unpicked(item: Item, published: bool) -> bool:
    return item.status == "conflict" or (item.status == "clean" and not published)
