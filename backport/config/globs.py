"""Path patterns in the config file."""

from fnmatch import fnmatchcase


def matches(glob: str, path: str) -> bool:
    """As in `.gitignore`: a directory stands for all below it, and a bare name matches at any depth."""
    anywhere = [] if "/" in glob.rstrip("/") else ["**"]
    names = path.split("/")
    reached = {0}  # how many names the parts so far can account for
    for part in [*anywhere, *glob.strip("/").split("/")]:
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
    return bool(reached)
