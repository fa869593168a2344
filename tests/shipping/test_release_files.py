"""What the last releases changed says what this one needs."""

import datetime

import pytest

RELEASE = ("--release", "1.24")
TODAY = datetime.date.today()
DAYS = ("2025-01-06", "2025-02-03", "2025-03-03")


def released_with(world, files, count=3):
    """The first `count` versions of 1.24 are out, and a fix is picked. `files(patch)` is what each has."""
    world.commit("main", "Release 1.24.0", {"VERSION": "1.24.0\n"} | files(0))
    world.branch("rel-1.24")
    for patch in range(count):
        if patch:
            world.commit("rel-1.24", f"Release 1.24.{patch}", {"VERSION": f"1.24.{patch}\n"} | files(patch))
        world.tag(f"v1.24.{patch}", "rel-1.24")


def prepared(world, fix=None):
    """The notices of `prepare`, after its round was merged."""
    world.land("Fix the fault", fix or {"a": "1"})
    world.pick()
    notices = world.report(command="prepare")["notices"]
    world.merge(world.backports()[0])
    return " ".join(notices)


def objections(world, *flags):
    checks = world.report("--skip", "ci", *flags, command="ready", code=None)["checks"]
    return {check["name"]: check["state"] for check in checks if check["state"] in ("failed", "unknown")}


def log(section):
    return lambda patch: "".join(section.format(n=n, day=DAYS[n]) for n in range(patch, -1, -1))


WRITTEN = {
    "CHANGES.rst": ("Version 1.24.{n}\n--------------\n\nReleased {day}\n\n-   {entry}\n\n", "Released"),
    "NEWS": ("Changes in 1.24.{n}\n~~~~~~~~~~~~~~~~~\nReleased: {day}\n\n* {entry}\n\n", "Released:"),
    "docs/whats-new.md": ("## Widget 1.24.{n} ({day})\n\n- {entry}\n\n", ""),
    "Changes": ("1.24.{n} {day}\n  - {entry}\n\n", ""),
}


@pytest.mark.parametrize("path", WRITTEN)
def test_a_section_is_written_in_the_files_own_style(world, path):
    section, _ = WRITTEN[path]
    text = log(section.replace("{entry}", "Old."))
    released_with(world, lambda patch: {path: text(patch)})
    prepared(world)
    assert world.read("rel-1.24", path) == section.format(n=3, day=TODAY, entry="Fix the fault (#1)") + text(
        2
    )
    assert objections(world) == {}


LEFT = {
    "debian/changelog": "widget (1.24.{n}) stable; urgency=low\n\n  * Old.\n\n -- A <a@b.c>  {day}\n\n",
    "NEWS": "* Noteworthy changes in release 1.24.{n} ({day})\n\n  A fault is gone.\n\n",
    "widget.spec": "* {day} Ada - 1.24.{n}\n- Old.\n",
    "data/metainfo.xml": '<release version="1.24.{n}" date="{day}"/>\n',
}


@pytest.mark.parametrize("path", LEFT)
def test_what_we_cannot_write_is_left_for_a_person(world, path):
    text = log(LEFT[path])
    released_with(world, lambda patch: {path: text(patch)})
    assert path in prepared(world) and world.read("rel-1.24", path) == text(2)
    assert objections(world) == {"changelog": "unknown"}
    assert objections(world, "--skip", "changelog") == {}
    world.commit("rel-1.24", "Write it", {path: LEFT[path].format(n=3, day=TODAY) + text(2)})
    assert objections(world) == {}


@pytest.mark.parametrize(
    ("line", "values", "expected"),
    [
        ("version: 0.7.{}", (3, 4, 5), 6),
        ("versionCode {}", (98, 99, 100), 101),
        ("date-released: {}", DAYS, TODAY),
        ("build = {}", (10, 17, 31), None),
        ("build = {}", (10, 11), None),
    ],
)
def test_a_line_that_goes_with_the_version(world, line, values, expected):
    def app(patch, value):
        return f'{line.format(value)}\napp: "1.24.{patch}"\n'

    count = len(values)
    released_with(world, lambda patch: {"app.cfg": app(patch, values[patch])}, count)
    notices = prepared(world)
    assert world.read("rel-1.24", "app.cfg") == app(count, expected or values[-1])
    assert ("app.cfg:1" in notices) == (not expected)
    assert objections(world) == ({} if expected else {"version": "unknown"})
    world.commit("rel-1.24", "Count on", {"app.cfg": app(count, 500)})
    assert objections(world) == {}


@pytest.mark.parametrize("path", LEFT)
def test_a_lines_first_patch_learns_from_the_line_before(world, path):
    def record(*versions):
        return "".join(
            LEFT[path].replace("1.24.{n}", each).format(day=DAYS[int(each[-1])]) for each in versions
        )

    for branch, versions in (
        ("main", ["1.23.0"]),
        ("old", ["1.23.1", "1.23.0"]),
        ("main", ["1.24.0", "1.23.0"]),
    ):
        if branch == "old":
            world.branch(branch)
        world.commit(
            branch, f"Release {versions[0]}", {"VERSION": f"{versions[0]}\n", path: record(*versions)}
        )
        world.tag(f"v{versions[0]}", branch)
    world.branch("rel-1.24")
    assert path in prepared(world) and world.read("rel-1.24", path) == record("1.24.0", "1.23.0")
    world.commit("rel-1.24", "Write", {path: record("1.24.1", "1.24.0").replace("1.24.1", "1.24.1-rc.1")})
    assert objections(world) == {"changelog": "unknown"}


