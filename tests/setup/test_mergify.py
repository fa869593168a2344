"""`init` takes over Mergify's backport rules, and says what it leaves."""

import pytest

RULES = """\
shared:
  usual: &usual {labels: [backport], assignees: ["{{ author }}", ada], bot_account: robot}
defaults:
  actions:
    backport: {title: "[{{ destination_branch }}] {{title}} (#{{ number }})"}
pull_request_rules:
  - name: stable
    conditions: [merged, base = main, label="to stable"]
    actions: {backport: {<<: *usual, branches: [rel-1.24, 1.20]}}
  - name: merge
    conditions: [label=ready]
    actions: {queue: }
"""


def init(world, text, path=".mergify.yml", code=0):
    (world.local / path).parent.mkdir(exist_ok=True)
    (world.local / path).write_text(text)
    return world.json("init", "--workflow", "none", code=code)


@pytest.mark.parametrize("path", [".mergify.yml", ".github/mergify.yaml"])
def test_a_label_of_a_rule_asks_for_its_branches(world, path):
    world.branch("1.20")
    world.land("Fix", {"a": "1"}, labels=["to stable"])
    report = init(world, RULES, path)
    assert report["config"]["label_groups"] == {"to stable": ["rel-1.24", "1.20"]}
    assert f"Not taken from {path}: bot_account." in report["notices"]
    world.pick()
    [pull] = world.backports()
    assert (pull.title, pull.labels) == ("[rel-1.24] Fix (#1)", ["backport"])
    assert report["config"]["pull_request"].items() >= {"assign_authors": True}.items()


@pytest.mark.parametrize(
    "conditions, action, why",
    [
        ("label=a, -label=wip", "branches: [b]", "nothing like its condition -label=wip"),
        ("label~=^a", "branches: [b]", "nothing like its condition label~=^a"),
        ("{or: [label=a, label=b]}", "branches: [b]", "nothing like its condition"),
        ("label=a, label=approved", "branches: [b]", "exactly one label"),
        ("label=a, base=rel-1.24", "branches: [main]", "it picks from rel-1.24"),
        ("label=a", "regexes: [^rel]", "by name"),
    ],
)
def test_a_rule_that_says_more_is_named_and_changes_nothing(world, conditions, action, why):
    rule = f"{{name: odd, conditions: [{conditions}], actions: {{backport: {{{action}}}}}}}"
    report = init(world, f"pull_request_rules: [{rule}]")
    [notice] = [each for each in report["notices"] if "mergify" in each]
    assert '"odd"' in notice and why in notice and not {"mode", "label_groups"} & report["config"].keys()


def test_a_file_without_rules_and_a_broken_one(world):
    assert (
        "line 2, is not valid YAML" in init(world, "pull_request_rules:\n\t- a", code=2)["error"]["message"]
    )
    assert "not a valid Mergify config" in init(world, "- a list", code=2)["error"]["message"]
    copying = "pull_request_rules: [{name: early, actions: {copy: {branches: [rel-1.24]}}}]"
    assert (
        'Not taken from .mergify.yml: the rule "early" (it copies open PRs).'
        in init(world, copying)["notices"]
    )
    assert ".mergify.yml has no backport rule." in init(world, "queue_rules: []")["notices"]
