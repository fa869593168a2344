"""The GitHub Action. `action.yml` installs the package and runs `python -m backport.action`.

The inputs arrive as environment variables, and become one command. Its report becomes the step's outputs,
the job summary and annotations.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from backport import cli
from backport.cli.output import Outcome, fail
from backport.cli.reports import merges
from backport.cli.reports.parts import details, remark, shown_status, verification_lines
from backport.cli.reports.picks import next_lines
from backport.credentials import ENTERPRISE_VARIABLES, keep_tokens_secret
from backport.errors import BackportError, Exit, UsageError, excerpt, hide_secrets
from backport.git import trust_checkout
from backport.model import Json, Report
from backport.picking.report import PickReport, ReleaseReport
from backport.text import markdown, terminal
from backport.text.other_formats import document, valid
from backport.text.terminal import WIDTH

COMMANDS = (
    "pick",
    "plan",
    "drop",
    "forward",
    "ci",
    "audit",
    "notes",
    "status",
    "where",
    "doctor",
    "comment",
    "suggest",
    "dashboard",
    "cut",
    "prepare",
    "ready",
    "ship",
)
_COMMANDS_WITH_MODE = ("pick", "plan", "drop")
_RELEASE = re.compile(r"[^\s,;]+")  # one of a list with spaces, commas or semicolons between
_COMMITTER = re.compile(r"(?P<name>[^<>]+?) *<(?P<email>[^<>]+)>")

SUMMARY_LIMIT = 1_000_000  # bytes; GitHub accepts 1 MiB from a step
OUTPUT_LIMIT = 400_000  # characters; a job's outputs hold 1 MB, counted in UTF-16
_COUNTED_STATUSES = {  # by the name of the output
    "clean": "clean",
    "queued": "queued",
    "present": "present",
    "conflicts": "conflict",
    "broken": "broken",
    "skipped": "skipped",
    "waiting": "waiting",
}


def run() -> int:
    """Run the command, write the step's outputs and summary, and return the step's exit code."""
    arguments = []
    try:
        fail_on_conflict = _boolean_input("fail-on-conflict")
        _set_committer()
        _prefer_token_input()
        trust_checkout(Path.cwd())  # in a container job, another user owns it
        arguments = _arguments()
        result = cli.execute(arguments)
    except BackportError as error:
        fail(error, as_json="--json" in arguments)
        _write_failure(error)
        return error.code
    if not isinstance(result, Outcome):
        return result
    _write_results(result)
    return _exit_code(result.report, fail_on_conflict)


def _exit_code(report: Report, fail_on_conflict: bool) -> Exit:
    """Running checks do not fail the step, and conflicts and broken picks fail it only on request."""
    if report.exit_code == Exit.PENDING:
        return Exit.DONE
    if isinstance(report, PickReport) and not fail_on_conflict:
        has_error = any(each.error and each.error.code != Exit.PENDING for each in report.releases)
        if not has_error and not any(map(_leaves_failing_branch, report.releases)):
            return Exit.DONE
    return report.exit_code


def _leaves_failing_branch(release: ReleaseReport) -> bool:
    """Whether the verify command fails for another reason than picks that were left out."""
    has_failed_elsewhere = release.verification is not None and release.verification.output is not None
    return has_failed_elsewhere or any(
        item.verification and item.status == "queued" for item in release.items
    )


def _input(name: str) -> str:
    variable = "INPUT_" + name.upper().replace("-", "_")
    return os.environ.get(variable, "").strip()


def _boolean_input(name: str) -> bool:
    value = _input(name).lower() or "false"
    if value not in ("true", "false"):
        raise UsageError(f"The input `{name}` is {value}.", "Use true or false.")
    return value == "true"


def _arguments() -> list[str]:
    """The command line that the inputs describe."""
    command = _input("command") or "pick"
    if command not in COMMANDS:
        hint = f"Use one of {', '.join(COMMANDS)}; options go in `args`."
        raise UsageError(f"The input `command` is {command}.", hint)
    arguments = [command]
    releases = _RELEASE.findall(_input("releases"))
    if command == "cut":  # it takes the version as an argument
        arguments += releases
    elif releases == ["all"]:
        arguments.append("--all-releases")
    else:
        arguments += [f"--release={release}" for release in releases]
    mode = _input("mode")
    if mode and command in _COMMANDS_WITH_MODE:
        arguments.append(f"--mode={mode}")
    arguments += _verify_arguments(command)
    try:
        arguments += shlex.split(_input("args"))
    except ValueError as error:
        raise UsageError(f"The input `args` cannot be read: {error}.", "Check its quotes.") from None
    return arguments


def _verify_arguments(command: str) -> list[str]:
    arguments = []
    if _input("verify-command"):
        arguments.append(f"--verify-command={_input('verify-command')}")
    if _boolean_input("verify"):
        arguments.append("--verify")
    saves_builds = _boolean_input("save-builds")
    if saves_builds:
        arguments.append(f"--save-builds={_builds_file()}")
    if _input("builds"):
        _builds_file().write_text(_input("builds"), "utf-8")
        arguments.append(f"--use-builds={_builds_file()}")
    if arguments and command not in ("pick", "plan", "comment"):
        hint = "Give these inputs only to pick, plan or comment."
        raise UsageError(f"The command `{command}` cannot verify.", hint)
    only_reads = command == "plan" or (command == "comment" and saves_builds)
    if arguments and not only_reads and not _input("builds"):
        raise UsageError(
            "The input `builds` is empty, and a build in this job could reach the token that pushes.",
            "Build in a job that can only read, and pass on its output `builds`. "
            "`backport init` writes such a workflow if the config has a verify command.",
        )
    return arguments


def _builds_file() -> Path:
    return Path(os.environ.get("RUNNER_TEMP") or tempfile.gettempdir(), f"backport-builds-{os.getpid()}.json")


def _prefer_token_input() -> None:
    """The input `token` arrives as GITHUB_TOKEN. Any other token in the job's environment would win."""
    keep_tokens_secret()
    if os.environ.get("GITHUB_TOKEN"):
        for name in ("GH_TOKEN", *ENTERPRISE_VARIABLES):
            os.environ.pop(name, None)


