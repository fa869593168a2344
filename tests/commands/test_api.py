"""The Python API, called directly."""

import dataclasses
import importlib
import inspect
import pkgutil
import typing
from pathlib import Path

import pytest
from world import git

import backport.commands
from backport import commands
from backport.commands import CiRequest, NotesRequest, Options, Request
from backport.commands.audit import audit
from backport.commands.ci import ci
from backport.commands.doctor import doctor
from backport.commands.init import init
from backport.commands.notes import notes
from backport.commands.pick import drop, pick, plan
from backport.commands.resolve import abort, continue_, resolve
from backport.commands.status import status
from backport.commands.where import where
from backport.errors import Exit, UsageError


@pytest.fixture
def options(world):
    return Options(directory=world.local, releases=["1.24"])


def types_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("backport"):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from types_in(part)


def types_of_the_commands():
    """Every type that a command takes or returns, and every type inside those."""
    todo = []
    for found in pkgutil.iter_modules(backport.commands.__path__):
        if found.ispkg:
            continue
        module = importlib.import_module(f"backport.commands.{found.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and not name.startswith("_"):
                todo.append(function)
    seen = set()
    while todo:
        for hint in typing.get_type_hints(todo.pop()).values():
            new = set(types_in(hint)) - seen
            seen |= new
            todo += new
    return seen


def test_every_request_and_report_type_is_exported():
    exported = {getattr(commands, name) for name in commands.__all__}
    needed = types_of_the_commands()
    elsewhere = {each for each in needed if each.__module__ in ("backport.model", "backport.errors")}
    assert needed - elsewhere == exported - elsewhere
    with pytest.raises(AttributeError):
        commands.Workspace  # noqa: B018


def test_a_release_from_plan_to_notes(world, options, capsys):
    kept = world.land("Keep", {"a": "1"})
    dropped = world.land("Drop", {"b": "1"})

    planned = plan(options)
    assert [(item.name, item.status) for item in planned.releases[0].items] == [
        ("#1", "clean"),
        ("#2", "clean"),
    ]
    assert not planned.published and not world.server.writes

    picked = pick(options, Request(draft=True))
    [pull] = world.backports()
    assert picked.releases[0].tree == planned.releases[0].tree == world.at(pull.head).tree
    assert picked.releases[0].pull_requests[0].number == pull.number and pull.draft
    assert [each.pull.number for each in ci(options, CiRequest()).pulls] == [pull.number]

    assert drop(options, [str(dropped.number)]).exit_code == Exit.DONE
    assert where(options, str(kept.number)).places[0].status == "queued"
    world.merge(pull)

    grid = status(options).grid
    assert (grid[kept.number]["1.24"].status, grid[dropped.number]["1.24"].status) == ("present", "skipped")
    assert audit(options).releases[0].findings == []
    assert [entry.pr for entry in notes(options, NotesRequest()).notes.entries] == [kept.number]
    assert capsys.readouterr().out == ""


def test_resolving_by_hand(world, options):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    stuck = world.land("Stuck", world.core(l5="main"))
    assert plan(options).exit_code == Exit.PERSON

    resolve(options, [str(stuck.number)])
    assert abort(options).state == "aborted"
    opened = resolve(options, [str(stuck.number)])
    assert opened.sitting.conflicts == {"core.txt": "content"}
    (Path(opened.sitting.path) / "core.txt").write_text("resolved\n")
    assert continue_(options).releases[0].items[0].reason == "resolved by hand"
    assert world.read(world.backports()[0].head, "core.txt") == "resolved\n"


def test_a_dry_run_of_each_command_changes_nothing(world, options):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    queued = world.land("Queued", {"a": "1"})
    first = world.land("First conflict", world.core(l5="main"))
    second = world.land("Second conflict", world.core(l5="again"))
    pick(options)
    worktree = Path(resolve(options, [str(first.number)]).sitting.path)
    world.land("New", {"b": "1"})
    plan(options)  # fetches

    def state():
        refs = [git(place, "for-each-ref") for place in (world.path, world.local)]
        return refs, git(world.local, "status", "--porcelain"), git(world.local, "worktree", "list")

    before = state()
    world.server.log.clear()
    dry = dataclasses.replace(options, dry_run=True)
    assert pick(dry).releases[0].writes
    assert pick(dry, Request(no_push=True)).releases[0].writes
    assert drop(dry, [str(queued.number)]).releases[0].writes
    assert notes(dry, NotesRequest(changelog=Path("NEWS.md"), draft_release=True)).writes
    assert init(dry).files
    assert {resolve(dry, [str(second.number)]).state, continue_(dry).state, abort(dry).state} == {"planned"}
    assert state() == before and worktree.exists() and not world.server.writes


def test_a_failure_is_an_exception_with_a_hint(options):
    with pytest.raises(UsageError, match=r"no branch for release 9\.9") as raised:
        plan(dataclasses.replace(options, releases=["9.9"]))
    assert "rel-1.24" in raised.value.hint and raised.value.code == Exit.USAGE


def test_doctor_reports_a_failure_and_does_not_raise(options):
    checkup = doctor(dataclasses.replace(options, releases=["9.9"]))
    assert [check.name for check in checkup.checks if check.state == "failed"] == ["branch"]
