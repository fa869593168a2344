"""Times `backport` beside its peers, and as the job grows. docs/performance.md has the method.

python benchmarks/speed.py [peers] [offline] [growth] [points]
    [--real CLONE SOURCE BRANCH]... [--beside PROGRAM]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Snapshot, Tool, alternate, git
from points import show_points
from replaying import Replaying
from synthetic import BRANCH, RELEASE, Size, build
from tabulate import tabulate

from backport.demo.server import TOKEN

BACKPORT = Path(sys.executable).with_name("backport")
PARTS = ("peers", "offline", "growth", "points")
WORK = f"backport/{BRANCH}-round-1"
NPM = os.environ.get("NPM_BACKPORT", "backport@12.0.4")  # anything that `npm install` takes
CHERRY_PICKER = "cherry-picker==2.7.0"
SEALED = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "gc.auto",
    "GIT_CONFIG_VALUE_0": "0",
}
SEALED |= {"GIT_CONFIG_KEY_1": "maintenance.auto", "GIT_CONFIG_VALUE_1": "false"}


class Bench:
    """One repository, its clone and its stand-in, with each tool's way of doing the job."""

    def __init__(self, root: Path, size: Size) -> None:
        print(f"building {size}", file=sys.stderr)
        self.root, self.size = root / "-".join(map(str, size)), size
        self.project = build(self.root / "origin.git", size)
        self.pulls = dict(sorted(self.project.pulls.items()))
        self.shas = [pull.merge_commit for pull in self.pulls.values()]
        self.clone, self.server = self.project.clone(self.root / "clone"), Replaying(self.project)
        self.snapshots = [Snapshot(self.project.path), Snapshot(self.clone)]
        self.tree: str | None = None

    def tool(self, name: str, commands: list, after, **more) -> Tool:
        def before() -> None:
            self.server.scene, self.project.pulls = name, dict(self.pulls)
            for snapshot in self.snapshots:
                snapshot.restore()

        env = self.server.environment(self.project.slug) | more.pop("env", {})
        return Tool(name, commands, self.clone, env, before, after, requests=self.server.log, **more)

    def agree(self, where: Path, revision: str) -> None:
        tree = git(where, "rev-parse", f"{revision}^{{tree}}")
        self.tree = self.tree or tree
        if tree != self.tree:
            sys.exit(f"{self.server.scene} gives another tree")

    def agree_singly(self, where: Path) -> None:
        """Tools that make a branch for each pick: together, those must give the same tree."""
        tips = git(
            where, "for-each-ref", "--format=%(objectname)", "refs/heads/backport*", "refs/heads/backport/"
        ).split()
        by_date = git(where, "log", "--no-walk=unsorted", "--format=%at %H", *tips).splitlines()
        git(self.clone, "fetch", "-q", str(where), *tips)
        git(self.clone, "checkout", "-qf", "--detach", f"origin/{BRANCH}")
        git(self.clone, "cherry-pick", *(line.split()[1] for line in sorted(by_date)))
        self.agree(self.clone, "HEAD")

    def online(self, program: Path = BACKPORT, name: str = "backport") -> Tool:
        commands = [[program, "pick", "--release", RELEASE]]
        return self.tool(f"{name} pick", commands, lambda: self.agree(self.project.path, WORK))

    def idle(self) -> Tool:
        def after() -> None:
            if any(exchange.writes for exchange in self.server.log):
                sys.exit("the run with nothing to do wrote")

        tool = self.tool("backport pick, nothing to do", self.online().commands, after)
        reset, env = tool.before, {**os.environ, **tool.env, "GIT_COMMITTER_DATE": "1800000000 +0000"}

        def before() -> None:
            reset()
            self.server.scene = f"first run {len(self.server.recorded)}"  # not replayed: it must open the PR
            subprocess.run(tool.commands[0], cwd=self.clone, env=env, capture_output=True, check=True)
            self.server.scene = tool.name

        tool.before = before
        return tool

    def offline(self, program: Path = BACKPORT, name: str = "backport") -> Tool:
        commands = [[program, "pick", "--offline", "--release", RELEASE, *self.pulls]]
        return self.tool(f"{name} pick --offline", commands, lambda: self.agree(self.clone, WORK))

    def plain_git(self) -> Tool:
        commands = [
            ["git", "checkout", "-b", "work", f"origin/{BRANCH}"],
            ["git", "cherry-pick", "-x", *self.shas],
        ]
        return self.tool("git checkout, cherry-pick -x", commands, lambda: self.agree(self.clone, "work"))

    def npm(self, peers: Path) -> list[Tool]:
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", peers, NPM], check=True)
        own, url = self.project.clone(self.root / "npm-clone"), self.server.url
        self.snapshots.append(Snapshot(own))
        redirect = f"https://x-access-token:{TOKEN}@git.invalid/{self.project.slug}.git"
        git(own, "config", f"url.{self.project.path.as_uri()}.insteadOf", redirect)
        command = [
            peers / "node_modules/.bin/backport",
            "--repo",
            self.project.slug,
            "--githubToken",
            TOKEN,
            "--workdir",
            own,
        ]
        command += [
            "--githubApiBaseUrlV3",
            url,
            "--githubApiBaseUrlV4",
            f"{url}/graphql",
            "--gitHostname",
            "git.invalid",
        ]
        command += ["--branch", BRANCH, "--noFork", "--nonInteractive", "--noStatusComment"]
        env = {"HOME": str(self.root)}
        numbers = [f"--pr={number}" for number in self.pulls]

        def agree() -> None:
            self.agree(
                self.project.path,
                git(self.project.path, "for-each-ref", "--format=%(refname)", "refs/heads/backport/"),
            )

        each = [[*command, number] for number in numbers]
        return [
            self.tool("npm backport, one run", [[*command, *numbers]], agree, env=env),
            self.tool(
                "npm backport, a run each",
                each,
                lambda: self.agree_singly(self.project.path),
                env=env,
                most_runs=1,
            ),
        ]

    def cherry_picker(self, peers: Path) -> Tool:
        subprocess.run([sys.executable, "-m", "venv", peers / "venv"], check=True)
        subprocess.run([peers / "venv/bin/pip", "install", "-q", CHERRY_PICKER], check=True)
        self.snapshots[1].restore()  # an earlier part may have left its work branch
        settings = f'team = "acme"\nrepo = "widget"\ncheck_sha = "{self.shas[0]}"\nfix_commit_msg = false\n'
        blob = git(self.clone, "hash-object", "-w", "--stdin", stdin=settings)
        tree = git(self.clone, "mktree", stdin=f"100644 blob {blob}\tpicker.toml\n")
        self.snapshots[1] = Snapshot(self.clone)
        command = [peers / "venv/bin/cherry_picker", "--no-push", "--config-path", f"{tree}:picker.toml"]
        commands = [[*command, sha, BRANCH] for sha in self.shas]
        return self.tool(
            "cherry-picker, a run each", commands, lambda: self.agree_singly(self.clone), most_runs=1
        )