def _set_committer() -> None:
    committer = _input("committer")
    if not committer:
        return
    match = _COMMITTER.fullmatch(committer)
    if not match:
        raise UsageError(f"The input `committer` is {committer}.", "Write it as: Name <address@example.com>")
    os.environ.update(GIT_COMMITTER_NAME=match["name"], GIT_COMMITTER_EMAIL=match["email"])


def _write_results(outcome: Outcome) -> None:
    """Write the results of a command that gave a report."""
    report = outcome.report
    picked = _count_picked(report) if isinstance(report, PickReport) else 0
    _write_outputs(report.to_json(), report.exit_code, picked)
    if not isinstance(report, PickReport) or report.request.takes_nothing:
        _write_summary(_code_block(outcome.view(report)))
        return
    for release in report.releases:
        _annotate_release(release)
    sections = [_release_summary(report, release) for release in report.releases]
    _write_summary("\n\n".join(sections) or "No label names a release.")


def _write_failure(error: BackportError) -> None:
    """Write the results of a command that failed."""
    _write_outputs({"error": error.to_json()}, error.code, picked=0)
    _annotate("error", f"{error.message} {error.hint}")
    explanation = terminal.lines(f"{error.message}\n{error.hint}")
    _write_summary(f"### backport failed\n\n{_code_block(explanation)}")


# Outputs


def _count_picked(report: PickReport) -> int:
    """How many changes this run put in a pull request, or on a local branch if it does not push."""
    if not report.published or report.options.dry_run:
        return 0
    is_local = report.options.offline or report.request.no_push
    picked = 0
    for release in report.releases:
        clean = [item for item in release.items if item.status == "clean"]
        if not is_local:
            picked += len([item for item in clean if item.backport_pr])
        elif not release.error:
            picked += len(clean)
    return picked


