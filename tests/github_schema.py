"""A pytest plugin that checks each GraphQL document against GitHub's published schema.

The stand-in has no schema, so it would accept a misspelt argument. This plugin records every document that
reaches a stand-in, from the test's process or from a subprocess, and fails the test if one is invalid.

The schema is in an npm package, which the first run downloads into `.cache/`. If that is not possible, the
tests run without validation and say so. With `--require-schema`, that is an error.
"""

import functools
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import graphql
import pytest

from backport.demo.server import Handler

VERSION = "16.0.0"
PACKAGE = f"@octokit/graphql-schema@{VERSION}"
SCHEMA_FILE = Path(__file__).parent.parent / ".cache" / f"github-schema-{VERSION}.graphql"
DOWNLOAD_TIMEOUT = 120  # seconds


class NotInstalled(Exception):
    """The schema could not be downloaded."""


def install():
    """Download the package with npm, and keep only its schema. None of its code is run."""
    npm = shutil.which("npm")
    if not npm:
        raise NotInstalled("npm was not found")
    SCHEMA_FILE.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCHEMA_FILE.parent) as folder:
        command = [npm, "pack", "--ignore-scripts", "--fetch-retries=0", PACKAGE]
        try:
            subprocess.run(command, cwd=folder, capture_output=True, timeout=DOWNLOAD_TIMEOUT, check=True)
        except (OSError, subprocess.SubprocessError):
            raise NotInstalled(f"`npm pack {PACKAGE}` failed") from None
        [archive] = Path(folder).glob("*.tgz")
        extracted = Path(folder, "schema.graphql")
        with tarfile.open(archive) as package:
            extracted.write_bytes(package.extractfile("package/schema.graphql").read())
        extracted.replace(SCHEMA_FILE)  # in one step, so that another run never reads half of it


@functools.cache
def schema():
    # GitHub's schema breaks some of graphql-core's rules for schemas. That does not affect documents.
    return graphql.build_schema(SCHEMA_FILE.read_text("utf-8"), assume_valid=True, no_location=True)


@functools.cache
def mistakes_in(document):
    """The messages with which GitHub's schema rejects a document."""
    try:
        return [error.message for error in graphql.validate(schema(), graphql.parse(document))]
    except graphql.GraphQLSyntaxError as error:
        return [error.message]


def configure(config):
    """Install the schema if it is missing, and turn on the validation or the warning that it is off."""
    is_xdist_worker = hasattr(config, "workerinput")  # the main process has already tried
    if not SCHEMA_FILE.exists() and not is_xdist_worker:
        try:
            install()
        except NotInstalled as error:
            if config.getoption("--require-schema"):
                raise pytest.UsageError(f"GitHub's schema is required, but {error}.") from None
            config.pluginmanager.register(SkippedValidation(str(error)))
    if SCHEMA_FILE.exists():
        config.pluginmanager.register(Validation())


class SkippedValidation:
    """Says at the end of the run that no document was checked."""

    def __init__(self, reason):
        self._reason = reason

    def pytest_terminal_summary(self, terminalreporter):
        message = f"SKIPPED: GraphQL was not checked against GitHub's schema, because {self._reason}."
        terminalreporter.write_line(message, yellow=True)


class Validation:
    """Fails each test that sent an invalid document."""

    def __init__(self):
        self._unchecked = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        """Record in the HTTP handler, so that a request counts even if a test answers it with a fault."""
        read_exchange = Handler.read_exchange

        def read_and_record(handler):
            exchange = read_exchange(handler)
            if exchange.is_graphql:
                self._unchecked.append(exchange.data["query"])
            return exchange

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Handler, "read_exchange", read_and_record)
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        finally:  # also if the test failed, since an invalid document is then the likely cause
            self._check()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self):
        try:
            return (yield)
        finally:
            self._check()

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.write_line(f"GraphQL was checked against GitHub's schema ({PACKAGE}).")

    def _check(self):
        documents = list(self._unchecked)
        self._unchecked.clear()
        for document in documents:
            mistakes = mistakes_in(document)
            if mistakes:
                lines = [
                    "GitHub's schema rejects a GraphQL document that this test sent:",
                    *mistakes,
                    document,
                ]
                pytest.fail("\n".join(lines), pytrace=False)
