"""The plugin in `github_schema.py`, tried on small test suites that use our real `conftest.py`."""

import os
import shutil
import subprocess
import sys

import github_schema
import pytest
from world import ROOT

SUITE = '''
import subprocess
import sys
from urllib.request import urlopen

from backport.demo.server import Reply

SEND = """
import os, sys
from backport.github.server import api_address
from backport.github.client import GitHubClient

client = GitHubClient(api_address(None), os.environ["GITHUB_TOKEN"], "acme/widget")
client.read(sys.argv[1], "read")
"""
VALID = 'pullRequests(first: 1, baseRefName: "main") { totalCount }'
MISSPELT = VALID.replace("baseRefName", "baseRefNmae")


def send(fields):
    subprocess.run([sys.executable, "-c", SEND, fields], check=True)


def test_misspelt(world):
    send(MISSPELT)


def test_misspelt_and_answered_by_a_fault(world):
    world.server.fault = lambda exchange, serve: Reply(200, {"data": {"repository": {}}})
    send(MISSPELT)


def test_no_such_route(world):
    world.server.fault = lambda exchange, serve: Reply(200, {})
    urlopen(f"{world.server.url}/repos/acme/widget/pullz").close()


def test_valid(world):
    send(VALID)
'''


@pytest.fixture
def project(tmp_path):
    """A copy of the test set-up, with no schema installed."""
    tests = tmp_path / "project" / "tests"
    tests.mkdir(parents=True)
    for name in ("conftest.py", "github_openapi.py", "github_schema.py", "world.py"):
        shutil.copy(ROOT / "tests" / name, tests)
    shutil.copytree(ROOT / "tests" / "standin", tests / "standin")
    return tests.parent


def run_pytest(project, suite, *options, **env):
    (project / "tests" / "test_sample.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "-v", "tests", *options]
    env = {**os.environ, "PYTHONPATH": str(ROOT), **env}
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)


@pytest.mark.skipif(not github_schema.OPENAPI_FILE.exists(), reason="needs GitHub's schema")
def test_a_misspelt_argument_fails_the_test_that_sent_it(project):
    (project / ".cache").mkdir()
    for file in github_schema.SOURCES:
        shutil.copy(file, project / ".cache")

    output = run_pytest(project, SUITE).stdout

    assert "::test_misspelt FAILED" in output
    assert "::test_misspelt_and_answered_by_a_fault FAILED" in output
    assert "::test_no_such_route FAILED" in output and "no such operation" in output
    assert "::test_valid PASSED" in output
    assert "Unknown argument 'baseRefNmae' on field 'Repository.pullRequests'" in output


def test_without_npm_the_tests_pass_and_say_that_nothing_was_checked(project):
    result = run_pytest(project, "def test_nothing(): pass", PATH=str(project))
    assert result.returncode == 0
    assert "not checked against GitHub's schema, because npm was not found" in result.stdout


def test_without_npm_a_run_that_requires_the_schema_fails(project):
    result = run_pytest(project, "def test_nothing(): pass", "--require-schema", PATH=str(project))
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert "GitHub's schema is required" in result.stderr


@pytest.mark.skipif(not github_schema.OPENAPI_FILE.exists(), reason="needs GitHub's description")
def test_mistakes_in_rest_are_named():
    description = github_schema.description()
    pulls = "/repos/acme/widget/pulls"
    assert description.mistakes_in_request("POST", pulls, {"head": "a", "base": "b"}) == []
    assert description.mistakes_in_request("POST", pulls, {"head": 1, "bsae": "b"}) == [
        "request lacks base",
        "request.head should be of the type string",
        "request.bsae is unknown",
    ]
    assert description.mistakes_in_request("GET", pulls, {"size": "1"}) == ["unknown parameter size"]
    assert "status 200" in description.mistakes_in_reply("POST", pulls, 200, {})[0]
    assert description.mistakes_in_reply("POST", pulls, 201, {"number": None}) == [
        "reply.number cannot be null"
    ]
