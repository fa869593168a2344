"""The text of `demo`, `init`, `doctor`, `smoke-test` and `comment`."""

from typing import TYPE_CHECKING

from backport.cli.reports.parts import next_line
from backport.text.layout import fitted_table, wrapped
from backport.text.terminal import lines, style, text

if TYPE_CHECKING:  # so that one of these commands does not load the others
    from backport.commands.comment import CommentReport
    from backport.commands.demo import DemoReport
    from backport.commands.init import InitReport
    from backport.commands.smoke import SmokeTestReport
    from backport.setup.checks import CheckList

_COLOURS = {"passed": "green", "warning": "yellow", "failed": "red"}


def show_demo(report: "DemoReport") -> str:
    output = [""]
    if report.directory:
        output.append(f"The sample is in {text(report.directory / 'widget')}.")
    if not report.is_complete:
        output.append("`backport demo --all` goes on to the audit, the notes and the tag.")
    output.append(next_line("in a clone of your own project, run `backport init --dry-run`."))
    return "\n".join(output)


def show_comment(report: "CommentReport") -> str:
    output = []
    if report.labels:
        output.append(f"Labelled: {text(', '.join(report.labels))}")
    if report.answer:
        output.append(f"Answered: {text(report.answer)}")
    return "\n".join(output) or "The comment is not a /backport command, or has been answered."


def show_init(report: "InitReport", *, verbose: bool = False) -> str:
    output = [wrapped(text(notice), "  ") for notice in report.notices]
    output += [f"Kept {text(path)}, which exists." for path in report.kept]
    for path, content in report.files.items():
        if report.dry_run and not verbose and path.startswith(".github/workflows/"):
            output += ["", f"Would write {path}. --verbose shows it."]
        elif report.dry_run:
            output += ["", style(f"Would write {path}:", "bold")]
            output += [f"    {line}".rstrip() for line in lines(content).splitlines()]
        else:
            output.append(f"Wrote {path}.")
    output += ["", next_line(report.next_command)]
    return "\n".join(output)


def show_smoke_test(report: "SmokeTestReport") -> str:
    if report.writes:
        return "\n".join(f"Would {write}." for write in report.writes)
    return show_doctor(report)


def show_doctor(report: "CheckList") -> str:
    rows = []
    for check in report.checks:
        rows.append([style(check.state, _COLOURS[check.state]), check.name, text(check.message)])
        if check.fix:
            rows.append(["", "fix", text(check.fix)])
    return fitted_table(["State", "Check", "Result"], rows, wrap="Result")
