"""What people and the tool do during a release. A step that is not possible returns False."""

import subprocess
from functools import partial
from pathlib import Path

from world import git

from life.model import RELEASE, SHARED, SLOTS, AddedLine, ChangedLine, Fix, NewFile, shared_file

LABEL = "release:1.24"
OPTIONS = ("--release", "1.24")
METHODS = ("squash", "merge", "rebase")


class Life:
    def __init__(self, world, random):
        self.world = world
        self.random = random
        self.fixes = []
        self.handwork = 0
        self.free_slots = random.sample(range(SLOTS), SLOTS)
        world.commit("main", "Add the tasks", {SHARED: shared_file()})
        world.labels.append(LABEL)
        for _ in range(random.randrange(3)):  # some history from before the branch point
            self.land()
            if random.random() < 0.5:
                self.toggle_on_source()
        world.branch(RELEASE)
        self.desk = world.fresh()

    @property
    def backport(self):
        return next(iter(self.world.backports()), None)

    def fix_of(self, number):
        return next(fix for fix in self.fixes if number in [pull.number for pull in fix.pulls])

    def labelled(self):
        return [pull.number for fix in self.fixes for pull in fix.pulls if LABEL in pull.labels]

    # On the source branch

    def land(self):
        if not self.free_slots:
            return False
        slot = self.free_slots.pop()
        kinds = self.random.choice([[NewFile], [ChangedLine], [AddedLine], [NewFile, ChangedLine]])
        fix = Fix(slot, [kind(slot) for kind in kinds])
        self.fixes.append(fix)
        return self._land(fix, f"Make task {slot} survive a restart", on=True)

    def toggle_on_source(self):
        if not self.fixes:
            return False
        fix = self.random.choice(self.fixes[-3:])
        last = fix.pulls[-1]
        on = not fix.turns_on(last.number)
        titles = (
            [fix.pulls[0].title, f'Reapply "{fix.pulls[0].title}"'] if on else [f"Back out task {fix.slot}"]
        )
        title = self.random.choice([*titles, f'Revert "{last.title}"'])
        return self._land(
            fix, title, on, body=f"Reverts acme/widget#{last.number}" * title.startswith("Revert")
        )

    def _land(self, fix, title, on, body=""):
        read = partial(self.world.read, "main")
        commits = [fix.files(read, on)]
        if self.random.random() < 0.5:
            commits = [fix.files(read, on, [part]) for part in fix.parts]
        labels = [LABEL] if self.random.random() < 0.85 else []
        method = self.random.choice(METHODS)
        fix.pulls.append(self.world.land(title, *commits, method=method, labels=labels, body=body))
        return f"#{fix.pulls[-1].number} {title} {fix.parts} {len(commits)} {method} {labels}"

    def label(self):
        unlabelled = [pull for fix in self.fixes for pull in fix.pulls if LABEL not in pull.labels]
        if not unlabelled:
            return False
        pull = self.random.choice(unlabelled)
        self.world.label(pull, LABEL)
        return f"#{pull.number}"

    # On the release branch

    def hotfix(self):
        """An unrelated commit, or one on the line that a fix changes."""
        world = self.world
        slots = [fix.slot for fix in self.fixes[-2:] if ChangedLine(fix.slot) in fix.parts] + self.free_slots[
            -1:
        ]
        if not slots or self.random.random() < 0.3:
            return world.commit(RELEASE, "Bump the version", {"VERSION": world.tip(RELEASE)})
        part = ChangedLine(self.random.choice(slots))
        text = world.read(RELEASE, SHARED)
        note = f"  # hotfix {self.random.randrange(1000)}"
        world.commit(RELEASE, "Hotfix", {SHARED: part.switch(text, part.is_on(text), note)})
        return part

    def toggle_on_release(self):
        return self._toggle_by_hand(RELEASE)

    def _toggle_by_hand(self, branch):
        """Undo a fix or one part of it, or make it again. The commit may have other changes too."""
        if not self.fixes:
            return False
        fix = self.random.choice(self.fixes[-4:])
        on = fix.states(self.world, branch) == {False}
        parts = fix.parts[: self.random.choice([1, 2, 2])]
        read = partial(self.world.read, branch)
        if any("#" in line and f"_{fix.slot}(" in line for line in read(SHARED).split("\n")):
            return False  # to rewrite a rewritten line is not clearly an undo
        files = fix.files(read, on, parts)
        if self.random.random() < 0.5:
            files |= self._new_handwork()
        fix.steered = True
        self.world.commit(branch, "Adjust by hand", files, "grace")
        return f"{parts} {on} {list(files)}"

    # With the tool

    def pick(self):
        return self.world.pick(code=None)

    def rebuild(self):
        return bool(self.backport) and self.world.run("pick", *OPTIONS, "--rebuild", code=None).code.name

    def pick_by_name(self):
        return self._steer("pick")

    def drop(self):
        return bool(self.backport) and self._steer("drop")

    def _steer(self, command):
        if not self.labelled():
            return False
        number = self.random.choice(self.labelled()[-4:])
        self.fix_of(number).steered = True
        return f"#{number} {self.world.run(command, number, *OPTIONS, code=None).code}"

    def resolve(self):
        world = self.world
        conflicts = [number for number, status in world.plan(code=None).items() if status == "conflict"]
        if not conflicts:
            return False
        fix = self.fix_of(conflicts[0])
        fix.steered = True
        report = world.json("resolve", conflicts[0], *OPTIONS, code=None)
        while report.get("state") == "open":
            worktree = Path(report["worktree"])
            for path in git(worktree, "diff", "--name-only", "--diff-filter=U").split():
                [part] = [part for part in fix.parts if part.path == path]
                text = part.switch(
                    git(worktree, "show", f"HEAD:{path}", check=False) + "\n\n",
                    fix.turns_on(conflicts[0]),
                    "  # adapted",
                )
                if text is None:
                    git(worktree, "rm", "-qf", path)
                else:
                    (worktree / path).write_text(text)
                    git(worktree, "add", path)
            report = world.json("continue", code=None)
        if "error" in report:
            world.run("abort", "--force")
        return f"#{conflicts[0]} {report.get('error')}"

    # On the backport PR

    def toggle_on_work_branch(self):
        return bool(self.backport) and self._toggle_by_hand(self.backport.head)

    def commit_by_hand(self):
        return bool(self.backport) and self.world.commit(
            self.backport.head, "Adapt", self._new_handwork(), "grace"
        )

    def amend(self):
        [(path, text)] = self._new_handwork().items()
        if not self._check_out():
            return False
        (self.desk / path).write_text(text)
        git(self.desk, "add", path)
        return self._push_after("commit", "--amend", "--no-edit")

    def squash(self):
        if not self._check_out():
            return False
        base = git(self.desk, "merge-base", "HEAD", f"origin/{RELEASE}")
        messages = git(self.desk, "log", "--reverse", "--format=%B%x00", f"{base}..").split("\0")
        git(self.desk, "reset", "--soft", base)
        message = self.random.choice(["".join(messages), messages[0], "Backports"])
        if "Backport-Resolved" in "".join(messages):  # without its message, nothing shows a resolved pick
            message = "".join(messages)
        return self._push_after("commit", "-m", message) and repr(message[:20]) + str(len(message))

    def rebase(self):
        return self._check_out() and self._push_after("rebase", f"origin/{RELEASE}")

    def update_branch(self):
        side = self.random.choice(["ours", "theirs"])
        if not self._check_out():
            return False
        self._mark_all_steered()
        return self._push_after("merge", "--no-edit", "-X", side, f"origin/{RELEASE}") and side

    def git_revert(self):
        if not self._check_out():
            return False
        commits = git(
            self.desk, "rev-list", "--no-merges", "--grep=cherry picked", f"origin/{RELEASE}.."
        ).split()
        chosen = commits[self.random.randrange(len(commits) or 1) :][: self.random.choice([1, 2])]
        self._mark_all_steered()
        if len(chosen) == 1:
            return self._push_after("revert", "--no-edit", *chosen) and chosen
        if not chosen or not self._try("revert", "-n", *chosen):
            return False
        return self._push_after("commit", "-m", "Take out the risky ones") and chosen

    def merge_backport(self):
        pull = self.backport
        if not self._check_out() or not self._try("merge", "--no-commit", "--no-ff", f"origin/{RELEASE}"):
            return False
        method = self.random.choice(METHODS)
        if method == "rebase":
            has_merges = any(commit.is_merge for commit in self.world.commits(pull))
            if has_merges or not self._check_out() or not self._try("rebase", f"origin/{RELEASE}"):
                return False
        self.world.merge(pull, method, body=self.random.choice([None, ""]))
        return method

    def close(self):
        if not self.backport:
            return False
        self._mark_all_steered()
        return self.world.close(self.backport).number

    def reopen(self):
        pulls = [pull for pull in self.world.pulls.values() if pull.base == RELEASE]
        if self.backport or not pulls or pulls[-1].state != "CLOSED":
            return False
        pulls[-1].state = "OPEN"
        pulls[-1].final = None
        return pulls[-1].number

    def _new_handwork(self):
        self.handwork += 1
        return {f"handwork_{self.handwork}.py": f"an_hour_of_work({self.handwork})\n"}

    def _mark_all_steered(self):
        for fix in self.fixes:
            fix.steered = True

    def _check_out(self):
        """Give the person a clean checkout of the work branch, if there is one with commits."""
        if not self.backport or not self.world.commits(self.backport):
            return False
        for command in ("rebase", "revert"):
            self._try(command, "--abort")
        git(self.desk, "fetch", "-q")
        git(self.desk, "checkout", "-qf", "--detach", f"origin/{self.backport.head}")
        return True

    def _try(self, *args):
        return subprocess.run(["git", "-C", self.desk, *args], capture_output=True).returncode == 0

    def _push_after(self, *args):
        return self._try(*args) and self._try("push", "-f", "origin", f"HEAD:{self.backport.head}")


# Each step, with how often it is chosen.
TOOL_STEPS = {"pick": 10, "rebuild": 3, "pick_by_name": 2, "drop": 3, "resolve": 4}
PEOPLE_STEPS = {
    "land": 8,
    "toggle_on_source": 5,
    "label": 2,
    "hotfix": 4,
    "toggle_on_release": 2,
    "toggle_on_work_branch": 2,
    "commit_by_hand": 1,
    "amend": 3,
    "squash": 2,
    "rebase": 2,
    "update_branch": 2,
    "git_revert": 2,
    "merge_backport": 4,
    "close": 1,
    "reopen": 4,
}
