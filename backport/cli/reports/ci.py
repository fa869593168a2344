"""The text of `ci`: a table of checks for each pull request."""

from backport.ci.report import Check, CiReport, PullReport
from backport.cli.reports.parts import error_lines
from backport.text.layout import MAX_UNFOLDED, fitted_table, fitted_title, wrapped
from backport.text.terminal import count, link, style, text

_COLOURS = {"passed": "green", "green": "green", "failed": "red", "red": "red", "missing": "yellow"}
_COLUMNS = ("Check", "State", "Attempts", "Provider", "Note", "Link")


def show(report: CiReport, *, verbose: bool = False) -> str:
    if not report.pulls:
        return "No backport pull request is open."
    blocks = [_pull_block(pull, dry_run=report.dry_run, verbose=verbose) for pull in report.pulls]
    if report.timed_out:
        blocks.append("Timed out. Run the command again to continue from here.")
    return "\n\n".join(blocks)


def headline(report: PullReport) -> str:
    """One line with a pull request's state, and how many of its checks passed."""
    pull = report.pull
    number = link(style(f"#{pull.number}", "bold"), pull.url)
    state = "" if pull.state == "OPEN" else f" ({pull.state.lower()})"
    required = [check for check in report.checks if check.counts]
    passed = sum(check.state == "passed" for check in required)
    tally = f"{passed} of {count(len(required), 'check')} passed on {pull.head_sha[:10]}"
    verdict = f"{state}: {style(report.state, _colour(report.state))}, {tally}"
    title = fitted_title(text(pull.title), beside=f"{number} {verdict}")
    return f"{number} {title}{verdict}"


def _pull_block(report: PullReport, *, dry_run: bool, verbose: bool) -> str:
    lines = [headline(report)]
    listed = [check for check in report.checks if _needs_attention(check)]
    passed = [check for check in report.checks if not _needs_attention(check)]
    if verbose or len(passed) <= MAX_UNFOLDED:
        listed += passed
    if listed:
        rows = [_row(check, report.checks) for check in listed]
        lines.append(fitted_table(_COLUMNS, rows, cut="Check", wrap="Note", optional=("Link", "Provider")))
    if len(listed) < len(report.checks):
        lines.append(f"Not listed: {len(passed)} passed. --verbose lists all.")
    verb = "Would trigger" if dry_run else "Triggered"
    for trigger in report.triggered:
        lines.append(f"{verb} {text(trigger.provider)}: {text(trigger.text)}")
    lines += [wrapped(text(note)) for note in report.notes]
    if report.pull.merging:
        lines.append("Auto-merge is on: GitHub merges when the required checks and reviews pass.")
    if report.error:
        lines += error_lines(report.error)
    return "\n".join(lines)


def _needs_attention(check: Check) -> bool:
    return check.state != "passed" or check.flaky


def _row(check: Check, all_checks: list[Check]) -> list[str]:
    name = check.name
    if check.workflow and check.name != check.pipeline:
        name = f"{check.pipeline} / {check.name}"
    elif check.poster and any(other is not check and other.name == name for other in all_checks):
        name = f"{name} [{check.poster}]"
    state = style(link(check.state, check.url), _colour(check.state))  # tabulate miscounts a colour in a link
    return [
        text(name),
        state,
        str(len(check.runs)),
        text(check.provider or "-"),
        text("; ".join(_notes(check))),
        text(check.url),
    ]


def _notes(check: Check) -> list[str]:
    notes = []
    if check.skipped:
        notes.append("skipped")
    if check.flaky:
        notes.append("flaky: failed, then passed")
    if check.fails_on_base:
        notes.append("fails on the release branch too")
    if not check.counts:
        notes.append("optional")
    if check.note:
        notes.append(check.note)
    return notes


def _colour(state: str) -> str:
    return _COLOURS.get(state, "cyan")
