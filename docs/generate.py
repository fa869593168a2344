"""Writes the reference pages from the code: `python docs/generate.py`."""

import contextlib
import dataclasses
import io
import json
import os
import re
import sys
import tempfile
import types
import typing
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import typer.main
import yaml

from backport import cli
from backport.cli import build_app
from backport.commands.release.reports import CHECK_NAMES
from backport.config.root import Config
from backport.demo import sample, tour
from backport.demo.sample import Azure

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # whose stand-in serves every command
from standin.project import Project
from standin.server import Server

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by docs/generate.py. -->"


def _definitions(entries: Iterable[tuple[str, str]]) -> str:
    """A list of terms, each with its meaning."""
    return "\n".join(f"- {term}: {meaning}" for term, meaning in entries)


# config.md

_CONFIG_INTRO = (
    "The config is `--config FILE`, else `.github/backport.toml`, else a `config.toml` that has a "
    "`[backport]` table. When the checkout has neither, they are read from the source branch. "
    "Every key is optional. [config.toml](../config.toml) is an example."
)
_TYPE_NAMES = {str: "text", bool: "true or false", int: "whole number", float: "number"}
_TABLE_HEADERS = {None: "[{}]", list: "[[{}]]", dict: "[{}.NAME]"}  # by what contains the table


def config_page() -> str:
    return "\n\n".join(["# Config", NOTICE, _CONFIG_INTRO, *_config_section("backport", Config)])


def _config_section(name: str, section: type, description: str = "", container: Any = None) -> list[str]:
    """The blocks about one table of the config, and then about the tables inside it."""
    hints = typing.get_type_hints(section)
    rows = []
    inner_blocks = []
    for field in dataclasses.fields(section):
        hint = hints[field.name]
        meaning = field.metadata["doc"]
        origin = typing.get_origin(hint)
        element = typing.get_args(hint)[-1] if origin else hint
        if dataclasses.is_dataclass(element):
            inner_blocks += _config_section(f"{name}.{field.name}", element, meaning, origin)
        else:
            rows.append((f"`{field.name}` ({_type_name(hint)}{_default(field)})", meaning))
    blocks = [f"## `{_TABLE_HEADERS[container].format(name)}`"]
    if description:
        blocks.append(description)
    blocks.append(_definitions(rows))
    return blocks + inner_blocks


def _type_name(hint: Any) -> str:
    """Raises for a type that has no name here, so that the page never gives a wrong one."""
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if origin is typing.Literal:
        return " or ".join(f'`"{choice}"`' for choice in arguments)
    if origin in (types.UnionType, typing.Union):
        return ", or ".join(map(_type_name, arguments))
    if origin is list:
        return f"list of {_type_name(arguments[0])}"
    if origin is dict:
        return "table"
    return _TYPE_NAMES[hint]


def _default(field: dataclasses.Field) -> str:
    default = field.default_factory()
    return "" if default in ("", [], {}) else f", default `{json.dumps(default)}`"


# commands.md

_COMMANDS_INTRO = """\
Options follow the command. Each is described where it first appears. `backport --install-completion` sets up
the shell. `COLUMNS` sets the width of tables, and `NO_COLOR` turns off colours and links."""
_SHARED_INTRO = "Many commands take these. `backport COMMAND --help` lists exactly which."
_MIN_COMMANDS_TO_SHARE = 7  # an option of so many commands is listed only at the top


class _Option(NamedTuple):
    """An option or an argument of a command."""

    usage: str
    help: str


def commands_page() -> str:
    commands = typer.main.get_command(build_app()).commands
    uses: Counter[_Option] = Counter()
    for command in commands.values():
        uses.update(_options_of(command))
    shared = [option for option, count in uses.items() if count >= _MIN_COMMANDS_TO_SHARE]

    blocks = ["# Commands", NOTICE, _COMMANDS_INTRO, "## Shared options", _SHARED_INTRO, _option_list(shared)]
    described: set[_Option] = set()
    for name, command in commands.items():
        blocks += [f"## `{name}`", command.help]
        own = [option for option in _options_of(command) if option not in shared]
        if new := [option for option in own if option not in described]:
            blocks.append(_option_list(new))
        if repeated := [f"`{option.usage.split()[0]}`" for option in own if option in described]:
            blocks.append(f"As above: {', '.join(repeated)}.")
        described.update(own)
    return "\n\n".join(blocks + _action_section())


