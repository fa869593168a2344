"""Git over real HTTP with credentials, SSH, proxies and private certificate authorities."""

import base64
import os
import shutil
import ssl
import subprocess

import pytest
from standin.server import GitAndApiHandler, Server
from world import git

from backport.demo.server import TOKEN

BASIC = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class GitHandler(GitAndApiHandler):
    """Records the credentials that git shows."""

    def respond(self):
        if ".git/" in self.path:
            self.server.shown += self.headers.get_all("Authorization") or []
        return super().respond()

    do_GET = do_POST = respond


@pytest.fixture
def serve(world):
    servers = []

    def start():
        servers.append(Server(world, handler=GitHandler))
        servers[-1].shown = []
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


def test_the_token_wins_over_a_checkouts_header_and_is_left_nowhere(world, serve, monkeypatch):
    server, clone = serve(), world.fresh("--depth=1")
    git(clone, "remote", "set-url", "origin", f"{server.url}/acme/widget.git")
    (world.root / "left").write_text(f'[http "{server.url}/"]\nextraheader = AUTHORIZATION: basic b2xk\n')
    git(clone, "config", f"includeIf.gitdir:{clone}/.git.path", str(world.root / "left"))
    git(clone, "config", "credential.helper", f"store --file {world.root}/stored")
    for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name)  # so the API is found as on GitHub Enterprise Server
    monkeypatch.setenv("GH_HOST", server.url.removeprefix("http://"))
    monkeypatch.setenv("GIT_TRACE", str(world.root / "arguments"))
    world.land("Fix", {"a": "1"})

    world.pick(cwd=clone)

    assert world.files(world.backports()[0].head) == {"a"} and set(server.shown) == {BASIC}
    assert {exchange.path for exchange in server.log} == {"/api/graphql", "/api/v3/repos/acme/widget/pulls"}
    files = [file.read_bytes() for file in world.root.rglob("*") if file.is_file()]
    assert b"git push" in (world.root / "arguments").read_bytes()
    assert not any(secret.encode() in data for data in files for secret in (TOKEN, BASIC[6:]))


def test_the_token_goes_to_no_other_host_and_nothing_prompts(world, serve):
    stranger = serve()
    git(
        world.local,
        "remote",
        "set-url",
        "origin",
        stranger.url.replace("//", "//me:a-password@") + "/acme/widget.git",
    )
    assert "a-password" not in world.run("pick", "--release", "1.24", code=3).err
    git(world.local, "remote", "set-url", "origin", f"{stranger.url}/acme/widget.git")
    assert "terminal prompts disabled" in world.run("pick", "--release", "1.24", code=3).err
    assert BASIC not in stranger.shown


def test_an_ssh_remote_and_a_token_from_gh(world, monkeypatch):
    tools = world.root / "tools"
    tools.mkdir()
    ssh = f'echo "$@" >> {tools}/calls\nfor last; do :; done\n'
    ssh += f'exec git "$(echo "$last" | cut -d" " -f1 | cut -c5-)" {world.path}'
    for name, script in (("ssh", ssh), ("gh", f"echo {TOKEN}")):
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    git(world.local, "remote", "set-url", "origin", "git@git.invalid:acme/widget.git")
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.delenv("GITHUB_REPOSITORY")
    world.land("Fix", {"a": "1"})
    assert world.pick() == {1: "clean"}
    assert all("BatchMode=yes" in call for call in (tools / "calls").read_text().splitlines())


def test_a_proxy(world, serve, monkeypatch):
    proxy = serve()
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("http_proxy", proxy.url)
    world.land("Fix", {"a": "1"})
    world.pick()
    assert not world.server.log and any(exchange.writes for exchange in proxy.log)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_ca_bundle(world, monkeypatch):
    key, certificate = world.root / "key.pem", world.root / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = world.server.get_request

    def accept_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    world.server.get_request = accept_tls
    monkeypatch.setenv("GITHUB_API_URL", world.server.url.replace("http", "https"))
    monkeypatch.delenv("GITHUB_GRAPHQL_URL")
    world.land("Fix", {"a": "1"})
    assert "REQUESTS_CA_BUNDLE" in world.run("pick", "--release", "1.24", code=3).err
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert world.pick() == {1: "clean"} and world.backports()
