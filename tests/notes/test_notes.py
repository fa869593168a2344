"""Which entries `notes` lists, and how it shows them."""

import csv
import io
import re

import pytest
from rich.cells import cell_len
from world import git, rows

REL = "rel-1.24"


def run(world, *args, offline=True, **options):
    place = ["--offline", "-C", world.path] if offline else []
    return world.run("notes", "--release", "1.24", *place, *args, **options)


def report(world, *args, offline=True):
    return world.json("notes", "--release", "1.24", *(["--offline", "-C", world.path] * offline), *args)


def titles(world, *args, **options):
    return [entry["title"] for entry in report(world, *args, **options)["entries"]]


def own(world, *messages, **options):
    for message in messages:
        world.commit(REL, message, {f"file-{world.next_id()}": "1\n"}, **options)


def cells(table):
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines()[2:]]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_the_table_that_pick_wrote_comes_back_row_for_row(world, method):
    long = "Use a | b in `x` for @everyone, under a title so long that its row has to be wrapped"
    world.land(long, world.core(l5="one"))
    world.land("Merged, in two steps", world.core(l5="two"), {"b": "1\n"}, method="merge")
    world.land(f"Rebased: {long}", {"c": "1\n"}, {"d": "1\n"}, method="rebase", author="grace")
    world.land("1.20", {"e": "1\n"})
    world.pick()
    backport = world.merge(world.backports()[0], method)

    assert cells(run(world, offline=False).out) == rows(backport)
    if method == "squash":
        assert cells(run(world).out) == rows(backport)
    entries = report(world, offline=False)["entries"]
    assert [entry["author"] for entry in entries] == ["Ada", "Ada", "Grace", "Ada"]
    assert {entry["backport_pr"] for entry in entries} == {backport.number}


def test_a_silent_batch_becomes_its_changes_and_own_work_stays_itself(world):
    world.land("Fix a", {"a": "fix_a()\n"})
    world.land("Not picked", {"b": "fix_b()\n"})
    world.land("Fix c", {"c": "fix_c()\n"})
    world.commit(REL, "Cherry pick round 2 (#8)", {"a": "fix_a()\n", "c": "fix_c()\n", "VERSION": "1.24.1\n"})
    own(world, "Only here (#9)")
    world.commit(REL, "Run CI\n\nBackport-Nudge: yes", {})
    entries = report(world)["entries"]
    assert [(e["pr"], e["title"], e["backport_pr"]) for e in entries] == [
        (1, "Fix a", 8),
        (3, "Fix c", 8),
        (9, "Only here", None),
    ]


def test_a_pick_and_its_revert_cancel_out(world):
    sha = world.land("Fix a", {"a": "fix_a()\n"}).merge_commit
    pick = world.commit(REL, f"Fix a\n\n(cherry picked from commit {sha})", {"a": "fix_a()\n"})
    revert = world.commit(REL, f'Revert "Fix a"\n\nThis reverts commit {pick}.', {"a": None})
    assert titles(world) == []
    assert titles(world, "--from", pick) == ['Revert "Fix a"']
    world.commit(REL, f'Reapply "Fix a"\n\nThis reverts commit {revert}.', {"a": "fix_a()\n"})
    assert titles(world) == ["Fix a"]


def test_a_pick_counts_once_when_the_source_is_merged_in_later(world):
    sha = world.land("Fix a", {"a": "1\n"}).merge_commit
    world.land("Add b", {"b": "1\n"}, {"c": "1\n"}, method="merge")
    world.tag("v1.24.0", REL)
    world.commit(REL, f"Fix a\n\n(cherry picked from commit {sha})", {"a": "1\n"})
    world.merge_branch(REL, "main")
    assert [(entry["pr"], entry["title"]) for entry in report(world)["entries"]] == [
        (1, "Fix a"),
        (2, "Add b"),
    ]


