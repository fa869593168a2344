"""The checks of `doctor`, each with its fix."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from backport.errors import BackportError, Exit, UsageError
from backport.github import rules
from backport.model import Json
from backport.picking.commits import Committer
from backport.picking.lanes import Lanes
from backport.picking.publish import ACTIONS_TOKEN
from backport.releases.release import Release
from backport.releases.targets import Target, find_targets, release_branches
from backport.workspace.session import Workspace

_BLOCKING = {
    "creation",
    "update",
    "pull_request",
    "required_status_checks",
    "merge_queue",
    "required_deployments",
}


@dataclass
class Check:
    name: str
    state: Literal["passed", "warning", "failed"]
    message: str
    fix: str | None = None


@dataclass
class Checkup:
    checks: list[Check] = field(default_factory=list)

    @property
    def exit_code(self) -> Exit:
        return Exit(any(check.state == "failed" for check in self.checks))

    def to_json(self) -> Json:
        return {"checks": [vars(check) for check in self.checks]}

    def passed(self, name: str, message: str) -> None:
        self.checks.append(Check(name, "passed", message))

    @contextlib.contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """An error inside is this check's failure, and the rest of the block is passed over."""
        try:
            yield
        except BackportError as error:
            self.checks.append(Check(name, "failed", error.message, error.hint))

    def examine(self, workspace: Workspace) -> None:
        with self.checking("config"):
            self.passed(
                "config",
                workspace.found_config[1] if workspace.found_config else "none, so the defaults apply",
            )
            if workspace.github:
                self._token(workspace)
            with self.checking("branch"):
                for target in self._targets(workspace):
                    self._release(workspace, target)

    def _token(self, workspace: Workspace) -> None:
        self.passed("token", f"{workspace.overview.viewer} can read {workspace.slug}")
        if workspace.overview.viewer == "github-actions":
            self.checks.append(Check("token", "warning", "It is the workflow's own token.", ACTIONS_TOKEN))
        with self.checking("rights"):
            if workspace.overview.permission in ("READ", "TRIAGE") and not workspace.options.fork:
                raise UsageError(
                    f"{workspace.overview.viewer} cannot push to {workspace.slug}.",
                    "Ask for write access, or use --fork.",
                )
            workspace.remotes.push.try_push(workspace.source_tip)
            self.passed("rights", f"{workspace.remotes.push.name} accepts pushes")

    @staticmethod
    def _targets(workspace: Workspace) -> list[Target]:
        """Those that were named, else the newest."""
        options = workspace.options
        if options.releases or options.branch or options.all_releases or workspace.config.release:
            return find_targets(workspace)
        if not (known := release_branches(workspace)):
            raise UsageError(
                "No branch is named like a release.",
                'Set `branch = "rel-{release}"` or the like in the config.',
            )
        branch = list(known)[-1]
        workspace.fetch([branch])
        return [Target(known[branch], branch, workspace.branches[branch])]

    def _release(self, workspace: Workspace, target: Target) -> None:
        if target.error or not target.branch:
            message, fix = (
                (target.error.message, target.error.hint)
                if target.error
                else (f"{target.release} has no branch yet.", None)
            )
            self.checks.append(Check("branch", "failed" if target.error else "warning", message, fix))
            return
        self.passed(
            "branch", f"{target.release} is {target.branch}, and changes come from {workspace.source_name}"
        )
        release = Release(workspace, target)
        committer = Committer(release, signoff=False)
        with self.checking("identity"):
            if committer.signs:
                committer.commit(
                    workspace.repo.commit(target.tip).tree, target.tip, "Try the key\n", *committer.identity
                )
            self.passed("identity", f"{committer.identity[0]}{', signing' * committer.signs}")
        if not workspace.github:
            return
        with self.checking("label"):
            self.passed("label", ", ".join(release.request_labels) or f"the milestone {release.milestone}")
        with self.checking("rules"):
            lanes = Lanes(release)
            lane = lanes.batch()
            if not lane.pull:
                lanes.check_unused(lane)
            self._rules(workspace, lane.branch, target.branch, signs=committer.signs)

    def _rules(self, workspace: Workspace, work: str, branch: str, *, signs: bool) -> None:
        on_work = [] if workspace.options.fork else rules.for_branch(workspace.online, work)
        count = len(self.checks)
        exempt = "Exclude the work branches from that ruleset, or let this account bypass it."
        for rule in on_work:
            if rule["type"] in _BLOCKING or (
                rule["type"] == "branch_name_pattern" and not rules.admits(rule, work)
            ):
                self.checks.append(
                    Check("rules", "failed", f"The rule `{rule['type']}` would refuse {work}.", exempt)
                )
            elif rule["type"] in ("non_fast_forward", "deletion"):
                lost = "--rebuild" if rule["type"] == "non_fast_forward" else "deleting it after the merge"
                self.checks.append(
                    Check("rules", "warning", f"The rule `{rule['type']}` on {work} prevents {lost}.", exempt)
                )
        kinds = {rule["type"] for rule in (*on_work, *rules.for_branch(workspace.online, branch))}
        if not signs and (
            "required_signatures" in kinds or rules.protection_needs_signatures(workspace.online, branch)
        ):
            fix = "Set commit.gpgSign and user.signingKey; docs/action.md has a recipe for workflows."
            self.checks.append(
                Check("rules", "failed", "Commits must be signed, and git here does not sign.", fix)
            )
        if len(self.checks) == count:
            self.passed("rules", f"none would refuse {work}")
