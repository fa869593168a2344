"""A pytest plugin that checks requests against GitHub's GraphQL schema and its OpenAPI description.

The stand-in has no schema, so it would accept a misspelt argument. This plugin records every request that
reaches a stand-in, from the test's process or from a subprocess, and the stand-in's own REST replies. It
fails the test if one is invalid.

Both files are in npm packages, which the first run downloads into `.cache/`. If that is not possible, the
tests run without validation and say so. With `--require-schema`, that is an error.
"""

import copy
import functools
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import graphql
import pytest
from github_openapi import Description

from backport.demo.server import Handler, StandIn

CACHE = Path(__file__).parent.parent / ".cache"
SCHEMA_FILE = CACHE / "github-schema-16.0.0.graphql"
OPENAPI_FILE = CACHE / "github-openapi-23.0.2.json"
SOURCES = {  # the package, and the path in it
    SCHEMA_FILE: ("@octokit/graphql-schema@16.0.0", "schema.graphql"),
    OPENAPI_FILE: ("@octokit/openapi@23.0.2", "generated/api.github.com.json"),
}
DOWNLOAD_TIMEOUT = 120  # seconds


class NotInstalled(Exception):
    """The schema could not be downloaded."""


def install(file):
    """Download a package with npm, and keep only this file of it. None of its code is run."""
    package, path = SOURCES[file]
    npm = shutil.which("npm")
    if not npm:
        raise NotInstalled("npm was not found")
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        command = [npm, "pack", "--ignore-scripts", "--fetch-retries=0", package]
        try:
            subprocess.run(command, cwd=folder, capture_output=True, timeout=DOWNLOAD_TIMEOUT, check=True)
        except (OSError, subprocess.SubprocessError):
            raise NotInstalled(f"`npm pack {package}` failed") from None
        [archive] = Path(folder).glob("*.tgz")
        extracted = Path(folder, file.name)
        with tarfile.open(archive) as content:
            extracted.write_bytes(content.extractfile(f"package/{path}").read())
        extracted.replace(file)  # in one step, so that another run never reads half of it


@functools.cache
def description():
    return Description(json.loads(OPENAPI_FILE.read_bytes()))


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
    if not is_xdist_worker:
        try:
            for file in SOURCES:
                if not file.exists():
                    install(file)
        except NotInstalled as error:
            if config.getoption("--require-schema"):
                raise pytest.UsageError(f"GitHub's schema is required, but {error}.") from None
            config.pluginmanager.register(SkippedValidation(str(error)))
    if all(file.exists() for file in SOURCES):
        config.pluginmanager.register(Validation())


class SkippedValidation:
    """Says at the end of the run that no document was checked."""

    def __init__(self, reason):
        self._reason = reason

    def pytest_terminal_summary(self, terminalreporter):
        message = f"SKIPPED: Requests were not checked against GitHub's schema, because {self._reason}."
        terminalreporter.write_line(message, yellow=True)


class Validation:
    """Fails each test that sent an invalid request, or got an invalid reply."""

    def __init__(self):
        self._unchecked = []  # each request, and again with its reply

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        """Record in the HTTP handler, so that a request counts even if a test answers it with a fault."""
        read_exchange = Handler.read_exchange
        serve_rest = StandIn.serve_rest

        def read_and_record(handler):
            exchange = read_exchange(handler)
            self._unchecked.append((exchange, None))
            return exchange

        def serve_and_record(server, exchange, route, call):
            reply = serve_rest(server, exchange, route, call)
            self._unchecked.append((exchange, copy.deepcopy(reply)))
            return reply

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Handler, "read_exchange", read_and_record)
            patch.setattr(StandIn, "serve_rest", serve_and_record)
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
        terminalreporter.write_line(
            "Requests were checked against GitHub's GraphQL schema and OpenAPI description."
        )

    def _check(self):
        recorded = list(self._unchecked)
        self._unchecked.clear()
        for exchange, reply in recorded:
            mistakes = _mistakes_of(exchange, reply)
            if mistakes:
                title = f"GitHub's schema rejects {exchange.method} {exchange.path}:"
                pytest.fail("\n".join([title, *mistakes, exchange.data.get("query", "")]), pytrace=False)


def _mistakes_of(exchange, reply):
    if exchange.is_graphql:
        return mistakes_in(exchange.data["query"])
    if reply:
        return description().mistakes_in_reply(exchange.method, exchange.path, reply.status, reply.data)
    return description().mistakes_in_request(exchange.method, exchange.path, exchange.data)