def test_the_releases_own_commit_is_not_credited_to_its_port(world):
    first = world.commit(REL, "Prepare the release", {"credits.c": "news\n"})
    world.commit(
        "main", f"Take the news (#7)\n\n(cherry picked from commit {first})", {"credits.c": "news\n"}
    )
    assert [(entry["pr"], entry["commit"]) for entry in report(world)["entries"]] == [(None, first)]


def test_the_range_starts_at_the_previous_release(world):
    for name in ("v1.24.9", "v1.24.10", "v1.24.11rc1", "v1.24.11rc2"):
        own(world, f"For {name}")
        world.tag(name, REL)
    assert titles(world) == ["For v1.24.11rc2"]
    own(world, "Last")
    assert titles(world) == ["For v1.24.11rc1", "For v1.24.11rc2", "Last"]
    assert report(world)["tag"] == "v1.24.11"
    world.tag("v1.24.11", REL)
    assert len(titles(world)) == len(titles(world, offline=False)) == 3
    assert (
        titles(world, "--to", "v1.24.10")
        == titles(world, "--to", "v1.24.10", offline=False)
        == ["For v1.24.10"]
    )
    assert titles(world, "--to", "v1.24.9") == ["For v1.24.9"]
    assert world.json("notes", "--release", "1.24.10")["entries"][0]["title"] == "For v1.24.10"


def test_pending_adds_open_backports_of_people_who_may_push(world):
    world.land("Queued", {"a": "1\n"})
    world.pick()
    world.open("Draft", {"b": "1\n"}, base=REL, draft=True)
    world.open("By a stranger", {"c": "1\n"}, base=REL, author="mallory")
    assert titles(world, offline=False) == []
    [entry] = report(world, "--pending", offline=False)["entries"]
    assert (entry["pr"], entry["pending"], entry["backport_pr"]) == (1, True, 2)


def test_sections_from_prefixes_with_breaking_changes_first(world):
    own(
        world,
        "fix(io): close it",
        "Plain",
        "feat: open it",
        "feat!: drop it",
        "fix: x\n\nBREAKING CHANGE: yes",
    )
    shown = run(world, "--format", "markdown").out
    assert re.findall("^## (.*)", shown, re.M) == [
        "Breaking changes",
        "Features",
        "Fixes",
        "Other changes",
        "Contributors",
    ]
    assert shown.index("drop it") < shown.index("fix: x") < shown.index("## Features")


def test_sections_from_release_yml_or_config_and_release_note_blocks(world):
    settings = """changelog:
      exclude: {labels: [quiet], authors: [dependabot]}
      categories:
        - {title: Mended, labels: [bug], exclude: {labels: [1.20]}}
        - {title: The rest, labels: ["*"]}
        - {title: Breaking news, labels: [semver-major]}
    """
    world.commit("main", "Settings", {".github/release.yml": settings})
    for n, (labels, details) in enumerate([
        (["bug"], {"body": "Words\n```release-note\nThe `parser` no\nlonger hangs\n```"}),
        (["bug", "1.20"], {}),
        (["breaking-change"], {}),
        (["quiet"], {}),
        ([], {"author": "dependabot[bot]"}),
        ([], {"body": "```release-note\r\nNONE\r\n```"}),
    ]):  # fmt: skip
        world.land(f"Change {n}", {f"f{n}": "1\n"}, labels=["release:1.24", *labels], **details)
    world.pick()
    world.merge(world.backports()[0])
    found = report(world, offline=False)
    assert [(entry["title"], entry["section"]) for entry in found["entries"]] == [
        ("The `parser` no longer hangs", "Mended"),
        ("Change 1", "The rest"),
        ("Change 2", "Breaking news"),
    ]
    assert found["sections"] == ["Breaking news", "Mended", "The rest"]
    world.configure('[backport.notes]\nhide_labels = ["bug"]\nsections = {Hush = ["quiet"]}')
    assert report(world, offline=False)["sections"] == ["Breaking changes", "Hush", "Other changes"]


