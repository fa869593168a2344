"""Makes a conflict between `main` and `rel-1.24`, and reads its proposal."""


def lines(text):
    return text.replace("|", "\n") + "\n"


def conflict(world, base, ours, theirs):
    """Both branches start with `base`. Gives the plan's item for the change to `theirs`."""
    world.commit("main", "Base", base)
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Release", ours)
    return planned(world, world.commit("main", "Fix the thing that was broken", theirs))


def text_conflict(world, path, *sides):
    """The same for one file. Its base, ours and theirs have `|` between their lines."""
    return conflict(world, *({path: lines(side)} for side in sides))


def planned(world, sha, *flags, code=1):
    args = ("plan", sha, "--offline", "--branch", "rel-1.24", "--source", "main", *flags)
    [item] = world.json(*args, cwd=world.path, code=code)["releases"][0]["items"]
    return item


def proposed(world, item):
    blobs = item["proposal"]["blobs"]
    return {path: oid and world.repo.objects.read(oid).decode() for path, oid in blobs.items()}


def failed(item):
    """The detail of each check that the proposal fails. Only then is it `low`."""
    checks = item["proposal"]["checks"]
    details = {check["name"]: check["detail"] for check in checks if check["state"] == "failed"}
    assert item["proposal"]["confidence"] == ("low" if details else "high")
    return details
