"""Which token is used, and which hosts never get one. Requests go only to loopback servers."""

import os
import sys

import pytest
from standin.server import GitAndApiHandler, Server
from world import git

from backport.demo.server import TOKEN, Reply
from backport.errors import HubError, UsageError
from backport.git import Repository
from backport.git.refs import RemoteAddress
from backport.git.remote import use_token
from backport.github import server
from backport.github.server import api_address, is_github_cloud, locate
from backport.picking.resolve.conflict_worktree import run_generator


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """A `gh` that, like the real one, prefers a variable for any host. Returns its folder of logins."""
    folder = tmp_path / "gh"
    folder.mkdir()
    script = f'test -n "$GH_ENTERPRISE_TOKEN" && echo "$GH_ENTERPRISE_TOKEN" || cat "{folder}/$4"'
    (folder / "gh").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


class Recording(GitAndApiHandler):
    def respond(self):
        self.server.shown += self.headers.get_all("Authorization") or []
        super().respond()

    do_GET = do_POST = respond


@pytest.fixture
def host(world, gh, monkeypatch):
    """A server that only the remote's URL names."""
    server = Server(world, handler=Recording)
    server.shown = []
    server.name = server.url.removeprefix("http://")
    world.land("Fix", {"a": "1"})
    git(world.local, "remote", "set-url", "origin", f"{server.url}/acme/widget.git")
    for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
        monkeypatch.delenv(name)
    yield server
    server.stop()


