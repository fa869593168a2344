"""The reports of `demo`, `init`, `doctor` and `comment`."""

from typing import TYPE_CHECKING

from backport.views.text.terminal import lines, style, text

if TYPE_CHECKING:
    from backport.commands.comment import CommentReport
    from backport.commands.demo import DemoReport
    from backport.commands.init import InitReport
    from backport.setup.checkup import Checkup


def show_demo(report: "DemoReport") -> str:
    kept = f"The sample is in {text(report.directory / 'widget')}.\n" if report.directory else ""
    return f"\n{kept}{style('Next:', 'bold')} in a clone of your own project, run `backport init --dry-run`."


def show_comment(report: "CommentReport") -> str:
    if report.labels:
        return f"Labelled: {text(', '.join(report.labels))}"
    return f"Refused: {text(report.answer)}" if report.answer else "The comment is no /backport command."


def show_init(report: "InitReport") -> str:
    said = [*map(text, report.notices), *(f"Kept {text(path)}, which exists." for path in report.kept)]
    for path, content in report.files.items():
        shown = [f"    {line}".rstrip() for line in lines(content).splitlines()]
        said += ["", style(f"Would write {path}:", "bold"), *shown] if report.dry_run else [f"Wrote {path}."]
    return "\n".join(
        [*said, "", f"{style('Next:', 'bold')} backport {'init' if report.dry_run else 'doctor'}"]
    )


def show_doctor(report: "Checkup") -> str:
    colours, said = {"passed": "green", "warning": "yellow", "failed": "red"}, []
    for check in report.checks:
        said.append(
            f"{style(check.state.ljust(8), colours[check.state])} {check.name:9} {text(check.message)}"
        )
        said += [f"{'':8} {'fix':9} {text(check.fix)}"] * bool(check.fix)
    return "\n".join(said)
