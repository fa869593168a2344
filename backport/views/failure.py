"""A release that could not be looked at, among others that could."""

from backport.render.terminal import style, text
from backport.workspace.targets import Target


def failure(target: Target) -> str:
    heading = style(text(f"Release {target.release}"), "bold")
    if not target.error:
        return f"{heading} has no branch yet."
    return f"{heading}: {style('error:', 'red')} {text(target.error.message)} {text(target.error.hint)}"
