"""The commands for set-up and for workflows: `demo`, `init`, `doctor`, `smoke-test` and `comment`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, prompt

from backport.cli.options import REPOSITORY_OPTIONS, SELECTION_OPTIONS, with_options
from backport.cli.output import Outcome, emit
from backport.cli.picking import BUILD_FLAGS
from backport.options import Options


@with_options("source", "offline", "dry_run", "repo", "remote", "directory", "verbose")
def init(
    options: Options,
    workflow: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="schedule (the default), merge, comment, audit, all or none. Repeatable."
        ),
    ] = None,
    action: Annotated[
        str | None, Option(metavar="OWNER/NAME@REF", help="The Action that the workflows use.")
    ] = None,
) -> Outcome:
    """Write a config that fits this repository, and workflows. Overwrites nothing."""
    from backport.cli.reports.setup import show_init
    from backport.commands.init import init

    return Outcome(init(options, workflow or ["schedule"], action), show_init)


@with_options(*SELECTION_OPTIONS, "fork")
def doctor(options: Options) -> Outcome:
    """Check git, config, branch, label and rules, and which commands the token can run."""
    from backport.cli.reports.setup import show_doctor
    from backport.commands.doctor import doctor

    return Outcome(doctor(options), show_doctor)


@with_options("dry_run")
def smoke_test(
    options: Options,
    repository: Annotated[
        str, Argument(metavar="OWNER/NAME", help="A scratch repository with one commit or more.")
    ],
    confirm: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="The same name again. Default: ask for it.")
    ] = None,
    timeout: Annotated[
        float, Option(metavar="MINUTES", min=0, help="How long CI may take. Default: 10.")
    ] = 10,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Save the API's requests and replies, without any token.")
    ] = None,
) -> Outcome:
    """Run one whole release in a scratch repository on GitHub, and clean up."""
    from backport.cli.reports.setup import show_smoke_test
    from backport.commands.smoke import WRITES, check_name, smoke_test

    check_name(repository)
    if confirm is None and not options.dry_run and sys.stdin and sys.stdin.isatty():
        emit("\n- ".join([f"In {repository}, the smoke test will:", *WRITES]), err=True)
        confirm = prompt("Type the repository's name to continue", err=True)
    report = smoke_test(repository, confirm, timeout=timeout, dry_run=options.dry_run, record=record)
    return Outcome(report, show_smoke_test)


@with_options(*REPOSITORY_OPTIONS, "dry_run", flags=BUILD_FLAGS)
def comment(
    options: Options,
    event: Annotated[
        Path, Option(envvar="GITHUB_EVENT_PATH", metavar="FILE", help="The issue_comment event.")
    ],
    **flags: Any,
) -> Outcome:
    """In a workflow: turn a `/backport 1.24` comment into a label."""
    from backport.cli.reports.setup import show_comment
    from backport.commands.comment import comment
    from backport.picking.request import Request

    return Outcome(comment(options, event, Request(**flags)), show_comment)


@with_options()
def demo(
    options: Options,
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="Keep the sample repository here.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Go on to audit, notes, verify, ship and forward. --json does too.")
    ] = False,
    as_json: bool = False,
) -> Outcome:
    """Show a backport on a sample repository. No token, no network."""
    from backport.cli.reports.setup import show_demo
    from backport.commands.demo import demo

    return Outcome(demo(folder, partial(emit, err=as_json), everything=everything or as_json), show_demo)
