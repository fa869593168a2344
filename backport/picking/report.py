"""What `plan`, `pick` and `drop` report, and how that is built from a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from backport.errors import BackportError, Exit, NeedsPerson, worst
from backport.model import CommitId, Forecast, Item, Json, MergedPath, Proposal, Pull, TreeId, Verification
from backport.options import Options
from backport.picking.plan.decision import BranchPlan, ConflictDetails, Decision, ReleasePlan
from backport.picking.publish.publication import PublishOutcome
from backport.picking.request import PICK_OPTIONS, Method, Request, flags_of
from backport.text.command_line import backport_command, for_release
from backport.text.terminal import FEW, short_list


@dataclass(frozen=True)
class ForwardPort:
    """How a run over all releases planned the hotfixes of one release branch, which is `options.source`."""

    options: Options
    request: Request


@dataclass(frozen=True)
class Forward:
    """Where `forward` brings a release, and how. Only a merge has `paths` and a `proposal`."""

    into: str
    method: Method
    paths: Sequence[MergedPath] = ()
    proposal: Proposal | None = None  # for the unsettled paths

    @property
    def unsettled(self) -> list[MergedPath]:
        return [path for path in self.paths if not path.rule]

    def to_json(self) -> Json:
        result: Json = {"into": self.into, "method": self.method}
        if self.method == "merge":
            result["conflicts"] = [path.to_json() for path in self.paths]
            result["proposal"] = self.proposal and self.proposal.to_json()
        return result


@dataclass(frozen=True)
class NextPick:
    """The run that takes all remedies that work together, and the items that it will report."""

    request: Request
    tree: TreeId | None  # None in `each` mode
    takes: list[Item]  # the clean ones
    leaves: list[Item]  # those that will still need a person

    def to_json(self, command: str) -> Json:
        takes = []
        for item in self.takes:
            needed_for = item.needed_for and item.needed_for.to_json()
            how = {"needed_for": needed_for, "by_proposal": item.proposal is not None}
            takes.append(item.change.to_json() | how)
        leaves = [{**item.change.to_json(), "status": item.status} for item in self.leaves]
        return {"command": command, "tree": self.tree, "takes": takes, "leaves": leaves}


@dataclass
class ReleaseReport:
    """The outcome for one release."""

    release: str
    branch: str | None = None
    base: CommitId | None = None  # the release's tip
    tree: TreeId | None = None  # after every pick that goes in
    work_branch: str | None = None  # in `each` mode, see `pull_requests`
    pull_requests: list[Pull] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)  # made, or with --dry-run, only listed
    stale: bool = False  # a work branch conflicts with the release branch
    error: BackportError | None = None
    verification: Verification | None = None  # with --verify, unless there was nothing to verify
    next_pick: NextPick | None = None  # if remedies would settle a conflict
    has_new_reverts: bool = False  # a drop left revert commits, which `pick --rebuild` would clear
    forward_port: ForwardPort | None = None  # set if the picks go from a release to a newer branch
    forward: Forward | None = None  # set by `forward`

    @property
    def blocked(self) -> bool:
        """Whether an item needs a person, or the verify command fails."""
        if self.verification and self.verification.state != "passed":
            return True
        if self.forward and self.forward.unsettled:
            return True
        return any(item.status == "conflict" or item.needs_person for item in self.items)

    @property
    def needs_person(self) -> bool:
        """Whether anything about the release calls for exit code 1."""
        return self.blocked or self.stale or isinstance(self.error, NeedsPerson)

    @property
    def exit_code(self) -> Exit:
        codes = [self.error.code] if self.error else []
        if self.needs_person:
            codes.append(Exit.PERSON)
        return worst(codes)

    def to_json(self) -> Json:
        main_pull = None
        pulls = []
        for pull in self.pull_requests:
            pulls.append({"number": pull.number, "url": pull.url, "work_branch": pull.head})
            if pull.head == self.work_branch:
                main_pull = {"number": pull.number, "url": pull.url}
        return {
            "release": self.release,
            "branch": self.branch,
            "base": self.base,
            "tree": self.tree,
            "work_branch": self.work_branch,
            "pull_request": main_pull,
            "pull_requests": pulls,
            "items": [item.to_json() for item in self.items],
            "notices": self.notices,
            "writes": self.writes,
            "forward_port_from": self.forward_port and self.forward_port.options.source,
            "stale": self.stale,
            "verification": self.verification and self.verification.to_json(),
            "needs_person": self.needs_person,
            "error": self.error and self.error.to_json(),
            **(self.forward.to_json() if self.forward else {}),
        }


@dataclass
class PickReport:
    """The outcome for every release of one run."""

    releases: list[ReleaseReport]
    options: Options
    request: Request
    published: bool  # false for a plan

    @property
    def exit_code(self) -> Exit:
        code = worst(release.exit_code for release in self.releases)
        if code == Exit.USAGE and any(release.writes for release in self.releases):
            return Exit.PERSON  # 2 would promise that nothing was written
        return code

    def to_json(self) -> Json:
        result: Json = {"releases": [self._release_json(release) for release in self.releases]}
        errors = [release.error for release in self.releases if release.error]
        if errors and len(errors) == len(self.releases):
            result["error"] = errors[0].to_json()
        return result

    def pick_command(self, release: ReleaseReport, request: Request) -> str:
        """The command line that carries out a request for one of the releases."""
        flags = flags_of(request, (*PICK_OPTIONS, "rebuild"))
        if not release.forward:
            options = for_release((release.forward_port or self).options, release.release)
            return backport_command("pick", request.refs, options=options, flags=flags)
        flags = {"--into": release.forward.into, "--method": "pick", **flags, "--mode": None}
        return backport_command("forward", options=for_release(self.options, release.release), flags=flags)

    def _release_json(self, release: ReleaseReport) -> Json:
        document = release.to_json()
        next_pick = release.next_pick
        document["next_pick"] = next_pick and next_pick.to_json(self.pick_command(release, next_pick.request))
        if release.exit_code == Exit.USAGE and self.exit_code == Exit.PERSON:
            document["needs_person"] = True  # the run reports this usage error as exit code 1
        return document


def to_item(decision: Decision) -> Item:
    """A decision as reports show it."""
    candidate = decision.candidate
    conflict = decision.conflict or ConflictDetails(conflicts=())
    return Item(
        pr=candidate.pr,
        commit=candidate.commit,
        title=candidate.title,
        status=decision.status,
        commits=candidate.commits,
        pull=candidate.pull,
        named=candidate.named,
        reason=decision.explanation,
        evidence=decision.evidence,
        stuck_at=conflict.failed_commit,
        conflicts=list(conflict.conflicts),
        needs=list(conflict.prerequisites),
        suspects=list(conflict.suspects),
        missing_symbols=list(decision.missing_symbols),
        proposal=conflict.proposal,
        diff=conflict.diff,
        warnings=list(decision.warnings),
        needed_for=decision.needed_for,
        needs_person=decision.needs_person,
        backport_pr=decision.backport_pr,
        needs_rebuild=decision.needs_rebuild,
        blocked_by=list(conflict.blocked_by),
        prerequisites=conflict.whole_prerequisites,
        remedy=conflict.remedy,
        verification=decision.breakage,
        dependents=list(decision.dependents),
        forecast=decision.forecast,
    )


def to_report(plan: ReleasePlan, outcome: PublishOutcome | None = None) -> ReleaseReport:
    """The report of a plan. Give `outcome` if it was published, in whole or in part."""
    outcome = outcome or PublishOutcome()
    release = plan.release
    existing_pulls = [each.branch.pull for each in plan.branches if each.branch.pull]
    report = ReleaseReport(
        release=release.name,
        branch=release.branch,
        base=release.tip,
        pull_requests=[*existing_pulls, *outcome.opened],
        items=[to_item(outcome.applied_to(decision)) for decision in plan.decisions],
        notices=list(dict.fromkeys([*plan.notices, *outcome.notices])),
        stale=any(each.stale for each in plan.branches),
        verification=plan.verification,
    )
    report.has_new_reverts = any(map(_adds_reverts, plan.branches))
    if plan.batch:
        batch = plan.branches[0]
        report.tree = batch.state.tree
        if batch.branch.commits or batch.state.steps:
            report.work_branch = batch.branch.name
    return report


def _adds_reverts(plan: BranchPlan) -> bool:
    """Whether a branch gains revert commits, and would still have a pick after a rebuild."""
    has_picks = any(decision.is_going_in for decision in plan.decisions)
    return has_picks and not plan.rebuilt and any(step.kind == "revert" for step in plan.state.steps)


def describe_forecast(forecast: Forecast) -> str:
    """A forecast in a few words. They are not escaped."""
    if forecast.status == "clean":
        return "will apply"
    text = f"will conflict in {short_list([conflict.path for conflict in forecast.conflicts], FEW)}"
    needs = list(dict.fromkeys(change.name for change in forecast.needs))
    return f"{text}; needs {short_list(needs)}" if needs else text
