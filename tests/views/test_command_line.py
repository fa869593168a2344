"""Suggested command lines."""

import dataclasses
import shlex
from pathlib import Path

import pytest

from backport.options import Options
from backport.text.command_line import backport_command, for_release, for_repository

EVERY_OPTION = Options(
    directory=Path("my clone"),
    config=Path("c.toml"),
    releases=["1.24", "1.25"],
    all_releases=True,
    branch="rel-1.24",
    source="dev",
    labels=["a", "b"],
    milestone="v1",
    repo="acme/widget",
    remote="up",
    source_repo="acme/upstream",
    fork=True,
    offline=True,
    dry_run=True,
)


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Options)])
def test_every_option_has_a_flag(name):
    options = Options(**{name: getattr(EVERY_OPTION, name)})
    assert backport_command("pick", options=options).startswith("backport pick -")


def test_flags_follow_the_options_and_unset_ones_are_left_out():
    flags = {"--mode": "each", "--draft": False, "--accept-proposals": None, "--rebuild": True}
    line = backport_command("pick", [12, "abc"], options=Options(labels=["a", "b"]), flags=flags)
    assert line == "backport pick 12 abc --label a --label b --mode each --rebuild"


def test_values_are_quoted_for_the_shell():
    branch = "rel-$(id); 'x'"
    line = backport_command("pick", ["#1"], options=Options(branch=branch))
    assert shlex.split(line, comments=True) == ["backport", "pick", "#1", "--branch", branch]


def test_one_release_of_a_dry_run():
    run = Options(all_releases=True, dry_run=True, offline=True)
    line = backport_command("pick", options=for_release(run, "1.25"))
    assert line == "backport pick --release 1.25 --offline"


def test_a_named_branch_replaces_the_release():
    run = Options(releases=["1.24"], branch="stable")
    assert backport_command("pick", options=for_release(run, "1.24")) == "backport pick --branch stable"


def test_only_the_repository():
    line = backport_command("ci", [7], options=for_repository(EVERY_OPTION))
    assert line == "backport ci 7 --repo acme/widget --remote up --config c.toml -C 'my clone'"
