"""The accuracy harness, on a tiny history whose right answers are known."""

import pytest
from world import git

from backport import kinds
from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.answers import load, totals
from benchmarks.accuracy.rules import find_rules

PROPOSE = "conflicts.advisor:ConflictAdvisor.propose"


def backport(world, title, **lines):
    """Make a change on `main` and the same on the release. Returns the source commit."""
    sha = world.commit("main", title, world.core(**lines))
    world.commit("rel-1.24", f"{title}\n\n(cherry picked from commit {sha})", world.core("rel-1.24", **lines))
    return sha


@pytest.fixture
def measure(world, tmp_path):
    """Runs a check on three backports: a clean one, one that repairs it, and one that conflicts."""
    world.commit("main", "Add a helper", {"helper.py": "def parse_mode():\n    return 1\n"})
    world.commit("main", "Use the helper", {"user.py": "mode = parse_mode()\n"})
    first = backport(world, "Guard the parser", l5="guard(parser)")
    backport(world, f"Fix a crash in the guard\n\nFixes: {first}", l5="guard(parser, strict)")
    world.commit("rel-1.24", "Release 1.24.1", {"VERSION": "1.24.1\n", **world.core("rel-1.24", l20="own")})
    git(world.path, "tag", "v1.24.1", "rel-1.24")
    backport(world, "Close the reader", l21="close(reader)")
    world.commit("rel-1.24", "Release 1.24.2", {"VERSION": "1.24.2\n"})
    git(world.path, "tag", "v1.24.2", "rel-1.24")

    def run(check, *flags, saved="answers.json"):
        file = tmp_path / saved
        main([check, str(world.path), "--source=main", "--branches=rel-.*", f"--save={file}", *flags])
        return totals(load(file).values())

    return run


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("picks", {"agrees with git": (3, 3)}),
        ("presence", {"present at the tip": (3, 3), "present too early": (0, 3)}),
        ("audit", {"found": (1, 1), "still found once picked": (0, 1)}),
        ("conflicts", {"exact": (1, 1), "needs": (0, 1)}),
        ("symbols", {"with its origin": (1, 1), "false warnings": (0, 2)}),
        ("bumps", {"set everywhere": (1, 1)}),
        ("notes", {"listed once under its PR": (3, 3), "listed but absent": (0, 3)}),
    ],
)
def test_figures(measure, check, expected):
    figures = measure(check)
    assert "errors" not in figures
    assert {name: figures[name] for name in expected} == expected


def test_a_rule_is_taken_out_and_put_back(measure, tmp_path, capsys):
    assert measure("conflicts", "--without", PROPOSE, saved="without.json")["exact"] == (0, 1)
    assert measure("conflicts", "--worth", PROPOSE)["exact"] == (1, 1)
    assert "exact: True -> False" in capsys.readouterr().out
    main(["compare", str(tmp_path / "without.json"), str(tmp_path / "answers.json")])
    assert "exact: False -> True" in capsys.readouterr().out


def test_a_rule_is_named_alone_in_a_table_or_with_a_value(monkeypatch):
    monkeypatch.setattr(
        kinds, "TABLE", {"a": (kinds.is_product, "why"), "b": kinds.is_changelog}, raising=False
    )
    monkeypatch.setattr(kinds, "LIMIT", 3, raising=False)
    product, changelog = find_rules("kinds:TABLE")
    with product.taken_out():
        assert not kinds.TABLE["a"][0]("main.c")
    with product.watched(), changelog.watched():
        assert kinds.is_product("main.c")
        assert not kinds.is_changelog("main.c")
    assert (product.had_effect, changelog.had_effect) == (True, False)
    with find_rules("kinds:is_changelog=True")[0].taken_out(), find_rules("kinds:LIMIT=5")[0].taken_out():
        assert (kinds.is_changelog("main.c"), kinds.LIMIT) == (True, 5)
    with pytest.raises(ValueError, match="was not found"):
        find_rules("kinds:unknown")
