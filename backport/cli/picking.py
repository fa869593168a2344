"""The commands that pick, `plan`, `pick` and `drop`, and those that resolve a conflict by hand."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from backport.cli.options import RELEASE_OPTIONS, SELECTION_OPTIONS, choice_option, with_options
from backport.cli.output import Outcome
from backport.errors import UsageError
from backport.options import Options
from backport.text.files import read_text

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

WhichConflict = Annotated[
    str | None, Argument(metavar="[REF]", help="Which conflict, when several are open.")
]
Force = Annotated[bool, Option("--force", help="Discard your changes in the worktree.")]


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
    from backport.cli.reports.picks import show
    from backport.commands.pick import plan
    from backport.picking.request import Request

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
    from backport.cli.reports.picks import show
    from backport.commands.pick import pick
    from backport.picking.request import Request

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
    )
    if interactive:
        from backport.cli.dialogs import checklist

        request = replace(request, choose=checklist())
    return Outcome(pick(options, request), show)


@with_options(*RELEASE_OPTIONS, "fork", "dry_run", "verbose")
def drop(
    options: Options,
    refs: Annotated[list[str], Argument(metavar="REF...", help=_REF_HELP)],
    mode: ModeOption = None,
    no_push: NoPush = False,
) -> Outcome:
    """Remove picks from the open pull request, and keep them out."""
    from backport.cli.reports.picks import show
    from backport.commands.pick import drop

    return Outcome(drop(options, refs, mode=mode, no_push=no_push), show)


@with_options(*RELEASE_OPTIONS, "labels", "milestone", "fork", "dry_run", "verbose")
def resolve(
    options: Options,
    refs: Annotated[
        list[str] | None,
        Argument(metavar="REF [REF]...", help="The change that conflicts, then any to pick after it."),
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Choose a remedy for each conflict. REFs are optional.")
    ] = False,
    worktree: Annotated[
        Path | None, Option(metavar="DIR", help="Where to create the worktree. Default: inside .git.")
    ] = None,
    use_proposal: Annotated[
        bool, Option("--use-proposal", help="Start from the proposed resolution.")
    ] = False,
    regenerate: Annotated[
        bool, Option("--regenerate", help="Run the commands that rebuild generated files.")
    ] = False,
    mode: ModeOption = None,
    no_push: NoPush = False,
    signoff: Signoff = False,
    verify: Verify = False,
    verify_command: VerifyCommand = None,
    resolver: Resolver = False,
    resolver_command: ResolverCommand = None,
) -> Outcome:
    """Open a conflict in a separate worktree."""
    from backport.cli.dialogs import TerminalDialog
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import resolve, walk_through_conflicts
    from backport.picking.request import Request

    request = Request(
        mode=mode,
        no_push=no_push,
        signoff=signoff,
        verify=verify,
        verify_command=verify_command,
        resolver=resolver,
        resolver_command=resolver_command,
    )
    if interactive:
        if worktree or use_proposal or regenerate:
            message = "--interactive does not go with --worktree, --use-proposal or --regenerate."
            raise UsageError(message, "Give those to `resolve REF`.")
        return Outcome(
            walk_through_conflicts(options, replace(request, refs=refs or ()), TerminalDialog()), show_resolve
        )
    if not refs:
        raise UsageError("No change is named.", "Give the REF that conflicts, or --interactive.")
    report = resolve(
        options, refs, request, directory=worktree, use_proposal=use_proposal, regenerate=regenerate
    )
    return Outcome(report, show_resolve)


@with_options(*RELEASE_OPTIONS, "dry_run", "verbose")
def continue_(
    options: Options, ref: WhichConflict = None, verify: Verify = False, verify_command: VerifyCommand = None
) -> Outcome:
    """Commit your resolution, pick what was blocked, and update the pull request."""
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import continue_

    return Outcome(continue_(options, ref, verify=verify, verify_command=verify_command), show_resolve)


@with_options(*RELEASE_OPTIONS, "dry_run", "verbose")
def skip(options: Options, ref: WhichConflict = None, force: Force = False) -> Outcome:
    """Leave the open conflict's change out of the release, and pick the rest."""
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import skip

    return Outcome(skip(options, ref, force=force), show_resolve)


@with_options(*RELEASE_OPTIONS, "dry_run")
def abort(options: Options, ref: WhichConflict = None, force: Force = False) -> Outcome:
    """Remove the open conflict's worktree, and change nothing else."""
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import abort

    return Outcome(abort(options, ref, force=force), show_resolve)
