"""Reports fit the terminal, lead with what needs attention, and suggest commands that work."""

import re
import shlex

import pytest
from rich.cells import cell_len

from backport.cli.output import emit
from backport.cli.reports.choosing import _advice_block
from backport.model import Change, Finding
from backport.text.layout import fitted_table, wrapped
from backport.text.terminal import link, unstyled

RELEASE = ("--release", "1.24")
TITLE = "Keep the 解析器 from reading past the end of a long header when the connection is reset"
WHY = "blocked by #12345 #12346 #12347 and a merge-queue"


@pytest.mark.parametrize("width", [60, 80, 120, 200])
def test_a_table_fits_and_breaks_no_word(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    row = [link("#12348", "https://example.com/1"), "0123456789", TITLE, WHY, ""]
    headers = ("PR", "Commit", "Title", "Why", "Empty")
    table = unstyled(fitted_table(headers, [row], cut="Title", wrap="Why", optional=["Commit"]))
    assert max(map(cell_len, table.split("\n"))) <= width
    assert set(WHY.split()) <= set(table.split()) and "Empty" not in table
    assert (TITLE in table) == ("0123456789" in table) == (width == 200)
    sentence = wrapped(f"{WHY} {WHY} {WHY}", "  ")
    assert sentence.split() == WHY.split() * 3 and max(map(len, sentence.split("\n"))) <= width


@pytest.mark.parametrize(
    "is_terminal, term, has_link", [(True, "xterm", True), (True, "linux", False), (False, "xterm", False)]
)
def test_only_a_terminal_gets_links(capsys, monkeypatch, is_terminal, term, has_link):
    monkeypatch.setenv("TERM", term)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    emit(link("#1", "https://example.com/1") + link("#2", "https://example.com/\x1b[2J"))
    output = capsys.readouterr().out
    assert ("example.com" in output) == has_link and unstyled(output) == "#1#2\n"


def suggested(result, label="Next:"):
    [line] = re.findall(rf"{label} (backport .*)", result.out)
    return shlex.split(line)[1:]


def test_a_long_release_shows_what_matters_and_its_commands_work(world):
    world.branch("rel-1.23")
    fine = [world.land(f"Fix {number}", {f"f{number}": "1"}) for number in range(14)]
    world.label(fine[0], "release:1.23")
    base = world.land("Base", {"x": "1"})
    on_top = world.land("On top", {"x": "2"})
    world.commit("rel-1.24", "Own work", world.core(l5="ours"))
    stuck = world.land("Stuck", world.core(l5="theirs"))
    clone = ("-C", str(world.local))

    def run(*args, code=0):
        return world.run(*args, code=code, cwd=world.root)

    plan = run("plan", *RELEASE, *clone, code=1).out
    assert re.findall(r"(?m)^\w+ +(#\d+)", plan) == [f"#{stuck.number}"] and "Not listed: 16 clean" in plan
    assert len(re.findall(r"(?m)^\w+ +#\d+", run("plan", *RELEASE, *clone, "-v", code=1).out)) == 17
    overview = run("plan", "--all-releases", *clone, code=1).out
    assert re.search(r"1\.24 +1 conflict, 16 clean +needs a person", overview) and "Fix 3" not in overview

    run("pick", *RELEASE, *clone, code=1)
    status = run("status", *clone).out
    assert "Not listed: 15 queued" in status and "Stuck" in status and "Fix 3" not in status
    audit = run("audit", *RELEASE, *clone, code=1)
    assert audit.out.count("gh pr merge") == 1 and suggested(audit, "Run:")[-2:] == list(clone)
    host = world.server.url.removeprefix("http://")
    assert f"gh pr merge {world.backports()[0].number} --repo {host}/acme/widget" in audit.out

    refused = run("drop", base.number, *RELEASE, *clone, code=1)
    assert suggested(refused)[:3] == ["drop", str(base.number), str(on_top.number)]
    dropped = run(*suggested(refused))
    assert "Not listed: 14 queued" in dropped.out and "On top" in dropped.out
    run(*suggested(dropped, "revert commits:"), code=1)
    assert len(world.commits(world.backports()[0])) == 14


def test_audit_counts_most_of_its_advice():
    advice = [
        Finding("follow-up", Change(number, "a" * 40, "Tidy"), "rewrites lines") for number in range(1, 9)
    ]
    assert _advice_block(advice, verbose=False).count("Tidy") == 3
    assert "5 more" in _advice_block(advice, verbose=False)
    assert _advice_block(advice, verbose=True).count("Tidy") == 8


def test_the_help_groups_the_commands(world):
    headings = re.findall(r"(?m)^(\w[\w ]*):$", world.run("--help", cwd=world.root).out)
    assert headings == ["Options", "Choose", "Pick", "Resolve", "Test", "Ship", "Set up"]


def test_a_pull_request_for_each_change_is_folded_too(world, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for number in range(13):
        world.land(f"Fix {number}, {'with a long title ' * 6}", {f"f{number}": "1"})
    picked = world.run("pick", *RELEASE, "--mode", "each").out
    assert "Done: 26 writes" in picked and len(picked.splitlines()) < 10
    audit = world.run("audit", *RELEASE, code=1).out
    assert audit.count("gh pr merge") == 1
    others = world.run("ci", 14, code=4).out + world.run("where", 1).out
    assert max(map(len, (picked + audit + others).splitlines())) <= 80
