"""`init` takes over the settings of other tools, and says what it leaves."""

import json
import tomllib

import pytest

from backport.config.load import parse_config
from backport.history.releases.naming import Naming
from backport.setup.files import config_text
from backport.setup.takeover import take_over_action, take_over_backportrc


def from_backportrc(labels=(), **theirs):
    settings = {}
    notices = take_over_backportrc(json.dumps(theirs), settings, labels, "main")
    return parse_config(config_text(settings), "x"), " ".join(notices[1:])


@pytest.mark.parametrize(
    "mapping, label, release, branch",
    [
        ({r"^v(\d+).(\d+)$": "widget-v$1.$2"}, "v4.2", "4.2", "widget-v4.2"),
        ({r"^v(\d+)\.(\d+)\.(\d+)$": "$1.$2"}, "v8.1.3", "8.1", "8.1"),
        ({r"^v(\d+).(\d+).\d+$": "$1.x"}, "v7.17.2", "7", "7.x"),
        ({"^auto-backport-to-(.+)$": "$1"}, "auto-backport-to-rel-1.24", "1.24", "rel-1.24"),
        ({r"^a(\d+\.\d+)$": "r$1", r"^b(\d+).(\d+)$": "r$1.$2"}, "b1.2", "1.2", "r1.2"),
    ],
)
def test_a_general_rule_finds_the_release_and_its_branch(mapping, label, release, branch):
    config, left = from_backportrc(branchLabelMapping=mapping)
    naming = Naming(config)
    assert (naming.of_label(label), naming.of_branch(branch), left) == (release, release, "")


def test_special_cases_become_label_groups_and_the_rest_is_listed():
    mapping = {
        "^v9.0.0$": "main",
        r"^v8\.19\.0$": "8.x",
        r"^v7\.\d+\.\d+$": "7.x",
        r"^old(\d+)$": "legacy-$1",
        r"^v(\d+).(\d+).\d+$": "$1.$2",
    }
    config, left = from_backportrc(
        ["v7.1.0", "bug"], branchLabelMapping=mapping, autoMerge=True, autoMergeMethod="squash", reviewers=3
    )
    assert config.label_groups == {"v8.19.0": ["8.x"], "v7.1.0": ["7.x"]}
    assert config.pull_request.auto_merge == "squash" and Naming(config).of_label("v8.19.0") is None
    assert "exist now: v7.1.0" in left and "^old" in left and "reviewers" in left and "autoMerge" not in left
    assert "nothing like {{sourceBranch}}" in from_backportrc(prTitle="{{sourceBranch}}")[1]


WORKFLOW = """
on: pull_request_target
jobs:
  backport:
    steps:
      - uses: actions/checkout@v4
      - uses: korthout/backport-action@v3
        with:
          github_token: ${{ secrets.BOT }}
          pull_title: "${pull_title} (#${pull_number}) [${target_branch}]"
          add_labels: backport, automated
          add_author_as_assignee: true
          auto_merge_enabled: true
          copy_labels_pattern: ^area/
          experimental: '{"conflict_resolution": "draft_commit_conflicts", "downstream_repo": "x"}'
"""


def test_the_inputs_of_backport_action(tmp_path):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/old.yml").write_text(WORKFLOW)
    settings = {}
    _, left, advice = take_over_action(tmp_path, settings)
    assert tomllib.loads(config_text(settings))["backport"] == {
        "mode": "each",
        "label_pattern": "^backport ([^ ]+)$",
        "source_prs": {"comment": True},
        "conflicts": {"open_draft": True},
        "pull_request": {
            "each_title": "{title} ({pr}) [{branch}]",
            "labels": ["backport", "automated"],
            "assign_authors": True,
            "auto_merge": "merge",
        },
    }
    assert all(name in left for name in ("github_token", "copy_labels_pattern", "downstream_repo"))
    assert "Remove backport-action from .github/workflows/old.yml" in advice


def test_cherry_pick_is_on_only_where_no_other_bot_answers(world):
    def workflow():
        report = world.json("init", "--workflow", "comment", "--dry-run")
        return report["files"][-1]["content"], str(report["notices"])

    assert "'/cherry-pick'" in workflow()[0]
    world.comment(world.land("Fix", {"a": "1"}), "/cherry-pick release-1.24", "ada")
    content, notices = workflow()
    assert "'/cherry-pick'" not in content and "`/cherry-pick` stays off" in notices


def test_init_says_that_it_took_nothing_if_a_config_exists(world):
    world.configure("")
    (world.local / ".github/workflows").mkdir()
    step = "{uses: korthout/backport-action@v3, with: {conflict_resolution: draft_commit_conflicts}}"
    workflow = f"on: pull_request_target\njobs: {{backport: {{steps: [{step}]}}}}\n"
    (world.local / ".github/workflows/backport.yml").write_text(workflow)
    report = world.json("init", "--dry-run")
    notices = " ".join(report["notices"])
    assert report["config"]["conflicts"] == {"open_draft": True}
    assert "None of that was written" in notices and "Delete the file" not in notices
