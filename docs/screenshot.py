"""Draws docs/terminal.svg: real commands on the demo's sample, run in a pseudo-terminal. Not for Windows.

python docs/screenshot.py
"""

import contextlib
import io
import os
import pty
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from backport.demo import sample, tour
from backport.demo.project import Project
from backport.demo.server import StandIn
from backport.text.terminal import style, without_links

COMMANDS = ("plan --release 1.24", "pick --release 1.24 --prerequisites-for 4")
COLUMNS = 90
# Rich's own template would load a font from another site.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; white-space: pre; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def run_in_terminal(line: str, clone: Path, env: dict[str, str]) -> str:
    """What a command prints to a terminal, with its colours."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "backport", *line.split()]
    output = b""
    with subprocess.Popen(command, cwd=clone, env=env, stdout=terminal, stderr=subprocess.DEVNULL):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
            while data := os.read(screen, 4096):
                output += data
    os.close(screen)
    return without_links(output.decode()).replace("\r\n", "\n")


def record() -> str:
    """The commands, each with its output."""
    with tour.sealed(), tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "github.git"))
        sample.fill(project)
        server = StandIn(project)
        clone = project.clone(Path(folder, "widget"))
        env = {**os.environ, **server.environment(project.slug), "COLUMNS": str(COLUMNS), "TERM": "xterm"}
        env.pop("NO_COLOR", None)
        runs = [
            f"{style(f'$ backport {line}', 'bold')}\n{run_in_terminal(line, clone, env)}" for line in COMMANDS
        ]
        server.stop()
        project.close_files()
    return "\n".join(runs).rstrip("\n")


def draw(session: str) -> str:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(session))
    return console.export_svg(title="", code_format=_TEMPLATE, unique_id="terminal")


if __name__ == "__main__":
    Path(__file__).with_name("terminal.svg").write_text(draw(record()), encoding="utf-8")
