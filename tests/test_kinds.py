"""The role of a file, and the kind of a change."""

import pytest

from backport.kinds import Kind, Role, is_changelog, kind, mentions_fix, role

ROLES = {
    Role.CODE: """
        django/test/client.py integration/slack.py openapi_spec.go db/changelog/1.yaml app/models/vendor/a.rb
        history.py src/history/limits.json bin/history news/views.py app/news/feed.yaml db/changes/001.sql
        tools/changelog.py src/changelog/parser.rs src/integration/slack.py numpy/testing/utils.py
        src/docs/render.py pkg/ci/run.go CMakeLists.txt contest.c src/Spec.java lock.c config/app.yml
    """,
    Role.NOTE: """
        CHANGELOG.md CHANGES NEWS HISTORY.rst debian/changelog CHANGELOG/CHANGELOG-1.24.md
        doc/en/changelog.rst activerecord/CHANGELOG.md RELEASE_NOTES.txt changelog/12.bugfix.rst
        changelog.d/12.bugfix changes/+x.misc .changeset/blue-cats.md .changes/unreleased/Fixed-1.yaml
        releasenotes/notes/fix-1a2b.yaml news/12.fixed Misc/NEWS.d/next/Library/a.rst
        doc/release/upcoming_changes/12.change.rst changelog/unreleased/issue-12
    """,
    Role.TEST: """
        tests/a.py pkg/test/cases/a.c src/test/java/A.java testing/a.py a_test.go pkg/test_a.py web/a.spec.ts
        src/CacheTest.java pkg/testdata/CHANGELOG.md
    """,
    Role.DOCS: "README.md docs/conf.py pkg/docs/guide.rst docs/api/history_of_calls.md man/tool.8",
    Role.CI: ".github/workflows/ci.yml .gitlab-ci.yml ci/build.sh azure-pipelines.yml",
    Role.MANIFEST: "go.mod api/go.mod requirements-dev.txt requirements/base.in web/package.json pom.xml",
    Role.LOCK: "go.sum Cargo.lock web/package-lock.json pnpm-lock.yaml",
    Role.VENDOR: "vendor/modules.txt vendor/x/CHANGELOG.md web/node_modules/x/package.json",
}


@pytest.mark.parametrize("expected", ROLES)
def test_roles(expected):
    assert {path: role(path) for path in ROLES[expected].split() if role(path) is not expected} == {}


def test_a_fragment_is_no_changelog():
    paths = ["docs/CHANGES.rst", "changelog/12.bugfix.rst", "history.py", "vendor/x/CHANGELOG.md"]
    assert list(filter(is_changelog, paths)) == ["docs/CHANGES.rst"]


KINDS = {
    Kind.FEATURE: [
        "feat(cli)!: a flag",
        "ENH: faster sort",
        "[FEATURE] Native histograms",
        "cri/server: Implement checkpoints",
        "ABC-12: Support IPv6",
    ],
    Kind.FIX: ["fix: allow empty names", "BUG: add a check", "Fix the fixture", "net: avoid a second close"],
    Kind.SECURITY: ["Update x for CVE-2020-1234", "[security] Limit the depth"],
    Kind.CHORE: ["Add tests for the parser", "Refactor the store", "Bump x from 1.2 to 1.3", "ci: fix a job"],
    Kind.DOCS: ["docs: fix a typo", "Update the README"],
    Kind.UNKNOWN: ["Address review comments", "Move the fixtures", "Add a missing lock"],
}


@pytest.mark.parametrize(("title", "expected"), [(title, each) for each in KINDS for title in KINDS[each]])
def test_kinds(title, expected):
    assert kind(title) is expected
    assert kind(title, ["kind/feature"]) is (expected if expected is Kind.SECURITY else Kind.FEATURE)


def test_the_fix_of_a_chore_is_still_a_fix():
    assert mentions_fix("ci: fix a job") and not mentions_fix("Move the fixtures")
