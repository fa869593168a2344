"""The commands that resolve a conflict by hand: `resolve`, `continue`, `skip` and `abort`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backport.cli.output import Outcome
from backport.cli.picking import ModeOption, NoPush, Resolver, ResolverCommand, Signoff, Verify, VerifyCommand
from backport.cli.shared_options import RELEASE_OPTIONS, with_options
from backport.errors import UsageError
from backport.options import Options

WhichConflict = Annotated[
    str | None, Argument(metavar="[REF]", help="Which conflict, when several are open.")
]
Force = Annotated[bool, Option("--force", help="Discard your changes in the worktree.")]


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
    from backport.cli.conflict_dialog import TerminalDialog
    from backport.commands.resolve import resolve
    from backport.commands.walk import walk_through_conflicts
    from backport.picking.request import Request
    from backport.views.reports.resolve import show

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
            walk_through_conflicts(options, replace(request, refs=refs or ()), TerminalDialog()), show
        )
    if not refs:
        raise UsageError("No change is named.", "Give the REF that conflicts, or --interactive.")
    report = resolve(
        options, refs, request, directory=worktree, use_proposal=use_proposal, regenerate=regenerate
    )
    return Outcome(report, show)


@with_options(*RELEASE_OPTIONS, "dry_run", "verbose")
def continue_(
    options: Options, ref: WhichConflict = None, verify: Verify = False, verify_command: VerifyCommand = None
) -> Outcome:
    """Commit your resolution, pick what was blocked, and update the pull request."""
    from backport.commands.resolve import continue_
    from backport.views.reports.resolve import show

    return Outcome(continue_(options, ref, verify=verify, verify_command=verify_command), show)


@with_options(*RELEASE_OPTIONS, "dry_run", "verbose")
def skip(options: Options, ref: WhichConflict = None, force: Force = False) -> Outcome:
    """Leave the open conflict's change out of the release, and pick the rest."""
    from backport.commands.resolve import skip
    from backport.views.reports.resolve import show

    return Outcome(skip(options, ref, force=force), show)


@with_options(*RELEASE_OPTIONS, "dry_run")
def abort(options: Options, ref: WhichConflict = None, force: Force = False) -> Outcome:
    """Remove the open conflict's worktree, and change nothing else."""
    from backport.commands.resolve import abort
    from backport.views.reports.resolve import show

    return Outcome(abort(options, ref, force=force), show)
