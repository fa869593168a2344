"""Parsing the command line, and turning failures into messages."""

import dataclasses
import re

import pytest

from backport import __version__
from backport.cli import COMMANDS
from backport.cli.options import _SHARED
from backport.commands import pick
from backport.options import Options


def test_the_version(world):
    assert world.run("--version").out == f"backport {__version__}\n"


def test_the_help_lists_every_command_in_order(world):
    listing = world.run().out.partition("Choose:\n")[2]
    assert re.findall(r"(?m)^  (\w\S*)", listing) == list(COMMANDS)


def test_a_command_has_only_the_shared_options_that_it_names(world):
    assert "--offline" in world.run("where", "--help").out
    assert "--dry-run" in world.run("where", "1", "--dry-run", code=2).err


def test_a_misspelt_command_is_a_usage_error(world):
    assert "pikc" in world.json("pikc", code=2)["error"]["message"]


def test_every_field_of_options_is_a_shared_option():
    fields = {field.name for field in dataclasses.fields(Options)}
    assert set(_SHARED) == {*fields, "as_json", "verbose"}


@pytest.mark.parametrize("words", [["--mode", "all"], ["--accept-proposals", "low"]])
def test_a_wrong_choice_names_the_option(world, words):
    error = world.json("plan", *words, code=2)["error"]
    assert words[0] in error["message"]
    assert "backport plan --help" in error["hint"]


def test_a_bug_shows_a_traceback_only_on_request(world, monkeypatch):
    monkeypatch.setattr(pick, "plan", lambda options, request: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        world.run("plan")
    monkeypatch.delenv("BACKPORT_DEBUG")
    assert "Unexpected ZeroDivisionError" in world.run("plan", code=3).err


@pytest.mark.parametrize(
    "usage",
    ["plan [OPTIONS] [REF]...", "drop [OPTIONS] REF...", "where [OPTIONS] REF", "abort [OPTIONS] [REF]"],
)
def test_the_usage_line(world, usage):
    assert world.run(usage.split()[0], "--help").out.startswith(f"Usage: backport {usage}\n")


def test_no_help_shows_a_python_type_or_doubled_brackets(world):
    for command in COMMANDS:
        assert not re.search(r"<\w|[{}]|\[\[", world.run(command, "--help").out), command


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("plan --mode x", "'x' is not one of 'batch', 'each'."),
        ("ci --retries x", "'x' is not a whole number of 0 or more."),
        ("ci --retries 1.5", "'1.5' is not a whole number of 0 or more."),
        ("ci --timeout nan", "'nan' is not a number of 0 or more."),
        ("ci --interval 0", "'0' is not a number of 1 or more."),
    ],
)
def test_a_wrong_value_is_named_with_its_option(world, line, problem):
    words = line.split()
    assert world.json(*words, code=2)["error"]["message"] == f"Invalid value for '{words[1]}': {problem}"
