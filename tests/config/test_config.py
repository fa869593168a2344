"""Finding the config, reading it as people save it, and explaining its mistakes."""

import pytest

CLEAN = '[backport]\n# Café\nrelease = "v1.24"\n\nlabel = "Ship:{release}"\n'


@pytest.fixture
def shipped(world):
    return world.land("Fix", {"a": "1"}, labels=["ship:1.24"])


def planned(world, *args, **options):
    return [item["pr"] for item in world.json("plan", *args, **options)["releases"][0]["items"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_people_save_it(world, shipped, encoding):
    (world.local / "config.toml").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    assert planned(world) == [shipped.number]


def test_a_setting_in_another_encoding_is_refused(world):
    (world.local / "config.toml").write_bytes('[backport]\nlabel = "à-porter:{release}"'.encode("cp1252"))
    assert "not in UTF-8" in world.run("plan", "--release", "1.24", code=2).err


def test_another_programs_config_toml_is_left_alone(world, shipped):
    (world.local / "config.toml").write_text("not even = toml\n")
    assert planned(world, "--release", "1.24", "--label", "ship:1.24") == [shipped.number]


def test_it_comes_from_the_source_branch_when_the_checkout_has_none(world, shipped):
    world.commit("main", "Configure", {".github/backport.toml": CLEAN})
    assert planned(world, cwd=world.fresh("--branch=rel-1.24", "--depth=1")) == [shipped.number]


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("release = 1.20", "`backport.release` has the number 1.20", 'release = "1.20"'),
        ("retired = [1.20]", "`backport.retired` has the number 1.20", '"1.20"'),
        ("lable = 'x'", "unknown key `backport.lable`", "`label`"),
        ("[backport.pull_request]\nreviewer = []", "`backport.pull_request.reviewer`", "`reviewers`"),
        ("[backport.ci.provider.mine]\nrn = 'x'", "`backport.ci.provider.mine.rn`", "`run`"),
        ("[[backport.ci.rules]]\npath = []", "`backport.ci.rules.path`", "`paths`"),
        ("[backport.pull_request]\nlabels = 'x'", "needs a list", 'labels = ["x"]'),
        ("[pull_request]\ndraft = true", "outside the [backport] table", "[backport.pull_request]"),
        ("branch = 'rel-{version}'", "{version}", "docs/config.md"),
        ("[backport.pull_request]\nbranch = '{branch}'", "needs {round}", "docs/config.md"),
        ("pull_request.title = ''", "cannot be empty", "docs/config.md"),
        ("label_pattern = '('", "not a regex", "docs/config.md"),
        ("mode = 'all'", "'batch' or 'each'", "docs/config.md"),
        ("release = \u201c1.24\u201d", "line 2", "straight quotes"),
        pytest.param("#" * 2**20, "1 MiB", "right file", id="huge"),
    ],
)
def test_mistakes_name_the_file_the_key_and_the_fix(world, text, message, hint):
    world.configure(text)
    error = world.json("pick", "--release", "1.24", code=2)["error"]
    assert (
        ".github/backport.toml" in error["message"] and message in error["message"] and hint in error["hint"]
    )
