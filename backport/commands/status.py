"""`backport status`: labelled pull requests against every active release."""

import logging
from dataclasses import dataclass, field, replace

from backport.commands.workspace.find_targets import find_targets, forward_port_options, keeping_error
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import (
    fetch_open_requests,
    find_selection,
    load_release,
    read_ahead,
)
from backport.commands.workspace.run_picks import plan_requests
from backport.commands.workspace.wiring import make_selector
from backport.errors import BackportError, Exit, UsageError, worst
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import Forecast, Item, Json
from backport.options import Options
from backport.picking.plan.standing import classify
from backport.picking.report import to_item

log = logging.getLogger(__name__)

_CELL_KEYS = ("pr", "commit", "title", "reason", "evidence", "backport_pr", "forecast")


def standing(item: Item) -> str:
    """An item's status here. No pick is tried, so one that is still to do is `missing`, not `clean`."""
    return "missing" if item.status == "clean" else item.status


@dataclass
class StatusReport:
    """Where each labelled pull request stands with each release."""

    targets: list[Target]
    grid: dict[int, dict[str, Item]] = field(default_factory=dict)  # by PR, then by release

    @property
    def exit_code(self) -> Exit:
        return worst(target.error.code for target in self.targets if target.error)

    def to_json(self) -> Json:
        return {"releases": [self._release_json(target) for target in self.targets]}

    def _release_json(self, target: Target) -> Json:
        items = [row[target.release] for row in self.grid.values() if target.release in row]
        return {
            "release": target.release,
            "branch": target.branch or None,
            "items": [_cell_json(item) for item in items],
            "error": target.error and target.error.to_json(),
        }


def status(options: Options) -> StatusReport:
    """Show the labelled pull requests of the named releases, or else of all active ones."""
    if options.offline:
        raise UsageError(
            "`status` reads labels, and --offline cannot.", "Use `backport where REF --offline`."
        )
    if not (options.releases or options.branch or options.labels or options.milestone):
        options = replace(options, all_releases=True)
    with open_workspace(options) as workspace:
        targets = find_targets(workspace)
        preloaded = read_ahead(workspace, targets)
        fetch_open_requests(preloaded)
        grid: dict[int, dict[str, Item]] = {}
        for target in targets:
            with keeping_error(target, is_only=len(targets) == 1):
                for item in _labelled_items(preloaded, target):
                    grid.setdefault(item.pr or 0, {})[target.release] = item
        ports = forward_port_options(workspace) if options.all_releases else []
        if ports:
            source = Target(workspace.source.name, workspace.source.name, workspace.source.tip)
            targets.append(source)
    for port in ports:
        with keeping_error(source, is_only=False):
            for item in _forward_port_items(port):
                grid.setdefault(item.pr or 0, {})[source.release] = item
    return StatusReport(targets, dict(sorted(grid.items())))


def _forward_port_items(options: Options) -> list[Item]:
    """The hotfixes of the release branch `options.source` that are labelled for the development branch."""
    with open_workspace(options) as workspace:
        [target] = find_targets(workspace)
        items = _labelled_items(workspace, target)
    return [item for item in items if item.pull and item.pull.base == options.source]


def _labelled_items(workspace: Workspace, target: Target) -> list[Item]:
    if not target.branch:
        return []
    log.info("Reading %s", target.branch)
    release = load_release(workspace, target, find_selection(workspace, target))
    candidates = make_selector(workspace, release).labelled()
    decisions = classify(release, workspace.remote, candidates, heeds_builds=True)
    is_any_waiting = any(decision.status == "waiting" for decision in decisions)
    forecasts = _forecasts(workspace, release) if is_any_waiting else {}
    return [replace(to_item(each), forecast=forecasts.get(each.candidate.pr)) for each in decisions]


def _forecasts(workspace: Workspace, release: Release) -> dict[int | None, Forecast | None]:
    """By PR. They rest on the plan, since an open PR may need a change that is about to be picked."""
    try:
        plan = plan_requests(workspace, release)
    except BackportError as error:
        log.warning("There is no forecast for the open PRs of %s. %s", release.name, error.message)
        return {}
    return {decision.candidate.pr: decision.forecast for decision in plan.decisions}


def _cell_json(item: Item) -> Json:
    whole = item.to_json()
    return {**{key: whole[key] for key in _CELL_KEYS}, "status": standing(item)}