def test_a_category_without_labels_takes_nothing(world):
    settings = "changelog:\n  categories: [{title: Rest}]"
    world.commit(REL, "Fix the settings", {".github/release.yml": settings})
    assert report(world, offline=False)["sections"] == ["Fixes"]


def test_a_security_fix_comes_first_under_its_own_title(world):
    own(world, "feat!: drop it", "[rel-1.24] Close the file", "Merge commit from fork\n\n* Check the length")
    found = report(world)
    assert found["sections"] == ["Security", "Breaking changes", "Other changes"]
    assert [entry["title"] for entry in found["entries"]][1:] == ["Close the file", "Check the length"]


def test_our_version_bump_is_no_entry(world):
    own(world, "Fix it", "Prepare 1.24.1\n\nBackport-Prepare: 1.24.1")
    assert titles(world) == ["Fix it"]


def test_a_new_line_starts_at_the_last_release_and_leaves_out_its_patches(world):
    world.tag("v1.24.0", REL)
    squashed = world.land("Shipped", {"a": "1\n"}).merge_commit
    merged = world.land("Shipped in two", {"b": "1\n"}, {"c": "1\n"}, method="merge").merge_commit
    picks = {squashed: "a", f"{merged}^2^": "b", f"{merged}^2": "c"}
    for revision, path in picks.items():
        sha = git(world.path, "rev-parse", revision)
        world.commit(REL, f"Pick {path}\n\n(cherry picked from commit {sha})", {path: "1\n"})
    world.tag("v1.24.1", REL)
    world.land("New", {"d": "1\n"})
    world.branch("rel-1.25")
    found = world.json("notes", "--release", "1.25")
    assert (found["tag"], found["previous_tag"]) == ("v1.25.0", "v1.24.1")
    assert [entry["title"] for entry in found["entries"]] == ["New"]
    assert found["from"] == git(world.path, "merge-base", REL, "rel-1.25")


def test_written_text_is_replaced_only_by_force(world, tmp_path):
    world.tag("v1.24.0", REL)
    own(world, "First")
    path = tmp_path / "CHANGELOG.md"
    run(world, "--changelog", path)
    own(world, "Second")
    run(world, "--changelog", path)
    path.write_text(written := path.read_text().replace("- Second", "- In my words"))
    assert "In my words" in run(world, "--changelog", path, code=2).err
    assert path.read_text() == written
    run(world, "--changelog", path, "--force")
    assert path.read_text() == written.replace("- In my words", "- Second")


def test_a_broken_release_yml_is_named(world):
    for text in ("changelog: [", "changelog:\n  categories: [{labels: [a]}]", "- 1"):
        world.commit(REL, "Settings", {".github/release.yml": text})
        assert "Cannot use .github/release.yml" in run(world, code=2).err


def test_contributors_have_co_authors_and_mailmap_but_no_bots(world):
    world.commit(
        "main",
        "Map",
        {".mailmap": "Ada Lovelace <ada@example.com>\nAda Lovelace <ada@example.com> <al@old.example>\n"},
    )
    own(world, "One\n\nCo-authored-by: al <al@old.example>\nCo-authored-by: Grace <grace@example.com>")
    own(world, "Two\n\nCo-authored-by: Copilot <1+Copilot@example.com>", author="renovate[bot]")
    world.commit(REL, "Map", {".mailmap": "Grace Hopper <grace@example.com>\n"})
    found = report(world)
    assert found["contributors"] == ["Ada Lovelace", "Grace Hopper"]
    assert found["entries"][0]["author"] == "Ada Lovelace"


