"""The worktree of a sitting: opening a conflict in it, and taking the person's result out."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from backport import marks
from backport.config.conflicts import ConflictsConfig
from backport.conflicts.session.state import ResolveSession
from backport.errors import GitError, NeedsPerson
from backport.git import Repository
from backport.git.process import Runner
from backport.model import Commit, Person
from backport.picking.commits import Committer
from backport.picking.engine import Engine, Step, Stuck
from backport.picking.lanes import BY_HAND

_MARKERS = [re.compile(rb"^%b{7}[ \r\n]" % sign, re.M) for sign in (b"<", rb"\|", b"=", b">")]
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Worktree:
    def __init__(self, repo: Repository, sitting: ResolveSession) -> None:
        self.repo, self.sitting, self.path = repo, sitting, Path(sitting.path)
        self.git = Runner(self.path, {**repo.env, "GIT_LITERAL_PATHSPECS": "1"})

    def create(self) -> None:
        Runner(self.repo.directory, self.repo.env).run(
            *_NO_HOOKS, "worktree", "add", "--quiet", "--detach", "--", str(self.path), self.sitting.start
        )
        self.save()

    @property
    def exists(self) -> bool:
        return (self.path / ".git").exists()

    @property
    def head(self) -> str:
        return self.git.text("rev-parse", "HEAD")

    @property
    def _git_dir(self) -> Path:
        return Path(self.git.text("rev-parse", "--absolute-git-dir"))

    def save(self) -> None:
        self.sitting.save(self._git_dir)

    def remove(self) -> None:
        Runner(self.repo.directory, self.repo.env).run("worktree", "remove", "--force", "--", str(self.path))

    def snapshot(self) -> str:
        """The files as a tree, untracked ones too. The person's index is left alone."""
        env = {"GIT_INDEX_FILE": str(shutil.copy2(self._git_dir / "index", self.repo.temp / "index"))}
        self.git.run("add", "--all", env=env)
        return self.git.text("write-tree", env=env)

    @property
    def has_work(self) -> bool:
        sitting = self.sitting
        return sitting.worked or (
            self.exists and (self.head != sitting.head or self.snapshot() != sitting.pristine)
        )

    def advance(self, committer: Committer, config: ConflictsConfig) -> Stuck | None:
        """Apply the commits that are left, up to the next conflict, and open that."""
        sitting, head = self.sitting, self.head
        engine, stuck, todo = Engine(self.repo, self.repo.commit(head).tree), None, list(sitting.todo)
        while todo and not (
            stuck := engine.apply("copy" if sitting.copying else "pick", self.repo.commit(todo[0]))
        ):
            del todo[0]
        for commit in committer.write(head, engine.steps):
            head = commit.sha
        self.git.run("reset", "--quiet", "--hard", head)
        sitting.todo, sitting.head, sitting.conflicts, sitting.proposal = todo, head, {}, None
        if stuck:
            self._open(stuck, committer.identity[0], config)
        sitting.pristine = self.snapshot()
        self.save()
        return stuck

    def _open(self, stuck: Stuck, who: Person, config: ConflictsConfig) -> None:
        """A real cherry-pick, so that git's own commands and people's merge tools work as they expect."""
        options = (
            "-c",
            "merge.conflictStyle=zdiff3",
            "-c",
            "rerere.enabled=false",
            *_NO_HOOKS,
            "cherry-pick",
        )
        flags = ["-x"] * (not self.sitting.copying) + ["-m", "1"] * (len(stuck.commit.parents) > 1)
        env = {"GIT_COMMITTER_NAME": who.name, "GIT_COMMITTER_EMAIL": who.email}
        done = self.git.attempt(*options, *flags, stuck.commit.sha, env=env)
        if done.code > 1:
            raise GitError(
                f"git cherry-pick failed: {done.err.strip()}", "Run `backport abort`, then start again."
            )
        kinds = {conflict.path: conflict.kind for conflict in stuck.merge.conflicts}
        self.sitting.conflicts = {path: kinds.get(path, "file/directory") for path in self.unmerged()}
        for path in self.sitting.conflicts:
            if config.keeps(path) or config.command_for(path):  # these get no text merge
                self.git.attempt("checkout", "--ours", "--", path)
            if config.keeps(path):
                entry = self.repo.objects.entry(stuck.onto, path)
                self.git.run(*(("add", "--force") if entry else ("rm", "--quiet", "--force")), "--", path)
        self.sitting.unmarked = {
            path: self._digest(path) for path in self.unmerged() if not _MARKERS[0].search(self._read(path))
        }

    def unmerged(self) -> list[str]:
        rows = self.git.text("ls-files", "--unmerged", "-z").split("\0")
        return list(dict.fromkeys(row.partition("\t")[2] for row in rows if row))

    def _read(self, path: str) -> bytes:
        return file.read_bytes() if (file := self.path / path).is_file() else b""

    def _digest(self, path: str) -> str:
        return hashlib.sha256(self._read(path)).hexdigest() if os.path.lexists(self.path / path) else ""

    def use_proposal(self) -> None:
        if not (proposal := self.sitting.proposal):
            raise NeedsPerson(
                f"There is no proposal for {self.sitting.name}.", f"Resolve it by hand in {self.path}."
            )
        if self.snapshot() not in (self.sitting.pristine, proposal["tree"]):
            raise NeedsPerson(
                "The proposal would overwrite your edits.", "Run `backport abort --force` to start again."
            )
        self.git.run("add", "--all")
        self.git.run("read-tree", "--reset", "-u", proposal["tree"])

    def regenerate(self, config: ConflictsConfig) -> list[str]:
        """Run the configured command of each generated path that conflicts."""
        paths = {path: command for path in self.sitting.conflicts if (command := config.command_for(path))}
        env = {name: value for name, value in os.environ.items() if name not in ("GITHUB_TOKEN", "GH_TOKEN")}
        for command in dict.fromkeys(paths.values()):
            done = subprocess.run(
                command,
                shell=True,
                cwd=self.path,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            if done.returncode:
                said = done.stdout.decode(sys.getfilesystemencoding(), "replace").strip()[-2000:]
                raise NeedsPerson(
                    f"`{command}` failed: {said}", "Settle the other files first, then ask again."
                )
        if paths:
            self.git.run("add", "--all", "--force", "--", *paths)
        return list(dict.fromkeys(paths.values()))

    def conclude(self, committer: Committer) -> None:
        """Commit the person's resolution, with the original author and trailer. Commits of their own stay."""
        sitting, repo = self.sitting, self.repo
        tree, head = self._checked_tree(), self.head
        if not repo.is_ancestor(sitting.head, head):
            raise NeedsPerson(
                "The worktree has left the commit that it was opened on.",
                f"Return to {sitting.head[:10]}, or `backport abort --force`.",
            )
        own = repo.log(head, exclude=[sitting.head], oldest_first=True, first_parent=True)
        original = repo.commit(sitting.todo[0]) if sitting.todo else None
        parts = [(commit.tree, commit.message, commit.author, commit.author_date) for commit in own]
        if original:
            parts[:1] = [
                (
                    own[0].tree if own else tree,
                    self._message(committer, original, own),
                    original.author,
                    original.author_date,
                )
            ]
        if tree != (parts[-1][0] if parts else repo.commit(head).tree):
            parts.append((tree, f"Adapt the backport of {sitting.name}\n", *committer.identity))
        before, parent = repo.commit(sitting.head), sitting.head
        for part_tree, message, author, date in parts:
            self._refuse_markers(before.tree, part_tree, original or before)
            if part_tree != repo.commit(parent).tree or (original and parent == sitting.head):
                # Though empty, the first one stays: its trailer says that this commit is settled.
                parent = committer.commit(part_tree, parent, message, author, date).sha
        self.git.run("reset", "--quiet", "--hard", parent)
        sitting.todo, sitting.head, sitting.worked, sitting.pristine = sitting.todo[1:], parent, True, tree
        self.save()

    def _message(self, committer: Committer, original: Commit, own: list[Commit]) -> str:
        """The original's message, or the person's where they committed with other words."""
        if self.sitting.copying:
            return own[0].message if own else original.message
        if own:
            words = re.sub(r"(?m)^# Conflicts:\n(#.*\n?)*", "", own[0].message)
            original = original._replace(message=words.replace(marks.picked_line(original.sha), ""))
        return committer.message(Step("pick", original, "", resolved=(BY_HAND,)))

    def _checked_tree(self) -> str:
        untouched = [
            path for path in self.unmerged() if self.sitting.unmarked.get(path) == self._digest(path)
        ]
        if untouched:
            hint = "Edit or regenerate each, keep it as it is with `git add`, or drop it with `git rm`."
            raise NeedsPerson(f"Still undecided: {', '.join(untouched)}.", hint)
        if strays := self.git.text("ls-files", "--others", "--exclude-standard", "-z").strip("\0"):
            names = ", ".join(strays.split("\0")[:20])
            raise NeedsPerson(f"Git does not know these files: {names}.", "`git add` each, or delete it.")
        return self.snapshot()

    def _refuse_markers(self, before: str, after: str, original: Commit) -> None:
        """A file may have such lines by right, as RST has: only more of them than both sides had count."""
        objects, marked = self.repo.objects, []
        for change in self.repo.changes_between(before, after):
            new, *sides = (objects.file(tree, change.path) or b"" for tree in (after, before, original.tree))
            if any(
                len(marker.findall(new)) > sum(len(marker.findall(side)) for side in sides)
                for marker in _MARKERS
            ):
                marked.append(change.path)
        if marked:
            hint = f"Edit them in {self.path}. If you have committed them, amend that commit."
            raise NeedsPerson(f"Conflict markers are left in {', '.join(marked)}.", hint)

    def commits(self) -> list[str]:
        return [
            commit.sha for commit in self.repo.log(self.head, exclude=[self.sitting.start], oldest_first=True)
        ]

    def move_to(self, tip: str) -> None:
        """Start over on a work branch that moved, with the person's commits as what is to be applied."""
        sitting = self.sitting
        sitting.todo, sitting.copying, sitting.start, sitting.head = self.commits(), True, tip, tip
        self.git.run("update-ref", "refs/worktree/backport-resolved", "HEAD")  # keeps them from gc
        self.git.run("reset", "--quiet", "--hard", tip)
        self.save()