def show(title: str, pairs: list[tuple[Tool, Tool | None]]) -> None:
    """Each tool, and its time as a multiple of the other's."""
    rows = [
        [tool.name, f"{tool.seconds:.2f}", f"{tool.megabytes:.0f}", tool.asked, tool.processes,
         f"{tool.seconds / other.seconds:.2f} x {other.name}" if other else ""]
        for tool, other in pairs
    ]  # fmt: skip
    headers = [title, "Seconds", "Peak MB", "Requests", "Git processes", "Ratio"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)


def beside_peers(bench: Bench, root: Path, runs: int) -> None:
    online, idle, offline = bench.online(), bench.idle(), bench.offline()
    npm, picker = bench.npm(root / "peers"), bench.cherry_picker(root / "peers")
    alternate([online, *npm, idle, offline, picker], runs, root)
    show(
        "Peers",
        [(online, None), *((tool, online) for tool in npm), (idle, None), (offline, None), (picker, offline)],
    )


def beside_git(bench: Bench, root: Path, runs: int) -> None:
    offline, plain = bench.offline(), bench.plain_git()
    alternate([offline, plain], runs, root)
    show(f"{bench.size.files:,} files", [(offline, None), (plain, offline)])


def beside_other_version(bench: Bench, program: Path, root: Path, runs: int) -> None:
    pairs = [(make(bench), make(bench, program, "other")) for make in (Bench.online, Bench.offline)]
    rows = []
    for ours, other in pairs:
        alternate([other, ours], runs, root)
        rows += [(other, None), (ours, other)]
    show("Versions", rows)


def start_up(root: Path, runs: int) -> None:
    typer = Tool("import typer", [[sys.executable, "-c", "import typer"]], root)
    ours = Tool("backport --help", [[BACKPORT, "--help"]], root)
    alternate([typer, ours], 5 * runs, root)
    show("Start-up", [(typer, None), (ours, typer)])


def growth(bench: Bench, root: Path, runs: int) -> None:
    base = bench.size
    larger = {name: Bench(root, base._replace(**{name: 10 * getattr(base, name)})) for name in base._fields}
    for make in (Bench.offline, Bench.online):
        tools = {"base": make(bench)} | {f"10 x {name}": make(each) for name, each in larger.items()}
        title = tools["base"].name
        for name, tool in tools.items():
            tool.name = name
        alternate(list(tools.values()), runs, root)
        show(title, [(tool, tools["base"] if name != "base" else None) for name, tool in tools.items()])
    beside_git(larger["files"], root, runs)


def real(clone: Path, source: str, branch: str, root: Path, runs: int) -> None:
    """The plan is for the ten source commits after the branch point."""
    start = git(clone, "merge-base", source, branch)
    picks = git(clone, "rev-list", "--reverse", "--no-merges", f"{branch}..{source}").split()[:10]
    place = ["--offline", "--source", source, "--branch", branch]
    cherry = Tool("git cherry", [["git", "cherry", branch, source]], clone)
    commands = (["plan", *picks], ["audit"], ["notes", "--from", start])
    tools = [Tool(command[0], [[BACKPORT, *command, *place]], clone, codes=(0, 1)) for command in commands]
    alternate([cherry, *tools], runs, root)
    show(f"{clone.name} {branch}", [(cherry, None), *((tool, cherry) for tool in tools)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="peers, offline, growth or points; by default all")
    parser.add_argument("--real", nargs=3, action="append", default=[], metavar=("CLONE", "SOURCE", "BRANCH"))
    parser.add_argument("--beside", type=Path, metavar="PROGRAM", help="another version of backport")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    parts = set(options.parts or ([] if options.real or options.beside else PARTS))
    if unknown := parts - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="backport-speed-") as folder:
        root = Path(folder)
        (root / "gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        os.environ.update(SEALED, GIT_CONFIG_GLOBAL=str(root / "gitconfig"))
        print(git(root, "--version"), end="\n\n")
        if "points" in parts:
            show_points()
        bench = Bench(root, Size()) if parts - {"points"} or options.beside else None
        if options.beside:
            beside_other_version(bench, options.beside.absolute(), root, options.runs)
        if "peers" in parts:
            beside_peers(bench, root, options.runs)
        if "offline" in parts:
            beside_git(bench, root, options.runs)
            start_up(root, options.runs)
        if "growth" in parts:
            growth(bench, root, options.runs)
        for clone, source, branch in options.real:
            real(Path(clone), source, branch, root, options.runs)


if __name__ == "__main__":
    main()
