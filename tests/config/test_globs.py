"""Lists of path patterns."""

import pytest

from backport.config.load import parse_config
from backport.config.patterns import matches
from backport.config.root import AuditConfig


@pytest.mark.parametrize(
    ("glob", "selected", "other"),
    [
        ("VERSION", "pkg/VERSION", "VERSION.txt"),
        ("/VERSION", "VERSION", "pkg/VERSION"),
        ("*.lock", "a/b/Cargo.lock", "a.lock.txt"),
        ("docs", "a/docs/b/c.txt", "mydocs/a"),
        ("docs/", "a/docs/b.txt", "docs.txt"),
        ("vendor/", "vendor", "vendors"),  # a submodule
        ("src/*/_version.py", "src/a/_version.py", "src/a/b/_version.py"),
        ("src/**/gen", "src/gen/a", "lib/src/gen"),
        ("gpu/**", "gpu/a/b", "x/gpu/a"),
        ("gpu/**", "gpu", "gpus"),
        ("pkg/*", "pkg/a/b", "pkg"),
        ("v[0-9]?", "v1a", "va1"),
        ("v[!0-9]", "va", "v1"),
        ("a b", "a b", "a"),
        ("#*#", "#draft#", "draft"),  # a comment to git
        ("a[*", "a[1", "a1"),  # invalid to git
        ("a\\", "a\\", "a"),
    ],
)
def test_one_glob(glob, selected, other):
    assert matches([glob], selected)
    assert not matches([glob], other)


@pytest.mark.parametrize("glob", ["", " ", "/", "!", "!/", "\\", "[z-a]", "[", "a/\\"])
def test_a_meaningless_glob_does_not_disturb_the_others(glob):
    assert matches([glob, "*.lock"], "a.lock")
    assert not matches([glob, "*.lock"], "src/a.txt")


def test_the_last_glob_that_matches_decides():
    assert not matches(["*.lock", "!keep.lock"], "sub/keep.lock")
    assert matches(["!keep.lock", "*.lock"], "sub/keep.lock")


def test_keep_with_an_exception():
    conflicts = parse_config('conflicts.keep = ["*.lock", "!keep.lock"]', "c").conflicts
    assert conflicts.keeps("a.lock")
    assert not conflicts.keeps("keep.lock")


def test_chores_with_an_exception():
    audit = parse_config('audit.chores = ["docs/**", "!docs/conf.py"]', "c").audit
    assert audit.is_chore("docs/index.rst")
    assert not audit.is_chore("docs/conf.py")


def test_the_default_chores():
    assert AuditConfig().is_chore("pkg/vendor/a/b.go")
    assert AuditConfig().is_chore("pkg/a_test.go")
    assert not AuditConfig().is_chore("pkg/a.go")


def test_a_ci_rule_with_an_exception():
    ci = parse_config('ci.rules = [{paths = ["gpu/**", "!*.md"], pipelines = ["GPU"]}]', "c").ci
    assert ci.pipelines_for(["gpu/README.md", "cpu/a.c"]) == []
    assert ci.pipelines_for(["gpu/README.md", "gpu/a.cu"]) == ["GPU"]


def test_the_first_command_is_used_unless_the_path_is_excluded():
    text = 'conflicts.generated = {"api/*.go" = "make api", "*.go" = "make", "!manual.go" = ""}'
    conflicts = parse_config(text, "c").conflicts
    assert conflicts.command_for("api/a.go") == "make api"
    assert conflicts.command_for("b.go") == "make"
    assert conflicts.command_for("api/manual.go") is None
    assert conflicts.command_for("c.txt") is None
