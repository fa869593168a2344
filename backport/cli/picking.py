"""The commands that pick, `plan`, `pick` and `drop`, and those that resolve a conflict by hand."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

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

WhichConflict = Annotated[
    str | None, Argument(metavar="[REF]", help="Which conflict, when several are open.")
]
Method = Literal["merge", "pick"]
Into = Annotated[
    str | None, Option("--into", metavar="BRANCH", help="The newer branch. Default: the source.")
]
Force = Annotated[bool, Option("--force", help="Discard your changes in the worktree.")]


def _declarations(
    *,
    mode: Annotated[
        Mode | None,
        choice_option("--mode", Mode, help="One PR for all changes, or one for each. Default: batch."),
    ] = None,
    with_prerequisites: Annotated[
        bool, Option("--with-prerequisites", help="Also pick the earlier PRs that a conflicting one needs.")
    ] = False,
    accept_proposals: Annotated[
        Accept | None,
        choice_option("--accept-proposals", Accept, help="Commit proposed resolutions, in a draft PR."),
    ] = None,
    prerequisites_for: Annotated[
        list[str] | None,
        Option(
            "--prerequisites-for", metavar="REF", help="Pick the prerequisites of this change. Repeatable."
        ),
    ] = None,
    proposal_for: Annotated[
        list[str] | None,
        Option("--proposal-for", metavar="REF", help="Accept the proposal for this change. Repeatable."),
    ] = None,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Rebuild the work branch on the release's tip.")
    ] = False,
    verify: Annotated[
        bool, Option("--verify", help="Run the configured build, and leave out the picks that break it.")
    ] = False,
    verify_command: Annotated[
        str | None, Option("--verify-command", metavar="CMD", help="Verify with this shell command.")
    ] = None,
    save_builds: Annotated[
        Path | None,
        Option("--save-builds", metavar="FILE", help="Save each build's result for --use-builds."),
    ] = None,
    use_builds: Annotated[
        Path | None,
        Option(
            "--use-builds", metavar="FILE", help="Verify with the results in this file, and run no build."
        ),
    ] = None,
    resolver: Annotated[
        bool,
        Option("--resolver", help="Ask the configured resolver about conflicts without a high proposal."),
    ] = False,
    resolver_command: Annotated[
        str | None,
        Option("--resolver-command", metavar="CMD", help="Use this shell command as the resolver."),
    ] = None,
    no_push: Annotated[bool, Option("--no-push", help="Do not push the work branch.")] = False,
    signoff: Annotated[bool, Option("--signoff", help="Add Signed-off-by to each pick.")] = False,
    diff: Annotated[bool, Option("--diff", help="Show each proposed resolution as a patch.")] = False,
    strict: Annotated[bool, Option("--strict", help="Write nothing unless every pick applies.")] = False,
    draft: Annotated[bool, Option("--draft", help="Open the pull request as a draft.")] = False,
) -> None:
    """Never called. Each parameter declares an option, named like its field of `Request`."""


def _flags(*names: str) -> list[inspect.Parameter]:
    declared = inspect.signature(_declarations).parameters
    return [declared[name] for name in names]


_VERIFY = _flags("verify", "verify_command")
BUILD_FLAGS = [*_VERIFY, *_flags("save_builds", "use_builds")]
_COMMANDS = [*_VERIFY, *_flags("resolver", "resolver_command")]
_REMEDIES = _flags("with_prerequisites", "accept_proposals", "prerequisites_for", "proposal_for")
_PLANNING = [*_flags("mode"), *_REMEDIES, *_flags("rebuild"), *_COMMANDS]


def _all_refs(options: Options, refs: list[str] | None, from_file: Path | None) -> list[str]:
    """The REFs on the command line, followed by those of `--from-file`."""
    all_refs = list(refs or ())
    if from_file:
        from backport.picking.list_file import read_list

        name = "Standard input" if str(from_file) == "-" else str(from_file)
        text = read_text(options.find(from_file), strict=False)  # REFs are ASCII, whatever the titles are
        all_refs += read_list(text, name)
    return all_refs


@with_options(*SELECTION_OPTIONS, "fork", "verbose", flags=_PLANNING + _flags("diff", "save_builds"))
def plan(options: Options, refs: Refs = None, from_file: FromFile = None, **flags: Any) -> Outcome:
    """Show what `pick` would do, and why."""
    from backport.cli.reports.picks import show
    from backport.commands.pick import plan
    from backport.picking.request import Request

    return Outcome(plan(options, Request(refs=_all_refs(options, refs, from_file), **flags)), show)


@with_options(
    *SELECTION_OPTIONS,
    "fork",
    "dry_run",
    "verbose",
    flags=_PLANNING + _flags("strict", "no_push", "signoff", "draft", "use_builds"),
)
def pick(
    options: Options,
    refs: Refs = None,
    from_file: FromFile = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Choose from a checklist first.")
    ] = False,
    **flags: Any,
) -> Outcome:
    """Pick, push, open or update the pull request, and start its CI."""
    from backport.cli.reports.picks import show
    from backport.commands.pick import pick
    from backport.picking.request import Request

    request = Request(refs=_all_refs(options, refs, from_file), **flags)
    if interactive:
        from backport.cli.dialogs import checklist

        request = replace(request, choose=checklist())
    return Outcome(pick(options, request), show)


@with_options(
    *(name for name in RELEASE_OPTIONS if name != "source_repo"),
    "all_releases",
    "fork",
    "dry_run",
    "verbose",
    flags=[
        *_REMEDIES,
        *_VERIFY,
        *_flags("rebuild", "no_push", "signoff", "draft"),
    ],
)
def forward(
    options: Options,
    into: Into = None,
    method: Annotated[
        Method | None,
        choice_option(
            "--method", Method, help="Merge the release, or pick its changes. Default: the project's habit."
        ),
    ] = None,
    **flags: Any,
) -> Outcome:
    """Bring what only a release has to a newer branch."""
    from backport.cli.reports.picks import show
    from backport.commands.forward import forward
    from backport.picking.request import Request

    return Outcome(forward(options, Request(**flags), into=into, method=method), show)


@with_options(*RELEASE_OPTIONS, "fork", "dry_run", "verbose", flags=_flags("mode", "no_push"))
def drop(
    options: Options, refs: Annotated[list[str], Argument(metavar="REF...", help=_REF_HELP)], **flags: Any
) -> Outcome:
    """Remove picks from the open pull request, and keep them out."""
    from backport.cli.reports.picks import show
    from backport.commands.pick import drop

    return Outcome(drop(options, refs, **flags), show)


@with_options(
    *RELEASE_OPTIONS,
    "labels",
    "milestone",
    "fork",
    "dry_run",
    "verbose",
    flags=_flags("mode", "no_push", "signoff") + _COMMANDS,
)
def resolve(
    options: Options,
    refs: Annotated[
        list[str] | None,
        Argument(metavar="REF [REF]...", help="The change that conflicts, then any to pick after it."),
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Choose a remedy for each conflict. REFs are optional.")
    ] = False,
    into: Annotated[
        str | None, Option("--into", metavar="BRANCH", help="With no REF: open the merge into this branch.")
    ] = None,
    worktree: Annotated[
        Path | None, Option(metavar="DIR", help="Where to create the worktree. Default: inside .git.")
    ] = None,
    use_proposal: Annotated[
        bool, Option("--use-proposal", help="Start from the proposed resolution.")
    ] = False,
    regenerate: Annotated[
        bool, Option("--regenerate", help="Run the commands that rebuild generated files.")
    ] = False,
    **flags: Any,
) -> Outcome:
    """Open a conflict in a separate worktree."""
    from backport.cli.dialogs import TerminalDialog
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import resolve, resolve_merge, walk_through_conflicts
    from backport.picking.request import Request

    request = Request(**flags)
    if interactive:
        if worktree or use_proposal or regenerate:
            message = "--interactive does not go with --worktree, --use-proposal or --regenerate."
            raise UsageError(message, "Give those to `resolve REF`.")
        return Outcome(
            walk_through_conflicts(options, replace(request, refs=refs or ()), TerminalDialog()), show_resolve
        )
    start: dict[str, Any] = {"directory": worktree, "use_proposal": use_proposal, "regenerate": regenerate}
    if refs and into:
        raise UsageError("--into opens the conflicts of a merge.", "Leave out the REFs, or --into.")
    if not refs and not (into or options.releases or options.branch):
        raise UsageError("No change is named.", "Give the REF that conflicts, or --interactive.")
    report = (
        resolve(options, refs, request, **start) if refs else resolve_merge(options, into, request, **start)
    )
    return Outcome(report, show_resolve)


@with_options(*RELEASE_OPTIONS, "dry_run", "verbose", flags=_VERIFY)
def continue_(options: Options, ref: WhichConflict = None, **flags: Any) -> Outcome:
    """Commit your resolution, pick what was blocked, and update the pull request."""
    from backport.cli.reports.picks import show_resolve
    from backport.commands.resolve import continue_

    return Outcome(continue_(options, ref, **flags), show_resolve)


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
