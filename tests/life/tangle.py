"""A random project whose changes replace, move and overlap each other.

Each change writes lines with its own number, so a tree shows what a branch has. Every pull request is merged
by one `method`, and no random choice depends on it.
"""

import shlex
from dataclasses import dataclass

from world import rows

from life.model import RELEASE
from life.steps import LABEL, OPTIONS

FILES = ("parser.py", "reader.py", "hotfixes.py")
TASKS = 3


@dataclass
class Change:
    """A source PR, with the files before and after it."""

    number: int
    before: dict
    after: dict
    reverts: int | None = None


def _lines(files):
    return {(path, line) for path, text in files.items() for line in text.split("\n")}


def _start(path):
    name = path.removesuffix(".py")
    steps = [
        [f"def {name}_{task}():", *(f"    {name}_{task}_{n}()" for n in range(3))] for task in range(TASKS)
    ]
    return "".join(f"{line}\n" for task in steps for line in task)


class Tangle:
    def __init__(self, world, random, method):
        self.world = world
        self.random = random
        self.method = method
        self.changes = {}
        self.rounds = []  # those that the release has: its files before each, and the PRs in each
        self.moved = set()
        self.early_move = 0  # the last move that was picked without the lines that it moves
        self.count = 0
        world.commit("main", "Add the tasks", {path: _start(path) for path in FILES})
        world.labels.append(LABEL)
        world.branch(RELEASE)

    def files(self, branch, paths=FILES[:2]):
        return {path: self.world.read(branch, path) for path in paths}

    def fixes(self, branch):
        """The lines that changes have written, and that a branch has."""
        return {
            line
            for text in self.files(branch, FILES).values()
            for line in text.split("\n")
            if "fix" in line and "(data" in line
        }

    @property
    def picked(self):
        return {number for _, numbers in self.rounds for number in numbers}

    # On the source branch

    def add(self):
        """New lines, often right next to those of another change."""
        files = self.files("main")
        path = self.random.choice(sorted(files))
        return self._land("Guard", files | {path: self._insert(files[path], self._new_lines())})

    def replace(self):
        path, lines = self._earlier_lines()
        return bool(lines) and self._land("Tighten", self._edit(path, lines, self._new_lines()))

    def overlap(self):
        """Rewrite one line of an earlier change, and say that it was wrong."""
        path, lines = self._earlier_lines()
        if not lines:
            return False
        cause = max(
            number
            for number, each in self.changes.items()
            if lines[0] not in each.before[path] and lines[0] in each.after[path]
        )
        files = self._edit(path, lines[:1], self._new_lines())
        return self._land("Fix", files, f"This fixes a regression from #{cause}.")

    def move(self):
        path, lines = self._earlier_lines()
        if not lines or lines[0] in self.moved:  # to move lines back may or may not be a revert
            return False
        self.moved.update(lines)
        files = self._edit(path, lines, [])
        [other] = files.keys() - {path}
        return self._land("Relocate", files | {other: self._insert(files[other], lines)})

    def revert(self):
        last = self.changes.get(max(self.changes, default=0))
        if not last or last.reverts:
            return False
        title = self.world.pulls[last.number].title
        body = f"Reverts acme/widget#{last.number}"
        return self._land(f'Revert "{title}"', last.before, body, reverts=last.number)

    def _new_lines(self):
        self.count += 1
        return [f"    fix_{self.count}_{word}(data)\n" for word in ("check", "guard", "log")]

    def _earlier_lines(self):
        """The lines that the source still has of one change."""
        number = self.random.randint(max(self.count - 3, 0), self.count)
        for path, text in self.files("main").items():
            lines = [line for line in text.splitlines(keepends=True) if f" fix_{number}_" in line]
            if lines:
                return path, lines
        return None, []

    def _insert(self, text, new):
        lines = text.splitlines(keepends=True)
        place = self.random.randint(1, len(lines))
        return "".join([*lines[:place], *new, *lines[place:]])

    def _edit(self, path, old, new):
        files = self.files("main")
        text = files[path].replace(old[0], "".join(new))
        for line in old[1:]:
            text = text.replace(line, "")
        return files | {path: text}

    def _land(self, verb, after, body="", reverts=None):
        before = self.files("main")
        title = verb if reverts else f"{verb} the input, step {len(self.changes)}"
        labels = [LABEL] if self.random.random() < 0.8 else []
        changed = {path: text for path, text in after.items() if text != before[path]}
        commits = [changed]
        if self.random.random() < 0.5:
            commits = [{f"tests/test_{len(self.changes)}.py": f"assert {len(self.changes)} >= 0\n"}] * (
                not reverts
            ) + commits
        pull = self.world.land(title, *commits, method=self.method, labels=labels, body=body)
        self.changes[pull.number] = Change(pull.number, before, after, reverts)
        return f"#{pull.number} {title} {body} {labels} {len(commits)}"

    # On the release branch

    def ship(self):
        """Pick, and merge the pull request."""
        flags = ["--with-prerequisites"] * self.random.randrange(2)
        statuses = self.world.pick(*flags, code=None)
        self.merge_open()
        return statuses

    def back_out(self):
        """Take the last round out by hand, in one commit that names none of it."""
        if not self.rounds:
            return False
        before, numbers = self.rounds.pop()
        if before == self.files(RELEASE):
            self.rounds.append((before, numbers))
            return False
        self.world.commit(RELEASE, "Leave the input handling as it was", before, "grace")
        return numbers

    def hotfix(self):
        """A fix that only the release has."""
        text = self._insert(self.world.read(RELEASE, FILES[2]), self._new_lines())
        return (
            self.world.commit(RELEASE, f"Fix crash {self.count} at start", {FILES[2]: text}, "grace")
            and self.count
        )

    def _merge_forward_ports(self):
        """The stand-in cannot rebase a merge commit."""
        for pull in self.world.backports("main"):
            has_merge = any(commit.is_merge for commit in self.world.commits(pull))
            self.world.merge(pull, "squash" if has_merge and self.method == "rebase" else self.method)

    def merge_open(self):
        self._merge_forward_ports()
        for pull in self.world.backports():
            self.rounds.append((self.files(RELEASE), {int(row[1][1:]) for row in rows(pull) if row[1]}))
            self.world.merge(pull, self.method)
            self._note_early_moves(*self.rounds[-1])

    def _note_early_moves(self, files, numbers):
        """Such a move brings the lines of earlier changes. The methods must agree on those, and no more."""
        lines = _lines(files)
        for number in sorted(numbers & self.changes.keys()):
            change = self.changes[number]
            added = _lines(change.after) - _lines(change.before)
            removed = _lines(change.before) - _lines(change.after)
            is_move = {line for _, line in added} == {line for _, line in removed}
            if is_move and not removed <= lines:
                self.early_move = max(self.early_move, number)
            lines = (lines - removed) | added

    def forward_by_merge(self):
        return self._forward("merge")

    def forward_by_picks(self):
        return self._forward("pick")

    def _forward(self, method):
        """The source gains the hotfixes and nothing else, also when a merge is squashed."""
        before = self.files("main")
        hotfixes = {line for line in self.fixes(RELEASE) if line in self.world.read(RELEASE, FILES[2])}
        report = self.world.report("--method", method, command="forward", code=None)
        if report["needs_person"]:
            assert method == "merge", report
            assert not self.world.backports("main")
            return False
        self._merge_forward_ports()
        assert self.files("main") == before, report
        assert self.fixes("main") >= hotfixes, report
        return None

    # What the tool advises

    def findings(self):
        [release] = self.world.json("audit", *OPTIONS, code=None)["releases"]
        return release["findings"]

    def follow_advice(self):
        """Run the command of one finding. It clears the finding, or says that it needs a person."""
        findings = sorted(self.findings(), key=name_of)
        if not findings:
            return False
        finding = self.random.choice(findings)
        items = self._run(finding["command"])
        statuses = [item["status"] for item in items]
        if finding["kind"] == "not-forward-ported":  # what a true merge brought is not listed at all
            statuses = [status for status in statuses if status != "present"]
        if statuses and "conflict" not in statuses:  # a merge has none, and may wait for a person
            assert name_of(finding) not in map(name_of, self.findings()), (finding, items)
        return name_of(finding), statuses

    def follow_plan(self):
        """Run the `pick` that `plan` ends with. It takes exactly what was clean, or what was predicted."""
        command = self.world.run("plan", *OPTIONS, code=None).out.rpartition("Next: ")[2].strip()
        if not command.startswith("backport pick"):
            return False
        planned = self.world.report(command="plan", code=None)
        predicted = planned["next_pick"]
        clean = [item for item in planned["items"] if item["status"] == "clean"]
        items = self._run(command)
        taken = [item["pr"] for item in items if item["status"] == "clean"]
        assert taken == [each["pr"] for each in (predicted["takes"] if predicted else clean)], command
        if predicted:
            assert command == predicted["command"]
            assert self.world.repo.tree_of(self.world.tip(RELEASE)) == predicted["tree"]
        return {item["pr"]: item["status"] for item in items}

    def _run(self, command):
        """Run a printed command and merge its pull request. That takes no fix off any branch."""
        on_source = self.fixes("main")
        hotfixes = set(self.world.read(RELEASE, FILES[2]).split("\n"))
        wanted = self.fixes(RELEASE) & (on_source | hotfixes)
        program, *args = shlex.split(command)
        assert program == "backport"
        [report] = self.world.json(*args, code=None)["releases"]
        self.merge_open()
        assert self.fixes("main") >= on_source, command
        assert self.fixes(RELEASE) >= wanted, command
        return report["items"]


