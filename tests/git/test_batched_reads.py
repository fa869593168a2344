"""Reading ahead, and reading in batches, give the same answers as asking one by one."""

from world import git

from backport.git import Repository, repository


def test_objects_may_be_read_in_any_order_after_reading_ahead(tmp_path):
    git(tmp_path, "init")
    with Repository(tmp_path) as repo:
        objects = repo.objects
        one, large, three = map(objects.write_blob, [b"one", b"large" * 50_000, b"three"])
        missing = "1" * 40
        objects.read_ahead([one, missing, large, three])
        assert objects.read(one) == b"one"
        assert objects.read(missing) is None
        assert objects.read(three) == b"three"
        objects.read_ahead([large, one])
        objects.read_ahead([three, large])
        assert objects.read(three) == b"three"
        objects.close()
        assert objects.read(large) == b"large" * 50_000


def test_a_missing_blob_costs_no_other_commit_its_patch(world, monkeypatch):
    monkeypatch.setattr(repository, "_BATCH", 2)
    for number in range(5):
        world.commit("main", f"Add {number}", {f"{number}.txt": f"text {number}\n"})
    clone = world.root / "loose"
    git(world.root, "init", "--bare", clone)
    git(clone, "-c", "fetch.unpackLimit=100", "fetch", world.path, "main:main")
    blob = git(clone, "rev-parse", "main:2.txt")
    file = clone / "objects" / blob[:2] / blob[2:]
    file.chmod(0o600)
    file.unlink()
    shas = git(clone, "rev-list", "--reverse", "-5", "main").split()
    with Repository(clone) as repo:
        added = [patch.added for [patch] in repo.patches(shas).values()]
    assert added == [[b"text 0"], [b"text 1"], [], [b"text 3"], [b"text 4"]]
