"""Writes the reference pages from the code: `python docs/generate.py`."""

import contextlib
import dataclasses
import io
import json
import os
import re
import tempfile
import typing
from pathlib import Path

import typer.main
import yaml

from backport import cli
from backport.config.root import Config
from backport.demo import sample, tour
from backport.demo.bots import Azure
from backport.demo.server import StandIn
from backport.views.text.markdown import table

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by docs/generate.py. -->"
_TYPES = {str: "text", bool: "true or false", int: "number", list[str]: "list of text"}


def config_page() -> str:
    intro = (
        "The config is `--config FILE`, else `.github/backport.toml`, else a `config.toml` that has a "
        "`[backport]` table. When the checkout has neither, they are read from the source branch. "
        "Every key is optional. [config.toml](../config.toml) is an example."
    )
    return "\n\n".join(["# Config", NOTICE, intro, *_section("backport", "[{}]", Config, "")])


def _section(name: str, brackets: str, kind: type, doc: str) -> list[str]:
    rows, below, hints = [], [], typing.get_type_hints(kind)
    for field in dataclasses.fields(kind):
        hint, said = hints[field.name], field.metadata["doc"]
        inner = (typing.get_args(hint) or [hint])[-1]
        if dataclasses.is_dataclass(inner):
            shapes = {list: "[[{}]]", dict: "[{}.NAME]"}
            below += _section(
                f"{name}.{field.name}", shapes.get(typing.get_origin(hint), "[{}]"), inner, said
            )
            continue
        choices = " or ".join(f'`"{each}"`' for each in typing.get_args(hint))
        shown = choices if typing.get_origin(hint) is typing.Literal else _TYPES.get(hint, "table")
        default = field.default_factory()
        rows.append(
            [
                f"`{field.name}`",
                shown,
                f"`{json.dumps(default)}`" if default not in ("", [], {}) else "",
                said,
            ]
        )
    heading = f"## `{brackets.format(name)}`"
    return [heading, *filter(None, [doc]), table(["Key", "Type", "Default", "Meaning"], rows), *below]


def commands_page() -> str:
    commands = typer.main.get_command(cli.app).commands
    options = {name: dict(map(_parameter, command.params)) for name, command in commands.items()}
    everywhere = [row for rows in options.values() for row in rows.items()]
    shared = {name: said for name, said in everywhere if everywhere.count((name, said)) > 3}
    blocks = [
        "# Commands",
        NOTICE,
        "Options follow the command. `backport --install-completion` sets up the shell.",
    ]
    blocks += ["## Shared options", table(["Option", "Meaning"], [[f"`{k}`", v] for k, v in shared.items()])]
    for name, command in commands.items():
        own = [[f"`{key}`", said] for key, said in options[name].items() if shared.get(key) != said]
        also = " ".join(
            f"`{key.split()[0]}`" for key, said in options[name].items() if shared.get(key) == said
        )
        blocks += [
            f"## `{name}`",
            command.help,
            *[table(["Option", "Meaning"], own)] * bool(own),
            f"Shared: {also}",
        ]
    action = yaml.safe_load((DOCS.parent / "action.yml").read_text())
    inputs = [
        [f"`{k}`", f"`{v['default']}`" * bool(v["default"]), v["description"]]
        for k, v in action["inputs"].items()
    ]
    outputs = [[f"`{name}`", spec["description"]] for name, spec in action["outputs"].items()]
    blocks += [
        "## The Action",
        table(["Input", "Default", "Meaning"], inputs),
        table(["Output", "Meaning"], outputs),
    ]
    return "\n\n".join(blocks)


