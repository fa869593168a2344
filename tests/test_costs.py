"""What a plain `pick` costs, counted and not timed. docs/performance.md has the times."""

import json
import os
import subprocess
import sys

# Runs the command line, and then prints our modules that were loaded and the number of processes.
COUNTING = """
import json, sys
processes = []
sys.addaudithook(lambda event, details: processes.append(1) if event == "subprocess.Popen" else None)
from backport.cli import run
code = run(sys.argv[1:])
files = [name for name, module in sys.modules.items() if not hasattr(module, "__path__")]
print(json.dumps([code, [name for name in files if name.startswith("backport.")], len(processes)]))
"""
# A clean pick is checked too, and these are the checks.
CHECKS = ("advisor", "checks.", "edits", "file_history", "formats.code", "formats.version_number")


def count(world, *flags):
    """The modules, git processes and requests of one `pick`."""
    world.server.log.clear()
    command = [sys.executable, "-c", COUNTING, "pick", "--release", "1.24", *flags]
    done = subprocess.run(
        command, cwd=world.fresh(), env=os.environ, capture_output=True, text=True, check=True
    )
    code, modules, processes = json.loads(done.stdout.splitlines()[-1])
    assert code == 0
    return modules, processes, len(world.server.log)


def land(world, numbers):
    for number in numbers:
        world.land(
            f"Fix part {number}", {f"part_{number}.py": f"def part_{number}():\n    return helper()\n"}
        )


def test_a_plain_pick_loads_and_starts_little(world):
    land(world, range(3))
    modules, processes, requests = count(world)
    assert len(modules) <= 130
    of_conflicts = [name.removeprefix("backport.conflicts.") for name in modules if ".conflicts." in name]
    assert [name for name in of_conflicts if not name.startswith(CHECKS)] == []
    assert processes <= 25
    assert requests == 4

    _, idle_processes, idle_requests = count(world)
    assert idle_processes <= 20
    assert idle_requests == 2


def test_ten_times_the_picks_take_no_more_processes_or_requests(world):
    land(world, range(3))
    few = count(world, "--dry-run")[1:]
    land(world, range(3, 30))
    assert count(world, "--dry-run")[1:] == few