def test_notes_that_the_last_release_had_are_not_passed_over_when_gone(world):
    released_with(
        world, lambda patch: {"site/docs/releasenotes.html": f"<h1>Notes for 1.24.{patch}</h1>\n"}, count=1
    )
    prepared(world, {"site/docs/releasenotes.html": None})
    assert objections(world) == {"changelog": "unknown"}
    world.commit("rel-1.24", "Write", {"site/src/main/releasenotes.md": "# Notes for 1.24.1\n\n* New.\n"})
    assert objections(world) == {}


def test_a_version_line_with_a_number_of_its_own(world):
    released_with(world, lambda patch: {"pubspec.yaml": f"version: 1.24.{patch}+{40 + patch}\n"})
    prepared(world)
    assert world.read("rel-1.24", "pubspec.yaml") == "version: 1.24.3+43\n" and objections(world) == {}


def test_after_one_release_any_declaration_may_have_to_follow(world):
    released_with(world, lambda patch: {"mix.exs": '@version "1.24.0"\n'}, count=1)
    assert "mix.exs" in prepared(world) and objections(world) == {"version": "unknown"}


@pytest.mark.parametrize("start", ["## 1.24.3 (pending)\n\n- New.\n\n", "## 1.24.3 - ?\n\n### Fixed\n\n"])
def test_a_placeholder_is_unfinished(world, start):
    text = log("## 1.24.{n} ({day})\n\n- Old.\n\n")
    released_with(world, lambda patch: {"CHANGELOG.md": text(patch)})
    world.commit("rel-1.24", "Start", {"CHANGELOG.md": start + text(2)})
    assert objections(world)["changelog"] == "failed"
    prepared(world)
    assert (
        world.read("rel-1.24", "CHANGELOG.md").startswith(f"## 1.24.3 ({TODAY})") and objections(world) == {}
    )


def test_a_dependencys_version_is_not_the_releases(world):
    released_with(
        world, lambda patch: {"depends/ssl.mk": "VERSION = 3.0.1\n", "depends/z.mk": "VERSION = 2.1\n"}
    )
    world.commit("rel-1.24", "Update SSL", {"depends/ssl.mk": "VERSION = 3.0.2\n"})
    prepared(world, {"depends/z.mk": "VERSION = 2.2\n"})
    titles = [entry["title"] for entry in world.json("notes", *RELEASE)["entries"]]
    assert titles == ["Update SSL", "Fix the fault"]


def test_a_picked_package_gets_the_version_unless_it_has_its_own(world):
    def package(name, version):
        return {f"{name}/Cargo.toml": f'[package]\nname = "{name}"\nversion = "{version}"\n'}

    released_with(world, lambda patch: package("core", f"1.24.{patch}"))
    prepared(world, package("guard", "1.25.0-dev") | package("tool", "0.1.0"))
    for path, text in (package("guard", "1.24.3") | package("tool", "0.1.0")).items():
        assert world.read("rel-1.24", path) == text


def test_a_changelog_in_another_encoding_gets_no_utf_8(world):
    text = log("## 1.24.{n}\n\n- By Ren\udce9.\n\n")
    released_with(world, lambda patch: {"CHANGELOG.md": text(patch)})
    world.land("Thank Zoë", {"b": "1"})
    assert "not in UTF-8" in prepared(world)
    assert objections(world) == {"changelog": "unknown"}


def test_a_section_by_people_need_not_list_a_later_pick(released):
    world = released
    section = world.read("rel-1.24", "CHANGELOG.md").replace(
        "## 1.24.1", "## 1.24.2 (2026-03-01)\n\n* Ours.\n\n## 1.24.1"
    )
    world.commit("rel-1.24", "Write the release", {"VERSION": "1.24.2\n", "CHANGELOG.md": section})
    world.land("Fix late", {"a": "1"})
    world.pick()
    world.merge(world.backports()[0])
    assert "no entry for 1 later change" in world.run("ready", *RELEASE, "--skip", "ci").out


def test_a_version_bump_is_no_news(released):
    world = released
    pom = "<version>{}</version>\n<tag>{}</tag>\n"
    world.commit("rel-1.24", "Add the build", {"pom.xml": pom.format("1.24.1", "v1.24.1")})
    world.commit("rel-1.24", "Next iteration", {"pom.xml": pom.format("1.24.2-SNAPSHOT", "HEAD")})
    world.commit("rel-1.24", "Fix and bump", {"VERSION": "1.24.2\n", **world.core("rel-1.24", l5="fixed")})
    titles = [entry["title"] for entry in world.json("notes", *RELEASE)["entries"]]
    assert titles == ["Add the build", "Fix and bump"]


def test_a_version_line_that_had_fallen_behind_is_learned(world):
    def installer(patch):
        return {"installer/app.cfg": f'version = "1.24.{(0, 0, 0, 0, 4)[patch]}"\n'}

    released_with(world, installer, count=5)
    prepared(world)
    assert world.read("rel-1.24", "installer/app.cfg") == 'version = "1.24.5"\n'


def test_the_names_of_older_notes_show_that_each_patch_has_a_file(world):
    notes = {f"doc/changelog/{each}-changelog.rst": "Use pytest 1.24.0.\n" for each in ("1.23.1", "1.24.0")}
    released_with(world, lambda patch: notes, count=1)
    assert "doc/changelog/1.24.1-changelog.rst" in prepared(world)
    assert objections(world) == {"changelog": "failed"}
    world.commit("rel-1.24", "Write", {"doc/changelog/1.24.1-changelog.rst": "The fault is gone.\n"})
    assert objections(world) == {}