def _options_of(command: Any) -> list[_Option]:
    options = []
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            usage = parameter.metavar
        else:
            flags = "/".join([parameter.opts[0], *parameter.secondary_opts])
            usage = f"{flags} {parameter.metavar or ''}".strip()
        options.append(_Option(usage, parameter.help))
    return options


def _option_list(options: list[_Option]) -> str:
    return _definitions((f"`{option.usage}`", option.help) for option in options)


def _action_section() -> list[str]:
    action = yaml.safe_load((DOCS.parent / "action.yml").read_text())
    inputs = []
    for name, spec in action["inputs"].items():
        default = f" (default `{spec['default']}`)" if spec["default"] else ""
        inputs.append((f"`{name}`{default}", spec["description"]))
    outputs = [(f"`{name}`", spec["description"]) for name, spec in action["outputs"].items()]
    return ["## The Action", "### Inputs", _definitions(inputs), "### Outputs", _definitions(outputs)]


# json.md

_JSON_INTRO = """\
With `--json`, stdout has one document, and progress goes to stderr. Every document has `"schema": 1`. Later
releases may add keys, and keep these. SHAs are full. What does not apply is `null` or `[]`, and bytes that
are not UTF-8 become U+FFFD.

Below, `<change>` stands for an object with `pr`, `commit` and `title`, where `commit` is on the source."""
_JSON_NOTES = {
    "plan": """\
`pick`, `drop`, `skip` and a finished `continue` give the same.

- `needs_person` shows which release and items cause exit code 1. If a release is `stale`, its work branch
  conflicts with the release branch: run `pick --rebuild`.
- `base` is the release's tip, and `tree` the result of every pick that goes in.
- `items` are in the order applied, after those of an open PR. Each has a [`status`](picking.md#statuses).
  `commit` is a PR's last commit, and `commits` are all of them.
- `needs` are verified prerequisites, and `suspects` are not. A `null` in `blobs` is a deleted file.
- A `waiting` item has a [`forecast`](picking.md#forecasts), `clean` or `conflict`, unless it cannot be tried.
- With `--verify`, a release's `verification` has `state`, `runs` and `output`.
- In `each` mode, `tree`, `work_branch` and `pull_request` are `null`: see `pull_requests` and `backport_pr`.
- `next_pick` is [the command for all conflicts](conflicts.md#one-command-for-all-conflicts), with what it
  `takes`, and what it `leaves` to a person.""",
    "resolve": "`abort` and an unfinished `continue` give the same. "
    "`state` is `open`, `aborted` or `planned`.",
    "ci": "A PR's `state` is `green`, `red` or `pending`; "
    "a check's is `passed`, `failed`, `running` or `missing`.",
    "audit": "[The kinds](history.md#audit) of finding. `about` is the change that the release already has.",
    "forward": "A release has the keys of [`plan`](#plan), and these. "
    "A merge also has a `proposal`, and `conflicts`: for each path its `path`, its `kind`, "
    "and the `rule` that settled it or `null`.",
    "prepare": "A release has the keys of [`plan`](#plan), and these. They show what this run changed.",
    "ready": "A `state` is `passed`, `failed`, `unknown` or `skipped`. "
    "With `already_tagged`, `checks` is empty.",
    "ship": "A release has the keys of [`ready`](#ready), and these.",
    "error": "With several releases or PRs, the one that failed has its own `error`.",
}
_VARYING_KEYS = (
    "worktree",
    "date",
    "content",
    "message",
    "hint",
    "diff",
    "changelog_diff",
    "detail",
    "fix",
    "url",
    "merged_at",
)  # differ from run to run
_SHA = re.compile(r'"[0-9a-f]{40}"')
# A list or object of up to four lines, with none inside it: its opening, its lines and its closing.
_SHORT_CONTAINER = re.compile(r"(\[|\{)\n((?: +[^\[\]{}\n]+\n){1,4}) +(\]|\})")


def json_page() -> str:
    blocks = ["# JSON", NOTICE, _JSON_INTRO]
    shown: dict[tuple[str, ...], str] = {}
    for name, document in _sample_documents().items():
        blocks.append(f"## `{name}`")
        if name in _JSON_NOTES:
            blocks.append(_JSON_NOTES[name])
        del document["schema"]
        text = json.dumps(_without_repeats(document, name, shown), indent=2)
        text = _SHA.sub('"<sha>"', text)
        text = re.sub(r"\b[0-9a-f]{10}\b", "<sha>", text)
        text = _SHORT_CONTAINER.sub(_on_one_line, text)
        blocks.append(f"```json\n{text}\n```")
    return "\n\n".join(blocks)