def name_of(finding):
    """What a finding is about, without the SHAs that differ between merge methods."""
    is_own = finding["kind"] == "not-forward-ported"
    return finding["kind"], finding["title"] if is_own else f"#{finding['pr']}"


def answers(tangle):
    """What `plan`, `notes` and `audit` say. The first two are checked against what was really picked."""
    world = tangle.world
    statuses = world.plan(code=None)
    entries = world.json("notes", *OPTIONS)["entries"]
    noted = {entry["pr"] for entry in entries} & tangle.changes.keys()
    reverted = {tangle.changes[number].reverts for number in tangle.picked}
    for number, change in tangle.changes.items():
        if change.reverts or number <= tangle.early_move:
            continue
        is_there = number in tangle.picked and number not in reverted
        assert (number in noted) == is_there, f"#{number}: the notes have {noted}"
        if number in statuses:
            assert (statuses[number] == "present") == is_there, f"#{number} is {statuses[number]}"
    return statuses, sorted(entry["title"] for entry in entries), sorted(map(name_of, tangle.findings()))


# Each step, with how often it is chosen.
STEPS = {
    "add": 4,
    "replace": 3,
    "overlap": 3,
    "move": 2,
    "revert": 1,
    "ship": 3,
    "follow_plan": 2,
    "back_out": 1,
    "hotfix": 2,
    "forward_by_merge": 1,
    "forward_by_picks": 1,
    "follow_advice": 3,
}
