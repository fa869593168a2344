"""The commands that settle a conflict by hand."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from backport.cli.app import RELEASE, Outcome, command
from backport.cli.picking import ModeOption, NoPush, Signoff

if TYPE_CHECKING:
    from backport.options import Options

Which = Annotated[str | None, Argument(metavar="[REF]", help="Which conflict, when several are open.")]
Force = Annotated[bool, Option("--force", help="Throw away what you changed in the worktree.")]


def _show(report: Any) -> str:
    from backport.views.reports.resolve import show

    return show(report)


@command("resolve", *RELEASE, "labels", "milestone", "fork", "dry_run")
def resolve(
    options: "Options",
    refs: Annotated[
        list[str], Argument(metavar="REF [REF]...", help="The conflict, then any to pick after it.")
    ],
    worktree: Annotated[
        Path | None, Option(metavar="DIR", help="Where to open it. Default: inside .git.")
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
) -> Outcome:
    """Open a conflict in a worktree of its own."""
    from backport.commands.resolve import resolve
    from backport.picking.request import Request

    request = Request(mode=mode, no_push=no_push, signoff=signoff)
    return resolve(
        options, refs, request, directory=worktree, use_proposal=use_proposal, regenerate=regenerate
    ), _show


@command("continue", *RELEASE, "dry_run")
def continue_(options: "Options", ref: Which = None) -> Outcome:
    """Commit your resolution, pick what was blocked, and update the pull request."""
    from backport.commands.resolve import continue_

    return continue_(options, ref), _show


@command("skip", *RELEASE, "dry_run")
def skip(options: "Options", ref: Which = None, force: Force = False) -> Outcome:
    """Leave the open conflict's change out of the release, and pick the rest."""
    from backport.commands.resolve import skip

    return skip(options, ref, force=force), _show


@command("abort", *RELEASE, "dry_run")
def abort(options: "Options", ref: Which = None, force: Force = False) -> Outcome:
    """Close the open conflict's worktree, and change nothing."""
    from backport.commands.resolve import abort

    return abort(options, ref, force=force), _show