def _parameter(parameter: typing.Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        return parameter.metavar, parameter.help
    return f"{parameter.opts[0]} {parameter.metavar or ''}".strip(), parameter.help


_JSON_INTRO = """\
With `--json`, stdout has one document, and progress goes to stderr. Every document has `"schema":
1`. Later releases may add keys, and keep these. SHAs are full. What does not apply is `null` or
`[]`, and bytes that are not UTF-8 become U+FFFD. A *change* is `{"pr", "commit", "title"}`, where
`commit` is on the source branch.

Each shape below comes from real runs on the demo's sample, with the elements of each list merged
into one."""
_JSON_NOTES = {
    "plan": """\
`pick`, `drop`, `skip` and a finished `continue` give the same. `items` stand in the order applied,
after what an open PR holds, and `status` is one of [six](picking.md#statuses). `commit` is a PR's
last commit and `commits` are all of them. `base` is the release's tip, and `tree` the result of
every pick that goes in. `needs` were tried, and `suspects` were not. A `null` in `blobs` is a
deleted file. In `each` mode, `tree`, `work_branch` and `pull_request` are `null`: see
`pull_requests`, and each item's `backport_pr`.""",
    "resolve": "`abort` and an unfinished `continue` give the same. "
    "`state` is `open`, `aborted` or `planned`.",
    "ci": "A PR's `state` is `green`, `red` or `pending`; "
    "a check's is `passed`, `failed`, `running` or `missing`.",
    "audit": "[The kinds](history.md) of finding. `about` is the change that the release holds.",
    "error": "With several releases or PRs, the one that failed has such an `error` of its own.",
}


def json_page() -> str:
    blocks = ["# JSON", NOTICE, _JSON_INTRO]
    for name, document in _documents().items():
        text = json.dumps(_merged(document), indent=2)
        text = re.sub(r'"[0-9a-f]{40}"', '"<sha>"', text)
        text = re.sub(r"(?m)(\[|\{)\n((?: +[^\[\]{}\n]+\n){1,4}) +(\]|\})", _on_one_line, text)
        blocks += [f"## `{name}`", *filter(None, [_JSON_NOTES.get(name)]), f"```json\n{text}\n```"]
    return "\n\n".join(blocks)


def _on_one_line(found: re.Match[str]) -> str:
    return found[1] + " ".join(map(str.strip, found[2].splitlines())) + found[3]


def _merged(*values: typing.Any, key: str = "") -> typing.Any:
    """One value that has every key of these. Text that differs from run to run is left out."""
    given = [value for value in values if value is not None]
    if not given:
        return None
    if isinstance(given[0], dict):
        keys = dict.fromkeys(name for value in given for name in value)
        return {name: _merged(*(value.get(name) for value in given), key=name) for name in keys}
    if isinstance(given[0], list):
        elements = [element for value in given for element in value]
        return [_merged(*elements, key=key)] if elements else []
    varies = key in ("worktree", "date", "content", "message", "hint", "diff", "url")
    return "..." if varies else given[0]


def _documents() -> dict[str, typing.Any]:
    documents = {}

    def run(line: str, name: str = "") -> None:
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
            cli.run([*line.split(), "--json", "-C", str(clone)])
        name = name or line.split()[0]
        documents[name] = _merged(documents.get(name), json.loads(out.getvalue()))

    with tour.sealed(), tempfile.TemporaryDirectory() as folder:
        project = sample.build(Path(folder, "github.git"))
        project.land("Raise the time-out", {"net.py": "TIMEOUT = 9\nRETRIES = 3\n"}, labels=[])
        project.land("Use plugins", {"main.py": "import plugins\nplugins.PLUGINS.append(1)\n"})
        server, clone = StandIn(project), project.clone(Path(folder, "widget"))
        os.environ.update(server.environment(project.slug))
        for line in ("plan", "plan 7", "pick"):
            run(f"{line} --release 1.24", "plan")
        for line in ("resolve 4 --release 1.24", "abort"):
            run(line, "resolve")
        documents["resolve"]["item"] = "<an item, as in plan>"
        pull, azure = project.pulls[max(project.pulls)], Azure(project, {"GPU CI": ["FAILURE", "SUCCESS"]})
        azure.start(pull, "GPU CI")
        azure.finish()
        run("ci --release 1.24")
        project.merge(pull)
        sample.land_late_fix(project)
        run("plan --release 1.24")
        for line in (
            "audit --release 1.24",
            "where 1",
            "status",
            "notes --release 1.24",
            "init --dry-run",
            "doctor",
        ):
            run(line)
        run("plan --release 9", "error")
        server.stop()
        project.close_files()
    return documents


PAGES = {"config.md": config_page, "commands.md": commands_page, "json.md": json_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page() + "\n")
