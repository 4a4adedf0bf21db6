"""The allow rules that the user saved in the app. They are kept outside the project, where no tool can reach."""

from collections.abc import Iterable
from pathlib import Path

from jchatmind_tui.config.files import read_toml, update_toml, validated
from jchatmind_tui.config.folders import data_folder


class Permissions:
    """The permission rules for one project, both saved and given at startup."""

    def __init__(
        self, root: Path, given: Iterable[str] = (), denied: Iterable[str] = (), asked: Iterable[str] = ()
    ) -> None:
        self.given = list(given)
        """The rules from the settings and the command line."""
        self.denied = list(denied)
        """The deny rules. They come only from the settings and the command line."""
        self.asked = list(asked)
        """The rules for what is asked about in every mode."""
        self._key = str(root)
        self._path = data_folder() / "permissions.toml"

    @property
    def saved(self) -> list[str]:
        return validated(read_toml(self._path).get(self._key, []), list[str], self._path)

    @property
    def allowed(self) -> list[str]:
        """All the allow rules."""
        return [*self.given, *self.saved]

    def save(self, rule: str) -> None:
        update_toml(self._path, {self._key: list(dict.fromkeys([*self.saved, rule]))})

    def remove(self, rule: str) -> None:
        """Remove a rule. A rule from the settings is removed for this run only."""
        self.given = [other for other in self.given if other != rule]
        update_toml(self._path, {self._key: [other for other in self.saved if other != rule] or None})