def test_titles_stay_text_in_every_format(world, tmp_path):
    own(
        world,
        "=SUM(A1)",
        "<script>*x*</script> \x1b[31m {{ 7 * 7 }}",
        "修复解析器",
        "1.20",
        "12e4567",
        "Caf\udce9",
    )
    table = run(world, "--columns", "author,date").out
    assert len({cell_len(line) for line in table.splitlines()}) == 1
    assert [row[2] for row in cells(table)][2:5] == ["修复解析器", "1.20", "12e4567"]
    assert r"\<script>\*x\*\</script>" in table
    sheet = list(csv.reader(io.StringIO(run(world, "--format", "csv").out)))
    assert [row[2] for row in sheet][:2] == ["Commit Title", "'=SUM(A1)"]
    assert r"- \<script\>\*x\*" in run(world, "--format", "rst").out
    (template := tmp_path / "notes.html.j2").write_text("{% for e in entries %}<li>{{ e.title }}{% endfor %}")
    page = run(world, "--template", template).out
    assert "<li>&lt;script&gt;" in page and "{{ 7 * 7 }}" in page
    for name in ("table", "markdown", "rst", "csv", "json"):
        assert "\x1b" not in run(world, "--format", name).out


def test_mistakes_are_named(world):
    for args, said in [
        (["--format", "pdf"], "no such format"),
        (["--columns", "mood"], "no such column"),
        (["--from", "v9"], "no such revision"),
        (["--pending"], "needs GitHub"),
        (["--draft-release"], "needs GitHub"),
        (["--template", "absent.j2"], "Cannot read"),
        (["--changelog", "no/such/folder.md"], "Cannot read"),
        (["--force"], "only to --changelog"),
        (["--release", "1.25"], "one release"),
    ]:
        assert said in run(world, *args, code=2).err


def test_a_broken_template_is_named(world, tmp_path):
    for text in ("{% for %}", "{{ nothing }}", "{{ entries.__class__.__mro__ }}"):
        (tmp_path / "t.j2").write_text(text)
        assert "The template" in run(world, "--template", tmp_path / "t.j2", code=2).err


def test_five_hundred_entries_cost_at_most_ten_requests(world):
    files = {f"f{n}": f"change {n}\n" for n in range(500)}
    stream = []
    for n, (path, text) in enumerate(files.items()):
        message, start = f"Change {n} (#{n + 1})", "from refs/heads/main^0\n" * (n == 0)
        stream.append(
            f"commit refs/heads/main\ncommitter Ada <ada@example.com> {world.at('main').time} +0000\n"
        )
        stream.append(
            f"data {len(message)}\n{message}\n{start}M 644 inline {path}\ndata {len(text)}\n{text}\n"
        )
    git(world.path, "fast-import", "--quiet", stdin="".join(stream))
    for n, sha in enumerate(git(world.path, "rev-list", "--reverse", f"{REL}..main").split()):
        world.add(
            f"Title on GitHub {n}", "gone", "main", "ada", state="MERGED", final=(sha, sha), merge_commit=sha
        )
    world.commits = lambda pull: [world.repo.commit(pull.merge_commit)]
    world.commit(REL, "Cherry-picks", files)
    found = titles(world, "--draft-release", offline=False)
    assert found == [f"Title on GitHub {n}" for n in range(500)]
    assert len(world.server.log) <= 10


def test_a_draft_release_is_made_updated_and_never_touched_once_published(world):
    world.tag("v1.24.0", REL)
    own(world, "First")
    assert "Would create" in run(world, "--draft-release", "--dry-run", offline=False).out
    assert not world.server.writes
    run(world, "--draft-release", offline=False)
    [release] = world.releases
    assert (release["tag_name"], release["draft"], release["target_commitish"]) == ("v1.24.1", True, REL)

    release["body"] = f"A foreword.\n\n{release['body']}\n\nAn afterword."
    own(world, "Second")
    run(world, "--draft-release", offline=False)
    assert re.fullmatch(r"A foreword.*- First.*- Second.*An afterword\.", release["body"], re.S)
    assert release["body"].count("First") == 1
    assert "Already up to date" in run(world, "--draft-release", offline=False).out

    release["draft"] = False
    refusal = run(world, "--draft-release", "--changelog", "NEW.md", offline=False, code=2)
    assert "already published" in refusal.err and not (world.local / "NEW.md").exists()
    assert len(world.server.writes) == 2


