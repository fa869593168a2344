"""The commands that pick: `plan`, `pick` and `drop`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from backport.cli.checklist import checklist
from backport.cli.output import Outcome
from backport.cli.shared_options import RELEASE_OPTIONS, SELECTION_OPTIONS, with_options
from backport.cli.values import choice_option
from backport.options import Options
from backport.textfile import read_text

Mode = Literal["batch", "each"]
Accept = Literal["high", "all"]


_REF_HELP = "123, #123, a PR or commit URL, a SHA or a range A..B."
Refs = Annotated[
    list[str] | None, Argument(metavar="[REF]...", help=f"{_REF_HELP} Default: the labelled PRs.")
]
FromFile = Annotated[
    Path | None,
    Option("--from-file", metavar="FILE", help="Read REFs from a list, CSV or table. - is stdin."),
]
ModeOption = Annotated[
    Mode | None,
    choice_option("--mode", Mode, help="One PR for all changes, or one for each. Default: batch."),
]
Prerequisites = Annotated[
    bool, Option("--with-prerequisites", help="Also pick the earlier PRs that a conflicting one needs.")
]
Proposals = Annotated[
    Accept | None,
    choice_option("--accept-proposals", Accept, help="Commit proposed resolutions, in a draft PR."),
]
PrerequisitesFor = Annotated[
    list[str] | None,
    Option("--prerequisites-for", metavar="REF", help="Pick the prerequisites of this change. Repeatable."),
]
ProposalFor = Annotated[
    list[str] | None,
    Option("--proposal-for", metavar="REF", help="Accept the proposal for this change. Repeatable."),
]
Rebuild = Annotated[bool, Option("--rebuild", help="Rebuild the work branch on the release's tip.")]
Verify = Annotated[
    bool, Option("--verify", help="Run the configured build, and leave out the picks that break it.")
]
VerifyCommand = Annotated[
    str | None, Option("--verify-command", metavar="CMD", help="Verify with this shell command.")
]
Resolver = Annotated[
    bool, Option("--resolver", help="Ask the configured resolver about conflicts without a high proposal.")
]
ResolverCommand = Annotated[
    str | None, Option("--resolver-command", metavar="CMD", help="Use this shell command as the resolver.")
]
NoPush = Annotated[bool, Option("--no-push", help="Do not push the work branch.")]
Signoff = Annotated[bool, Option("--signoff", help="Add Signed-off-by to each pick.")]


def _all_refs(options: Options, refs: list[str] | None, from_file: Path | None) -> list[str]:
    """The REFs on the command line, followed by those of `--from-file`."""
    all_refs = list(refs or ())
    if from_file:
        from backport.picking.list_file import read_list

        name = "Standard input" if str(from_file) == "-" else str(from_file)
        text = read_text(options.find(from_file), strict=False)  # REFs are ASCII, whatever the titles are
        all_refs += read_list(text, name)
    return all_refs


@with_options(*SELECTION_OPTIONS, "fork", "verbose")
def plan(
    options: Options,
    refs: Refs = None,
    from_file: FromFile = None,
    mode: ModeOption = None,
    with_prerequisites: Prerequisites = False,
    accept_proposals: Proposals = None,
    prerequisites_for: PrerequisitesFor = None,
    proposal_for: ProposalFor = None,
    rebuild: Rebuild = False,
    verify: Verify = False,
    verify_command: VerifyCommand = None,
    resolver: Resolver = False,
    resolver_command: ResolverCommand = None,
    diff: Annotated[bool, Option("--diff", help="Show each proposed resolution as a patch.")] = False,
) -> Outcome:
    """Show what `pick` would do, and why."""
    from backport.commands.pick import plan
    from backport.picking.request import Request
    from backport.views.reports.picks import show

    request = Request(
        refs=_all_refs(options, refs, from_file),
        mode=mode,
        with_prerequisites=with_prerequisites,
        accept_proposals=accept_proposals,
        prerequisites_for=prerequisites_for or (),
        proposal_for=proposal_for or (),
        rebuild=rebuild,
        verify=verify,
        verify_command=verify_command,
        resolver=resolver,
        resolver_command=resolver_command,
        diff=diff,
    )
    return Outcome(plan(options, request), show)


@with_options(*SELECTION_OPTIONS, "fork", "dry_run", "verbose")
def pick(
    options: Options,
    refs: Refs = None,
    from_file: FromFile = None,
    mode: ModeOption = None,
    with_prerequisites: Prerequisites = False,
    accept_proposals: Proposals = None,
    prerequisites_for: PrerequisitesFor = None,
    proposal_for: ProposalFor = None,
    rebuild: Rebuild = False,
    verify: Verify = False,
    verify_command: VerifyCommand = None,
    resolver: Resolver = False,
    resolver_command: ResolverCommand = None,
    strict: Annotated[bool, Option("--strict", help="Write nothing unless every pick applies.")] = False,
    no_push: NoPush = False,
    signoff: Signoff = False,
    draft: Annotated[bool, Option("--draft", help="Open the pull request as a draft.")] = False,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Choose from a checklist first.")
    ] = False,
) -> Outcome:
    """Pick, push, open or update the pull request, and start its CI."""
    from backport.commands.pick import pick
    from backport.picking.request import Request
    from backport.views.reports.picks import show

    request = Request(
        refs=_all_refs(options, refs, from_file),
        mode=mode,
        with_prerequisites=with_prerequisites,
        accept_proposals=accept_proposals,
        prerequisites_for=prerequisites_for or (),
        proposal_for=proposal_for or (),
        rebuild=rebuild,
        verify=verify,
        verify_command=verify_command,
        resolver=resolver,
        resolver_command=resolver_command,
        strict=strict,
        no_push=no_push,
        signoff=signoff,
        draft=draft,
        choose=checklist() if interactive else None,
    )
    return Outcome(pick(options, request), show)


@with_options(*RELEASE_OPTIONS, "fork", "dry_run", "verbose")
def drop(
    options: Options,
    refs: Annotated[list[str], Argument(metavar="REF...", help=_REF_HELP)],
    mode: ModeOption = None,
    no_push: NoPush = False,
) -> Outcome:
    """Remove picks from the open pull request, and keep them out."""
    from backport.commands.pick import drop
    from backport.views.reports.picks import show

    return Outcome(drop(options, refs, mode=mode, no_push=no_push), show)
