"""The Action's pinned dependencies. `test_action.py` installs them, under `act`."""

import re
import tomllib

from action.runner import ACTION
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from world import ROOT

TEXT = (ROOT / "action-requirements.txt").read_text()


def entries():
    lines = [line.strip() for line in TEXT.replace("\\\n", " ").splitlines()]
    return [line for line in lines if not line.startswith("#")]


def test_each_entry_is_one_version_with_hashes_and_names_no_host_or_path():
    for entry in entries():
        assert re.fullmatch(r"[\w-]+==[\w.]+( ;[^-]+)?( +--hash=sha256:[0-9a-f]{64})+", entry)
    assert not re.search(r"://|\s/|[A-Z]:\\", TEXT)


def test_the_pins_satisfy_the_projects_dependencies():
    pins = dict(entry.split()[0].split("==") for entry in entries())
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(text)
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_action_installs_nothing_else():
    script = ACTION["runs"]["steps"][0]["run"]
    assert script.count("pip install") == 1 and "--require-hashes --only-binary :all:" in script
