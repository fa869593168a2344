"""`backport status`: labelled pull requests against every active release."""

import logging
from dataclasses import dataclass, field, replace

from backport.errors import BackportError, Exit, UsageError, worst
from backport.model import Item, Json
from backport.options import Options
from backport.picking.select import Selector
from backport.picking.survey import survey
from backport.releases.release import Release
from backport.releases.targets import Target, find_targets
from backport.workspace.session import Workspace

_log = logging.getLogger(__name__)


def standing(item: Item) -> str:
    """No pick is tried, so one that is still to do is `missing`, and not `clean` or `conflict`."""
    return "missing" if item.status == "clean" else item.status


@dataclass
class StatusReport:
    targets: list[Target]
    grid: dict[int, dict[str, Item]] = field(default_factory=dict)  # by PR, then by release

    @property
    def exit_code(self) -> Exit:
        return worst(target.error.code for target in self.targets if target.error)

    def to_json(self) -> Json:
        def cell(item: Item) -> Json:
            keys = ("pr", "commit", "title", "reason", "evidence", "backport_pr")
            return {
                **{key: value for key, value in item.to_json().items() if key in keys},
                "status": standing(item),
            }

        return {
            "releases": [
                {
                    "release": target.release,
                    "branch": target.branch or None,
                    "items": [
                        cell(row[target.release]) for row in self.grid.values() if target.release in row
                    ],
                    "error": target.error and target.error.to_json(),
                }
                for target in self.targets
            ]
        }


def status(options: Options) -> StatusReport:
    if options.offline:
        raise UsageError(
            "`status` reads labels, and --offline cannot.", "Use `backport where REF --offline`."
        )
    named = options.releases or options.branch or options.labels or options.milestone
    with Workspace(options if named else replace(options, all_releases=True)) as workspace:
        report = StatusReport(find_targets(workspace))
        for target in (target for target in report.targets if target.branch):
            _log.info("Reading %s", target.branch)
            try:
                release = Release(workspace, target)
                for item in survey(release, Selector(release).labelled()):
                    report.grid.setdefault(item.pr or 0, {})[target.release] = item
            except BackportError as error:
                if len(report.targets) == 1:
                    raise
                target.error = error
        report.grid = dict(sorted(report.grid.items()))
        return report
