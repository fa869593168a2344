"""The manual says what the product does."""

import html
import json
import re
import runpy
import shlex
import sys

import pytest
from standin.project import Project
from world import ROOT

from backport.config.load import parse_config
from backport.demo import sample

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("backport ")]


@pytest.mark.parametrize("name", GENERATED)
def test_the_references_are_up_to_date(name):
    assert (ROOT / "docs" / name).read_text() == GENERATED[name]() + "\n", "run: python docs/generate.py"


def test_the_reference_gives_each_setting_the_type_of_its_default():
    rows = re.findall(r"(?m)^- `\w+` \(([\w ]+), default `(.*?)`\): ", GENERATED["config.md"]())
    names = {float: "number", int: "whole number", bool: "true or false", str: "text", list: "list of text"}
    assert ("number", "60.0") in rows
    assert all(kind == names[type(json.loads(default))] for kind, default in rows)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_run_on_the_demos_sample(world, page):
    project = Project(world.root / "sample.git")
    sample.fill(project)
    world.server.projects[world.slug] = project
    clone = project.clone(world.root / "widget")
    if page.name == "resolver.md":
        (clone / "config.toml").write_text(blocks(page, "toml")[0])
    if page.name == "ci.md":
        world.run("pick", "--release", "1.24", code=1, cwd=clone)
    for words in commands(page):
        result = world.run(*words, *["--timeout", "0"] * ("--watch" in words), code=None, cwd=clone)
        assert result.code in (0, 1, 4), (words, result)
    project.close_files()


def test_every_config_that_is_shown_is_valid():
    texts = [(ROOT / "config.toml").read_text(), *(block for page in PAGES for block in blocks(page, "toml"))]
    assert len({repr(parse_config(text, "example")) for text in texts}) == len(texts)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http|\.\./pull)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", page.read_text())
    ):
        target = (page.parent / path) if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_the_demo_goes_from_the_plan_to_the_tag(world, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    report = world.json("demo", world.root / "demo", cwd=world.root)
    assert "| #4 | Keep entries at the expiry boundary |" in report["pull_request"]["body"]
    outputs = "".join(step["output"] for step in report["steps"])
    assert "1 broken" in outputs and "publish the release v1.24.1" in outputs
    assert any("flaky" in step["output"] for step in report["steps"]) and not world.server.log


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_picture_shows_what_the_commands_print(monkeypatch):
    def words(svg):
        return re.sub(r"\b[0-9a-f]{10}\b|\s", "", html.unescape("".join(re.findall(r">([^<]*)</text>", svg))))

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = runpy.run_path(str(ROOT / "docs/screenshot.py"))
    drawn = words(script["draw"](script["record"]()))
    assert "needs#3" in drawn
    assert words((ROOT / "docs/terminal.svg").read_text()) == drawn, "run: python docs/screenshot.py"
