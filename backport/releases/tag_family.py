"""The tags of one product, and how to spell its next one."""

from collections.abc import Iterable, Sequence

from backport.releases.tags import FINAL, Spelling, Tag, parse_version

Line = tuple[int, ...]  # the numbers that all versions of a release line start with

_USUAL_PARTS = 3


class TagFamily:
    """The release tags of one product, lowest first, without those of other components.

    `template` is the config's `tag`, if it has one. `rivals` has a tag of each other family that fits the
    release as well, so that this one is only a guess.
    """

    def __init__(self, tags: Iterable[Tag], template: str = "", rivals: Sequence[str] = ()) -> None:
        self.tags: list[Tag] = sorted(tags)
        self.template = template
        self.rivals = list(rivals)

    def find(self, version: str) -> Tag | None:
        """The tag of a version, however either is spelled."""
        wanted = parse_version(version)
        found = [tag for tag in self.tags if wanted and tag.rank == wanted.rank]
        return found[-1] if found else None

    def name_for(self, version: str) -> str:
        """The name that a version's tag has, or will get. A code name stays as it is."""
        existing = self.find(version)
        if existing:
            return existing.name
        wanted = parse_version(version)
        if not wanted:
            return version
        spelled = str(self._spell(wanted))
        if self.template:
            return self.template.replace("{version}", spelled)
        model = _nearest(self.tags, wanted)
        return (model.prefix if model else "v") + spelled

    def of_line(self, line: Line) -> list[Tag]:
        """The tags of a release line."""
        return [tag for tag in self.tags if tag.is_in(line)]

    def is_line(self, version: str) -> bool:
        """Whether a number has versions below it, as `0.6.5` has `0.6.5.1` where tags have four parts."""
        wanted = parse_version(version)
        if not wanted or wanted.stage != FINAL:
            return False
        length = len(wanted.parts)
        if length < _USUAL_PARTS or any(len(tag.parts) > length for tag in self.of_line(wanted.parts)):
            return True
        return bool(self.tags) and all(len(tag.parts) > length for tag in self.tags)

    def first_version(self, line: str) -> str:
        """The first version of a line: `1.25.0`, or `1.25` if the line before began with `1.24`."""
        wanted = parse_version(line)
        if not wanted:
            return line
        digits = list(wanted.spelling.digits)
        length = max(_USUAL_PARTS, len(digits) + 1)
        model = _nearest(self.tags, wanted._replace(stage=FINAL + 1))
        if model:
            length = len(self.of_line(model.number[: len(digits)])[0].parts)
        return ".".join(digits + ["0"] * (length - len(digits)))

    def version_after(self, previous: Tag, line: Line) -> str:
        """The patch release that follows a tag of this line. A pre-release is followed by its final."""
        digits = list(previous.spelling.digits)
        if not previous.final:
            return ".".join(digits)
        # The shortest tag shows the usual length: after the hotfix 7.0.8.1 comes 7.0.9.
        shortest = min(len(tag.parts) for tag in (previous, *self.of_line(line)))
        length = max(shortest, len(line) + 1)
        digits = (digits + ["0"] * length)[:length]
        digits[-1] = str(int(digits[-1]) + 1).zfill(len(digits[-1]))
        return ".".join(digits)

    def _spell(self, wanted: Tag) -> Spelling:
        """A version, with the separators, leading zeros and pre-release style of the nearest tags."""
        dotted = [tag for tag in self.tags if len(tag.parts) > 1]
        model = _nearest(dotted, wanted)
        spelling = wanted.spelling
        if model:
            spelling = spelling._replace(digits=self._padded(wanted), separator=model.spelling.separator)
        same_stage = _nearest([tag for tag in self.tags if tag.stage == wanted.stage], wanted)
        if same_stage:
            return _with_stage_style(spelling, same_stage.spelling, same_stage.spelling.word)
        pre_release = _nearest([tag for tag in self.tags if tag.ships and not tag.final], wanted)
        if pre_release and wanted.ships and not wanted.final:
            return _with_stage_style(spelling, pre_release.spelling, spelling.word)
        return spelling

    def _padded(self, wanted: Tag) -> tuple[str, ...]:
        """The parts of a number, with leading zeros where the family has them, as in `24.04`."""
        digits = []
        for index, part in enumerate(wanted.spelling.digits):
            short = [tag for tag in self.tags if index < len(tag.parts) and tag.parts[index] < 10]
            model = _nearest(short, wanted)
            digits.append(str(int(part)).zfill(len(model.spelling.digits[index])) if model else part)
        return tuple(digits)


def _nearest(tags: Sequence[Tag], wanted: Tag) -> Tag | None:
    """The highest of these sorted tags that is not above a version, or else the lowest."""
    below = [tag for tag in tags if tag.rank <= wanted.rank]
    if below:
        return below[-1]
    return tags[0] if tags else None


def _with_stage_style(spelling: Spelling, model: Spelling, word: str) -> Spelling:
    before_serial = model.before_serial if spelling.serial else ""
    return spelling._replace(before_word=model.before_word, word=word, before_serial=before_serial)
