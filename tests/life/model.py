"""The fixes of a random project. Each has its own lines, so a tree shows whether it is there."""

from dataclasses import dataclass, field
from typing import NamedTuple

RELEASE = "rel-1.24"
SHARED = "shared.py"
SLOTS = 40


def shared_file():
    """Blocks of lines, far enough apart for git to merge changes to different blocks."""
    blocks = [
        f"def task_{slot}():\n    start_{slot}()\n    run_{slot}()\n    stop_{slot}()\n\n"
        for slot in range(SLOTS)
    ]
    return "".join(blocks)


class NewFile(NamedTuple):
    slot: int

    @property
    def path(self):
        return f"module_{self.slot}.py"

    def is_on(self, text):
        return text is not None

    def switch(self, text, on, note=""):
        return "".join(f"step_{self.slot}_{n}(){note}\n" for n in range(3)) if on else None


class ChangedLine(NamedTuple):
    slot: int
    path = SHARED

    def is_on(self, text):
        return f"run_{self.slot}(safely" in text

    def switch(self, text, on, note=""):
        start = f"    run_{self.slot}("
        new = f"{start}{f'safely_{self.slot}' if on else ''}){note}"
        return "\n".join(new if line.startswith(start) else line for line in text.split("\n"))


class AddedLine(NamedTuple):
    slot: int
    path = SHARED

    def is_on(self, text):
        return f"guard_{self.slot}(" in text

    def switch(self, text, on, note=""):
        lines = [line for line in text.split("\n") if f"guard_{self.slot}(" not in line]
        if on:
            lines.insert(lines.index(f"    start_{self.slot}()") + 1, f"    guard_{self.slot}(){note}")
        return "\n".join(lines)


@dataclass
class Fix:
    """A fix, and the source PRs that turned it on and off, oldest first."""

    slot: int
    parts: list
    pulls: list = field(default_factory=list)
    steered: bool = False  # a person has dropped, named, closed or undone one of them

    def states(self, world, revision):
        return {part.is_on(world.read(revision, part.path)) for part in self.parts}

    def turns_on(self, number):
        return [pull.number for pull in self.pulls].index(number) % 2 == 0

    def files(self, read, on, parts=None, note=""):
        """The files that turn it on or off. `read` gives a path's text."""
        return {part.path: part.switch(read(part.path), on, note) for part in parts or self.parts}
