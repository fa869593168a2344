"""What the Action leaves behind: outputs, the job summary and annotations."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from typing import Any

from backport.errors import BackportError, Exit, hide_secrets
from backport.model import Json, Report
from backport.picking.report import PickReport, ReleaseReport
from backport.views.reports import picks
from backport.views.text import markdown, terminal
from backport.views.text.document import document, valid

SUMMARY_LIMIT = 1_000_000  # bytes; GitHub takes 1 MiB from a step
OUTPUT_LIMIT = 400_000  # characters; a job's outputs hold 1 MB, counted in UTF-16
_COUNTS = {
    "picked": "clean",
    "queued": "queued",
    "present": "present",
    "conflicts": "conflict",
    "skipped": "skipped",
    "waiting": "waiting",
}


def write(report: Report, view: Callable[[Any], str]) -> None:
    _outputs(report.to_json(), report.exit_code)
    if not isinstance(report, PickReport):
        return _summary(_block(view(report)))
    for release in report.releases:
        if release.error:
            _annotate("error", f"{release.release}: {release.error.message} {release.error.hint}")
        for notice in release.notices:
            _annotate("warning", notice)
        for item in (item for item in release.items if item.status == "conflict" or item.needs_person):
            _annotate(
                "warning",
                f"{item.name} needs a person for {release.release}: {item.status}, {picks.remark(item)}",
            )
    return _summary(
        "\n\n".join(_release(report, release) for release in report.releases)
        or "No label asks for a release."
    )


def write_failure(error: BackportError) -> None:
    _outputs({"error": error.to_json()}, error.code)
    _annotate("error", f"{error.message} {error.hint}")
    _summary("### backport failed\n\n" + _block(terminal.lines(f"{error.message}\n{error.hint}")))


def _release(report: PickReport, release: ReleaseReport) -> str:
    rows = [
        [item.status, item.name, markdown.text(item.title, 200), markdown.text(picks.remark(item), 300)]
        for item in release.items
    ]
    said = [line for item in release.items for line in picks.details(item)] + list(
        map(terminal.text, release.notices)
    )
    if release.error:
        said += [terminal.text(release.error.message), terminal.text(release.error.hint)]
    elif release.branch:
        said.append(f"Next: {picks.next_command(report, release)}")
    blocks = [
        f"### Release {markdown.text(release.release)}",
        *(f"Pull request: <{pull.url}>" for pull in release.pull_requests),
        markdown.table(["Status", "Change", "Title", "Why"], rows) if rows else "Nothing is asked for.",
        _block("\n".join(said)),
    ]
    return "\n\n".join(blocks)


def _block(text: str) -> str:
    """Indented code, which nothing inside can end."""
    return "\n".join(f"    {line}" for line in terminal.unstyled(text).replace("\r", "").split("\n"))


def _outputs(content: Json, code: Exit) -> None:
    releases = content.get("releases", [])
    releases = [release for release in releases if isinstance(release, dict)]
    statuses = Counter(item["status"] for release in releases for item in release.get("items", []))
    numbers = [pull["number"] for holder in (content, *releases) for pull in holder.get("pull_requests", [])]
    text = hide_secrets(document(content, indent=None))
    descriptor, path = tempfile.mkstemp(".json", "backport-report-", os.environ.get("RUNNER_TEMP"))
    with open(descriptor, "w") as file:
        file.write(text)
    values = {
        "pull-requests": json.dumps(numbers),
        **{name: statuses[status] for name, status in _COUNTS.items()},
        "findings": sum(len(release.get("findings", [])) for release in releases),
        "exit-code": int(code),
        "report": text if len(text) <= OUTPUT_LIMIT else "",
        "report-file": path,
    }
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))  # one line each


def _summary(text: str) -> None:
    data = valid(hide_secrets(text)).encode()
    if len(data) > SUMMARY_LIMIT:
        data = data[:SUMMARY_LIMIT].rpartition(b"\n")[0] + b"\n\nThe rest is in the log."
    _append("GITHUB_STEP_SUMMARY", data.decode() + "\n")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)


def _annotate(level: str, message: str) -> None:
    line = terminal.text(hide_secrets(message), 1000).replace("%", "%25")
    print(f"::{level} title=backport::{line}".encode("ascii", "replace").decode())