def test_edits_inside_the_draft_notes_stay_unless_forced(world):
    own(world, "First")
    own(world, "Unwanted")
    run(world, "--draft-release", offline=False)
    [release] = world.releases
    release["body"] = re.sub("- Unwanted.*\n", "", release["body"]).replace("First", "Reworded")
    own(world, "Second")
    run(world, "--draft-release", offline=False)
    assert re.findall(r"- (\w+) \(", release["body"]) == ["Reworded", "Second"]
    run(world, "--draft-release", "--force", offline=False)
    assert re.findall(r"- (\w+) \(", release["body"]) == ["First", "Unwanted", "Second"]


def test_a_lost_answer_makes_no_second_draft(world):
    own(world, "First")
    world.server.fault = lambda exchange, serve: (serve(), None)[exchange.writes]
    run(world, "--draft-release", offline=False)
    assert len(world.releases) == 1


def test_a_changelog_is_written_through_its_link_and_only_on_request(world, tmp_path):
    world.tag("v1.24.0", REL)
    own(world, "fix: close it (#5)")
    (real := tmp_path / "real.md").write_bytes(old := b"# Changes\r\n\r\n## 1.24.0\r\n\r\nOld \xe9\r\n")
    (link := tmp_path / "CHANGELOG.md").symlink_to(real)
    run(world, "--changelog", link, "--dry-run")
    assert real.read_bytes() == old
    run(world, "--changelog", link)
    section = b"## 1.24.1\n\n### Fixes\n\n- fix: close it (#5)\n\n### Contributors\n\n- Ada\n\n"
    assert link.is_symlink() and real.read_bytes() == old.replace(
        b"## ", section.replace(b"\n", b"\r\n") + b"## "
    )


def test_text_on_the_line_of_a_mark_stays_outside_the_draft_notes(world):
    world.tag("v1.24.0", REL)
    own(world, "First")
    run(world, "--draft-release", offline=False)
    [release] = world.releases
    release["body"] = f"Before. {release['body']} After.".replace("\n", "\r\n")
    own(world, "Second")
    run(world, "--draft-release", offline=False)
    assert re.fullmatch(r"Before\..*- First.*- Second.*After\.", release["body"], re.S)
    assert release["body"].count("First") == 1


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_a_fix_is_listed_after_the_release_was_merged_forward(world, method):
    world.tag("v1.24.0", REL)
    world.commit("main", "Add a feature", {"feature.c": "new();\n"})
    world.land("Fix the pool", {"pool.c": "free(pool);\n"}, base=REL, labels=[], method=method)
    world.commit(REL, "Release 1.24.1", {"VERSION": "1.24.1\n"})
    world.tag("v1.24.1", REL)
    world.join("main", REL, "Merge pull request #9 from ada/sync\n\nSync", {"pool.c": "free(pool);\n"})
    assert titles(world, "--from", "v1.24.0", "--to", "v1.24.1") == ["Fix the pool"]


@pytest.mark.parametrize(
    ("title", "files", "is_news"),
    [
        ("Start the next version", {"uv.lock": "hash = 'abc'\nsize = 4\n"}, False),
        ("Release v1.24.1", {"static/app.js": "built();\n"}, False),
        ("Fix the crash in 1.24.1", {"app.js": "check();\n"}, True),
    ],
)
def test_what_comes_with_a_new_version(world, title, files, is_news):
    world.commit(REL, "Release 1.24.0", {"VERSION": "1.24.0\n"})
    world.tag("v1.24.0", REL)
    world.commit(REL, title, {"VERSION": "1.24.1\n"} | files)
    assert titles(world) == [title] * is_news


def test_a_changelog_that_resembles_the_sources_is_no_pick(world):
    news = "".join(f"* The fault number {n} is gone.\n" for n in range(8))
    world.commit("main", "Describe what is new", {"NEWS": news})
    world.commit(REL, "Write the news", {"NEWS": f"{news}\nThanks to all.\n"})
    assert titles(world) == []
