"""How branches and labels spell a release."""

import pytest

from backport.config.root import Config
from backport.releases.naming import Naming


@pytest.mark.parametrize(
    "name",
    [
        "rel-1.24",
        "release/1.24",
        "1.24.x",
        "stable-1.24",
        "v1.24",
        "releases/v1.24.x",
        "1.24-stable",
        "r1.24",
    ],
)
def test_branch_spellings(name):
    assert Naming(Config()).of_branch(name) == "1.24"


@pytest.mark.parametrize(
    "name",
    ["main", "rel-1.24-cp-6303", "backport/rel-1.24-round-1", "fix-1.24", "release-notes", "123", "56123"],
)
def test_other_branches_are_no_releases(name):
    assert Naming(Config()).of_branch(name) is None


@pytest.mark.parametrize(
    "name",
    ["release:1.24", "Release: 1.24", "backport 1.24.x", "backport-to-1.24", "backport release/1.24", "v1.24",
     "cherry-pick/1.24.x", "needs backport to 1.24", "backport/1.24-todo"],
)  # fmt: skip
def test_label_spellings(name):
    assert Naming(Config()).of_label(name) == "1.24"


@pytest.mark.parametrize(
    "name", ["backport-skip:1.24", "backported:1.24", "affects:1.24", "backport/1.24-done", "python 1.24"]
)
def test_other_labels_ask_for_nothing(name):
    assert Naming(Config()).of_label(name) is None
