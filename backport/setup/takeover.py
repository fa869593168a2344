"""Collects the settings that `init` takes over from another tool, and lists what it cannot take."""

import copy
import re
from collections.abc import Mapping

from backport.config.load import parse_config
from backport.errors import UsageError
from backport.model import Json
from backport.setup.files import config_text


class Takeover:
    """Adds to `settings`. `origin` is the file that has the other tool's."""

    def __init__(self, origin: str, settings: Json) -> None:
        self.settings = settings
        self._origin = origin
        self._taken = ["a PR for each change"]
        self._not_taken: list[str] = []
        settings["mode"] = "each"  # as those tools work

    def take(self, name: str, values: Mapping[str, object]) -> None:
        """Set our keys, such as `pull_request.labels`, for their setting `name`, if all values are valid."""
        trial = copy.deepcopy(self.settings)
        for key, value in values.items():
            *tables, last = key.split(".")
            table = trial
            for part in tables:
                table = table.setdefault(part, {})
            table[last] = value
        try:
            parse_config(config_text(trial), "The new config")
        except UsageError:
            self.leave(name, "its value does not fit here")
            return
        self.settings.update(trial)
        if name not in self._taken:
            self._taken.append(name)

    def take_template(
        self, name: str, key: str, template: object, placeholder: re.Pattern[str], ours: Mapping[str, str]
    ) -> None:
        """Take a text whose placeholders match `placeholder`. `ours` has our text for each of them."""
        text = str(template)
        unknown = [match[0] for match in placeholder.finditer(text) if match[1] not in ours]
        if unknown:
            self.leave(name, f"there is nothing like {', '.join(dict.fromkeys(unknown))}")
            return
        text = placeholder.sub(lambda match: ours[match[1]], text)
        if key == "pull_request.body":
            text = f"{text.rstrip()}\n\n{{table}}"
        self.take(name, {key: text})

    def leave(self, name: str, why: str = "") -> None:
        self._not_taken.append(f"{name} ({why})" if why else name)

    def notices(self) -> list[str]:
        notices = [f"From {self._origin}: {', '.join(self._taken)}."]
        if self._not_taken:
            notices.append(f"Not taken from {self._origin}: {', '.join(self._not_taken)}.")
        return notices
