"""The text of the files that `init` writes: the config, and the workflows."""

import json
import re
from collections.abc import Sequence
from importlib import metadata, resources

from backport.errors import UsageError
from backport.model import Json

WORKFLOWS = ("schedule", "merge", "comment", "audit")
ACTION_PLACEHOLDER = "OWNER/backport@v0.3.0"
_CHERRY_PICK_CONDITION = " || startsWith(github.event.comment.body, '/cherry-pick')"
_READ_ONLY_CI = "contents: read # `auto_merge` in the config needs write"
# A job with its comment, the keys that say when it runs, and the rest.
_JOB = (
    r"^(?P<comment>(?:  #.*\n)*)  {}:\n"
    r"(?P<when>(?:    (?:needs|if): .*\n(?:      .*\n)*)*)"
    r"(?P<rest>(?:    .*\n)*)"
)
# For each job that picks: its command, the name of the job that builds for it, and the inputs of that one.
_BUILD_JOBS = {
    "backport": ("pick", "verify", "command: plan\n          releases: all"),
    "steer": ("comment", "verify-steer", "command: comment"),
}
_ACTION_USED = re.compile(r"- uses: (?!actions/checkout@)(\S+)")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_PUSH_FILTER = 'branches: ["main"]'
_FILTER_CHARACTER = re.compile(r"[+!]")  # special in a branch filter, and allowed in a branch's name
_ACTION_REFERENCE = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*")
_GITHUB_URL = re.compile(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?$")


def workflow_files(names: Sequence[str], action: str | None) -> dict[str, str]:
    """The workflows that --workflow names, by path. `action` is where they find this Action."""
    chosen = _expand(names)
    if action and not _ACTION_REFERENCE.fullmatch(action):
        raise UsageError(f"--action {action} is not a reference to an action.", "Write OWNER/NAME@REF.")
    action = action or _installed_from() or ACTION_PLACEHOLDER
    files = {}
    for name in chosen:
        file_name = f"backport-{name}.yml"
        files[f".github/workflows/{file_name}"] = _template(file_name).replace(ACTION_PLACEHOLDER, action)
    return files


def for_source(workflow: str, source: str) -> str:
    """A workflow whose `push` trigger is for this source branch."""
    pattern = _FILTER_CHARACTER.sub(r"\\\g<0>", source)
    return workflow.replace(_PUSH_FILTER, f"branches: [{json.dumps(pattern, ensure_ascii=False)}]")


def without_cherry_pick(workflow: str) -> str:
    """A workflow that does not start for a `/cherry-pick` comment."""
    return workflow.replace(_CHERRY_PICK_CONDITION, "")


def with_auto_merge(workflow: str) -> str:
    """A workflow whose `ci` job may turn on auto-merge."""
    return workflow.replace(_READ_ONLY_CI, "contents: write # turn on auto-merge")


def with_verify(workflow: str) -> str:
    """A workflow that picks only what a job without a write token has built."""
    action = _ACTION_USED.search(workflow)
    for name, (command, builder, inputs) in _BUILD_JOBS.items():
        job = re.search(_JOB.format(name), workflow, re.M)
        if not job or not action:
            continue
        steps = _template("verify-job.txt").replace(ACTION_PLACEHOLDER, action[1]).replace("INPUTS", inputs)
        builds = f"${{{{ needs.{builder}.outputs.builds || '{{}}' }}}}"
        line = f"          command: {command}\n"
        rest = job["rest"].replace(line, f"{line}          verify: true\n          builds: {builds}\n")
        jobs = f"  {builder}:\n{job['when']}{steps}\n{job['comment']}  {name}:\n    needs: {builder}\n{rest}"
        workflow = workflow.replace(job[0], jobs)
    return workflow


def _template(file_name: str) -> str:
    return resources.files("backport.setup").joinpath("workflows", file_name).read_text("utf-8")


def config_text(settings: Json) -> str:
    """The settings as TOML. JSON spells these strings, booleans and lists in the same way."""
    return "\n\n".join(_tables("backport", settings)) + "\n"


def _tables(name: str, settings: Json) -> list[str]:
    """The text of a table, and of each table inside it."""
    lines = [f"[{name}]"]
    inner = []
    for key, value in settings.items():
        if isinstance(value, dict):
            inner += _tables(f"{name}.{key}", value)
        else:
            spelled = key if _BARE_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)
            lines.append(f"{spelled} = {json.dumps(value, ensure_ascii=False)}")
    if inner and len(lines) == 1 and name != "backport":
        return inner
    return ["\n".join(lines), *inner]


def _expand(names: Sequence[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        if name == "all":
            chosen += WORKFLOWS
        elif name in WORKFLOWS:
            chosen.append(name)
        elif name != "none":
            raise UsageError(
                f"There is no workflow {name}.", f"Choose from {', '.join(WORKFLOWS)}, all or none."
            )
    return chosen


def _installed_from() -> str | None:
    """`owner/name@commit`, if this copy was installed from GitHub."""
    try:
        origin = json.loads(metadata.distribution("backport-assistant").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    match = _GITHUB_URL.search(origin.get("url", ""))
    if not match or "vcs_info" not in origin:
        return None
    return f"{match[1]}@{origin['vcs_info']['commit_id']}"