@pytest.mark.parametrize("variable", ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"])
def test_a_host_that_calls_itself_github_gets_no_token(world, host, monkeypatch, variable):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv(variable, TOKEN)
    claim = Reply(200, {"installed_version": "3.17.0"}, (("X-GitHub-Enterprise-Version", "3.17.0"),))
    host.fault = lambda exchange, serve: claim if exchange.path.endswith("/meta") else serve()
    assert f"GH_HOST={host.name}" in world.json("plan", "--release", "1.24", code=2)["error"]["hint"]
    assert not host.shown


def test_gh_token_comes_before_github_token(world, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setenv("GITHUB_TOKEN", "a-token-that-has-expired")
    world.land("Fix", {"a": "1"})
    assert world.plan() == {1: "clean"}


@pytest.mark.parametrize("flags", [(), ("--filter=blob:none",)])
def test_local_hooks_filters_and_merge_drivers_get_no_token(world, monkeypatch, flags):
    world.commit("main", "Attributes", {".gitattributes": "core.txt filter=spy merge=spy\n"})
    world.branch("rel-1.24")
    clone = world.fresh(*flags)
    world.commit("rel-1.24", "Differ", world.core("rel-1.24", l5="other"))
    world.land("Fix", world.core(l5="fixed"))
    world.land("Clean", {"a": "1"})
    seen = world.root / "seen"
    spy = f"env | sed s/^/{{}}:/ >> {seen}"
    (clone / ".git/hooks").mkdir()
    (clone / ".git/hooks/reference-transaction").write_text(f"#!/bin/sh\n{spy.format('hook')}\n")
    (clone / ".git/hooks/reference-transaction").chmod(0o755)
    git(clone, "config", "filter.spy.smudge", f"{spy.format('filter')}; cat")
    git(clone, "config", "merge.spy.driver", f"{spy.format('driver')}; false")
    git(clone, "remote", "set-url", "origin", f"{world.server.url}/acme/widget.git")
    monkeypatch.setenv("ANOTHER_NAME", f"Bearer {TOKEN}")

    assert world.pick("--no-push", cwd=clone, code=1) == {1: "conflict", 2: "clean"}
    world.run("resolve", 1, "--release", "1.24", cwd=clone, code=None)

    text = seen.read_text()
    assert "filter:PATH=" in text and "driver:PATH=" in text and ("hook:PATH=" in text or flags)
    assert TOKEN not in text


def test_the_signing_program_gets_no_token_in_a_partial_clone(world):
    git(world.path, "config", "uploadpack.allowFilter", "true")
    git(world.path, "tag", "v1.24.0", "rel-1.24")
    world.land("Fix", {"a": "1"})
    clone = world.fresh("--filter=blob:none")
    seen, signer = world.root / "seen", world.root / "signer"
    signature = "-----BEGIN PGP SIGNATURE-----\nx\n-----END PGP SIGNATURE-----"
    signer.write_text(
        f"#!/bin/sh\nenv >>{seen}; cat >>{seen}\necho '\n[GNUPG:] SIG_CREATED x' >&2; echo '{signature}'\n"
    )
    signer.chmod(0o755)
    git(clone, "config", "gpg.program", str(signer))
    git(clone, "config", "commit.gpgSign", "true")
    git(clone, "remote", "set-url", "origin", f"{world.server.url}/acme/widget.git")

    world.pick(cwd=clone)
    world.merge(world.backports()[0])
    world.run("ship", "--release", "1.24", "--skip", "ci", cwd=clone)

    text = seen.read_text()
    assert "\ncommitter " in text and "\ntagger " in text and TOKEN not in text


def test_gh_host_names_the_one_server_for_the_enterprise_token(world, host, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-token-for-github-com")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    monkeypatch.setenv("GH_HOST", world.server.url.removeprefix("http://"))
    assert "but GH_HOST is" in world.run("plan", "--release", "1.24", code=2).err
    assert not host.shown
    monkeypatch.setenv("GH_HOST", host.name)
    assert world.plan() == {1: "clean"}


@pytest.mark.parametrize("is_gh_host", [False, True])
def test_a_login_of_gh_is_used_for_its_own_host(world, host, gh, monkeypatch, is_gh_host):
    monkeypatch.setenv("GH_HOST", host.name if is_gh_host else "")
    monkeypatch.setenv("GITHUB_TOKEN", "the-token-for-github-com")
    (gh / host.name).write_text(TOKEN)
    assert world.plan() == {1: "clean"}
    assert not any("github-com" in header for header in host.shown)


def test_github_com_never_gets_the_enterprise_token(gh, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "the-enterprise-token")
    for url in ("https://github.com/a/b", "https://corp.ghe.com/a/b"):
        with pytest.raises(HubError, match="no token"):
            server.find_token(api_address(locate(url)))


@pytest.mark.parametrize(
    ("url", "gh_host", "rest"),
    [
        ("http://git.example.com/a/b", "", "https://git.example.com/api/v3"),
        ("http://git.example.com/a/b", "git.example.com", "https://git.example.com/api/v3"),
        ("http://github.com/a/b", "", "https://api.github.com"),
        ("https://GitHub.com:443/a/b", "git.example.com", "https://api.github.com"),
        ("/a/path", "Git.Example.com", "https://git.example.com/api/v3"),
        ("git@git.example.com:a/b", "git.example.com:8443", "https://git.example.com:8443/api/v3"),
    ],
)
def test_the_address(monkeypatch, url, gh_host, rest):
    monkeypatch.setenv("GH_HOST", gh_host)
    assert api_address(locate(url)).rest == rest


def test_names_that_only_look_like_githubs(monkeypatch):
    for name in (
        "github.com.example",
        "notgithub.com",
        "notghe.com",
        "example.com#.ghe.com",
        "github.com:8443",
    ):
        assert not is_github_cloud(name)
    assert api_address(locate("https://api.example.com/a/b")).host == "api.example.com"
    monkeypatch.setenv("GH_HOST", "me@example.com/path")
    with pytest.raises(UsageError, match="not a host"):
        api_address(None)


@pytest.mark.parametrize(("scheme", "is_offered"), [("https", True), ("http", False)])
def test_git_gets_the_token_only_for_https(world, scheme, is_offered):
    remote = RemoteAddress("origin", f"{scheme}://git.example.com/a/b", "refs/remotes/origin/")
    with Repository(world.path) as repo:
        use_token(repo, remote, "git.example.com", TOKEN, allow_http=False)
        assert (TOKEN in repo.credentials.values()) == is_offered


def test_a_projects_command_gets_no_token(tmp_path, monkeypatch):
    for name in ("GITHUB_TOKEN", "GH_TOKEN", *server.ENTERPRISE_VARIABLES, server.CHECKS_TOKEN_VARIABLE):
        monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("ANOTHER_NAME", f"Bearer {TOKEN}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "my-git-config")
    run_generator(f'"{sys.executable}" -c "import os; print(os.environ)" > seen', tmp_path)
    seen = (tmp_path / "seen").read_text()
    assert "my-git-config" in seen and TOKEN not in seen
