"""The text of `ci`."""

from backport.ci.report import Check, CiReport, PullReport
from backport.views.text.terminal import count, style, table, text

_COLOURS = {"passed": "green", "green": "green", "failed": "red", "red": "red", "missing": "yellow"}


def show(report: CiReport) -> str:
    if not report.pulls:
        return "No backport pull request is open."
    parts = [_pull(pull, report.dry_run) for pull in report.pulls]
    if report.timed_out:
        parts.append("The time is up. Running the command again goes on from here.")
    return "\n\n".join(parts)


def headline(report: PullReport) -> str:
    counted = [check for check in report.checks if check.counts]
    passed = sum(check.state == "passed" for check in counted)
    pull = report.pull
    tally = f"{passed} of {count(len(counted), 'check')} passed on {pull.head_sha[:10]}"
    closed = "" if pull.state == "OPEN" else f" ({pull.state.lower()})"
    return (
        f"{style(f'#{pull.number}', 'bold')} {text(pull.title, 60)}{closed}: {_state(report.state)}, {tally}"
    )


def _pull(report: PullReport, dry_run: bool) -> str:
    lines = [headline(report)]
    if report.checks:
        lines.append(
            table(("Check", "State", "Attempts", "Provider", "Note", "Link"), [*map(_row, report.checks)])
        )
    verb = "Would trigger" if dry_run else "Triggered"
    lines += [f"{verb} {text(trigger.provider)}: {text(trigger.text)}" for trigger in report.triggered]
    lines += map(text, report.notes)
    if report.pull.merging:
        lines.append("Auto-merge is on: GitHub merges once the checks and reviews that it requires pass.")
    if error := report.error:
        lines.append(f"{style('error:', 'red')} {text(error.message)}")
        lines.append(f"{style('hint:', 'cyan')} {text(error.hint)}")
    return "\n".join(lines)


def _row(check: Check) -> list[str]:
    remarks = {
        "flaky: failed, then passed": check.flaky,
        "fails on the release branch too": check.fails_on_base,
        "optional": not check.counts,
    }
    notes = [remark for remark, applies in remarks.items() if applies] + [check.note] * bool(check.note)
    name = (
        f"{check.pipeline} / {check.name}" if check.workflow and check.name != check.pipeline else check.name
    )
    provider = text(check.provider or "-")
    return [
        text(name, 70),
        _state(check.state),
        str(len(check.runs)),
        provider,
        "; ".join(notes),
        text(check.url),
    ]


def _state(state: str) -> str:
    return style(state, _COLOURS.get(state, "cyan"))