def _write_outputs(content: Json, code: Exit, picked: int) -> None:
    """Write the outputs that action.yml declares. Most come from the JSON, so they fit every command."""
    releases = [release for release in content.get("releases", []) if isinstance(release, dict)]
    pulls = list(content.get("pull_requests", []))
    statuses: Counter[str] = Counter()
    findings = 0
    for release in releases:
        pulls += release.get("pull_requests", [])
        statuses.update(item["status"] for item in release.get("items", []))
        statuses["conflict"] += sum(not path["rule"] for path in release.get("conflicts", []))
        findings += len(release.get("findings", []))
    report = hide_secrets(document(content, indent=None))

    outputs: dict[str, object] = {"pull-requests": json.dumps([pull["number"] for pull in pulls])}
    outputs["picked"] = picked
    for name, status in _COUNTED_STATUSES.items():
        outputs[name] = statuses[status]
    outputs["findings"] = findings
    outputs["exit-code"] = int(code)
    outputs["report"] = report if len(report) <= OUTPUT_LIMIT else ""
    outputs["report-file"] = _save_report(report)
    has_builds = _input("save-builds").lower() == "true" and _builds_file().exists()
    outputs["builds"] = _builds_file().read_text("utf-8") if has_builds else ""
    # No value has a line end, so none needs GitHub's multi-line syntax.
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _save_report(report: str) -> str:
    """Save the JSON to a new file, and return its path."""
    descriptor, path = tempfile.mkstemp(".json", "backport-report-", os.environ.get("RUNNER_TEMP"))
    with open(descriptor, "w") as file:
        file.write(report)
    return path


def _append(variable: str, text: str) -> None:
    """Append to the file that an environment variable names, if it is set."""
    path = os.environ.get(variable)
    if path:
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)


# The job summary


def _write_summary(text: str) -> None:
    data = valid(hide_secrets(text)).encode()
    if len(data) > SUMMARY_LIMIT:
        whole_lines = data[:SUMMARY_LIMIT].rpartition(b"\n")[0]
        data = whole_lines + b"\n\nThe rest is in the log."
    _append("GITHUB_STEP_SUMMARY", data.decode() + "\n")


def _release_summary(report: PickReport, release: ReleaseReport) -> str:
    blocks = [f"### Release {markdown.text(release.release)}"]
    blocks += [f"Pull request: <{pull.url}>" for pull in release.pull_requests]
    lines = []
    if release.forward and release.forward.method == "merge":
        blocks.append(
            f"Into {markdown.code(release.forward.into)}: {merges.outcome(release, release.forward)}."
        )
        lines += merges.path_lines(release.forward, verbose=False)
    else:
        blocks.append(_item_table(release) if release.items else "No changes are requested.")
    for item in release.items:
        lines += details(item)
    lines += map(terminal.text, release.notices)
    if release.verification:
        lines += verification_lines(release.verification)
    if release.error:
        lines += [terminal.text(release.error.message), terminal.text(release.error.hint)]
    else:
        lines += next_lines(report, release)
    blocks.append(_code_block("\n".join(lines)))
    return "\n\n".join(blocks)


def _item_table(release: ReleaseReport) -> str:
    rows = []
    for item in release.items:
        title = markdown.text(item.title, WIDTH)
        why = markdown.text(remark(item), WIDTH)
        rows.append([shown_status(item), item.name, title, why])
    return markdown.table(["Status", "Change", "Title", "Why"], rows)


def _code_block(text: str) -> str:
    """An indented code block. Unlike a fenced one, nothing inside can end it."""
    lines = terminal.unstyled(text).replace("\r", "").split("\n")
    return "\n".join(f"    {line}" for line in lines)


# Annotations


def _annotate_release(release: ReleaseReport) -> None:
    if release.error:
        _annotate("error", f"{release.release}: {release.error.message} {release.error.hint}")
    for notice in release.notices:
        _annotate("warning", notice)
    if release.forward and release.forward.unsettled:
        paths = terminal.short_list([each.path for each in release.forward.unsettled])
        _annotate(
            "warning", f"The merge of {release.branch} into {release.forward.into} needs a person: {paths}"
        )
    for item in release.items:
        if item.status == "conflict" or item.needs_person:
            reason = f"{item.status}, {remark(item)}"
            _annotate("warning", f"{item.name} needs a person for {release.release}: {reason}")


def _annotate(level: str, message: str) -> None:
    """Print the workflow command that shows a message on the run's page."""
    line = terminal.text(excerpt(message)).replace("%", "%25")
    print(f"::{level} title=backport::{line}".encode("ascii", "replace").decode())


if __name__ == "__main__":
    cli.exit_on_sigterm()
    sys.exit(run())
