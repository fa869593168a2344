"""`init`, `doctor` and `demo`."""

import json
import shutil
import subprocess
import sys

import pytest
import typer
from world import ROOT, git

from backport import cli


def test_init_reads_the_repositorys_habits(world):
    for name in ("release/1.25", "release/1.26", "fix-1.26"):
        world.branch(name)
    for n in range(3):
        world.commit("release/1.26", f"[release/1.26] Fix {n}", {"a": str(n)})
    world.comment(world.land("Mend", {"b": "1"}, labels=["backport 1.26.x", "1.26"]), "/azp run Linux", "ada")
    assert "Would write" in world.run("init", "--dry-run").out and not (world.local / ".github").exists()

    config = world.json("init", "--workflow", "all", "--action", "acme/tool@v1")["config"]

    assert (config["branch"], config["label"]) == ("release/{release}", "backport {release}.x")
    assert config["pull_request"]["title"].startswith("[{branch}] ") and config["ci"]["providers"][0] == "azp"
    files = sorted((world.local / ".github/workflows").iterdir())
    assert len(files) == 4 and all("uses: acme/tool@v1" in file.read_text() for file in files)
    assert world.json("plan", "--release", "1.26")["releases"][0]["branch"] == "release/1.26"
    files[0].write_text("mine")
    again = world.json("init", "--workflow", "all")
    assert not again["files"] and len(again["kept"]) == 5 and files[0].read_text() == "mine"


def test_init_knows_branches_that_start_with_the_repositorys_name(world):
    for name in ("widget-1.25.x", "widget-1.26.x", "widget-1.27.x"):
        world.branch(name)
    assert world.json("init", "--dry-run")["config"]["branch"] == "widget-{release}.x"


def test_init_takes_over_from_backportrc(world):
    theirs = {
        "repoOwner": "acme",
        "targetPRLabels": ["backport"],
        "prTitle": "[{{targetBranch}}] {{commitMessages}}",
        "branchLabelMapping": {"^v2.0.0$": "main", r"^ship(\d+).(\d+).\d+$": "rel-$1.$2"},
        "autoAssign": True,
    }
    (world.local / ".backportrc.json").write_text("// Ours\n" + json.dumps(theirs))
    assert "Not taken from .backportrc.json: autoAssign" in world.run("init", "--offline").out
    world.land("Fix", {"a": "1"}, labels=["ship1.24.1"])
    world.pick()
    assert [(pull.title, pull.labels) for pull in world.backports()] == [
        ("[rel-1.24] Fix (#1)", ["backport"])
    ]


def failures(world, *args, code=1):
    checks = world.json("doctor", *args, code=code)["checks"]
    assert all(check["fix"] for check in checks if check["state"] == "failed")
    return [(check["name"], check["message"]) for check in checks if check["state"] == "failed"]


def test_doctor(world, monkeypatch):
    assert failures(world) == [("label", "There is no label for release 1.24.")]
    world.land("Fix", {"a": "1"})
    refs = git(world.path, "for-each-ref")
    assert failures(world, code=0) == [] and "passed" in world.run("doctor").out
    assert git(world.path, "for-each-ref") == refs and not world.server.writes
    assert failures(world, "--release", "9")[0][0] == "branch"

    named = {"operator": "starts_with", "pattern": "feature/"}
    world.rules += [
        {"type": "branch_name_pattern", "parameters": named},
        {"type": "required_signatures", "branches": "rel-*"},
    ]
    world.writers.remove("release-manager")
    assert [name for name, _ in failures(world)] == ["rights", "rules", "rules"]
    monkeypatch.setenv("GITHUB_TOKEN", "expired-token")
    assert [name for name, _ in failures(world)] == ["token"]
    world.configure("lable = 'x'")
    assert [name for name, _ in failures(world)] == ["config"]


@pytest.mark.parametrize(
    ("script", "said"), [("echo git version 2.37.1", "git version 2.37.1"), (None, "not found")]
)
def test_an_old_or_missing_git(tmp_path, script, said):
    if script:
        (tmp_path / "git").write_text(f"#!{shutil.which('sh')}\n{script}\n")
        (tmp_path / "git").chmod(0o755)
    command = [sys.executable, "-m", "backport", "plan", "--release", "1"]
    done = subprocess.run(command, cwd=ROOT, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (
        done.returncode and said in done.stderr and "2.38" in done.stderr and "Traceback" not in done.stderr
    )


def test_help_imports_nothing_slow_and_completion_works():
    slow = "{'git', 'github', 'requests', 'pydantic', 'rich', 'tabulate'} & set(sys.modules)"
    script = f"import sys; from backport import cli; cli.run(['--help']); print({slow})"
    shown = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout
    assert "pick" in shown and shown.endswith("set()\n")
    env = {"_BACKPORT_COMPLETE": "complete_bash", "COMP_WORDS": "backport pick --with", "COMP_CWORD": "2"}
    done = subprocess.run(
        [sys.executable, "-m", "backport"], cwd=ROOT, env=env, capture_output=True, text=True
    )
    assert done.stdout.split() == ["--with-prerequisites"]


def test_wrong_usage_is_json_too(world):
    assert "--nonsense" in world.json("plan", "--nonsense", code=2)["error"]["message"]
    assert "Run inside a clone" in world.json("plan", cwd=world.root, code=2)["error"]["hint"]
    assert "not an empty directory" in world.run("demo", world.root, code=2).err


def test_doctor_knows_every_command_that_works_on_github(world):
    listed = {each["name"] for each in world.json("doctor", code=None)["commands"]}
    commands = set(typer.main.get_command(cli.build_app()).commands)
    assert commands - listed == {"abort", "demo", "doctor", "smoke-test"}


def test_doctor_knows_what_a_reader_cannot_run(world):
    world.writers.remove("release-manager")
    lacks = {each["name"]: each["lacks"] for each in world.json("doctor", code=1)["commands"]}
    assert "write access" in lacks["ci"] and "write access" in lacks["comment"] and not lacks["plan"]


def test_doctor_sees_labels_past_the_first_page(world):
    world.labels += ["release:1.24", *[f"topic {number}" for number in range(100)], "release:1.24.1"]
    for flags in ((), ("--branch", "rel-1.24")):
        assert "release:1.24, release:1.24.1" in world.run("doctor", *flags).out
