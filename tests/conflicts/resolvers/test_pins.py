"""A pin is never lowered."""

import pytest
from conflicts.conflicting import lines, proposed, text_conflict

from backport.conflicts.formats.pins import compare_versions

COMMIT = "0123456789ab"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("1.9.0", "1.10.0"),
        ("2.0.0rc1", "2.0.0"),
        ("2.0.0-beta.2", "2.0.0-rc.1"),
        ("2.0.0", "2.0.0.post1"),
        ("2.0.dev3", "2.0a1"),
        ("4.1.99.Final", "4.1.100.Final"),
        (f"v0.0.0-20230101000000-{COMMIT}", f"v0.0.0-20240101000000-{COMMIT}"),
        (f"v1.2.1-0.20240101000000-{COMMIT}", "v1.2.1"),
    ],
)
def test_the_order_of_versions(older, newer):
    assert (compare_versions(older, newer), compare_versions(newer, older)) == (-1, 1)


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "result"),
    [
        ("requirements.txt", "a==1.5|b==2.0", "a==1.2|b==1.0", "a==1.6|b==2.0", "a==1.6|b==1.0"),
        ("requirements.txt", "a==1.5|b==1.0", "a==2.0|b==1.0", "a==1.6|b==1.1", "a==2.0|b==1.1"),
        ("requirements.txt", "a==1.9|b==1.0", "a==2.0|b==1.0", "a==2.0rc1|b==1.1", "a==2.0|b==1.1"),
        ("go.mod", "x.io/a v1.1.0", "x.io/a v1.0.0", "x.io/a v1.2.0", "x.io/a v1.2.0"),
        ("requirements.txt", "a==1.9.0", "a==2.0.0", "a==2.0.0rc1", None),  # nothing would be left
        ("requirements.txt", "a==2.0|b==1.0", "a==2.0|b==1.1", "a==1.9|b==1.0", None),  # the pick lowers it
        ("requirements.txt", "a[x,y,z]==1.5", "a[x,y,z]==2.0", "a[x,y,z]>=1.6,<3", None),
        ("Makefile", "GO = go 1.20.1 a", "GO = go 1.22.0 a", "GO = go 1.21.0 b", None),
        ("build.gradle", "use 'g:a:1.0'", "use 'g:a:2.0-jre'", "use 'g:a:2.0-android'", None),  # no order
        ("requirements.txt", "a>=1.0,<2.0", "a>=1.0,<4.0", "a>=1.5,<3.0", None),
        ("ci.yml", "go: [1.20.3, 1.19.8]", "go: [1.20.3, 1.19.12]", "go: [1.20.4, 1.19.9]", None),
        ("ci.yml", "node-version: 16", "node-version: 20", "node-version: 18", None),
        ("ci.yml", "node-version: 16", "node-version: 14", "node-version: 18", "node-version: 18"),
        ("go.mod", "toolchain go1.20.1", "toolchain go1.22.5", "toolchain go1.21.3", None),
        ("pom.xml", "<p><v>1.0</v></p>", "<p><v>3.0.0</v></p>", "<p><v>3.0.0-M1</v></p>", None),
        ("Cargo.toml", 'a = "1.0.1"', 'a = "1.0.9"', 'a = { version = "1.0.5" }', None),
    ],
)
def test_the_newer_pin_wins_or_there_is_no_proposal(world, path, base, ours, theirs, result):
    item = text_conflict(world, path, base, ours, theirs)
    assert (item["proposal"] and proposed(world, item)) == (result and {path: lines(result)})