def _without_repeats(value: Any, section: str, shown: dict[tuple[str, ...], str], key: str = "") -> Any:
    """Name each object whose shape is known already. `shown` has the section of each key and shape."""
    if isinstance(value, list):
        return [_without_repeats(element, section, shown, key) for element in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["pr", "commit", "title"]:
        return "<change>"
    first_section = shown.setdefault((key, *value), section)
    if key and first_section != section:
        return f"<as in {first_section}>"
    return {name: _without_repeats(inner, section, shown, name) for name, inner in value.items()}


def _on_one_line(match: re.Match[str]) -> str:
    opening, lines, closing = match.groups()
    return opening + " ".join(map(str.strip, lines.splitlines())) + closing


def _merged(values: list[Any], key: str = "") -> Any:
    """One JSON value that has every key of these values. Each list is merged into one element."""
    given = [value for value in values if value is not None]
    if not given:
        return None
    if isinstance(given[0], dict):
        by_key: dict[str, list[Any]] = {}
        for value in given:
            for name, inner in value.items():
                by_key.setdefault(name, []).append(inner)
        return {name: _merged(inner, name) for name, inner in by_key.items()}
    if isinstance(given[0], list):
        elements = []
        for value in given:
            elements += value
        return [_merged(elements, key)] if elements else []
    return "..." if key in _VARYING_KEYS else given[0]


def _sample_documents() -> dict[str, Any]:
    """Run the commands on the demo's sample, and return one merged document for each section."""
    documents = {}

    def run(line: str, section: str = "") -> None:
        out = io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.chdir(clone),
        ):
            cli.run([*line.split(), "--json"])
        section = section or line.split()[0]
        printed = out.getvalue().replace(f" -C {clone}", "")  # a suggested command repeats it
        documents[section] = _merged([documents.get(section), json.loads(printed)])

    def keep_new_keys(section: str, beside: str) -> None:
        """For a command whose releases extend those of another."""
        [release] = documents[section]["releases"]
        [known] = documents[beside]["releases"]
        documents[section]["releases"] = [{key: release[key] for key in release if key not in known}]

    with tour.sealed(), tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "github.git"))
        sample.fill(project)
        project.land("Raise the time-out", {"net.py": "TIMEOUT = 9\nRETRIES = 3\n"}, labels=[])
        project.land("Use plugins", {"main.py": "import plugins\nplugins.PLUGINS.append(1)\n"})
        server = Server(project)
        clone = project.clone(Path(folder, "widget"))
        os.environ.update(server.environment(project.slug))

        run("plan --release 1.24")
        run("plan 7 --release 1.24")
        run("pick --release 1.24", "plan")
        run("resolve 4 --release 1.24")
        run("abort", "resolve")
        documents["resolve"]["item"] = "<an item, as in plan>"

        pull = project.pulls[max(project.pulls)]
        azure = Azure(project, {"GPU CI": ["FAILURE", "SUCCESS"]})
        azure.start(pull, "GPU CI")
        azure.finish()
        run("ci --release 1.24")

        project.merge(pull)
        sample.land_late_fix(project)
        run("plan --release 1.24")
        run("audit --release 1.24")
        run("suggest --release 1.24")
        run("dashboard --release 1.24")
        run("where 1")
        run("status")
        run("notes --release 1.24")
        run("ready --release 1.24")
        skips = " ".join(f"--skip {name}" for name in CHECK_NAMES)
        run(f"ship --release 1.24 {skips} --dry-run")
        keep_new_keys("ship", beside="ready")
        documents["ship"]["releases"][0]["notes"] = "..."
        run("cut 1.25 --dry-run")
        run("prepare --release 1.24 --dry-run")
        keep_new_keys("prepare", beside="plan")
        run("forward --release 1.24 --dry-run")
        keep_new_keys("forward", beside="plan")
        run("init --dry-run")
        run("doctor")
        run("plan --release 9", "error")
        server.stop()
        project.close_files()
    return documents


PAGES = {"config.md": config_page, "commands.md": commands_page, "json.md": json_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page() + "\n")
